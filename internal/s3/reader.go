package s3

import (
	"context"
	"io"

	"github.com/motley/motley/internal/input"
)

// Ranges start small, since a read may only be of a header, and grow to the most.
const leastRange, mostRange, parallelRanges = 256 << 10, 8 << 20, 4

// A reader fetches several ranges ahead at once. It is fast in order, and not for
// concurrent use.
type reader struct {
	store *Store
	piece input.Piece

	ctx    context.Context
	cancel context.CancelFunc
	ranges []*fetched // that follow one another
	size   int64      // of the last
}

type fetched struct {
	offset int64
	data   []byte
	err    error
	done   chan struct{}
}

func (f *fetched) end() int64 { return f.offset + int64(len(f.data)) }

// Open returns a handle that reads ahead as far as the end of the piece.
func (s *Store) Open(ctx context.Context, p input.Piece) input.Handle {
	ctx, cancel := context.WithCancel(ctx)
	return &reader{store: s, piece: p, ctx: ctx, cancel: cancel}
}

func (r *reader) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) {
		if offset >= r.piece.Size {
			return n, io.EOF
		}
		first := r.reach(offset)
		if <-first.done; first.err != nil {
			r.ranges = nil
			return n, first.err
		}
		copied := copy(p[n:], first.data[offset-first.offset:])
		n, offset = n+copied, offset+int64(copied)
	}
	return n, nil
}

// reach returns the range that holds offset, and starts on those after it.
func (r *reader) reach(offset int64) *fetched {
	for len(r.ranges) > 0 && (offset < r.ranges[0].offset || offset >= r.ranges[0].end()) {
		r.ranges[0], r.ranges = nil, r.ranges[1:]
	}
	if len(r.ranges) == 0 {
		r.size = leastRange / 2
		r.start(offset, r.piece.Size)
	}
	for next := r.ranges[len(r.ranges)-1].end(); len(r.ranges) < parallelRanges && next >= r.piece.Start && next < min(r.piece.End, r.piece.Size); {
		next = r.start(next, min(r.piece.End+leastRange, r.piece.Size))
	}
	return r.ranges[0]
}

func (r *reader) start(offset, limit int64) (end int64) {
	r.size = min(2*r.size, mostRange)
	f := &fetched{offset: offset, data: make([]byte, min(r.size, limit-offset)), done: make(chan struct{})}
	r.ranges = append(r.ranges, f)
	go func() {
		defer close(f.done)
		f.err = r.store.fetch(r.ctx, r.piece.File, f.data, offset)
	}()
	return f.end()
}

func (r *reader) Close() error {
	r.cancel()
	return nil
}
