package store

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/motley/motley/internal/layout"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newConfig(t testing.TB) Config {
	t.Helper()
	return Config{Node: "n", Disks: []string{t.TempDir()}, StatePath: filepath.Join(t.TempDir(), "state"), LimitBytes: 1 << 20, ReserveBytes: 1}
}

func read(s *Store, id layout.PieceID, offset, size int) ([]byte, error) {
	r, err := s.Read(id, int64(offset), int64(size))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func TestRangesAndDamage(t *testing.T) {
	s, id, r := must(Open(newConfig(t))), layout.NewIntentID().NewPiece(), rand.New(rand.NewPCG(1, 1))
	data := make([]byte, 9*chunkSize+5)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	must(s.Write(id, bytes.NewReader(data), int64(len(data))))
	for range 200 {
		from := r.IntN(len(data))
		size := r.IntN(len(data) - from + 1)
		if !bytes.Equal(must(read(s, id, from, size)), data[from:from+size]) {
			t.Fatalf("%d bytes at %d are wrong", size, from)
		}
	}
	path := s.disks[0].path(id)
	good := must(os.ReadFile(path))
	for at := 0; at < len(good); at += min(chunkSize/2, max(len(data)-at, 1)) {
		flipped := bytes.Clone(good)
		flipped[at] ^= 0x40
		for _, bad := range [][]byte{flipped, good[:at]} {
			must(0, os.WriteFile(path, bad, 0o600))
			if got, err := read(s, id, 0, len(data)); !errors.Is(err, ErrDamaged) || !bytes.HasPrefix(data, got) {
				t.Fatalf("damage at %d gave %d bytes and %v", at, len(got), err)
			}
		}
	}
	other := id.Intent().NewPiece()
	must(0, os.WriteFile(s.disks[0].path(other), good, 0o600))
	if _, err := read(s, other, 0, 1); !errors.Is(err, ErrDamaged) {
		t.Errorf("a piece under another's name gave %v", err)
	}
	if pieces, damaged := s.List(id.Intent().Shard()); len(pieces) != 2 || len(damaged) != 2 || len(s.TakeChanged()) != 1 {
		t.Errorf("listed %v, of which damaged %v", pieces, damaged)
	}
}

func TestWritesKeepWithinTheLimit(t *testing.T) {
	config, intent := newConfig(t), layout.NewIntentID()
	s, first := must(Open(config)), intent.NewPiece()
	write := func(id layout.PieceID, size, claimed int) error {
		_, err := s.Write(id, strings.NewReader(strings.Repeat("x", size)), int64(claimed))
		return err
	}
	must(0, write(first, 600_000, 600_000))
	if write(first, 1, 1) == nil || write(intent.NewPiece(), 1, 400_000) == nil || write("../x", 1, 1) == nil {
		t.Error("a piece was rewritten, cut short or badly named")
	}
	if s = must(Open(config)); !errors.Is(write(intent.NewPiece(), 600_000, 600_000), ErrFull) {
		t.Error("the limit was forgotten")
	}
	must(0, errors.Join(s.Delete(first), write(intent.NewPiece(), 1_000_000, 1_000_000)))

	config.LimitBytes, config.ReserveBytes = 1<<40, 1<<60
	if s = must(Open(config)); !errors.Is(write(intent.NewPiece(), 1, 1), ErrFull) {
		t.Error("the reserve was used")
	}
	moved := config
	if moved.Disks = []string{t.TempDir()}; second(Open(moved)) == nil {
		t.Error("a disk with pieces was left out unnoticed")
	}
	if config.Node = "other"; second(Open(config)) == nil {
		t.Error("another node's disk was taken")
	}
}

func second[T any](_ T, err error) error { return err }
