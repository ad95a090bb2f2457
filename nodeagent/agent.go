// Package nodeagent offers one machine to a manager. It reports how much room
// other programs leave, and runs the tasks that it is given in worker processes.
package nodeagent

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/sysproc"
	"github.com/motley/motley/internal/walls"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/nodeagent/worker"
	"github.com/motley/motley/sched"
)

// A Config says what an agent is called, offers and may write to.
type Config struct {
	ID         peer.ID
	Offered    sched.Capacity
	ScratchDir string // for this agent alone
	CacheDir   string // for compiled modules; agents may share it
	Log        *slog.Logger

	// OpenRemote opens, for a run on one machine, the inputs that are elsewhere.
	OpenRemote func(context.Context, input.Piece) input.Handle

	// A run on one machine leaves these zero.
	Priority sysproc.Priority
	Epoch    int64 // orders from an earlier one are refused
	Cluster  Cluster
}

// A Cluster gives an agent what lies on other nodes.
type Cluster interface {
	// Fetch copies a stored file that a job reads to w.
	Fetch(ctx context.Context, job plan.JobID, file layout.FileID, size int64, w io.WriterAt) error

	// Feed returns what a task reads, given the outputs of its sources, until ctx ends.
	Feed(ctx context.Context, t plan.Task, sources map[plan.StageID][]wire.Output) worker.Feed

	// Store stores a part of a task's result.
	Store(ctx context.Context, t plan.Task, part io.ReaderAt, size int64) (layout.Content, error)

	// Describe adds the node's storage to a report.
	Describe(*wire.Report)

	// Revoke voids the tickets of a holder.
	Revoke(holder string)
}

// An Agent serves one manager.
type Agent struct {
	config  Config
	conn    *nats.Conn
	pool    *pool
	modules *moduleCache
	sources *sources
	probe   *probe

	stop  context.CancelFunc
	tasks sync.WaitGroup // every goroutine of the agent

	mu       sync.Mutex // also orders the updates that are sent
	headroom sched.Headroom
	running  map[plan.AttemptID]*attempt
	jobs     map[plan.JobID]*sync.Mutex // that have a folder; each is held while filling that
}

// Start starts an agent on conn, which it closes in the end.
func Start(ctx context.Context, conn *nats.Conn, config Config) (*Agent, error) {
	a := &Agent{config: config, conn: conn, running: map[plan.AttemptID]*attempt{}, jobs: jobsIn(config.ScratchDir)}
	a.pool = &pool{scratchDir: config.ScratchDir, cacheDir: config.CacheDir, priority: config.Priority, maxIdle: int(config.Offered.Cores) + 1}
	a.modules = &moduleCache{dir: config.CacheDir, pool: a.pool}
	a.sources = &sources{conn: conn, node: config.ID}
	a.probe = &probe{offered: config.Offered, workerMemory: a.pool.memory}
	ctx, a.stop = context.WithCancel(ctx)
	if _, missing := walls.Sort(walls.Available()); missing != nil {
		config.Log.Info("workers run without some walls, which this system lacks", "missing", missing)
	}

	orders := make(chan *nats.Msg, 4096)
	_, err := conn.ChanSubscribe(wire.Orders.Of(config.ID), orders)
	if err == nil {
		err = a.report(ctx)
	}
	if err != nil {
		a.Close()
		return nil, fmt.Errorf("start the node agent: %w", err)
	}
	a.tasks.Go(func() { a.serve(ctx, orders) })
	return a, nil
}

// Close stops the agent, and returns once all of its workers have gone.
func (a *Agent) Close() {
	a.stop()
	a.tasks.Wait()
	a.pool.close()
	a.conn.Close()
}

func (a *Agent) serve(ctx context.Context, orders <-chan *nats.Msg) {
	ticker := time.NewTicker(sched.GaugePeriod)
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			a.pool.trim(a.probe.memory.scarce())
			a.pool.patrol()
			err = a.report(ctx)
		case msg := <-orders:
			err = a.obey(ctx, msg.Data)
		}
		if err != nil && ctx.Err() == nil && !a.conn.IsClosed() {
			a.config.Log.Warn("node agent", "error", err)
		}
	}
}

func (a *Agent) report(ctx context.Context) error {
	load, headroom, err := a.probe.measure(ctx)
	if err != nil {
		return fmt.Errorf("measure load: %w", err)
	}
	report := &wire.Report{
		Cores: wire.Resource[float64]{
			Offered: load.Offered.Cores, Others: load.Others.Cores, Free: headroom.Cores,
			Own: a.probe.own.Cores, Machine: load.Machine.Cores,
		},
		MemoryBytes: wire.Resource[int64]{
			Offered: load.Offered.MemoryBytes, Others: load.Others.MemoryBytes, Free: headroom.MemoryBytes,
			Own: a.probe.own.MemoryBytes, Machine: load.Machine.MemoryBytes,
		},
		Containers: headroom.Containers,
	}
	if a.config.Cluster != nil {
		a.config.Cluster.Describe(report)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.headroom, report.Jobs = headroom, slices.Collect(maps.Keys(a.jobs))
	if a.probe.memory.scarce() {
		a.shed()
	}
	for id, running := range a.running {
		report.Running = append(report.Running, wire.Progress{Attempt: id, Fraction: running.progress.Fraction, Status: running.progress.Status})
	}
	return a.send(wire.Update{Report: report})
}

// send is called with a.mu held.
func (a *Agent) send(u wire.Update) error {
	return a.conn.Publish(wire.Updates.Of(a.config.ID), wire.Marshal(u))
}

func (a *Agent) obey(ctx context.Context, message []byte) error {
	order, err := wire.Unmarshal[wire.Order](message)
	switch {
	case err != nil:
		return fmt.Errorf("read an order: %w", err)
	case order.Epoch < a.config.Epoch:
		return fmt.Errorf("refused an order from the past epoch %d", order.Epoch)
	case order.Start != nil:
		return a.admit(ctx, *order.Start)
	case order.Kill != nil:
		a.kill(*order.Kill)
	case order.Release != nil:
		a.release(*order.Release)
	case a.config.Cluster != nil:
		for _, holder := range order.Revoked {
			a.config.Cluster.Revoke(holder)
		}
	}
	return nil
}
