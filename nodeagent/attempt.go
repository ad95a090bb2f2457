package nodeagent

import (
	"context"
	"os"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/nodeagent/worker"
)

// workerSlack is what a worker may use beyond its task's memory: compiled code,
// a guest's call stack, and the copies of a very long record.
const workerSlack = 1 << 30

type attempt struct {
	memoryBytes int64
	fraction    float64
	cancel      context.CancelFunc
}

// admit starts an attempt if it fits in memory.
func (a *Agent) admit(ctx context.Context, as wire.Assignment) error {
	id := as.Task.Attempt
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.running[id] != nil {
		return nil
	}
	free := a.headroom.MemoryBytes
	for _, other := range a.running {
		free -= other.memoryBytes
	}
	if as.MemoryBytes > free {
		return a.send(wire.Update{Result: &wire.Result{Attempt: id, Outcome: wire.Declined, Cause: "not enough free memory"}})
	}
	ctx, cancel := context.WithCancel(ctx)
	started := &attempt{memoryBytes: as.MemoryBytes, cancel: cancel}
	a.running[id] = started
	a.tasks.Go(func() {
		defer cancel()
		result := a.run(ctx, as, func(fraction float64) {
			a.mu.Lock()
			defer a.mu.Unlock()
			started.fraction = fraction
		})
		result.Attempt = id
		a.finish(result)
	})
	return nil
}

func (a *Agent) finish(result wire.Result) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.running, result.Attempt)
	if err := a.send(wire.Update{Result: &result}); err != nil {
		a.config.Log.Warn("result not sent", "attempt", result.Attempt, "error", err)
	}
}

func (a *Agent) kill(id plan.AttemptID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if running := a.running[id]; running != nil {
		running.cancel()
		delete(a.running, id)
	}
}

func (a *Agent) run(ctx context.Context, as wire.Assignment, progress func(float64)) wire.Result {
	req := worker.Request{Task: as.Task, ScratchDir: a.jobDir(as.Task.Attempt.Job), CacheDir: a.config.CacheDir}
	if err := os.MkdirAll(req.ScratchDir, 0o700); err != nil {
		return failed(err)
	}
	var err error
	if req.Sources, err = a.sources.get(ctx, as.Sources); err != nil {
		return wire.Result{Outcome: wire.Declined, Cause: err.Error()}
	}
	for _, m := range as.Task.Settings.Modules {
		if err := a.modules.prepare(ctx, m); err != nil {
			return failed(err)
		}
	}
	w, err := a.pool.take(as.Task.Settings.Modules)
	if err != nil {
		return failed(err)
	}
	defer a.pool.put(w)
	limits := worker.Limits{Timeout: as.Task.Settings.Timeout, MemoryBytes: as.MemoryBytes + workerSlack}
	result := w.Do(ctx, req, limits, progress)
	if result.BadCache != "" {
		a.modules.discard(result.BadCache)
		result.Outcome = wire.Lost
	}
	return result.Result
}

func failed(err error) wire.Result {
	return wire.Result{Outcome: wire.Failed, Cause: err.Error()}
}
