package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/s3"
	"github.com/motley/motley/internal/scratch"
	"github.com/motley/motley/manager/local"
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
	s3       func() (*s3.Store, error)
}

// openHome makes a scratch folder in scratchRoot, or else in the cache.
func openHome(scratchRoot string) (h *home, err error) {
	h = &home{cacheDir: userCacheDir(), s3: sync.OnceValues(s3.FromEnvironment)}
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

func (h *home) openHistory(ctx context.Context) (*local.History, error) {
	return local.OpenHistory(ctx, h.cacheDir, h.scratch)
}

func (h *home) listInput(ctx context.Context, pattern string) ([]input.File, error) {
	if s3.IsURL(pattern) {
		store, err := h.s3()
		if err != nil {
			return nil, err
		}
		return store.List(ctx, pattern)
	}
	var files []input.File
	err := await(ctx, func() (err error) {
		files, err = input.List([]string{pattern}, os.Stdin, h.scratch.Path)
		return err
	})
	if err != nil {
		return nil, err
	}
	return files, nil
}

// openObject opens a piece of what listInput has found in S3.
func (h *home) openObject(ctx context.Context, p input.Piece) input.Handle {
	store, _ := h.s3() // which has worked before
	return store.Open(ctx, p)
}

// shelf returns what the planner needs to know of those files.
func (h *home) shelf(ctx context.Context) input.Shelf {
	return input.Local{OpenRemote: func(p input.Piece) input.Handle { return h.openObject(ctx, p) }}
}
