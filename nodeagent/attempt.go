package nodeagent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/motley/motley/dfs"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/nodeagent/worker"
)

// workerSlack is what a worker may use beyond its task's memory: compiled code,
// a guest's call stack, and the copies of a very long record.
const workerSlack = 1 << 30

type attempt struct {
	memoryBytes int64
	progress    wire.Progress
	cancel      context.CancelCauseFunc
	started     time.Time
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
	ctx, cancel := context.WithCancelCause(ctx)
	started := &attempt{memoryBytes: as.MemoryBytes, cancel: cancel, started: time.Now()}
	a.running[id] = started
	filling := a.keep(id.Job)
	a.tasks.Go(func() {
		defer cancel(nil)
		result := a.run(ctx, as, filling, func(progress wire.Progress) {
			a.mu.Lock()
			defer a.mu.Unlock()
			started.progress = progress
		})
		if result.Attempt = id; ctx.Err() != nil && result.Outcome != wire.Succeeded {
			result.Outcome, result.NodeFault = wire.Lost, false
			if cause := context.Cause(ctx); errors.Is(cause, errShed) {
				result.Cause = cause.Error()
			}
		}
		a.finish(result)
	})
	return nil
}

var errShed = errors.New("stopped, because other programs needed the node's memory")

// shed stops the youngest attempts, which lose the least, until the rest fit in
// what other programs leave. It is called with a.mu held.
func (a *Agent) shed() {
	room := a.headroom.MemoryBytes
	for _, running := range slices.SortedFunc(maps.Values(a.running), func(x, y *attempt) int { return x.started.Compare(y.started) }) {
		if room -= running.memoryBytes; room < 0 {
			running.cancel(errShed)
		}
	}
}

func (a *Agent) finish(result wire.Result) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.running, result.Attempt)
	a.keep(result.Attempt.Job) // if the job was released meanwhile, it will be again
	if err := a.send(wire.Update{Result: &result}); err != nil && !a.conn.IsClosed() {
		a.config.Log.Warn("result not sent", "attempt", result.Attempt, "error", err)
	}
}

func (a *Agent) kill(id plan.AttemptID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if running := a.running[id]; running != nil {
		running.cancel(nil)
		delete(a.running, id)
	}
}

func (a *Agent) run(ctx context.Context, as wire.Assignment, filling *sync.Mutex, progress func(wire.Progress)) wire.Result {
	req := worker.Request{Task: as.Task, ScratchDir: JobDir(a.config.ScratchDir, as.Task.Attempt.Job)}
	outputs, err := a.sources.get(ctx, as.Sources)
	if err != nil {
		return wire.Result{Outcome: wire.Declined, Cause: err.Error()}
	}
	req.Sources = a.sources.forWorker(outputs)
	if err := a.prepare(ctx, &req, filling); err != nil {
		return failed(err)
	}
	if a.config.Cluster == nil {
		feed := &pieceFeed{ctx: ctx, open: a.config.OpenRemote, split: as.Task.Pieces()}
		defer feed.Close()
		return a.work(ctx, as, req, feed, progress)
	}
	req.Task.Work.OutputDir = req.ScratchDir
	feed := a.config.Cluster.Feed(ctx, as.Task, outputs)
	result := a.work(ctx, as, req, feed, progress)
	feed.Close()
	if result.Outcome == wire.Succeeded && as.Task.Work.MakesPart() {
		// The write has already waited for nodes, so a second try would be no use.
		if err := a.storeOutput(ctx, req, &result); err != nil {
			result.Outcome, result.Cause = wire.Failed, err.Error()
			result.NodeFault = !errors.Is(err, dfs.ErrTooFewNodes)
		}
	}
	return result
}

func (a *Agent) work(ctx context.Context, as wire.Assignment, req worker.Request, feed worker.Feed, progress func(wire.Progress)) wire.Result {
	settings := as.Task.Settings
	w, err := a.pool.take(settings)
	if err != nil {
		return failed(err)
	}
	result := w.Do(ctx, req, feed, worker.Limits{Timeout: settings.Timeout, MemoryBytes: as.MemoryBytes + workerSlack}, progress)
	if result.BadCache == "" {
		a.pool.put(w)
		return result.Result
	}
	// Walls that let a worker read the old folder do not let it read the new one.
	a.pool.stop(w)
	a.pool.trim(true)
	a.modules.discard(result.BadCache)
	result.Outcome = wire.Lost
	return result.Result
}

func failed(err error) wire.Result {
	if _, ok := errors.AsType[fetchError](err); ok {
		return wire.Result{Outcome: wire.Lost, Cause: err.Error()}
	}
	_, badModule := errors.AsType[moduleError](err)
	return wire.Result{Outcome: wire.Failed, Cause: err.Error(), NodeFault: !badModule}
}
