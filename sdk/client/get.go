package client

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/dfs"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
)

// GetOptions are the options of a download.
type GetOptions struct {
	Overwrite bool // replace a different local file
	Progress  func(doneBytes, totalBytes int64)
}

func (c *Client) file(f File, known []Stripe) dfs.File {
	return dfs.File{Source: c.pieces, Size: f.Size, Stripes: known, Locate: func(ctx context.Context, offset int64) ([]Stripe, error) {
		return c.locate(ctx, f, offset)
	}}
}

// eachLocated visits files in order, and locates them many at a time.
func (c *Client) eachLocated(ctx context.Context, files []File, visit func(int, dfs.File) error) error {
	first := 0
	for batch := range slices.Chunk(files, batchFiles) {
		var q api.Ranges
		for _, f := range batch {
			q.Ranges = append(q.Ranges, layout.Range{File: f.ID, Size: min(f.Size, batchBytes)})
		}
		located, err := call(ctx, c, api.Locate, q)
		for i := 0; i < len(batch) && err == nil; i++ {
			err = visit(first+i, c.file(batch[i], located.Stripes[i]))
		}
		if first += len(batch); err != nil {
			return err
		}
	}
	return nil
}

// A Reader reads any part of a stored file. It is fast in order, and not for concurrent use.
type Reader = dfs.Reader

// Open returns a Reader that fetches no more than it is asked for, or than the bytes before until.
func (c *Client) Open(ctx context.Context, f File, until int64) *Reader {
	return c.file(f, nil).NewReader(ctx, until)
}

// Cat writes files to w, one after another.
func (c *Client) Cat(ctx context.Context, w io.Writer, files ...File) error {
	out := bufio.NewWriterSize(w, 256<<10)
	err := c.eachLocated(ctx, files, func(i int, f dfs.File) error {
		r := f.NewReader(ctx, f.Size)
		defer r.Close()
		if _, err := io.Copy(struct{ io.Writer }{out}, io.NewSectionReader(r, 0, f.Size)); err != nil {
			return fmt.Errorf("%s: %w", files[i].Path, err)
		}
		return nil
	})
	return cmp.Or(err, out.Flush())
}

// Get copies a stored file or folder to local. It goes inside local if that ends
// in "/" or ".", or if a file is copied to a folder. Each file appears whole or not
// at all, and one that is already there with the same bytes is skipped.
func (c *Client) Get(ctx context.Context, remote, local string, o GetOptions) (Tally, error) {
	top, err := c.Stat(ctx, remote)
	if err != nil {
		return Tally{}, err
	}
	if info, err := os.Stat(local); strings.HasSuffix(local, "/") || filepath.Base(local) == "." || err == nil && info.IsDir() && !top.Folder {
		local = filepath.Join(local, path.Base(top.Path))
	}
	if top.Folder {
		err = os.MkdirAll(local, 0o777)
	}
	if err != nil {
		return Tally{}, err
	}
	var files []File
	var targets []string
	for f, err := range c.List(ctx, remote, true) {
		if err != nil {
			return Tally{}, err
		}
		target := filepath.Join(local, path.Clean("/"+strings.TrimPrefix(f.Path, top.Path)))
		if !f.Folder {
			files, targets = append(files, f), append(targets, target)
		} else if err := os.MkdirAll(target, 0o777); err != nil {
			return Tally{}, err
		}
	}
	return c.Download(ctx, files, targets, o)
}

// Download copies each of files to its local target, as [Client.Get] does.
func (c *Client) Download(ctx context.Context, files []File, targets []string, o GetOptions) (tally Tally, err error) {
	var total int64
	for _, f := range files {
		total += f.Size
	}
	advance := progress(o.Progress, total)
	var mu sync.Mutex
	downloads, ctx := errgroup.WithContext(ctx)
	downloads.SetLimit(parallelFiles / 4)
	err = c.eachLocated(ctx, files, func(i int, f dfs.File) error {
		downloads.Go(func() error {
			same, err := alreadyThere(files[i], targets[i], o.Overwrite)
			if same {
				advance(f.Size)
			} else if err == nil {
				err = download(ctx, f, targets[i], advance)
			}
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err != nil:
				return fmt.Errorf("%s: %w", files[i].Path, err)
			case same:
				tally.Skipped++
			default:
				tally.Files, tally.Bytes = tally.Files+1, tally.Bytes+f.Size
			}
			return nil
		})
		return ctx.Err()
	})
	err = cmp.Or(downloads.Wait(), err)
	return tally, err
}

func alreadyThere(f File, target string, overwrite bool) (same bool, err error) {
	info, err := os.Stat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !info.Mode().IsRegular():
		return false, errors.New(target + " is not a regular file")
	}
	it := item{File: input.File{Name: target, Path: target, Size: info.Size(), ModTime: info.ModTime().UnixNano()}}
	if it.Size == f.Size {
		err = it.findDigest()
	}
	if same = it.digest == f.Digest; err == nil && !same && !overwrite {
		err = errors.New(target + " already exists with other contents; --overwrite would replace it")
	}
	return same, err
}

func download(ctx context.Context, f dfs.File, target string, advance func(int64)) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	partial, err := os.OpenFile(filepath.Join(filepath.Dir(target), ".motley-partial-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if err = errors.Join(f.Download(ctx, partial, advance), partial.Close()); err == nil {
		err = os.Rename(partial.Name(), target)
	}
	if err != nil {
		return errors.Join(err, os.Remove(partial.Name()))
	}
	return nil
}
