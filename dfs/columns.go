// Package dfs reads and writes files that are spread over the nodes of a cluster.
//
// A read goes round missing and damaged pieces by itself, and gives an error
// rather than wrong bytes. A write returns once enough pieces are synced. Both
// take the same memory for a file of any size.
package dfs

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/motley/motley/internal/layout"
)

// A PieceReader reads pieces, wherever they are.
type PieceReader interface {
	// Read returns a range of p, every byte of which has passed its checksum.
	Read(ctx context.Context, p layout.Piece, offset, size int64) (io.ReadCloser, error)

	// Cost ranks the pieces to read from: the lowest first.
	Cost(layout.Piece) int
}

// columnSize keeps a column of every block in the processor's cache.
const columnSize = 256 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ErrUnreadable reports a stripe with too few pieces that can be read.
var ErrUnreadable = errors.New("too few pieces can be read")

// A columns reads the same range of some blocks of a stripe, a column at a time.
// It derives those that it cannot read. That makes parity too, since no piece of
// it exists yet.
type columns struct {
	source  PieceReader
	stripe  layout.Stripe
	wanted  []bool
	at, end int64

	untried  []layout.Piece // the best first
	streams  []io.ReadCloser
	bufs     [][]byte
	failures []error
}

func newColumns(source PieceReader, s layout.Stripe, from, to int64, blocks ...int) *columns {
	c := &columns{
		source: source, stripe: s, at: from, end: to, untried: slices.Clone(s.Pieces),
		wanted: make([]bool, s.Blocks()), streams: make([]io.ReadCloser, s.Blocks()), bufs: make([][]byte, s.Blocks()),
	}
	for _, block := range blocks {
		c.wanted[block] = true
	}
	slices.SortStableFunc(c.untried, func(a, b layout.Piece) int { return source.Cost(a) - source.Cost(b) })
	return c
}

// next moves on to the next column, or returns io.EOF.
func (c *columns) next(ctx context.Context) error {
	size := int(min(columnSize, c.end-c.at))
	if size == 0 {
		return io.EOF
	}
	for block := range c.bufs {
		c.bufs[block] = c.bufs[block][:0]
	}
	have, lacking := 0, false
	for block, wanted := range c.wanted {
		if wanted && c.fill(ctx, block, size, false) {
			have++
		} else if wanted {
			lacking, c.bufs[block] = true, slices.Grow(c.bufs[block], size)
		}
	}
	if lacking {
		if err := c.derive(ctx, size, have); err != nil {
			return err
		}
	}
	c.at += int64(size)
	return nil
}

// column returns the part of a wanted block that next has reached.
func (c *columns) column(block int) []byte {
	buf := c.bufs[block]
	padding := min(max(c.at-c.stripe.BlockSize(block), 0), int64(len(buf)))
	return buf[:int64(len(buf))-padding]
}

// derive reads more blocks, until the wanted ones are among them or follow from them.
func (c *columns) derive(ctx context.Context, size, have int) error {
	var candidates []int
	for block, stream := range c.streams {
		if stream != nil {
			candidates = append(candidates, block)
		}
	}
	for _, p := range c.untried {
		candidates = append(candidates, p.Block)
	}
	for _, block := range candidates {
		if have < c.stripe.Data && len(c.bufs[block]) == 0 && c.fill(ctx, block, size, true) {
			have++
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case have < c.stripe.Data:
		return errors.Join(append([]error{fmt.Errorf("%w at offset %d", ErrUnreadable, c.stripe.Offset)}, c.failures...)...)
	case c.stripe.Parity == 0:
		return nil
	}
	return c.stripe.Derive(c.bufs, c.wanted)
}

// fill reads a block's column from any of its pieces. Those that are doubtful,
// and may take long to fail, are a last resort.
func (c *columns) fill(ctx context.Context, block, size int, lastResort bool) bool {
	buf := slices.Grow(c.bufs[block], size)[:size]
	stored := max(min(c.stripe.BlockSize(block), c.end)-c.at, 0)
	n := min(int64(size), stored)
	clear(buf[n:])
	for n > 0 {
		if c.streams[block] == nil && !c.open(ctx, block, stored, lastResort) {
			return false
		}
		_, err := io.ReadFull(c.streams[block], buf[:n])
		if err == nil {
			break
		}
		c.fail(err)
		c.closeStream(block)
	}
	c.bufs[block] = buf
	return true
}

func (c *columns) open(ctx context.Context, block int, size int64, lastResort bool) bool {
	for {
		i := slices.IndexFunc(c.untried, func(p layout.Piece) bool {
			return p.Block == block && (lastResort || c.source.Cost(p) < DoubtfulCost)
		})
		if i < 0 {
			return false
		}
		stream, err := c.source.Read(ctx, c.untried[i], c.at, size)
		if c.untried = slices.Delete(c.untried, i, i+1); err == nil {
			c.streams[block] = stream
			return true
		}
		c.fail(err)
	}
}

// fail keeps only the text of err, which must not pass for the end of the block.
func (c *columns) fail(err error) { c.failures = append(c.failures, errors.New(err.Error())) }

// The costs of reading a piece.
const (
	LocalCost = iota
	InRackCost
	RemoteCost
	DoubtfulCost
)

func (c *columns) closeStream(block int) {
	if stream := c.streams[block]; stream != nil {
		_ = stream.Close() // it was only read
		c.streams[block] = nil
	}
}

func (c *columns) close() {
	for block := range c.streams {
		c.closeStream(block)
	}
}

// A blockReader is a range of one block.
type blockReader struct {
	ctx      context.Context
	columns  *columns
	block    int
	unread   []byte
	checksum uint32 // of all that has been read

	verify bool // the range is the whole block, whose checksum is known
}

func newBlockReader(ctx context.Context, source PieceReader, s layout.Stripe, block int, from, to int64) *blockReader {
	whole := from == 0 && to == s.BlockSize(block)
	return &blockReader{ctx: ctx, columns: newColumns(source, s, from, to, block), block: block, verify: whole && s.Checksums != nil}
}

// OpenBlock returns a block of s, which it rebuilds if need be. If the bytes are
// not those that were written, an error comes in place of the last.
func OpenBlock(ctx context.Context, source PieceReader, s layout.Stripe, block int) io.ReadCloser {
	return newBlockReader(ctx, source, s, block, 0, s.BlockSize(block))
}

func (r *blockReader) Read(p []byte) (int, error) {
	if c := r.columns; len(r.unread) == 0 {
		if err := c.next(r.ctx); err != nil {
			return 0, err
		}
		r.checksum = crc32.Update(r.checksum, castagnoli, c.column(r.block))
		if r.verify && c.at == c.end && r.checksum != c.stripe.Checksums[r.block] {
			return 0, errWrongBlock(c.stripe, r.block)
		}
		r.unread = c.column(r.block)
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *blockReader) Close() error {
	r.columns.close()
	return nil
}

func errWrongBlock(s layout.Stripe, block int) error {
	return fmt.Errorf("block %d of the stripe at offset %d does not have the checksum that it was written with", block, s.Offset)
}
