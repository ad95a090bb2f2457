package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/manager/journal"
)

type fault string

const (
	powerCut   fault = "a power cut"
	shortWrite fault = "a short write"
	noSpace    fault = "no space"
)

// A machine is a disk and a journal, of whose writes and syncs one meets a fault. The journal's
// own files are tested in its package.
type machine struct {
	fault  fault
	due    int // operations until then
	random *rand.Rand
	files  map[string]*image

	first   journal.Position // in the journal
	entries [][]byte
}

// An image is what a file was when it was last synced, and the writes since.
type image struct {
	synced []byte
	writes []write
}

type write struct {
	at   int64
	data []byte
}

// strikes counts an operation. Once the power has gone, every one fails.
func (m *machine) strikes() bool {
	m.due--
	return m.due == 0 || m.due < 0 && m.fault == powerCut
}

func (m *machine) Resume(_ context.Context, after journal.Position, apply func(journal.Position, []byte) error) (int64, error) {
	if after+1 < m.first {
		return 0, journal.ErrTrimmed
	}
	for at := int(after); at < len(m.entries); at++ {
		if err := apply(journal.Position(at+1), m.entries[at]); err != nil {
			return 0, err
		}
	}
	return 1, nil
}

func (m *machine) Append(_ context.Context, entry []byte) (journal.Position, error) {
	struck := m.strikes()
	if !struck || m.due == 0 && m.random.IntN(2) == 0 {
		m.entries = append(m.entries, entry)
	}
	if struck {
		return 0, journal.ErrUnwritable
	}
	return journal.Position(len(m.entries)), nil
}

func (m *machine) Trim(_ context.Context, before journal.Position) error {
	if m.strikes() {
		return journal.ErrUnwritable
	}
	m.first = before
	return nil
}

func (m *machine) Open(string, vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	return nil, 0, sqlite3.CANTOPEN
}

func (m *machine) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	f, flags, err := vfsutil.WrapOpenFilename(vfs.Find("os"), name, flags)
	if err != nil || name.String() == "" {
		return f, flags, err
	}
	if m.files[name.String()] == nil {
		m.files[name.String()] = new(image)
	}
	return faultyFile{f, m, name.String()}, flags, nil
}

func (m *machine) Delete(name string, syncDir bool) error {
	if m.strikes() {
		return sqlite3.IOERR_DELETE
	}
	delete(m.files, name)
	return vfs.Find("os").Delete(name, syncDir)
}

func (m *machine) Access(name string, flags vfs.AccessFlag) (bool, error) {
	return vfs.Find("os").Access(name, flags)
}

func (m *machine) FullPathname(name string) (string, error) { return vfs.Find("os").FullPathname(name) }

type faultyFile struct {
	vfs.File
	*machine
	path string
}

func (f faultyFile) SharedMemory() vfs.SharedMemory { return vfsutil.WrapSharedMemory(f.File) }

func (f faultyFile) WriteAt(data []byte, at int64) (n int, err error) {
	if f.strikes() {
		if err = sqlite3.FULL; f.fault == noSpace || f.due < 0 {
			return 0, err
		}
		data = data[:len(data)/2]
	}
	f.files[f.path].writes = append(f.files[f.path].writes, write{at, slices.Clone(data)})
	return must(f.File.WriteAt(data, at)), err
}

func (f faultyFile) Truncate(size int64) error {
	if f.strikes() {
		return sqlite3.IOERR_TRUNCATE
	}
	return f.File.Truncate(size)
}

func (f faultyFile) Sync(vfs.SyncFlag) error {
	if f.strikes() {
		return sqlite3.IOERR_FSYNC
	}
	// Closing another descriptor of the file would drop SQLite's locks on some systems.
	synced := make([]byte, must(f.Size()))
	must(f.ReadAt(synced, 0))
	f.files[f.path] = &image{synced: synced}
	return nil
}

// reboot leaves each file as it was last synced, and with none or some of the writes since.
func (m *machine) reboot(dir string) {
	must(0, errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)))
	odds := m.random.Float64() * float64(m.random.IntN(2))
	for _, path := range slices.Sorted(maps.Keys(m.files)) {
		must(0, os.WriteFile(path, m.files[path].synced, 0o600))
		f := must(os.OpenFile(path, os.O_WRONLY, 0))
		for _, w := range m.files[path].writes {
			if m.random.Float64() < odds {
				must(f.WriteAt(w.data, w.at))
			}
		}
		must(0, f.Close())
	}
}

// addPairs makes changes that each add two files, in two lives of a catalog, until one fails.
func addPairs(ctx context.Context, path string, m *machine) (acknowledged int) {
	for range 2 {
		c, err := Open(ctx, path, m)
		for i := 0; i < 4 && err == nil; i++ {
			err = c.Update(func(tx *Tx) error {
				for _, half := range "ab" {
					tx.AddEntry(Entry{File: api.File{Path: fmt.Sprintf("/%02d%c", acknowledged, half)}, Head: make([]byte, 1500)})
				}
				return nil
			})
			if err == nil {
				acknowledged++
			}
		}
		if c == nil || errors.Join(err, c.Close()) != nil {
			break
		}
	}
	return acknowledged
}

func TestAFaultAtAnyWriteLosesNoChangeAndHalvesNone(t *testing.T) {
	defer func(bytes int) { trimBytes, fileSystem = bytes, "os" }(trimBytes)
	trimBytes = 8 << 10
	for _, fault := range []fault{powerCut, shortWrite, noSpace} {
		dir := t.TempDir()
		path := filepath.Join(dir, "db")
		for operation := 1; ; operation++ {
			m := &machine{fault: fault, due: operation, random: rand.New(rand.NewPCG(uint64(operation), 0)), files: map[string]*image{}}
			m.reboot(dir)
			fileSystem = "faulty"
			vfs.Register(fileSystem, m)
			acknowledged := addPairs(t.Context(), path, m)
			if m.due > 0 {
				if t.Logf("%s at each of %d operations", fault, operation-1); acknowledged != 8 || m.first == 0 {
					t.Fatal("with no fault, changes have failed or the journal was never trimmed")
				}
				break
			}
			if fault == powerCut {
				m.reboot(dir)
			}
			m.due = math.MaxInt
			c, err := Open(t.Context(), path, m)
			if err != nil {
				t.Fatalf("after %s at operation %d: %v", fault, operation, err)
			}
			files, err := Get(c, everything)
			if pairs := len(files) / 2; errors.Join(err, c.Close()) != nil || len(files)%2 == 0 || pairs < acknowledged || pairs > acknowledged+1 {
				t.Fatalf("after %s at operation %d, %d files are left of %d pairs: %v", fault, operation, len(files)-1, acknowledged, err)
			}
		}
	}
}
