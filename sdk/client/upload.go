package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/dfs"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/digest"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/service"
)

const (
	// Files are committed in batches, so that many small ones share a sync, and an
	// upload that is cut off keeps most of its work.
	batchFiles, batchBytes = 500, 256 << 20

	parallelFiles = 32

	renewPeriod = 10 * time.Minute
)

// An item is a local file or folder on its way to a path in the cluster.
type item struct {
	input.File
	remote string
	folder bool
	digest string // if it is known
}

// read lets use read the file, and fails if that has changed since it was listed.
func (it *item) read(use func(io.ReaderAt) error) error {
	f, err := input.OpenLocal(input.Piece{File: it.File})
	if err != nil {
		return err
	}
	err = use(f)
	if err = cmp.Or(f.Close(), err); err != nil {
		return fmt.Errorf("%s: %w", it.Name, err)
	}
	return nil
}

func (it *item) findDigest() error {
	if it.digest != "" {
		return nil
	}
	return it.read(func(f io.ReaderAt) (err error) {
		it.digest, err = digest.Of(io.NewSectionReader(f, 0, it.Size))
		return err
	})
}

type upload struct {
	client    *Client
	options   PutOptions
	writer    *dfs.Writer
	stopRenew context.CancelFunc

	mu    sync.Mutex
	tally Tally
}

// progress adapts a caller's function to reports of a few more bytes.
func progress(report func(done, total int64), total int64) func(int64) {
	var done atomic.Int64
	return func(bytes int64) {
		if report != nil {
			report(done.Add(bytes), total)
		}
	}
}

func (c *Client) openUpload(ctx context.Context, remote string, o PutOptions, total int64) (*upload, error) {
	intent, err := call(ctx, c, api.OpenUpload, api.PolicyChange{Path: remote, Policy: o.Policy})
	if err != nil {
		return nil, err
	}
	u := &upload{client: c, options: o, writer: &dfs.Writer{
		Intent: intent, Pieces: c.pieces, Progress: progress(o.Progress, total), Warn: c.Warn,
		Place: func(ctx context.Context, v layout.Vacancy) (layout.Placement, error) {
			return call(ctx, c, api.Place, v)
		},
	}}
	ctx, u.stopRenew = context.WithCancel(ctx)
	go service.Every(ctx, renewPeriod, func() { _ = u.commit(ctx, api.Commit{}) }) // the real commit tells of any trouble
	return u, nil
}

func (u *upload) commit(ctx context.Context, commit api.Commit) error {
	commit.Intent, commit.Overwrite = u.writer.Intent.ID, u.options.Overwrite
	return tell(ctx, u.client, api.CommitUpload, commit)
}

func (u *upload) close(ctx context.Context) {
	u.stopRenew()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), firstPatience)
	defer cancel()
	_ = tell(ctx, u.client, api.CloseUpload, api.Upload{Intent: u.writer.Intent.ID}) // else it expires
}

func (c *Client) putItems(ctx context.Context, remote string, items []item, o PutOptions) (Tally, error) {
	var total int64
	for _, it := range items {
		if !utf8.ValidString(it.remote) {
			return Tally{}, fmt.Errorf("%q: a name in a cluster must be valid UTF-8", it.Name)
		}
		if !it.folder {
			total += it.Size
		}
	}
	u, err := c.openUpload(ctx, remote, o, total)
	if err != nil {
		return Tally{}, err
	}
	defer u.close(ctx)
	for len(items) > 0 && err == nil {
		n := 0
		for size := int64(0); n < min(len(items), batchFiles) && size < batchBytes; n++ {
			size += items[n].Size
		}
		err, items = u.putBatch(ctx, items[:n]), items[n:]
	}
	return u.tally, err
}

func (u *upload) putBatch(ctx context.Context, items []item) error {
	var paths []string
	for _, it := range items {
		paths = append(paths, it.remote)
	}
	found, err := call(ctx, u.client, api.StatFiles, api.Paths{Paths: paths})
	if err != nil {
		return err
	}
	there := map[string]File{}
	for _, f := range found.Files {
		there[f.Path] = f
	}

	var commit api.Commit
	writes, writing := errgroup.WithContext(ctx)
	writes.SetLimit(parallelFiles)
	for _, it := range items {
		if it.folder {
			commit.Folders = append(commit.Folders, it.remote)
			continue
		}
		writes.Go(func() error {
			content, skipped, err := u.putFile(writing, it, there[it.remote])
			u.mu.Lock()
			defer u.mu.Unlock()
			if skipped {
				u.tally.Skipped++
			} else if err == nil {
				commit.Files = append(commit.Files, api.Written{Path: it.remote, Content: content})
			}
			return err
		})
	}
	if err := writes.Wait(); err != nil {
		return err
	}
	if err := u.commit(ctx, commit); err != nil {
		return err
	}
	for _, f := range commit.Files {
		u.tally.Files, u.tally.Bytes = u.tally.Files+1, u.tally.Bytes+f.Content.Size
	}
	return nil
}

func (u *upload) putFile(ctx context.Context, it item, there File) (content layout.Content, skipped bool, err error) {
	if there.ID != 0 && there.Size == it.Size {
		err = it.findDigest()
	}
	switch policy := u.options.Policy; {
	case err != nil:
		return content, false, err
	case there.Folder:
		return content, false, errors.New(it.remote + " is a folder")
	case there.ID != 0 && there.Digest == it.digest && there.Unreadable: // writing it again mends it
	case there.ID != 0 && there.Digest == it.digest:
		if u.writer.Progress(it.Size); policy != "" && policy != there.Policy {
			err = u.client.SetPolicy(ctx, it.remote, policy)
		}
		return content, true, err
	case there.ID != 0 && !u.options.Overwrite:
		return content, false, errors.New(it.remote + " already exists with other contents; --overwrite would replace it")
	}
	err = it.read(func(f io.ReaderAt) (err error) {
		content, err = u.writer.Write(ctx, f, it.Size)
		return err
	})
	return content, false, err
}
