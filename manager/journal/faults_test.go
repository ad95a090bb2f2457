package journal

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// replayed opens the journal in dir, and returns its entries.
func replayed(t *testing.T, dir string) (store *Store, j *Journal, entries []string, err error) {
	store = must(OpenStore(slog.New(slog.DiscardHandler), dir, nil))
	if j, err = store.Open(t.Context(), new(Origin)); err == nil {
		_, err = j.Resume(t.Context(), 0, func(_ Position, entry []byte) error {
			entries = append(entries, string(entry))
			return nil
		})
	}
	return store, j, entries, err
}

func blockIn(dir string) string {
	return must(filepath.Glob(dir + "/jetstream/*/streams/*/msgs/*.blk"))[0]
}

func TestAShortWriteFailsAtOnceAndLosesNothing(t *testing.T) {
	dir := t.TempDir()
	var unlimited syscall.Rlimit
	must(0, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &unlimited))
	var acknowledged []string
	// The first entry makes the block the largest file, and so the only one that meets the limit.
	for entry, room := strings.Repeat("x", 1<<20), 0; room < 110; room += 7 {
		store, j, entries, err := replayed(t, dir)
		if err != nil || !slices.Equal(entries, acknowledged) {
			t.Fatalf("after a write of %d bytes, %d entries are left of %d: %v", room-7, len(entries), len(acknowledged), err)
		}
		must(j.Append(t.Context(), []byte(entry)))
		acknowledged, entry = append(acknowledged, entry), fmt.Sprint(room)

		must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(must(os.Stat(blockIn(dir))).Size()) + uint64(room), Max: unlimited.Max}))
		_, err = j.Append(t.Context(), make([]byte, 50))
		must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &unlimited))
		if store.Close(); !errors.Is(err, ErrUnwritable) {
			t.Fatalf("with room for %d bytes: %v", room, err)
		}
	}
}

func TestATornOrDamagedFileIsNeverHalfRead(t *testing.T) {
	running := t.TempDir()
	store, j, _, _ := replayed(t, running)
	defer store.Close()
	want := []string{"first", "second", "third"}
	var ends []int64
	for _, entry := range want {
		must(j.Append(t.Context(), []byte(entry)))
		ends = append(ends, must(os.Stat(blockIn(running))).Size())
	}
	after := func(spoil func(block []byte) []byte) ([]string, error) {
		dir := t.TempDir()
		must(0, os.CopyFS(dir, os.DirFS(running)))
		must(0, os.WriteFile(blockIn(dir), spoil(must(os.ReadFile(blockIn(dir)))), 0o600))
		store, _, entries, err := replayed(t, dir)
		store.Close()
		return entries, err
	}
	for size := ends[1]; size < ends[2]; size += 5 {
		if got, err := after(func(block []byte) []byte { return block[:size] }); err != nil || !slices.Equal(got, want[:2]) {
			t.Errorf("cut at byte %d, it has %q: %v", size, got, err)
		}
	}
	// JetStream drops all from a damaged record on. The catalog's position and the nodes' marks show that.
	for at := ends[0]; at < ends[1]; at += 5 {
		got, err := after(func(block []byte) []byte { block[at] ^= 0x10; return block })
		if err != nil && !errors.Is(err, ErrDamaged) || err == nil && !slices.Equal(got, want[:len(got)]) {
			t.Errorf("damaged at byte %d, it has %q: %v", at, got, err)
		}
	}
}
