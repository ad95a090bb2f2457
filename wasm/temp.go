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

// entryBytes is the least that a file or a folder is taken to need.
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

// charge follows anything that may have taken so many more bytes.
func (t *tempFS) charge(bytes int64) {
	if t.atMost += min(bytes, t.limit+1); t.atMost <= t.limit {
		return
	}
	if t.atMost = t.measure(); t.atMost > t.limit {
		t.full()
	}
}

func (t *tempFS) full() {
	t.abort(fmt.Errorf("/tmp is full: it may hold %s (see --tmp)", humanize.IBytes(uint64(t.limit))))
}

// measure counts the files that have a name, and those that are only open.
func (t *tempFS) measure() (bytes int64) {
	add := func(size int64) { bytes += min(max(size, entryBytes), t.limit+1) }
	_ = filepath.WalkDir(t.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			add(t.limit + 1) // what cannot be measured may be any size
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
	file, errno := t.FS.OpenFile(path, flag, 0o600)
	if errno != 0 {
		return nil, errno
	}
	f := &tempFile{file, t}
	if t.open[f] = true; flag&wasmsys.O_CREAT != 0 {
		t.charge(entryBytes)
	}
	return f, 0
}

func (t *tempFS) Mkdir(path string, _ fs.FileMode) wasmsys.Errno {
	errno := t.FS.Mkdir(path, 0o700)
	t.charge(entryBytes)
	return errno
}

func (t *tempFS) Rmdir(path string) wasmsys.Errno {
	if filepath.Clean(path) == "." {
		return wasmsys.EPERM
	}
	return t.FS.Rmdir(path)
}

func (*tempFS) Link(string, string) wasmsys.Errno    { return wasmsys.EPERM }
func (*tempFS) Symlink(string, string) wasmsys.Errno { return wasmsys.EPERM }

// The times that a guest sets are dropped, since a worker's walls allow it to set none.
func (*tempFS) Utimens(string, int64, int64) wasmsys.Errno { return 0 }
func (*tempFile) Utimens(int64, int64) wasmsys.Errno       { return 0 }

type tempFile struct {
	wasmsys.File
	fs *tempFS
}

// grow charges for what change adds to the file, with any hole that it leaves.
func (f *tempFile) grow(written int, change func()) {
	if int64(written) > f.fs.limit {
		f.fs.full()
	}
	before, _ := f.Stat() // which cannot fail on an open file
	change()
	after, _ := f.Stat()
	f.fs.charge(max(after.Size-max(before.Size, entryBytes), 0))
}

func (f *tempFile) Write(p []byte) (n int, errno wasmsys.Errno) {
	f.grow(len(p), func() { n, errno = f.File.Write(p) })
	return n, errno
}

func (f *tempFile) Pwrite(p []byte, offset int64) (n int, errno wasmsys.Errno) {
	f.grow(len(p), func() { n, errno = f.File.Pwrite(p, offset) })
	return n, errno
}

func (f *tempFile) Truncate(size int64) (errno wasmsys.Errno) {
	f.grow(0, func() { errno = f.File.Truncate(size) })
	return errno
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
