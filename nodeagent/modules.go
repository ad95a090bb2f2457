package nodeagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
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

// compileLimits stop a module that is made to exhaust the compiler. No guest
// runs, so the timeout never applies.
var compileLimits = worker.Limits{Timeout: time.Hour, MemoryBytes: 4 << 30}

// A moduleCache has each module compiled once, in a process that runs no guest.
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
	dir := worker.ModuleCacheDir(c.dir, m.Digest)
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
	scratch.Trim(c.dir, keptModules)
	w, err := c.pool.start()
	if err != nil {
		return err
	}
	defer c.pool.stop(w)
	result := w.Do(ctx, worker.Request{Compile: &m, CacheDir: c.dir}, nil, compileLimits, func(wire.Progress) {})
	switch {
	case result.Outcome == wire.Succeeded:
		return nil
	case result.NodeFault || result.Outcome != wire.Failed:
		return fmt.Errorf("compile %s: %s", m.Name, result.Cause)
	}
	c.remove(m.Digest)
	return moduleError{errors.New(result.Cause)}
}

// discard drops damaged code, so that the next attempt compiles it again.
func (c *moduleCache) discard(digest string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(digest)
}

func (c *moduleCache) remove(digest string) {
	_ = os.RemoveAll(worker.ModuleCacheDir(c.dir, digest)) // if it stays, the next load says why
}
