package dfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/motley/motley/internal/digest"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/scratch"
)

// A PieceWriter writes pieces, wherever they go.
type PieceWriter interface {
	// Write returns the CRC-32C of what p's node has synced.
	Write(ctx context.Context, p layout.Piece, block io.Reader, size int64) (checksum uint32, err error)
}

// A Writer writes files under one intent. It is safe for concurrent use.
type Writer struct {
	Intent layout.Intent
	Pieces PieceWriter
	Place  func(context.Context, layout.Vacancy) (layout.Placement, error)

	// These may be nil.
	Progress func(bytes int64)
	Warn     func(error) // is told of each node that the write goes round

	start    sync.Once
	inFlight *semaphore.Weighted
	small    sharedPlacement
}

// A stripe in flight weighs one, and one more for each MiB up to a limit. So a
// few large ones go at once, or many small ones, whose time goes in syncs.
const maxInFlight, maxWeight = 48, 16

// A digester sums up a file from its parts, in order.
type digester struct {
	hash digest.Hash
	head []byte
	size int64
}

func (d *digester) Write(p []byte) (int, error) {
	const headSize = 4
	d.head = append(d.head, p[:min(len(p), headSize-len(d.head))]...)
	d.size += int64(len(p))
	return d.hash.Write(p)
}

func (d *digester) add(r io.Reader) error {
	_, err := io.Copy(d, r)
	return err
}

func (d *digester) content() layout.Content {
	return layout.Content{Size: d.size, Digest: d.hash.Digest(), Head: d.head}
}

func (w *Writer) stripeSize() int64 { return w.Intent.BlockSize * int64(w.Intent.Shape.Data) }

// Write writes size bytes of src, in stripes of equal size.
func (w *Writer) Write(ctx context.Context, src io.ReaderAt, size int64) (layout.Content, error) {
	stripes := make([]layout.Stripe, (size+w.stripeSize()-1)/w.stripeSize())
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxInFlight / maxWeight)
	var d digester
	for i := range stripes {
		offset := d.size
		part := (size - offset) / int64(len(stripes)-i)
		group.Go(func() (err error) {
			stripes[i], err = w.writeStripe(ctx, io.NewSectionReader(src, offset, part), offset)
			return err
		})
		err := d.add(io.NewSectionReader(src, offset, part))
		if err == nil && d.size != offset+part {
			err = io.ErrUnexpectedEOF
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return layout.Content{}, cmp.Or(group.Wait(), err)
		}
	}
	content := d.content()
	content.Stripes = stripes
	return content, group.Wait()
}

// WriteStream writes all that r holds. It spools each stripe in spoolDir, because
// a stripe's blocks cannot be cut until its length is known.
func (w *Writer) WriteStream(ctx context.Context, r io.Reader, spoolDir string) (layout.Content, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1) // while the next is spooled
	var d digester
	var stripes []layout.Stripe
	for more := true; more && ctx.Err() == nil; {
		offset := d.size
		spool, err := scratch.CreateNameless(spoolDir)
		if err != nil {
			return layout.Content{}, errors.Join(err, group.Wait())
		}
		size, err := io.Copy(io.MultiWriter(spool, &d), io.LimitReader(r, w.stripeSize()))
		more = err == nil && size == w.stripeSize()
		group.Go(func() error {
			defer spool.Close()
			if err != nil || size == 0 {
				return err
			}
			s, err := w.writeStripe(ctx, io.NewSectionReader(spool, 0, size), offset)
			stripes = append(stripes, s)
			return err
		})
	}
	// Only the caller's cancellation ends the loop early and fails no stripe.
	group.Go(func() error { return context.Cause(ctx) })
	if err := group.Wait(); err != nil {
		return layout.Content{}, err
	}
	content := d.content()
	content.Stripes = stripes
	return content, nil
}
