package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/motley/motley/internal/layout"
)

var errCrashed = errors.New("crashed")

// A fault starts at one change to the disk.
type fault struct {
	name string
	err  error
	also []string // the later changes that fail too, until the next restart
	loss *loss    // at that restart
}

var (
	needRoom    = []string{"create", "replace", "mkdir", "write", "sync"}
	everyChange = append([]string{"remove", "close", "sync folder"}, needRoom...)

	loseAll = loss{func() bool { return true }, func(synced, _ []byte) []byte { return synced }}
)

// faults returns each kind. Those that lose only some changes choose them with r.
func faults(r *rand.Rand) []fault {
	never, sometimes := func() bool { return false }, func() bool { return r.IntN(2) == 0 }
	cutShort := func(_, now []byte) []byte { return now[:r.IntN(len(now)+1)] }
	holed := func(_, now []byte) []byte {
		clear(now[:len(now)/2])
		return now
	}
	return []fault{
		{"one failure or short write", syscall.EIO, nil, nil},
		{"one ENOSPC", syscall.ENOSPC, nil, nil},
		{"a disk that stays full", syscall.ENOSPC, needRoom, nil},
		{"a disk that turns read-only", syscall.EROFS, everyChange, nil},
		{"kill -9", errCrashed, everyChange, nil},
		{"a power cut that loses all", errCrashed, everyChange, &loseAll},
		{"a power cut that leaves holes", errCrashed, everyChange, &loss{never, holed}},
		{"a power cut that loses some", errCrashed, everyChange, &loss{sometimes, cutShort}},
	}
}

const firstShard, otherShard = "00", "ff"

// A trial runs the workload with one fault, and remembers what the store has promised.
type trial struct {
	*testing.T
	fault
	at      int      // the index of the change that it starts at
	changes []string // so far
	failing []string

	files  *faultyFS
	config Config
	store  *Store
	opened []string // the disks with which the store last opened

	blocks map[layout.PieceID][]byte // all that were ever sent
	owed   map[layout.PieceID]bool   // acknowledged, and not ordered deleted
}

func runTrial(t *testing.T, root string, f fault, at int) (changes []string) {
	t.Helper()
	tr := &trial{T: t, fault: f, at: at, blocks: map[layout.PieceID][]byte{}, owed: map[layout.PieceID]bool{}}
	tr.files = &faultyFS{root: root, top: newFolder(), before: func(string, string) error { return nil }}
	defer tr.files.top.removeFiles(root)
	for _, dir := range []string{"node", "disk1", "disk2"} {
		must(0, errors.Join(tr.files.MkdirAll(tr.path(dir)), tr.files.Sync(root)))
	}
	tr.files.before = tr.before
	tr.config = Config{Node: "n", StatePath: tr.path("node/state"), LimitBytes: 1 << 30, ReserveBytes: 1}

	tr.addDisk("disk1")
	first := tr.write(firstShard, bufferSize+5)
	tr.write(firstShard, 1)
	tr.delete(first)
	tr.write(otherShard, chunkSize)
	tr.addDisk("disk2")
	tr.write(otherShard, 100)
	changes = slices.Clone(tr.changes)

	// Whatever went before, all that has been promised must be on the disk by now.
	tr.at, tr.loss = -1, &loseAll
	tr.recover()
	return changes
}

func (t *trial) path(name string) string { return filepath.Join(t.files.root, name) }

func (t *trial) before(change, path string) error {
	if slices.Contains(t.failing, change) {
		return t.err
	}
	if name := filepath.Base(path); change == "mkdir" && len(name) == layout.ShardLength && name != firstShard && name != otherShard {
		return nil // 254 more of the same
	}
	if t.changes = append(t.changes, change+" "+strings.TrimPrefix(path, t.files.root)); len(t.changes)-1 != t.at {
		return nil
	}
	t.failing = t.also
	return t.err
}

func (t *trial) addDisk(name string) {
	t.config.Disks = append(t.config.Disks, t.path(name))
	t.step(t.open)
}

