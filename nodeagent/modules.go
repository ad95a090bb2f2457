package nodeagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/scratch"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/nodeagent/worker"
	"github.com/motley/motley/wasm"
)

// keptModules is how many compiled modules the cache keeps.
const keptModules = 40

// compileLimits stop a module that is made to exhaust the compiler, and a small one soon.
func compileLimits(moduleBytes int64) worker.Limits {
	return worker.Limits{Timeout: 10 * time.Minute, MemoryBytes: min(1<<30+1024*moduleBytes, 4<<30)}
}

// codeDir returns the folder that holds one module's compiled code.
func codeDir(cacheDir, digest string) string { return filepath.Join(cacheDir, digest) }

// A moduleCache has each module compiled once, in a process that runs no guest and can
// reach no other module.
type moduleCache struct {
	dir  string
	pool *pool

	mu sync.Mutex // held while compiling, which uses every core
}

// A moduleError is a fault that no other node would be without.
type moduleError struct{ error }

// prepare makes sure that workers will find m compiled. If it is not yet, fetch
// must return the path of its file.
func (c *moduleCache) prepare(ctx context.Context, m plan.Module, fetch func() (string, error)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	dir := codeDir(c.dir, m.Digest)
	if wasm.Compiled(dir) {
		_ = os.Chtimes(dir, time.Time{}, time.Now()) // only to keep it from being trimmed
		return nil
	}
	return c.compile(ctx, m, fetch)
}

func (c *moduleCache) compile(ctx context.Context, m plan.Module, fetch func() (string, error)) (err error) {
	if m.Path, err = fetch(); err != nil || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	info, err := os.Stat(m.Path)
	if err := cmp.Or(err, os.MkdirAll(c.dir, 0o700)); err != nil {
		return err
	}
	scratch.Trim(c.dir, keptModules)
	w, err := c.pool.startCompiler()
	if err != nil {
		return err
	}
	defer c.pool.stop(w)
	result := w.Do(ctx, worker.Request{Compile: &m}, nil, compileLimits(info.Size()), func(wire.Progress) {})
	switch {
	case result.Outcome == wire.Succeeded:
		return c.publish(w, m.Digest)
	case result.NodeFault || result.Outcome != wire.Failed:
		return fmt.Errorf("compile %s: %s", m.Name, result.Cause)
	}
	return moduleError{errors.New(result.Cause)}
}

// publish moves what a worker has compiled into place, unless another agent was quicker.
func (c *moduleCache) publish(w *pooled, digest string) error {
	dir := codeDir(c.dir, digest)
	if w.Bequeath(dir) == nil || wasm.Compiled(dir) {
		return nil
	}
	c.remove(digest) // what another version has left
	if err := w.Bequeath(dir); err != nil && !wasm.Compiled(dir) {
		return err
	}
	return nil
}

// discard drops damaged code, so that the next attempt compiles it again.
func (c *moduleCache) discard(digest string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(digest)
}

func (c *moduleCache) remove(digest string) {
	_ = os.RemoveAll(codeDir(c.dir, digest)) // if it stays, the next load says why
}
