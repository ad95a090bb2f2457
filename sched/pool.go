package sched

import (
	"cmp"
	"fmt"
	"slices"
)

// PoolSettings say how a pool shares the cluster with others, and how its jobs share the pool.
type PoolSettings struct {
	Weight   float64
	Min, Max int   // containers; a Max of 0 is none
	MaxJobs  int   // that run at once; 0 is no limit
	Order    Order // or none, for the policy's own
}

// DefaultPool is how a pool is set until an admin changes it.
var DefaultPool = PoolSettings{Weight: 1}

// An Order is how the jobs of a pool share it.
type Order string

// The orders.
const (
	ByFinish  Order = "finish" // first the job that would finish first if all shared equally
	Equally   Order = "fair"
	ByArrival Order = "fifo"
)

// Check returns what is wrong with p.
func (p PoolSettings) Check() error {
	const leastWeight, mostWeight, most = 0.01, 1000.0, 10_000_000
	switch {
	case !(p.Weight >= leastWeight && p.Weight <= mostWeight):
		return fmt.Errorf("the weight must be from %v to %v, not %v", leastWeight, mostWeight, p.Weight)
	case p.Min < 0 || p.Min > most:
		return fmt.Errorf("the minimum must be from 0 to %d containers, not %d", most, p.Min)
	case p.Max < 0 || p.Max > most:
		return fmt.Errorf("the maximum must be from 1 to %d containers, or 0 for none, not %d", most, p.Max)
	case p.Max > 0 && p.Min > p.Max:
		return fmt.Errorf("the minimum of %d containers is more than the maximum of %d", p.Min, p.Max)
	case p.MaxJobs < 0 || p.MaxJobs > most:
		return fmt.Errorf("the job limit must be from 1 to %d, or 0 for none, not %d", most, p.MaxJobs)
	case !slices.Contains([]Order{"", ByFinish, Equally, ByArrival}, p.Order):
		return fmt.Errorf("the order must be %s, %s or %s, not %q", ByFinish, Equally, ByArrival, p.Order)
	}
	return nil
}

// DefaultOrder returns the order of a pool that sets none.
func (p Policy) DefaultOrder() Order {
	switch {
	case p.has(FinishOrder):
		return ByFinish
	case p.has(oneQueue):
		return ByArrival
	}
	return Equally
}

type pool struct {
	PoolSettings
	s    *Scheduler
	name string
	seat seat[*pool]

	admitted []*Job
	preludes int           // among those
	queued   ranking[*Job] // past the job limit
	wanting  ranking[*Job]
	running  int

	equal equalSharing
	account
}

func (s *Scheduler) pool(name string) *pool {
	p := s.poolByName[name]
	if p == nil {
		s.serial++
		p = &pool{PoolSettings: DefaultPool, s: s, name: name, account: account{accrued: s.now, belowMinSince: never, belowHalfSince: never}}
		p.seat = seat[*pool]{item: p, rank: rank{serial: s.serial}}
		s.poolByName[name], s.pools = p, append(s.pools, p)
	}
	return p
}

// SetPool changes a pool's settings. A lower limit stops no task, and no job that has begun.
func (s *Scheduler) SetPool(name string, settings PoolSettings) {
	p := s.pool(name)
	p.PoolSettings = settings
	p.admit()
	for _, j := range p.admitted {
		j.update()
	}
	s.resizeWindow()
}

// forgetIdlePools drops the pools that a job could make again as they are.
func (s *Scheduler) forgetIdlePools() {
	s.pools = slices.DeleteFunc(s.pools, func(p *pool) bool {
		idle := len(p.admitted) == 0 && p.PoolSettings == DefaultPool
		if idle {
			delete(s.poolByName, p.name)
		}
		return idle
	})
}

// A PoolStatus is how a pool stands.
type PoolStatus struct {
	Jobs, QueuedJobs int
	Running, Waiting int     // tasks
	Share            float64 // of the containers in use, as of the last review
}

// Pools returns the status of each pool that has jobs.
func (s *Scheduler) Pools() map[string]PoolStatus {
	statuses := map[string]PoolStatus{}
	for _, p := range s.pools {
		if len(p.admitted) > 0 {
			statuses[p.name] = PoolStatus{len(p.admitted), len(p.queued), p.running, p.sum((*Job).waiting), p.share}
		}
	}
	return statuses
}

func (p *pool) order() Order { return cmp.Or(p.Order, p.s.Policy.DefaultOrder()) }

func (p *pool) full() bool { return p.Max > 0 && p.running >= p.Max }

// sum adds up a count over the jobs whose tasks could start, if they had containers.
func (p *pool) sum(count func(*Job) int) (tasks int) {
	for _, j := range p.admitted {
		if j.TaskMemory <= p.s.memory.roomiest {
			tasks += count(j)
		}
	}
	return tasks
}

// admit lets queued jobs begin, as far as the job limit allows.
func (p *pool) admit() {
	for len(p.queued) > 0 && (p.MaxJobs == 0 || len(p.admitted)-p.preludes < p.MaxJobs) {
		p.begin(p.queued[0].item)
	}
}

func (p *pool) begin(j *Job) {
	j.seat.leave()
	j.admitted, j.arrival, p.admitted = true, p.equal.service, append(p.admitted, j)
	if j.Static {
		p.s.static = append(p.s.static, j)
	}
	bounds := p.s.memory
	bounds.addJob(j)
	p.s.setMemoryBounds(bounds)
	j.update()
}

// The tiers of pools. Any pool of one comes before all those of the next.
const (
	preempting = iota
	belowMinimum
	belowDue
	sharing
)

// update follows any change to the pool.
func (p *pool) update() {
	if len(p.wanting) == 0 || p.full() {
		p.seat.leave()
		return
	}
	at := rank{tier: sharing, key: float64(p.running) / p.Weight, serial: p.seat.serial}
	switch policy := p.s.Policy; {
	case p.running < p.taking:
		at.tier = preempting
	case p.running < p.Min:
		at.tier, at.key = belowMinimum, float64(p.running)/float64(p.Min)
	case p.running < p.due:
		at.tier = belowDue
	case policy.has(Window):
		at.key = p.timeRank()
	case policy.has(grantWindow):
		at.key, at.tie = p.grantRank(), p.s.random.Float64()
	case policy.has(oneQueue):
		first := p.wanting[0].item.arrivalRank()
		at.key, at.tie = first.key, float64(first.serial)
	}
	p.seat.take(&p.s.wanting, at)
}
