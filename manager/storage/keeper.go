// Package storage keeps a cluster's pieces as its catalog says they should be. It
// chooses nodes for writers, finds pieces for readers, takes stock of each node,
// and moves blocks to repair, drain, balance and gather.
//
// A piece is deleted only when its intent has ended and no stripe has it, which
// can then never change. Any other piece that the catalog does not know is kept.
package storage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"

	"github.com/motley/motley/dfs/placement"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/retry"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/roster"
)

// A Keeper is safe for concurrent use.
type Keeper struct {
	Catalog   *catalog.Catalog
	Roster    *roster.Roster
	Conn      *nats.Conn
	BlockSize int64
	Gather    bool // move together the blocks that jobs read together
	Log       *slog.Logger

	// MayDelete reports whether what the catalog now says can be acted on for good.
	MayDelete func(context.Context) bool

	learnt   atomic.Bool // a group has recurred
	tallying sync.Mutex  // held while all of a node's pieces are read from the catalog

	mu       sync.Mutex
	placer   placement.Placer
	stocks   map[peer.ID]*stock                        // of the nodes that are up
	writes   map[layout.IntentID]targets               // of the intents that have not been swept yet
	swept    map[peer.ID]*[layout.ShardCount]time.Time // when each shard last had no stray piece
	recoding map[layout.IntentID]recoding
	toRecode []layout.FileID
	stuck    map[peer.ID]int // pieces of a draining node that had nowhere to go
	census   census
	risks    risks
	backlog  backlog
	stirred  bool // something may need moving
}

// Run looks after the cluster until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	started := time.Now()
	if err := k.inheritIntents(); err != nil {
		k.Log.Error("old repairs not closed", "error", err)
	}
	var movers sync.WaitGroup
	movers.Go(func() { k.move(ctx) })
	movers.Go(func() { k.convert(ctx) })
	movers.Go(func() { service.Every(ctx, forgetPeriod, func() { k.forgetIntents(time.Now()) }) })
	service.Every(ctx, time.Second, func() {
		if err := errors.Join(k.reviewIntents(started), k.deleteExpired()); err != nil && ctx.Err() == nil {
			k.Log.Error("expired files and uploads not deleted", "error", err)
		}
	})
	movers.Wait()
}

// deleteExpired deletes the files whose time is up.
func (k *Keeper) deleteExpired() error {
	now := time.Now()
	if due, err := catalog.Get(k.Catalog, func(tx *catalog.Tx) (bool, error) { return !tx.Unconfirmed() && tx.AnyExpired(now), nil }); !due {
		return err
	}
	shards, err := catalog.Make(k.Catalog, func(tx *catalog.Tx) ([]catalog.Shard, error) { return tx.DeleteExpired(now), nil })
	if err != nil {
		return err
	}
	k.Recheck(shards...)
	if s := k.Safety(); s.Healthy < s.Stripes() {
		k.Stir() // the files at risk may be the ones that went
	}
	return k.deleteExpired()
}

// Shape returns the shape of a policy, if the cluster has the nodes for it.
func (k *Keeper) Shape(policy layout.Policy) (layout.Shape, error) {
	_, holders := k.Roster.Storage()
	shape, err := policy.Shape(holders)
	if err != nil {
		return shape, api.Invalid("%v", err)
	}
	if shape.Width() > holders {
		return shape, api.Conflict("the policy %s needs %d storage nodes, one for each piece, and the cluster has %d", shape, shape.Width(), holders)
	}
	return shape, nil
}

// NewIntent returns a new intent for writing under a policy. The caller records it.
func (k *Keeper) NewIntent(policy layout.Policy) (layout.Intent, error) {
	shape, err := k.Shape(policy)
	return layout.Intent{ID: layout.NewIntentID(), Shape: shape, BlockSize: k.BlockSize}, err
}

