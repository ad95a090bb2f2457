package nodeagent

import (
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

	mu    sync.Mutex      // held while compiling, which uses every core
	ready map[string]bool // by digest
}

// prepare makes sure that workers will find m compiled.
func (c *moduleCache) prepare(ctx context.Context, m plan.Module) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ready[m.Digest] {
		return nil
	}
	dir := worker.ModuleCacheDir(c.dir, m.Digest)
	if wasm.Compiled(dir) {
		_ = os.Chtimes(dir, time.Time{}, time.Now()) // only to keep it from being trimmed
	} else if err := c.compile(ctx, m); err != nil {
		return err
	}
	if c.ready == nil {
		c.ready = map[string]bool{}
	}
	c.ready[m.Digest] = true
	return nil
}

func (c *moduleCache) compile(ctx context.Context, m plan.Module) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	scratch.Trim(c.dir, keptModules)
	w, err := c.pool.start()
	if err != nil {
		return err
	}
	defer c.pool.stop(w)
	switch result := w.Do(ctx, worker.Request{Compile: &m, CacheDir: c.dir}, compileLimits, func(float64) {}); result.Outcome {
	case wire.Succeeded:
		return nil
	case wire.Failed:
		c.remove(m.Digest)
		return errors.New(result.Cause)
	default:
		return fmt.Errorf("compile %s: %s", m.Name, result.Cause)
	}
}

// discard drops damaged code, so that the next attempt compiles it again.
func (c *moduleCache) discard(digest string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(digest)
}

func (c *moduleCache) remove(digest string) {
	delete(c.ready, digest)
	_ = os.RemoveAll(worker.ModuleCacheDir(c.dir, digest)) // if it stays, the next load says why
}