func (t *trial) open() (err error) {
	if t.store, err = openOn(t.files, t.config); err == nil {
		t.opened = t.config.Disks
	} else {
		t.store = nil
	}
	return err
}

func (t *trial) write(shard string, size int) layout.PieceID {
	id := layout.PieceID(fmt.Sprintf("%s%030x", shard, len(t.blocks)))
	t.blocks[id] = make([]byte, size)
	must(rand.NewChaCha8([32]byte([]byte(id))).Read(t.blocks[id]))
	t.step(func() error {
		_, err := t.store.Write(id, bytes.NewReader(t.blocks[id]), int64(size))
		t.owed[id] = err == nil
		return err
	})
	return id
}

func (t *trial) delete(id layout.PieceID) {
	t.owed[id] = false
	t.step(func() error { return t.store.Delete(id) })
}

// step does one thing, which must fail just if the fault has struck, and then recovers.
func (t *trial) step(do func() error) {
	start := len(t.changes)
	err := do()
	if struck := start <= t.at && t.at < len(t.changes); !struck && err != nil || struck && !errors.Is(err, t.err) {
		t.Fatalf("got %v after %q", err, t.changes)
	}
	if err == nil {
		return
	}
	if t.store != nil && !errors.Is(err, errCrashed) {
		t.check()
	}
	if t.store == nil || t.failing != nil {
		t.recover()
	}
}

func (t *trial) recover() {
	// A node whose disk is full must still start, and serve what it has.
	if !slices.Equal(t.failing, needRoom) || len(t.opened) < len(t.config.Disks) {
		t.failing = nil
	}
	if t.loss != nil {
		t.files.cutPower(*t.loss)
	}
	t.checkDisksAreRemembered()
	if err := t.open(); err != nil {
		t.Fatalf("the store does not open again: %v", err)
	}
	t.check()
	t.failing = nil
}

// checkDisksAreRemembered hides each disk's mark in turn, as a missing mount would.
func (t *trial) checkDisksAreRemembered() {
	for _, dir := range t.opened {
		mark := filepath.Join(dir, markName)
		must(0, os.Rename(mark, mark+".away"))
		if _, err := openOn(t.files, t.config); !strings.Contains(fmt.Sprint(err), "not the disk that was here") {
			t.Fatalf("an empty folder in place of %s gives %v", dir, err)
		}
		must(0, os.Rename(mark+".away", mark))
	}
}

func (t *trial) check() {
	var onDisk int64
	for id, block := range t.blocks {
		listed, _ := t.store.List(id.Intent().Shard())
		switch got, err := read(t.store, id, 0, len(block)); {
		case !bytes.HasPrefix(block, got) || err == nil && len(got) < len(block):
			t.Fatalf("%s has wrong bytes", id)
		case err != nil && t.owed[id]:
			t.Fatalf("%s was acknowledged, and now %v", id, err)
		case err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrMissing), errors.Is(err, ErrMissing) == slices.Contains(listed, id):
			t.Fatalf("%s gives %v, and the list is %v", id, err, listed)
		}
		for _, d := range t.store.disks {
			if info, err := os.Stat(d.path(id)); err == nil {
				onDisk += info.Size()
			}
		}
	}
	if used := t.store.Check().UsedBytes; used != onDisk {
		t.Fatalf("the store counts %d bytes, and holds %d", used, onDisk)
	}
}

func TestEveryFaultAtEveryChange(t *testing.T) {
	root := t.TempDir()
	changes, kinds := runTrial(t, root, fault{}, -1), faults(rand.New(rand.NewPCG(1, 1)))
	for _, change := range everyChange {
		if !slices.ContainsFunc(changes, func(c string) bool { return strings.HasPrefix(c, change+" /") }) {
			t.Errorf("the workload has no %s", change)
		}
	}
	for _, f := range kinds {
		for at, change := range changes {
			t.Run(fmt.Sprintf("%s at %d, %s", f.name, at, change), func(t *testing.T) { runTrial(t, root, f, at) })
		}
	}
	t.Logf("%d faults at each of %d changes", len(kinds), len(changes))
}
