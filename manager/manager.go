// Package manager runs jobs on the agents that report to it. It is the shell
// round package core: it owns the clock, and turns messages into events and
// effects into messages.
//
// That is all that a run on one machine needs. Package cluster adds the catalog,
// storage and the API.
package manager

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/bus"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/sched"
)

// ErrClosed ends the wait for a job whose manager has stopped.
var ErrClosed = errors.New("the manager has stopped")

// A Config configures a Manager.
type Config struct {
	Log        *slog.Logger
	Epoch      int64
	Scheduling sched.Config

	// Screen, if set, may change an update, or drop it by returning false. No event
	// comes between its call and the update's own.
	Screen func(peer.ID, *wire.Update) bool
}

// A Manager schedules jobs. Its methods are safe for concurrent use.
type Manager struct {
	Config
	conn *nats.Conn

	mu     sync.Mutex
	core   *core.Core
	wake   *time.Timer
	jobs   map[plan.JobID]*Job
	closed bool
}

// Start starts a manager on b.
func Start(b *bus.Bus, config Config) (*Manager, error) {
	conn, err := b.Connect()
	if err != nil {
		return nil, err
	}
	m := &Manager{Config: config, conn: conn, core: core.New(config.Scheduling), jobs: map[plan.JobID]*Job{}}
	m.wake = time.AfterFunc(time.Hour, func() { m.Step(core.Woken{}) })
	_, err = conn.Subscribe(wire.Updates.OfAll(), m.onUpdate)
	err = errors.Join(err, bus.Answer(conn, m.Log, wire.Queries, func(_ peer.ID, q wire.OutputsQuery) (page wire.OutputsPage) {
		m.Inspect(func(c *core.Core) { page = c.Outputs(q) })
		return page
	}), conn.Flush())
	if err != nil {
		m.Close()
		return nil, fmt.Errorf("start the manager: %w", err)
	}
	return m, nil
}

// Close stops the manager. Its jobs end with ErrClosed, and no node is told.
func (m *Manager) Close() {
	m.mu.Lock()
	m.closed = true
	m.wake.Stop()
	for id, j := range m.jobs {
		j.ending <- core.Ending{Job: id, Err: ErrClosed}
	}
	clear(m.jobs)
	m.mu.Unlock()
	m.conn.Close()
}

// A Job is a job that has been submitted.
type Job struct {
	manager *Manager
	id      plan.JobID
	record  func([]core.Record)
	ending  chan core.Ending
}

// Submit starts a job whose ID is not in use. It gives the job's records to
// record, which must not block, and with them one for each attempt that begins.
func (m *Manager) Submit(s core.Submitted, record func([]core.Record)) *Job {
	j := &Job{m, s.Job, record, make(chan core.Ending, 1)}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		j.ending <- core.Ending{Job: j.id, Err: ErrClosed}
	} else {
		m.jobs[j.id] = j
		m.step(s)
	}
	return j
}

// Wait returns the job's ending, once. If ctx ends first, it cancels the job.
func (j *Job) Wait(ctx context.Context) core.Ending {
	select {
	case ending := <-j.ending:
		return ending
	case <-ctx.Done():
		j.manager.Step(core.Cancelled{Job: j.id})
		return <-j.ending
	}
}

// Progress returns the state of a job, if it is running.
func (m *Manager) Progress(id plan.JobID) (p api.Progress, running bool) {
	m.Inspect(func(c *core.Core) { p, running = c.Progress(id) })
	return p, running
}

// Inspect lets look read the core.
func (m *Manager) Inspect(look func(*core.Core)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	look(m.core)
}

// Step applies an event.
func (m *Manager) Step(e core.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.step(e)
}

func (m *Manager) step(e core.Event) {
	if m.closed {
		return
	}
	effects := m.core.Step(time.Now(), e)
	for _, o := range effects.Orders {
		m.Send(o.Node, o.Order)
	}
	records := map[plan.JobID][]core.Record{}
	for _, r := range slices.Concat(effects.Records, effects.Begun) {
		records[r.Attempt.Job] = append(records[r.Attempt.Job], r)
	}
	for id, batch := range records {
		m.jobs[id].record(batch)
	}
	for _, ending := range effects.Ended {
		m.jobs[ending.Job].ending <- ending
		delete(m.jobs, ending.Job)
	}
	m.wake.Reset(time.Until(effects.Wake))
}

// Send sends an order. The core notices if one of its own is lost, and makes it good.
func (m *Manager) Send(node peer.ID, o wire.Order) {
	o.Epoch = m.Epoch
	if err := m.conn.Publish(wire.Orders.Of(node), wire.Marshal(o)); err != nil {
		m.Log.Warn("order not sent", "node", node, "error", err)
	}
}

func (m *Manager) onUpdate(msg *nats.Msg) {
	node := wire.Sender(msg.Subject)
	update, err := wire.Unmarshal[wire.Update](msg.Data)
	if err != nil {
		m.Log.Warn("update dropped", "node", node, "error", err)
		return
	}
	if r := update.Report; r != nil {
		m.Log.Debug("load", "node", node, "containers", r.Containers, "running", len(r.Running),
			"free_cores", r.Cores.Free, "free_memory_bytes", r.MemoryBytes.Free)
	}
	if r := update.Result; r != nil {
		m.Log.Debug("attempt ended", "node", node, "attempt", r.Attempt, "outcome", r.Outcome, "cause", r.Cause)
	}
	m.Hear(node, update)
}

// Hear applies a node's update, if it passes the screen.
func (m *Manager) Hear(node peer.ID, update wire.Update) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Screen == nil || m.Screen(node, &update) {
		m.step(core.Updated{Node: node, Update: update})
	}
}
