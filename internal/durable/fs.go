package durable

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// An FS makes the changes whose order decides what survives a crash. A new name, or
// the removal of one, survives only once its folder has been synced.
type FS interface {
	// Create makes a file that must not exist yet.
	Create(path string) (File, error)

	// Replace gives a path to a new file, whose data it has synced.
	Replace(path string, mode fs.FileMode, r io.Reader) error

	MkdirAll(path string) error
	Remove(path string) error
	Sync(folder string) error
}

// A File is a new file.
type File interface {
	io.WriteCloser
	Sync() error
	Fd() uintptr
}

// OS is the real FS. Tests use one that fails.
var OS FS = osFS{}

type osFS struct{}

func (osFS) Create(path string) (File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (osFS) Replace(path string, mode fs.FileMode, r io.Reader) error {
	f, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer f.Cleanup() //nolint:errcheck // the first error matters more
	if _, err := io.Copy(f, r); err != nil {
		return err
	}
	return f.CloseAtomicallyReplace()
}

func (osFS) MkdirAll(path string) error { return os.MkdirAll(path, 0o700) }
func (osFS) Remove(path string) error   { return os.Remove(path) }
func (osFS) Sync(folder string) error   { return Sync(folder) }
