package member

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/motley/motley/dfs"
	"github.com/motley/motley/dfs/store"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/wire"
)

// listingSize is the most pieces in one receipt.
const listingSize = 50_000

// serveChores does what the manager asks of the node's pieces, until ctx ends.
func (l *link) serveChores(ctx context.Context) error {
	_, err := l.conn.Subscribe(wire.Chores.Of(l.id), func(msg *nats.Msg) {
		go func() {
			chore, err := wire.Unmarshal[wire.Chore](msg.Data)
			var receipt wire.Receipt
			if err == nil {
				receipt, err = l.do(ctx, chore)
			}
			if err != nil {
				receipt.Error = err.Error()
			}
			_ = msg.Respond(wire.Marshal(receipt)) // the manager gives up on a node that leaves
		}()
	})
	return err
}

func (l *link) do(ctx context.Context, c wire.Chore) (r wire.Receipt, err error) {
	switch {
	case c.Epoch < l.epoch:
		return r, fmt.Errorf("refused a chore from the past epoch %d", c.Epoch)
	case c.Tally:
		return wire.Receipt{Tally: l.tally()}, nil
	case c.List != nil:
		return l.list(*c.List), nil
	case c.Copy != nil:
		return r, l.copy(ctx, *c.Copy)
	case c.Recode != nil:
		r.Content, err = l.recode(ctx, *c.Recode)
		return r, err
	}
	for _, id := range c.Verify {
		if l.store.Verify(ctx, id, l.throttle) != nil {
			r.Bad = append(r.Bad, id)
		}
	}
	for _, id := range c.Delete {
		err = errors.Join(err, l.store.Delete(id))
	}
	return r, err
}

func (l *link) tally() *layout.Tally {
	var tally layout.Tally
	for _, shard := range layout.Shards() {
		pieces, damaged := l.store.List(shard)
		for _, id := range pieces {
			_, bad := slices.BinarySearch(damaged, id)
			tally.Add(id, bad)
		}
	}
	return &tally
}

func (l *link) list(listing wire.Listing) (r wire.Receipt) {
	r.Pieces, r.Bad = l.store.List(listing.Shard)
	r.Pieces = slices.DeleteFunc(r.Pieces, func(id layout.PieceID) bool { return id <= listing.After })
	r.Pieces, r.More = r.Pieces[:min(len(r.Pieces), listingSize)], len(r.Pieces) > listingSize
	return r
}

func (l *link) copy(ctx context.Context, c wire.Copy) error {
	block := dfs.OpenBlock(ctx, l.mover, c.Stripe, c.Block)
	defer block.Close()
	_, err := l.store.Write(c.As, l.throttle(ctx, block), c.Stripe.BlockSize(c.Block))
	return err
}

func (l *link) recode(ctx context.Context, r wire.Recode) (layout.Content, error) {
	file := l.file(wire.Request{Intent: r.Intent.ID}, r.File, r.Size)
	file.Source = l.mover
	old := file.NewReader(ctx, r.Size)
	defer old.Close()
	return l.writer(0, r.Intent).WriteStream(ctx, l.throttle(ctx, io.NewSectionReader(old, 0, r.Size)), l.path("scratch"))
}

// newThrottle shares a rate among all the readers that it is given.
func newThrottle(bytesPerSecond int64) store.Throttle {
	limiter := rate.NewLimiter(rate.Limit(bytesPerSecond), 1<<20)
	return func(ctx context.Context, r io.Reader) io.Reader { return throttled{ctx, r, limiter} }
}

type throttled struct {
	ctx     context.Context
	r       io.Reader
	limiter *rate.Limiter
}

func (t throttled) Read(p []byte) (int, error) {
	n, err := t.r.Read(p[:min(len(p), t.limiter.Burst())])
	if err := t.limiter.WaitN(t.ctx, n); err != nil {
		return 0, err
	}
	return n, err
}
