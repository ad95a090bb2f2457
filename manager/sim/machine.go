package sim

import (
	"math"
	"slices"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

// A machine divides the cores that other programs leave evenly among its tasks.
type machine struct {
	Machine
	id    peer.ID
	index int

	in, out, rackIn, rackOut *link

	gauge     sched.Gauge
	freeCores float64
	attempts  []*attempt
	computing int
	updated   float64
	timer     timer // for the next attempt to end
}

// An attempt fetches what it lacks, and then computes.
type attempt struct {
	id         plan.AttemptID
	machine    *machine
	fetch      *fetch
	work, done float64
}

func (m *machine) distance(other *machine) int {
	switch {
	case m == other:
		return 0
	case m.Rack == other.Rack:
		return 1
	}
	return 2
}

// rate returns the work that each computing attempt does in a second.
func (m *machine) rate() float64 { return m.Speed * min(m.freeCores/float64(m.computing), 1) }

// change brings m up to the present, lets apply change it, and sets its timer again.
func (s *simulation) change(m *machine, apply func()) {
	for _, a := range m.attempts {
		if a.fetch == nil {
			a.done += (s.now - m.updated) * m.rate()
		}
	}
	apply()
	least := math.Inf(1)
	m.computing, m.updated = 0, s.now
	for _, a := range m.attempts {
		if a.fetch == nil {
			m.computing, least = m.computing+1, min(least, max(a.work-a.done, 0))
		}
	}
	s.timers.set(&m.timer, s.now+least/m.rate())
}

func (s *simulation) start(m *machine, id plan.AttemptID) {
	j := s.jobs[id.Job]
	a := &attempt{id: id, machine: m, work: j.work(id.Stage, id.Index)}
	if sources := s.sources(j, id.TaskID, m); len(sources) > 0 {
		a.fetch = s.startFetch(m, sources, func() { s.change(m, func() { a.fetch = nil }) })
	}
	s.change(m, func() { m.attempts = append(m.attempts, a) })
}

func (s *simulation) kill(m *machine, id plan.AttemptID) {
	if i := slices.IndexFunc(m.attempts, func(a *attempt) bool { return a.id == id }); i >= 0 {
		if f := m.attempts[i].fetch; f != nil {
			s.endFetch(f)
		}
		s.change(m, func() { m.attempts = slices.Delete(m.attempts, i, i+1) })
	}
}

// finishOne ends the attempt for which m's timer was set.
func (s *simulation) finishOne(m *machine) {
	var first *attempt
	for _, a := range m.attempts {
		if a.fetch == nil && (first == nil || a.work-a.done < first.work-first.done) {
			first = a
		}
	}
	s.kill(m, first.id)
	result := wire.Result{Attempt: first.id, Outcome: wire.Succeeded}
	if j := s.jobs[first.id.Job]; first.id.Stage == mapStage {
		result.Task.Stats.OutputBytes = j.ShuffleBytes / int64(j.Maps)
		j.outputs[m.index] += float64(result.Task.Stats.OutputBytes)
	}
	s.tell(m, wire.Update{Result: &result})
}

// report sends a heartbeat. As on a real node, it tells of the load that has been.
func (s *simulation) report(m *machine) {
	whole := sched.Capacity{Cores: m.Cores, MemoryBytes: m.MemoryBytes}
	load := sched.Load{Machine: whole, Offered: whole, Others: sched.Capacity{Cores: m.Cores - m.freeCores}}
	var headroom sched.Headroom
	for range int(reportPeriod / sched.GaugePeriod.Seconds()) {
		headroom = m.gauge.Observe(load)
	}
	s.change(m, func() { m.freeCores = s.cluster.freeCores(s.seed, m.index, s.now) })
	report := wire.Report{
		Cores:       wire.Resource[float64]{Offered: m.Cores, Free: headroom.Cores},
		MemoryBytes: wire.Resource[int64]{Offered: m.MemoryBytes, Free: headroom.MemoryBytes},
		Containers:  headroom.Containers,
		Running:     make([]wire.Progress, len(m.attempts)),
	}
	for i, a := range m.attempts {
		// A map with no input has nothing to show its progress by.
		if report.Running[i].Attempt = a.id; a.id.Stage == reduceStage || s.jobs[a.id.Job].BlockBytes > 0 {
			report.Running[i].Fraction = a.done / a.work
		}
	}
	s.tell(m, wire.Update{Report: &report})
}
