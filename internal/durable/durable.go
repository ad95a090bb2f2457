// Package durable writes the small files in which a process keeps its state.
package durable

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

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
	return Replace(path, mode, bytes.NewReader(data))
}

// Replace is WriteFile for a stream. If that fails, the file stays as it was.
func Replace(path string, mode fs.FileMode, r io.Reader) error { return replace(OS, path, mode, r) }

func replace(files FS, path string, mode fs.FileMode, r io.Reader) error {
	if err := files.Replace(path, mode, r); err != nil {
		return err
	}
	return files.Sync(filepath.Dir(path))
}

// Sweep removes what a process that died was writing in the place of a file.
func Sweep(path string) error {
	entries, err := os.ReadDir(filepath.Dir(path))
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), "."+filepath.Base(path)) {
			err = errors.Join(err, os.Remove(filepath.Join(filepath.Dir(path), e.Name())))
		}
	}
	return err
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
	return replace(files, path, 0o600, bytes.NewReader(append(text, '\n')))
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
