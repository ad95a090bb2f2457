// Package manager runs jobs on the agents that report to it. It is the shell
// round package core: it owns the clock and the NATS server, and turns messages
// into events and effects into messages.
package manager

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/core"
)

// A Manager schedules jobs. Its methods are safe for concurrent use.
type Manager struct {
	bus  *bus
	conn *nats.Conn
	log  *slog.Logger

	mu      sync.Mutex
	core    core.Core
	wake    *time.Timer
	lastJob plan.JobID
	jobs    map[plan.JobID]*Job
	closed  bool
}

// Start starts a manager that opens no port. Agents reach it by [Manager.Connect].
func Start(log *slog.Logger) (*Manager, error) {
	b, err := startBus(log)
	if err != nil {
		return nil, err
	}
	m := &Manager{bus: b, log: log, jobs: map[plan.JobID]*Job{}}
	m.wake = time.AfterFunc(time.Hour, func() { m.step(core.Woken{}) })
	if m.conn, err = b.connect(); err == nil {
		_, updatesErr := m.conn.Subscribe(wire.AnyNode.Updates(), m.onUpdate)
		_, queriesErr := m.conn.Subscribe(wire.AnyNode.Queries(), m.onQuery)
		err = errors.Join(updatesErr, queriesErr, m.conn.Flush())
	}
	if err != nil {
		m.Close()
		return nil, fmt.Errorf("start the manager: %w", err)
	}
	return m, nil
}

// Connect returns a NATS connection to m for an agent in this process.
func (m *Manager) Connect() (*nats.Conn, error) { return m.bus.connect() }

// Close stops the manager. Jobs that are still running never end.
func (m *Manager) Close() {
	m.mu.Lock()
	m.closed = true
	m.wake.Stop()
	m.mu.Unlock()
	m.conn.Close()
	m.bus.close()
}

// A Job is a job that has been submitted.
type Job struct {
	manager *Manager
	id      plan.JobID
	onPart  func(plan.AttemptID)
	ending  chan core.Ending
}

// Submit starts a job. It calls onPart, which must not block, as each part of the
// result is completed.
func (m *Manager) Submit(p plan.Job, onPart func(plan.AttemptID)) *Job {
	m.mu.Lock()
	m.lastJob++
	j := &Job{m, m.lastJob, onPart, make(chan core.Ending, 1)}
	m.jobs[j.id] = j
	m.mu.Unlock()
	m.step(core.Submitted{Job: j.id, Plan: p})
	return j
}

// Wait returns the job's ending, once. If ctx ends first, it cancels the job.
func (j *Job) Wait(ctx context.Context) core.Ending {
	defer context.AfterFunc(ctx, func() { j.manager.step(core.Cancelled{Job: j.id}) })()
	return <-j.ending
}

// Status returns the state of the job, if it is still running.
func (j *Job) Status() (core.Status, bool) {
	j.manager.mu.Lock()
	defer j.manager.mu.Unlock()
	return j.manager.core.Status(j.id)
}

func (m *Manager) step(e core.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return
	}
	effects := m.core.Step(time.Now(), e)
	for _, o := range effects.Orders {
		// The core notices a lost order, and makes it good.
		if err := m.conn.Publish(o.Node.Orders(), wire.Marshal(o.Order)); err != nil {
			m.log.Warn("order not sent", "node", o.Node, "error", err)
		}
	}
	for _, part := range effects.Parts {
		m.jobs[part.Job].onPart(part)
	}
	for _, ending := range effects.Ended {
		m.jobs[ending.Job].ending <- ending
		delete(m.jobs, ending.Job)
	}
	m.wake.Reset(time.Until(effects.Wake))
}

func (m *Manager) onUpdate(msg *nats.Msg) {
	node := wire.Sender(msg.Subject)
	update, err := wire.Unmarshal[wire.Update](msg.Data)
	if err != nil {
		m.log.Warn("update dropped", "node", node, "error", err)
		return
	}
	if r := update.Report; r != nil {
		m.log.Debug("load", "node", node, "containers", r.Containers, "running", len(r.Running),
			"free_cores", r.Cores.Free, "free_memory_bytes", r.MemoryBytes.Free)
	}
	if r := update.Result; r != nil {
		m.log.Debug("attempt ended", "node", node, "attempt", r.Attempt, "outcome", r.Outcome, "cause", r.Cause)
	}
	m.step(core.Updated{Node: node, Update: update})
}

func (m *Manager) onQuery(msg *nats.Msg) {
	query, err := wire.Unmarshal[wire.OutputsQuery](msg.Data)
	if err == nil {
		m.mu.Lock()
		page := m.core.Outputs(query)
		m.mu.Unlock()
		err = msg.Respond(wire.Marshal(page))
	}
	if err != nil {
		m.log.Warn("query not answered", "node", wire.Sender(msg.Subject), "error", err)
	}
}
