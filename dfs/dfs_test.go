package dfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/motley/motley/dfs/placement"
	"github.com/motley/motley/internal/digest"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// nodes keeps pieces in memory. A broken piece fails at some offset.
type nodes struct {
	mu     sync.Mutex
	all    []placement.Node
	placer placement.Placer
	pieces map[layout.PieceID][]byte
	broken map[layout.PieceID]int64
	down   map[peer.ID]bool
}

func newWriter(count int, policy layout.Policy) (*Writer, *nodes) {
	n := &nodes{pieces: map[layout.PieceID][]byte{}, broken: map[layout.PieceID]int64{}, down: map[peer.ID]bool{}}
	for i := range count {
		n.all = append(n.all, placement.Node{ID: peer.ID(fmt.Sprint(i)), Speed: 1, FreeBytes: 1 << 40, Presence: placement.Up})
	}
	intent := layout.Intent{ID: layout.NewIntentID(), Shape: must(policy.Shape(count)), BlockSize: 600 << 10}
	return &Writer{Intent: intent, Pieces: n, Place: func(_ context.Context, v layout.Vacancy) (layout.Placement, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		return layout.Placement{Pieces: n.placer.Place(n.all, v)}, nil
	}}, n
}

func (n *nodes) Write(_ context.Context, p layout.Piece, block io.Reader, _ int64) (uint32, error) {
	data, err := io.ReadAll(block)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.down[p.Node.ID] {
		return 0, errors.New("node down")
	}
	n.pieces[p.ID] = data
	return crc32.Checksum(data, castagnoli), err
}

func (n *nodes) Read(_ context.Context, p layout.Piece, offset, size int64) (io.ReadCloser, error) {
	var r io.Reader = bytes.NewReader(n.pieces[p.ID][offset : offset+size])
	if at, broken := n.broken[p.ID]; broken {
		r = io.MultiReader(io.LimitReader(r, at-offset), iotest.ErrReader(io.EOF))
	}
	return io.NopCloser(r), nil
}

func (*nodes) Cost(layout.Piece) int { return RemoteCost }

func (n *nodes) file(c layout.Content) File {
	return File{Source: n, Size: c.Size, Locate: func(context.Context, int64) ([]layout.Stripe, error) { return c.Stripes, nil }}
}

func download(t *testing.T, f File) ([]byte, error) {
	t.Helper()
	out := must(os.Create(filepath.Join(t.TempDir(), "f")))
	defer out.Close()
	err := f.Download(t.Context(), out, func(int64) {})
	return must(io.ReadAll(out)), err
}

func TestReadsGoRoundAllTheLossesThatAPolicyAllows(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		w, n := newWriter(15, []layout.Policy{"replica-1", "default", "rs-3-2", "rs-6-3", "rs-10-4"}[seed%5])
		data := make([]byte, r.IntN(1<<(1+r.IntN(22))))
		must(rand.NewChaCha8([32]byte{byte(seed)}).Read(data))
		n.down["3"] = true
		content := must(w.Write(t.Context(), bytes.NewReader(data), int64(len(data))))
		if streamed := must(w.WriteStream(t.Context(), bytes.NewReader(data), t.TempDir())); streamed.Digest != content.Digest {
			t.Fatalf("seed %d: the digest depends on the way of writing", seed)
		} else if seed%2 == 0 {
			content = streamed
		}
		for _, s := range content.Stripes {
			for _, i := range r.Perm(len(s.Pieces))[:w.Intent.Shape.Tolerance()] {
				n.broken[s.Pieces[i].ID] = r.Int64N(s.BlockSize(s.Pieces[i].Block))
			}
			for _, p := range s.Pieces {
				if !bytes.Equal(must(io.ReadAll(OpenBlock(t.Context(), n, s, p.Block))), n.pieces[p.ID]) {
					t.Fatalf("seed %d: block %d is rebuilt wrongly", seed, p.Block)
				}
			}
		}
		if got, err := download(t, n.file(content)); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("seed %d: the download is wrong: %v", seed, err)
		}
		reader := n.file(content).NewReader(t.Context(), r.Int64N(content.Size+1))
		for range 5 {
			from := r.IntN(len(data) + 1)
			got := must(io.ReadAll(io.NewSectionReader(reader, int64(from), r.Int64N(content.Size+1))))
			if !bytes.HasPrefix(data[from:], got) {
				t.Fatalf("seed %d: a read at %d is wrong", seed, from)
			}
		}
	}
}

func TestFailuresAreErrorsAndNeverWrongBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, n := newWriter(5, "rs-3-2")
		data := bytes.Repeat([]byte("0123456789"), 100_000)
		write := func(size int) (layout.Content, error) {
			return w.Write(t.Context(), bytes.NewReader(data), int64(size))
		}
		content := must(write(len(data)))
		for _, p := range content.Stripes[0].Pieces {
			n.pieces[p.ID][0] ^= 1 // which no node has noticed
		}
		if _, err := download(t, n.file(content)); err == nil || !strings.Contains(err.Error(), "checksum") {
			t.Errorf("got %v", err)
		}
		content = must(write(len(data))) // or a read might meet that damage first
		for _, p := range content.Stripes[0].Pieces[:3] {
			n.broken[p.ID] = 0
		}
		if _, err := download(t, n.file(content)); !errors.Is(err, ErrUnreadable) {
			t.Errorf("got %v", err)
		}
		if _, err := write(len(data) + 1); err == nil {
			t.Error("a file that had shrunk was written")
		}

		n.down["0"] = true
		if s := must(write(len(data))).Stripes[0]; len(s.Pieces) != 4 || !slices.Equal(s.Checksums, content.Stripes[0].Checksums) {
			t.Errorf("with a node down, wrote %+v", s)
		}
		n.down["1"] = true
		if _, err := write(len(data)); !errors.Is(err, ErrTooFewNodes) {
			t.Errorf("got %v", err)
		}
	})
}

func TestTheEmptyDigest(t *testing.T) {
	if got := must(digest.Of(strings.NewReader(""))); got != layout.EmptyDigest {
		t.Errorf("got %s", got)
	}
}
