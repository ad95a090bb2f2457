package campaign

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/sdk/client"
)

const (
	filesPath   = "/files"
	fileClients = 4
	keptFiles   = 12 // by each
	largestFile = 7 * layout.MinCodedSize
)

type file struct {
	path string
	data []byte
}

// A fileClient writes, reads, recodes and removes files that no other touches. Each is
// compared in full before it is removed, or else in the audit.
type fileClient struct {
	*ledger
	*client.Client
	*rand.Rand
	dir, local string

	puts            int
	stored, refused []file
}

func (c *campaign) files() workload {
	w := workload{pace: 200 * time.Millisecond}
	var all []*fileClient
	for id := range fileClients {
		fc := &fileClient{ledger: c.ledger, Client: c.newClient(), Rand: c.random(), dir: fmt.Sprint(filesPath, "/", id), local: filepath.Join(c.t.TempDir(), "file")}
		all, w.steps = append(all, fc), append(w.steps, fc.step)
	}
	w.audit = func(ctx context.Context) {
		for _, fc := range all {
			fc.audit(ctx)
		}
	}
	return w
}

func (c *fileClient) step(ctx context.Context) {
	switch n := c.IntN(10); {
	case len(c.stored) > keptFiles:
		c.retire(ctx)
	case len(c.stored) == 0 || n < 4:
		c.put(ctx)
	case n < 9:
		_ = c.compare(ctx, pick(c.Rand, c.stored), c.IntN(3)) // which the ledger notes
	default:
		path, policy := pick(c.Rand, c.stored).path, pick(c.Rand, policies)
		_ = c.try(ctx, "set-policy", path, func(ctx context.Context) error { return c.SetPolicy(ctx, path, policy) })
	}
}

func (c *fileClient) put(ctx context.Context) {
	c.puts++
	f := file{fmt.Sprint(c.dir, "/", c.puts), make([]byte, c.IntN(largestFile>>c.IntN(4)))}
	must(rand.NewChaCha8([32]byte(fmt.Appendf(nil, "%032x", c.Uint64()))).Read(f.data))
	o, stream := client.PutOptions{Policy: pick(c.Rand, policies), SpoolDir: filepath.Dir(c.local)}, c.IntN(2) == 0
	err := c.try(ctx, "put", f.path, func(ctx context.Context) (err error) {
		if stream {
			_, err = c.PutStream(ctx, bytes.NewReader(f.data), f.path, o)
		} else {
			must(0, os.WriteFile(c.local, f.data, 0o600))
			_, err = c.Put(ctx, c.local, f.path, o)
		}
		return err
	})
	if err != nil {
		c.refused = append(c.refused, f)
		return
	}
	c.stored = append(c.stored, f)
	c.count("bytes acknowledged", len(f.data))
}

func (c *fileClient) retire(ctx context.Context) {
	i := c.IntN(len(c.stored))
	if f := c.stored[i]; c.compare(ctx, f, c.IntN(inPart)) == nil {
		c.stored = slices.Delete(c.stored, i, i+1)
		c.count("checked: bytes acknowledged", len(f.data))
		_ = c.try(ctx, "remove", f.path, func(ctx context.Context) error { return c.Remove(ctx, client.Removal{Path: f.path, Purge: true}) })
	}
}

// The ways to read a file.
const (
	byStripes = iota
	inOrder
	inPart
)

// compare returns why it could not read f. Wrong bytes are a problem, even before a failure.
func (c *fileClient) compare(ctx context.Context, f file, way int) error {
	from, to := 0, len(f.data)
	if way == inPart {
		from = c.IntN(to + 1)
		to = from + c.IntN(to-from+1)
	}
	var got bytes.Buffer
	err := c.try(ctx, "get", f.path, func(ctx context.Context) error { return c.read(ctx, &got, f.path, way, int64(from), int64(to)) })
	switch want := f.data[from:to]; {
	case !bytes.HasPrefix(want, got.Bytes()) || err == nil && got.Len() < len(want):
		c.expect(fmt.Errorf("%s has other bytes than were put", f.path))
	case notFound(err):
		c.expect(fmt.Errorf("%s was acknowledged, and has gone: %w", f.path, err))
	}
	c.count("checked: bytes read", got.Len())
	return err
}

func (c *fileClient) read(ctx context.Context, w io.Writer, path string, way int, from, to int64) error {
	if way == byStripes {
		must(0, os.RemoveAll(c.local)) // or Get might find the same bytes there, and read nothing
		_, err := c.Get(ctx, path, c.local, client.GetOptions{})
		if err == nil {
			must(w.Write(must(os.ReadFile(c.local))))
		}
		return err
	}
	f, err := c.Stat(ctx, path)
	if err != nil {
		return err
	}
	if way == inOrder {
		return c.Cat(ctx, w, f)
	}
	r := c.Open(ctx, f, to)
	defer r.Close()
	_, err = io.Copy(w, io.NewSectionReader(r, from, to-from))
	return err
}

func (c *fileClient) audit(ctx context.Context) {
	for _, f := range c.stored {
		c.expect(c.compare(ctx, f, byStripes))
		c.count("checked: bytes acknowledged", len(f.data))
	}
	// A put that failed has left the whole file, or none.
	for _, f := range c.refused {
		if _, err := c.Stat(ctx, f.path); !notFound(err) {
			c.expect(c.compare(ctx, f, inOrder))
		}
	}
}
