package wasm

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	wasmsys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/sys"
)

// entryBytes is the least that a file, a folder or a write is taken to need.
const entryBytes = 4 << 10

// A tempFS is a guest's /tmp: a new folder of the host's, with a limit on its size. It
// allows no links, so no name in it can lead out.
type tempFS struct {
	wasmsys.FS
	dir   string
	limit int64
	abort func(error) // ends the guest, which might ignore a failed write

	atMost int64 // in use; deletions count only once this passes the limit
	open   map[*tempFile]bool
}

func newTempFS(parent string, limit int64, abort func(error)) (*tempFS, error) {
	dir, err := os.MkdirTemp(parent, "tmp-")
	return &tempFS{FS: sysfs.DirFS(dir), dir: dir, limit: limit, abort: abort, open: map[*tempFile]bool{}}, err
}

func (t *tempFS) remove() {
	for f := range t.open { // as after a trap
		_ = f.Close()
	}
	_ = os.RemoveAll(t.dir) // else it goes with its parent
}

// charge must come before anything that may take so many more bytes.
func (t *tempFS) charge(bytes int64) {
	bytes = min(max(bytes, entryBytes), t.limit+1)
	if t.atMost+bytes > t.limit {
		t.atMost = t.measure()
	}
	if t.atMost += bytes; t.atMost > t.limit {
		t.abort(fmt.Errorf("/tmp is full: it may hold %s (see --tmp)", humanize.IBytes(uint64(t.limit))))
	}
}

// measure counts the files that have a name, and those that are only open.
func (t *tempFS) measure() (bytes int64) {
	add := func(size int64) { bytes += min(max(size, entryBytes), t.limit) }
	_ = filepath.WalkDir(t.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			add(t.limit) // what cannot be measured may be any size
		} else if info, err := entry.Info(); err == nil && path != t.dir {
			add(info.Size())
		}
		return nil
	})
	for f := range t.open {
		if stat, errno := f.Stat(); errno == 0 && stat.Nlink == 0 {
			add(stat.Size)
		}
	}
	return bytes
}

func (t *tempFS) OpenFile(path string, flag wasmsys.Oflag, _ fs.FileMode) (wasmsys.File, wasmsys.Errno) {
	const mostOpen = 512
	if len(t.open) == mostOpen {
		t.abort(fmt.Errorf("has more than the limit of %d files open in /tmp", mostOpen))
	}
	if flag&wasmsys.O_CREAT != 0 {
		t.charge(0)
	}
	file, errno := t.FS.OpenFile(path, flag, 0o600)
	if errno != 0 {
		return nil, errno
	}
	f := &tempFile{file, t}
	t.open[f] = true
	return f, 0
}

func (t *tempFS) Mkdir(path string, _ fs.FileMode) wasmsys.Errno {
	t.charge(0)
	return t.FS.Mkdir(path, 0o700)
}

func (t *tempFS) Rmdir(path string) wasmsys.Errno {
	if filepath.Clean(path) == "." {
		return wasmsys.EPERM
	}
	return t.FS.Rmdir(path)
}

func (*tempFS) Link(string, string) wasmsys.Errno    { return wasmsys.EPERM }
func (*tempFS) Symlink(string, string) wasmsys.Errno { return wasmsys.EPERM }

type tempFile struct {
	wasmsys.File
	fs *tempFS
}

func (f *tempFile) Write(p []byte) (int, wasmsys.Errno) {
	f.fs.charge(int64(len(p)))
	return f.File.Write(p)
}

func (f *tempFile) Pwrite(p []byte, offset int64) (int, wasmsys.Errno) {
	f.fs.charge(int64(len(p)))
	return f.File.Pwrite(p, offset)
}

func (f *tempFile) Truncate(size int64) wasmsys.Errno {
	stat, _ := f.Stat() // or all of size is charged
	f.fs.charge(size - stat.Size)
	return f.File.Truncate(size)
}

// Nothing here outlasts the guest, so there is nothing to wait for.
func (*tempFile) Sync() wasmsys.Errno     { return 0 }
func (*tempFile) Datasync() wasmsys.Errno { return 0 }

func (f *tempFile) Close() wasmsys.Errno {
	delete(f.fs.open, f)
	return f.File.Close()
}

// aborter returns a function that ends a guest from inside a host function, and keeps the cause.
func aborter(cause *error) func(error) {
	return func(err error) {
		*cause = err
		panic(sys.NewExitError(1)) // wazero's way to do that
	}
}
