package dfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/retry"
)

// writePatience is how long a write waits for enough nodes.
const writePatience = 20 * time.Second

// ErrTooFewNodes reports a write that could not be made safe.
var ErrTooFewNodes = errors.New("too few nodes can take the data")

// A stripeWrite is one stripe on its way to the nodes.
type stripeWrite struct {
	*Writer
	src   *io.SectionReader
	shape layout.Shape

	mu       sync.Mutex
	stripe   layout.Stripe
	summed   []bool // which of the stripe's checksums are known
	avoid    []peer.ID
	failures []error
}

func (w *Writer) writeStripe(ctx context.Context, src *io.SectionReader, offset int64) (layout.Stripe, error) {
	w.start.Do(func() { w.inFlight = semaphore.NewWeighted(maxInFlight) })
	weight := min(1+src.Size()>>20, maxWeight)
	if err := w.inFlight.Acquire(ctx, weight); err != nil {
		return layout.Stripe{}, err
	}
	defer w.inFlight.Release(weight)

	shape := w.Intent.Shape.For(src.Size())
	s := &stripeWrite{Writer: w, src: src, shape: shape, summed: make([]bool, shape.Blocks())}
	s.stripe = layout.Stripe{Code: shape.Code, Offset: offset, Size: src.Size(), Checksums: make([]uint32, shape.Blocks())}
	err := retry.For(ctx, writePatience, func() (bool, error) {
		err := s.spread(ctx)
		return errors.Is(err, ErrTooFewNodes), err
	})
	// Repair needs the checksum of a block that found no node.
	for block := 0; block < shape.Blocks() && err == nil; block++ {
		if !s.summed[block] {
			r := s.open(ctx, block)
			_, err = io.Copy(io.Discard, r)
			s.stripe.Checksums[block] = r.checksum
		}
	}
	if w.Progress != nil && err == nil {
		w.Progress(src.Size())
	}
	return s.stripe, err
}

// spread writes the pieces that the stripe lacks, until no node is left to try.
func (s *stripeWrite) spread(ctx context.Context) error {
	s.avoid, s.failures = nil, nil
	for len(s.stripe.Pieces) < s.shape.Width() {
		placement, err := s.place(ctx)
		if err != nil {
			return err
		}
		if len(placement.Pieces) == 0 {
			return s.settle(placement.Excuses)
		}
		errs := make([]error, len(placement.Pieces))
		var writes sync.WaitGroup
		for i, p := range placement.Pieces {
			writes.Go(func() { errs[i] = s.send(ctx, p) })
		}
		writes.Wait()
		if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
			return errs[i]
		}
	}
	return s.settle(nil)
}

// settle decides whether the pieces that were written are enough.
func (s *stripeWrite) settle(excuses []string) error {
	for _, excuse := range excuses {
		s.failures = append(s.failures, errors.New(excuse))
	}
	if have := len(s.stripe.Pieces); have < s.shape.Quorum() {
		short := fmt.Errorf("%w: %s needs at least %d, and %d could", ErrTooFewNodes, s.shape, s.shape.Quorum(), have)
		return errors.Join(append([]error{short}, s.failures...)...)
	}
	for _, failure := range s.failures {
		if s.Warn != nil {
			s.Warn(failure)
		}
	}
	return nil
}

// send writes one piece. It returns only errors that another node would not cure.
func (s *stripeWrite) send(ctx context.Context, p layout.Piece) error {
	p.ID = s.Intent.ID.NewPiece()
	block := &handover{block: s.open(ctx, p.Block)}
	stored, err := s.Pieces.Write(ctx, p, block, s.shape.BlockSize(s.src.Size(), p.Block))
	sent, readErr := block.takeBack()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case readErr != nil:
		return readErr
	case err == nil && stored != sent:
		err = p.Node.Blame(errors.New("stored other bytes than it was sent"))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.avoid, s.failures = append(s.avoid, p.Node.ID), append(s.failures, err)
		return nil
	}
	if s.summed[p.Block] && s.stripe.Checksums[p.Block] != sent {
		return errors.New("the file changed while it was being written")
	}
	s.summed[p.Block], s.stripe.Checksums[p.Block] = true, sent
	s.stripe.Pieces = append(s.stripe.Pieces, layout.Piece{ID: p.ID, Block: p.Block, Node: peer.Peer{ID: p.Node.ID}})
	return nil
}

// open reads a block from the source, as if its data blocks were pieces.
func (s *stripeWrite) open(ctx context.Context, block int) *blockReader {
	source := unwritten{s.src, layout.Stripe{Code: s.shape.Code, Size: s.src.Size()}}
	for i := range s.shape.Data {
		source.stripe.Pieces = append(source.stripe.Pieces, layout.Piece{Block: i})
	}
	return newBlockReader(ctx, source, source.stripe, block, 0, source.stripe.BlockSize(block))
}

type unwritten struct {
	src    io.ReaderAt
	stripe layout.Stripe
}

func (u unwritten) Read(_ context.Context, p layout.Piece, offset, size int64) (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(u.src, u.stripe.BlockOffset(p.Block)+offset, size)), nil
}

func (unwritten) Cost(layout.Piece) int { return LocalCost }

// A handover lends a block to net/http, which may go on reading a request's body
// after the request has ended.
type handover struct {
	mu    sync.Mutex
	block *blockReader
	err   error
}

func (h *handover) Read(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.block == nil {
		return 0, io.ErrClosedPipe
	}
	n, err := h.block.Read(p)
	if !errors.Is(err, io.EOF) {
		h.err = err
	}
	return n, err
}

func (h *handover) takeBack() (checksum uint32, readErr error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	checksum, h.block = h.block.checksum, nil
	return checksum, h.err
}

// A sharedPlacement sends a run of small files to the same nodes. That spares
// the manager a request for each, and lets one task read them all locally.
type sharedPlacement struct {
	mu        sync.Mutex
	placement layout.Placement
	room      int64
	expires   time.Time
}

func (s *stripeWrite) place(ctx context.Context) (layout.Placement, error) {
	const sharedSize, leastSize = 4 << 20, 8 << 10
	v := layout.Vacancy{Intent: s.Intent.ID, Shape: s.shape, Size: s.stripe.Size, Held: s.stripe.Pieces, Avoid: s.avoid}
	if v.Size >= layout.MinCodedSize {
		return s.Place(ctx, v)
	}
	shared := &s.small
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if len(v.Held)+len(v.Avoid) > 0 {
		shared.room = 0
		return s.Place(ctx, v)
	}
	if shared.room -= max(v.Size, leastSize); shared.room < 0 || time.Now().After(shared.expires) {
		v.Size = sharedSize
		placement, err := s.Place(ctx, v)
		if err != nil || len(placement.Pieces) < s.shape.Width() {
			return placement, err
		}
		shared.placement, shared.room, shared.expires = placement, sharedSize, time.Now().Add(time.Minute)
	}
	return shared.placement, nil
}