// Place answers a writer, whose right to the intent the caller has checked.
func (k *Keeper) Place(v layout.Vacancy, pass auth.Pass) (p layout.Placement, err error) {
	if !v.Shape.Valid() || v.Size < 1 || v.Size > int64(v.Shape.Data)*layout.MaxBlockSize {
		return p, api.Invalid("not a valid stripe")
	}
	nodes, _ := k.Roster.Storage()
	k.mu.Lock()
	p.Pieces = k.placer.Place(nodes, v)
	k.mu.Unlock()
	for i := range p.Pieces {
		k.expectWrite(v.Intent, p.Pieces[i].Node.ID)
		p.Pieces[i].Node, _ = k.Roster.Peer(p.Pieces[i].Node.ID, pass, auth.WritePieces, string(v.Intent))
	}
	if len(p.Pieces)+len(v.Held) < v.Shape.Width() {
		p.Excuses = k.excuses(v.Shape.BlockSize(v.Size, 0))
	}
	return p, nil
}

func (k *Keeper) excuses(size int64) (excuses []string) {
	const most = 10
	for _, n := range k.Roster.Members() {
		switch {
		case !n.Stores || len(excuses) == most:
		case n.Blocked != "":
			excuses = append(excuses, fmt.Sprintf("node %s: %s", n.Name, n.Blocked))
		case !n.Up:
			excuses = append(excuses, fmt.Sprintf("node %s is down", n.Name))
		case n.Report.Space.FreeBytes <= size:
			excuses = append(excuses, fmt.Sprintf("node %s has only %s free", n.Name, humanize.IBytes(uint64(n.Report.Space.FreeBytes))))
		}
	}
	return excuses
}

// Locate answers a reader, whose right to the files the caller has checked.
func (k *Keeper) Locate(tx *catalog.Tx, ranges []layout.Range, pass auth.Pass) [][]layout.Stripe {
	const stripesPerRange = 64
	located, room := make([][]layout.Stripe, len(ranges)), 16_000 // pieces that fit in a message
	for i, r := range ranges {
		for s := range tx.Stripes(r.File, r.Offset) {
			if s.Offset-r.Offset >= r.Size || len(located[i]) == stripesPerRange || room < 0 {
				break
			}
			located[i], room = append(located[i], k.withTickets(s.Stripe, pass)), room-len(s.Pieces)
		}
	}
	return located
}

func (k *Keeper) withTickets(s layout.Stripe, pass auth.Pass) layout.Stripe {
	pieces := make([]layout.Piece, len(s.Pieces))
	for i, p := range s.Pieces {
		node, up := k.Roster.Peer(p.Node.ID, pass, auth.ReadPiece, string(p.ID))
		pieces[i] = layout.Piece{ID: p.ID, Block: p.Block, Node: node, Doubtful: p.Doubtful || !up}
	}
	s.Pieces = pieces
	return s
}

// PassFor returns the pass on which a holder gets tickets now.
func (k *Keeper) PassFor(holder string) auth.Pass {
	return auth.Pass{Holder: holder, Epoch: k.Catalog.Epoch, Expires: time.Now().Add(auth.TicketLifetime)}
}

// ask gives a node a chore, and waits for as long as the node stays up.
func (k *Keeper) ask(ctx context.Context, node peer.ID, chore wire.Chore) (wire.Receipt, error) {
	session, up := k.Roster.Session(node)
	if !up {
		return wire.Receipt{}, errors.New("the node is down")
	}
	// A disk may hang while its node goes on reporting. Other chores have no bound on their size.
	patience := 30 * time.Minute
	if chore.Recode != nil || chore.Verify != nil {
		patience = retry.Ever
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(session, cancel)()
	chore.Epoch = k.Catalog.Epoch
	receipt, err := wire.Ask[wire.Receipt](ctx, k.Conn, wire.Chores.Of(node), chore)
	if err == nil && receipt.Error != "" {
		err = errors.New(receipt.Error)
	}
	return receipt, err
}
