// Package scratch gives each run a folder of its own for temporary files.
//
// A run holds a lock on its folder for as long as its process lives. So a later
// run can tell the folders of dead runs from those of live ones, and sweep them.
package scratch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	runPrefix = "motley-run-"

	// outsidePrefix starts the name of a folder that a run keeps elsewhere, and
	// outsideLink is the link by which a sweep finds it.
	outsidePrefix = ".motley-tmp-"
	outsideLink   = "outside"
)

// A Dir is the scratch folder of a live run.
type Dir struct {
	Path string
	lock *os.File
}

// New makes a scratch folder in root, after sweeping those of dead runs.
func New(root string) (*Dir, error) {
	root, err := filepath.Abs(root)
	if err == nil {
		err = os.MkdirAll(root, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("make a scratch folder: %w", err)
	}
	sweep(root)
	for {
		path, err := os.MkdirTemp(root, runPrefix)
		if err != nil {
			return nil, fmt.Errorf("make a scratch folder: %w", err)
		}
		d, err := claim(path)
		// Another run may have swept the new folder before we could lock it.
		if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("lock the scratch folder %s: %w", path, err)
		}
		return d, nil
	}
}

// claim locks a folder that no live run holds.
func claim(path string) (*Dir, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return &Dir{path, f}, nil
}

// Live reports whether the run that made a scratch folder is still there.
func Live(path string) bool {
	d, err := claim(path)
	if err == nil {
		_ = d.lock.Close() // it was only held
	}
	return errors.Is(err, unix.EWOULDBLOCK)
}

// sweep does what it can; whatever it leaves, a later one tries again.
func sweep(root string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), runPrefix) && ours(entry) {
			if d, err := claim(filepath.Join(root, entry.Name())); err == nil {
				_ = d.Close()
			}
		}
	}
}

func ours(entry os.DirEntry) bool {
	info, err := entry.Info()
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// Beside returns a new folder from which things can be renamed into parent, and
// that has inherited parent's group and access rules. It goes when d does. A
// run has at most one.
func (d *Dir) Beside(parent string) (string, error) {
	path, err := os.MkdirTemp(parent, outsidePrefix)
	if err != nil {
		return "", err
	}
	// If it can live in d, even a kill -9 leaves nothing in parent.
	if inside := filepath.Join(d.Path, "beside"); os.Rename(path, inside) == nil {
		return inside, nil
	}
	if err := os.Symlink(path, filepath.Join(d.Path, outsideLink)); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, nil
}

// Close removes the folder and all that is in it.
func (d *Dir) Close() error {
	defer d.lock.Close()
	if outside, err := os.Readlink(filepath.Join(d.Path, outsideLink)); err == nil && strings.HasPrefix(filepath.Base(outside), outsidePrefix) {
		if err := os.RemoveAll(outside); err != nil {
			return err
		}
	}
	return os.RemoveAll(d.Path)
}

// CreateNameless returns a file in dir that goes when it is closed, even by a kill.
func CreateNameless(dir string) (*os.File, error) {
	f, err := os.CreateTemp(dir, "temp-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
