// Package nodeagent offers one machine to a manager. It reports how much room
// other programs leave, and runs the tasks that it is given in worker processes.
package nodeagent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

// reportPeriod is the time between heartbeats.
const reportPeriod = 250 * time.Millisecond

// A Config says what an agent is called, offers and may write to.
type Config struct {
	Name       wire.NodeID
	Offered    sched.Capacity
	ScratchDir string // for this agent alone
	CacheDir   string // for compiled modules; agents may share it
	Log        *slog.Logger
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
}

// Start starts an agent on conn, which it closes in the end.
func Start(ctx context.Context, conn *nats.Conn, config Config) (*Agent, error) {
	a := &Agent{config: config, conn: conn, running: map[plan.AttemptID]*attempt{}}
	a.pool = &pool{scratchDir: config.ScratchDir, maxIdle: int(config.Offered.Cores) + 1}
	a.modules = &moduleCache{dir: config.CacheDir, pool: a.pool}
	a.sources = &sources{conn: conn, node: config.Name}
	a.probe = &probe{offered: config.Offered, workers: a.pool.usage}
	ctx, a.stop = context.WithCancel(ctx)

	orders := make(chan *nats.Msg, 4096)
	_, err := conn.ChanSubscribe(config.Name.Orders(), orders)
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
	ticker := time.NewTicker(reportPeriod)
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			err = a.report(ctx)
		case msg := <-orders:
			err = a.obey(ctx, msg.Data)
		}
		if err != nil && ctx.Err() == nil {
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
		Cores:       wire.Resource[float64]{Offered: load.Offered.Cores, Others: load.Others.Cores, Free: headroom.Cores},
		MemoryBytes: wire.Resource[int64]{Offered: load.Offered.MemoryBytes, Others: load.Others.MemoryBytes, Free: headroom.MemoryBytes},
		Containers:  headroom.Containers,
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.headroom = headroom
	for id, running := range a.running {
		report.Running = append(report.Running, wire.Progress{Attempt: id, Fraction: running.fraction})
	}
	return a.send(wire.Update{Report: report})
}

// send is called with a.mu held.
func (a *Agent) send(u wire.Update) error {
	return a.conn.Publish(a.config.Name.Updates(), wire.Marshal(u))
}

func (a *Agent) obey(ctx context.Context, message []byte) error {
	order, err := wire.Unmarshal[wire.Order](message)
	switch {
	case err != nil:
		return fmt.Errorf("read an order: %w", err)
	case order.Start != nil:
		return a.admit(ctx, *order.Start)
	case order.Kill != nil:
		a.kill(*order.Kill)
	case order.Release != nil:
		a.tasks.Go(func() { a.release(*order.Release) })
	default:
		return errors.New("unknown order")
	}
	return nil
}

func (a *Agent) jobDir(job plan.JobID) string {
	return filepath.Join(a.config.ScratchDir, fmt.Sprintf("job-%d", job))
}

func (a *Agent) release(job plan.JobID) {
	a.sources.forget(job)
	// A killed attempt may still add a file, which then goes with the scratch folder.
	if err := os.RemoveAll(a.jobDir(job)); err != nil {
		a.config.Log.Debug("job's files not removed", "job", job, "error", err)
	}
}
