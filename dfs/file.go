package dfs

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/retry"
)

const (
	// readPatience covers a piece that has just been moved, and a stale ticket.
	readPatience = 3 * time.Second

	parallelStripes = 4
)

// A File is a stored file, to be read.
type File struct {
	Source  PieceReader
	Size    int64
	Stripes []layout.Stripe // those that are known so far

	// Locate returns where the stripes from the one at offset now are.
	Locate func(ctx context.Context, offset int64) ([]layout.Stripe, error)
}

func (f *File) stripeAt(ctx context.Context, offset int64) (s layout.Stripe, err error) {
	holds := func(s layout.Stripe) bool { return s.Offset <= offset && offset < s.Offset+s.Size }
	if !slices.ContainsFunc(f.Stripes, holds) {
		if f.Stripes, err = f.Locate(ctx, offset); err != nil {
			return s, err
		}
	}
	if i := slices.IndexFunc(f.Stripes, holds); i >= 0 {
		return f.Stripes[i], nil
	}
	return s, fmt.Errorf("the file has no stripe at offset %d", offset)
}

// A Reader reads a file. It is fast in order, and not for concurrent use.
type Reader struct {
	ctx   context.Context
	file  File
	until int64

	block *blockReader
	at    int64 // where block stands in the file
}

// NewReader returns a Reader that asks nodes for no more than it is asked for
// itself, or than the bytes before until.
func (f File) NewReader(ctx context.Context, until int64) *Reader {
	return &Reader{ctx: ctx, file: f, until: until}
}

// ReadAt reads as io.ReaderAt does.
func (r *Reader) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) && err == nil {
		if offset+int64(n) >= r.file.Size {
			return n, io.EOF
		}
		err = retry.For(r.ctx, readPatience, func() (bool, error) {
			read, err := r.read(p[n:], offset+int64(n))
			if n += read; err != nil {
				r.file.Stripes = nil
				_ = r.Close()
			}
			return errors.Is(err, ErrUnreadable), err
		})
	}
	return n, err
}

func (r *Reader) read(p []byte, offset int64) (int, error) {
	if r.block == nil || r.at != offset {
		_ = r.Close()
		s, err := r.file.stripeAt(r.ctx, offset)
		if err != nil {
			return 0, err
		}
		block := int((offset - s.Offset) / s.BlockSize(0))
		start, end := s.BlockOffset(block), max(r.until, offset+int64(len(p)))
		r.block, r.at = newBlockReader(r.ctx, r.file.Source, s, block, offset-start, min(end-start, s.BlockSize(block))), offset
	}
	n, err := r.block.Read(p)
	if r.at += int64(n); errors.Is(err, io.EOF) {
		return n, r.Close()
	}
	return n, err
}

// Close closes the connections that r holds. It never fails.
func (r *Reader) Close() error {
	if r.block != nil {
		r.block.columns.close()
		r.block = nil
	}
	return nil
}

// Download writes the file to w, several stripes at once. It reads the blocks of
// a stripe side by side, so a missing one costs no extra transfer.
func (f File) Download(ctx context.Context, w io.WriterAt, progress func(bytes int64)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelStripes)
	for offset := int64(0); offset < f.Size; {
		s, err := f.stripeAt(ctx, offset)
		if err != nil {
			group.Go(func() error { return err })
			break
		}
		offset = s.Offset + s.Size
		file := f
		group.Go(func() error {
			var reported int64
			err := downloadStripe(ctx, f.Source, s, w, func(done int64) { progress(done - reported); reported = done })
			if !errors.Is(err, ErrUnreadable) {
				return err
			}
			// The stripe may have been moved, or even cut anew, since it was located.
			file.Stripes = nil
			r := file.NewReader(ctx, s.Offset+s.Size)
			defer r.Close()
			_, err = io.Copy(io.NewOffsetWriter(w, s.Offset), io.NewSectionReader(r, s.Offset, s.Size))
			progress(s.Size - reported)
			return err
		})
	}
	return group.Wait()
}

func downloadStripe(ctx context.Context, source PieceReader, s layout.Stripe, w io.WriterAt, progress func(done int64)) error {
	blocks, checksums := make([]int, s.Data), make([]uint32, s.Data)
	for block := range blocks {
		blocks[block] = block
	}
	c := newColumns(source, s, 0, s.BlockSize(0), blocks...)
	defer c.close()
	for done := int64(0); c.at < c.end; progress(done) {
		at := c.at
		if err := c.next(ctx); err != nil {
			return err
		}
		for _, block := range blocks {
			column := c.column(block)
			if _, err := w.WriteAt(column, s.BlockOffset(block)+at); err != nil {
				return err
			}
			checksums[block], done = crc32.Update(checksums[block], castagnoli, column), done+int64(len(column))
		}
	}
	for block, checksum := range checksums {
		if checksum != s.Checksums[block] {
			return errWrongBlock(s, block)
		}
	}
	return nil
}
