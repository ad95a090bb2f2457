package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
)

// PutOptions are the options of an upload.
type PutOptions struct {
	Policy    Policy // by default, the folder's
	Overwrite bool   // move a different file at the same path to the trash
	SpoolDir  string // where a stream waits, a stripe at a time; by default os.TempDir

	// Progress, if set, is called from several goroutines. The total of a stream is 0.
	Progress func(doneBytes, totalBytes int64)
}

// A Tally counts the files of a transfer.
type Tally struct {
	Files   int
	Bytes   int64
	Skipped int // more, which were already there
}

// Put stores a local file or folder at remote. It goes inside remote if that ends
// in "/", or if a file is put to a folder. A file that is already there with the
// same bytes is skipped, so a Put that was cut off can be repeated.
func (c *Client) Put(ctx context.Context, local, remote string, o PutOptions) (Tally, error) {
	info, err := os.Stat(local)
	if err != nil {
		return Tally{}, err
	}
	abs, err := filepath.Abs(local)
	if err != nil {
		return Tally{}, err
	}
	if there, _ := c.Stat(ctx, remote); strings.HasSuffix(remote, "/") || there.Folder && !info.IsDir() {
		remote = path.Join(remote, filepath.Base(abs))
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		f, err := os.Open(local)
		if err != nil {
			return Tally{}, err
		}
		defer f.Close()
		return c.PutStream(ctx, f, remote, o)
	}
	var items []item
	err = walk(local, func(name string, f input.File, folder bool) {
		items = append(items, item{File: f, remote: path.Join(remote, name), folder: folder})
	})
	if err != nil {
		return Tally{}, err
	}
	return c.putItems(ctx, remote, items, o)
}

// walk visits root and all below it, with the name of each from root. It follows
// links to files.
func walk(root string, visit func(name string, f input.File, folder bool)) error {
	target, err := filepath.EvalSymlinks(root)
	if err != nil {
		return err
	}
	return filepath.WalkDir(target, func(p string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(target, p) // p is below it
		info, err := os.Stat(p)
		switch {
		case errors.Is(err, fs.ErrNotExist) && entry.Type() == fs.ModeSymlink:
			return fmt.Errorf("%s is a broken link", filepath.Join(root, name))
		case err != nil:
			return err
		case !entry.IsDir() && !info.Mode().IsRegular():
			return fmt.Errorf("%s: not a file, a link to a file, or a folder", filepath.Join(root, name))
		}
		visit(name, input.File{Name: filepath.Join(root, name), Path: p, Size: info.Size(), ModTime: info.ModTime().UnixNano()}, entry.IsDir())
		return nil
	})
}

// PutStream stores all that r holds as the file at remote.
func (c *Client) PutStream(ctx context.Context, r io.Reader, remote string, o PutOptions) (Tally, error) {
	// A stream cannot be read again, so it must not turn out in the end to have no place.
	switch there, err := c.Stat(ctx, remote); {
	case there.Folder || strings.HasSuffix(remote, "/"):
		return Tally{}, fmt.Errorf("%s is a folder; a stream needs the name of a file", remote)
	case err == nil && !o.Overwrite:
		return Tally{}, errors.New(remote + " already exists; --overwrite would replace it")
	}
	u, err := c.openUpload(ctx, remote, o, 0)
	if err != nil {
		return Tally{}, err
	}
	defer u.close(ctx)
	content, err := u.writer.WriteStream(ctx, r, o.SpoolDir)
	if err != nil {
		return Tally{}, err
	}
	return Tally{Files: 1, Bytes: content.Size}, u.commit(ctx, api.Commit{Files: []api.Written{{Path: remote, Content: content}}})
}
