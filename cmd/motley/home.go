package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/scratch"
)

const (
	// cacheVariable names the environment variable that moves the cache.
	cacheVariable = "MOTLEY_CACHE"

	// diskTempDir is for temporary files that must not be held in memory, as those
	// in /tmp often are.
	diskTempDir = "/var/tmp"
)

// A home is where one command keeps its files on this machine.
type home struct {
	scratch  *scratch.Dir
	cacheDir string
}

// openHome makes a scratch folder in scratchRoot, or else in the cache.
func openHome(scratchRoot string) (h *home, err error) {
	h = &home{cacheDir: userCacheDir()}
	if h.cacheDir != "" {
		scratchRoot = cmp.Or(scratchRoot, filepath.Join(h.cacheDir, "scratch"))
	}
	if h.scratch, err = scratch.New(cmp.Or(scratchRoot, diskTempDir)); err != nil {
		return nil, err
	}
	h.cacheDir = cmp.Or(h.cacheDir, h.scratch.Path)
	return h, nil
}

// userCacheDir returns Motley's folder in the user's cache, or "" if the user
// has none to write to.
func userCacheDir() string {
	dir, err := os.UserCacheDir()
	dir = filepath.Join(dir, "motley")
	if chosen := os.Getenv(cacheVariable); chosen != "" {
		dir, err = filepath.Abs(chosen)
	}
	if err != nil || os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	return dir
}

func (h *home) close() {
	if err := h.scratch.Close(); err != nil {
		fmt.Fprintf(os.Stderr, "motley: a later run will remove the scratch folder: %s\n", printable(err.Error()))
	}
}

func (h *home) listInputs(ctx context.Context, patterns ...string) ([]input.File, error) {
	var files []input.File
	err := await(ctx, func() (err error) {
		files, err = input.List(patterns, os.Stdin, h.scratch.Path)
		return err
	})
	if err != nil {
		return nil, err
	}
	return files, nil
}
