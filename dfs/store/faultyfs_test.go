package store

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/motley/motley/internal/durable"
)

// A faultyFS changes real files, unless it is told to fail. It remembers what has been
// synced, so that it can lose the rest. A real folder is only ever emptied, as making a
// store's hundreds of them again would take most of the time.
type faultyFS struct {
	root string
	top  *inode

	// before is asked about each change. If it fails a write, half is written.
	before func(change, path string) error
}

type inode struct {
	names, syncedNames map[string]*inode // of a folder
	data               []byte            // as last synced
	dirty              bool
}

func newFolder() *inode { return &inode{names: map[string]*inode{}} }

func (f *faultyFS) find(path string) *inode {
	if path == f.root {
		return f.top
	}
	if parent := f.find(filepath.Dir(path)); parent != nil {
		return parent.names[filepath.Base(path)]
	}
	return nil
}

// rename does what makes path name n, or nothing if that is nil.
func (f *faultyFS) rename(change, path string, n *inode, do func() error) error {
	err := f.before(change, path)
	if err == nil {
		err = do()
	}
	if err == nil {
		f.find(filepath.Dir(path)).names[filepath.Base(path)] = n
	}
	return err
}

func (f *faultyFS) Create(path string) (durable.File, error) {
	file := &faultyFile{fs: f, path: path, inode: new(inode)}
	return file, f.rename("create", path, file.inode, func() (err error) {
		file.File, err = durable.OS.Create(path)
		return err
	})
}

func (f *faultyFS) Replace(path string, mode fs.FileMode, r io.Reader) error {
	data := must(io.ReadAll(r))
	return f.rename("replace", path, &inode{data: data}, func() error { return os.WriteFile(path, data, mode) })
}

func (f *faultyFS) MkdirAll(path string) error {
	if f.find(path) != nil {
		return nil
	}
	if err := f.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	return f.rename("mkdir", path, newFolder(), func() error { return os.MkdirAll(path, 0o700) })
}

func (f *faultyFS) Remove(path string) error {
	return f.rename("remove", path, nil, func() error { return os.Remove(path) })
}

func (f *faultyFS) Sync(folder string) error {
	err := f.before("sync folder", folder)
	if n := f.find(folder); err == nil {
		n.syncedNames = maps.Clone(n.names)
	}
	return err
}

type faultyFile struct {
	durable.File
	*inode
	fs   *faultyFS
	path string
}

func (f *faultyFile) Write(p []byte) (int, error) {
	err := f.fs.before("write", f.path)
	if f.dirty = true; err != nil {
		p = p[:len(p)/2]
	}
	return must(f.File.Write(p)), err
}

func (f *faultyFile) Sync() error {
	err := f.fs.before("sync", f.path)
	if err == nil {
		f.data, f.dirty = must(os.ReadFile(f.path)), false
	}
	return err
}

func (f *faultyFile) Close() error { return errors.Join(f.fs.before("close", f.path), f.File.Close()) }

// A loss says what a power cut does to the changes that were not synced.
type loss struct {
	name func() bool                     // whether a change to a folder is undone
	data func(synced, now []byte) []byte // what a file is left with
}

func (n *inode) removeFiles(path string) {
	if n == nil {
		return
	}
	for name, child := range n.names {
		child.removeFiles(filepath.Join(path, name))
	}
	if n.names == nil {
		must(0, os.Remove(path))
	}
}

func (f *faultyFS) cutPower(l loss) { f.top.cutPower(f.root, l) }

func (n *inode) cutPower(path string, l loss) {
	if n.dirty {
		n.data, n.dirty = l.data(n.data, must(os.ReadFile(path))), false
		must(0, os.WriteFile(path, n.data, 0o600))
	}
	for _, name := range slices.Sorted(maps.Keys(n.names)) {
		child := filepath.Join(path, name)
		if old := n.syncedNames[name]; old != n.names[name] && l.name() {
			n.names[name].removeFiles(child)
			if n.names[name] = old; old != nil { // a file, since no folder is ever removed
				must(0, os.WriteFile(child, old.data, 0o600))
			}
		}
		if n.names[name] != nil {
			n.names[name].cutPower(child, l)
		}
	}
	n.syncedNames = maps.Clone(n.names)
}
