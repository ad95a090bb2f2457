package core

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

// A simManager does with the core what packages manager and cluster do. Orders leave
// at once, while records and endings wait for a sync that a crash may forestall.
type simManager struct {
	*world
	config sched.Config
	pools  map[string]sched.PoolSettings
	epoch  int64

	// A crash takes these.
	core     *Core
	ledger   *ledger
	unsynced []func()
	wake     time.Time
}

func (m *simManager) up() bool { return m.core != nil }

// start begins an epoch, and resumes each job from the records that were synced.
func (m *simManager) start() {
	m.epoch++
	m.log("the manager starts epoch %d", m.epoch)
	m.core, m.ledger = New(m.config), newLedger(m.world)
	for i, n := range m.nodes {
		m.step(Described{Node: n.id, Rack: fmt.Sprint(i % 2), Speed: pick(m.world, 0, n.speed)})
	}
	for _, name := range slices.Sorted(maps.Keys(m.pools)) {
		m.step(PoolSet{name, m.pools[name]})
	}
	for _, j := range m.jobs {
		if j.running() {
			m.resume(j)
		}
	}
}

func (m *simManager) resume(j *simJob) {
	j.Generation = int(m.epoch)
	m.ledger.open(j)
	m.step(j.Submitted)
}

func (m *simManager) crash() {
	if !m.up() {
		return
	}
	m.log("the manager crashes, with %d changes not synced", len(m.unsynced))
	if len(m.unsynced) > 0 {
		m.seen[sawLostTail] = true
	}
	m.core, m.ledger, m.unsynced, m.wake = nil, nil, nil, time.Time{}
	m.after(m.upTo(5*time.Second), m.start)
}

func (m *simManager) submit() {
	if m.up() {
		j := newSimJob(m.world)
		m.jobs = append(m.jobs, j)
		m.resume(j)
	}
}

func (m *simManager) cancel() {
	if len(m.jobs) > 0 {
		j := pick(m.world, m.jobs...)
		j.cancelled = true
		m.step(Cancelled{j.Job})
	}
}

func (m *simManager) changePool() {
	w, name := m.world, m.somePool()
	m.pools[name] = sched.PoolSettings{
		Weight: pick(w, 0.01, 1, 1, 3, 1000), Min: pick(w, 0, m.IntN(6)), Max: pick(w, 0, 5+m.IntN(5)), MaxJobs: m.IntN(3),
		Order: pick(w, "", sched.ByArrival, sched.Equally, sched.ByFinish),
	}
	m.step(PoolSet{name, m.pools[name]})
}

// hear takes an update that a node sent in some epoch.
func (m *simManager) hear(node peer.ID, epoch int64, u wire.Update) {
	if epoch < m.epoch && u.Result != nil {
		m.seen[sawOldResult] = true
	}
	m.step(Updated{node, u})
}

func (m *simManager) step(e Event) {
	if !m.up() {
		return
	}
	if m.trace != nil {
		m.log("%s", describeEvent(e))
	}
	effects := m.core.Step(m.now, e)
	if m.trace != nil {
		m.traceEffects(effects)
	}
	m.ledger.check(m.core, e, effects)
	for _, o := range effects.Orders {
		o.Epoch = m.epoch
		m.post(func() { m.node(o.Node).obey(o.Order) })
	}
	m.persist(effects)
	m.wakeAt(effects.Wake)
}

// persist queues each job's records as one change, and its ending as another.
func (m *simManager) persist(effects Effects) {
	var changed []plan.JobID
	for _, r := range effects.Records {
		if id := r.Attempt.Job; !slices.Contains(changed, id) {
			changed = append(changed, id)
			batch := slices.DeleteFunc(slices.Clone(effects.Records), func(r Record) bool { return r.Attempt.Job != id })
			m.queue(func() { m.job(id).History = append(m.job(id).History, batch...) })
		}
	}
	for _, e := range effects.Ended {
		m.queue(func() { m.job(e.Job).ending = &e })
	}
}

// queue has a change synced some time after those before it.
func (m *simManager) queue(change func()) {
	m.unsynced = append(m.unsynced, change)
	m.unlessCrashed(m.upTo(m.faults.syncTime), func() {
		m.unsynced[0]()
		m.unsynced = m.unsynced[1:]
	})
}

func (m *simManager) wakeAt(at time.Time) {
	if at.Equal(m.wake) {
		return
	}
	m.wake = at
	m.unlessCrashed(at.Sub(m.now), func() {
		if at.Equal(m.wake) {
			m.step(Woken{})
		}
	})
}

func (m *simManager) unlessCrashed(after time.Duration, do func()) {
	core := m.core
	m.after(after, func() {
		if m.core == core {
			do()
		}
	})
}

func describeEvent(e Event) string {
	switch e := e.(type) {
	case Submitted:
		return fmt.Sprintf("job %d is submitted to %s, with %d stages and %d records", e.Job, e.Pool, len(e.Plan.Stages), len(e.History))
	case Updated:
		if r := e.Update.Result; r != nil {
			return fmt.Sprintf("%s says %v: %s", e.Node, r.Attempt, r.Outcome)
		}
		return fmt.Sprintf("%s runs %v, and keeps the files of %v", e.Node, e.Update.Report.Running, e.Update.Report.Jobs)
	}
	return fmt.Sprintf("%T%v", e, e)
}

func (m *simManager) traceEffects(effects Effects) {
	for _, r := range slices.Concat(effects.Records, effects.Begun) {
		if r.Revoked {
			m.log("    %v is revoked", r.Attempt)
		} else {
			m.log("    %v on %s: %s %s", r.Attempt, r.Node, r.Outcome, r.Cause)
		}
	}
	for _, e := range effects.Ended {
		m.log("    job %d ends with %v, error %v", e.Job, e.Parts(), e.Err)
	}
}
