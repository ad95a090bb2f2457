// Package durable writes the small files in which a process keeps its state.
package durable

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Sync syncs a file or a folder.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// WriteFile replaces a file in one step that survives a crash.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	return writeFile(OS, path, data, mode)
}

func writeFile(files FS, path string, data []byte, mode fs.FileMode) error {
	if err := files.Replace(path, data, mode); err != nil {
		return err
	}
	return files.Sync(filepath.Dir(path))
}

const stateVersion = 1

type envelope[T any] struct {
	Version int `json:"version"`
	State   T   `json:"state"`
}

// Save writes state as JSON that only its owner can read.
func Save[T any](path string, state T) error { return SaveOn(OS, path, state) }

// SaveOn is Save on any FS.
func SaveOn[T any](files FS, path string, state T) error {
	text, err := json.MarshalIndent(envelope[T]{stateVersion, state}, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(files, path, append(text, '\n'), 0o600)
}

// Load reads what Save wrote. With no file it returns the zero state.
func Load[T any](path string) (state T, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return state, nil
	} else if err != nil {
		return state, err
	}
	var e envelope[T]
	if err := json.Unmarshal(text, &e); err != nil {
		return state, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if e.Version != stateVersion {
		return state, fmt.Errorf("%s has format version %d, and this Motley reads version %d", path, e.Version, stateVersion)
	}
	return e.State, nil
}

// Claim makes dir if need be, and keeps other processes out of it until release
// is called or this one dies.
func Claim(dir string) (release func() error, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("%s is in use by another process", dir)
	}
	return lock.Close, Sync(filepath.Dir(filepath.Clean(dir)))
}
