// Package sched decides how much work a node can take, and which job's task
// goes where. It has no clock, goroutine or I/O: facts go in, and decisions
// come out with their reasons. The same facts always give the same decisions.
//
// A decision picks a pool, then one of its jobs, then a node and a task. Pools,
// jobs and nodes are kept in order as events come, and only the first few of each
// are looked at. Whatever needs a view of everything is done once a second.
//
// Inside the package, times are in seconds. Work is in seconds on one whole core
// of a node of speed 1.
package sched

import (
	"math"
	"math/rand/v2"
	"time"
)

const (
	reviewPeriod = 1.0

	// maxDelayed is how many jobs may let one container go. The first then takes it.
	maxDelayed = 8

	never = math.MaxFloat64
)

// A Config says how to schedule.
type Config struct {
	Policy Policy
	Links  Links
}

// Default is the Config for a cluster on gigabit Ethernet.
var Default = Config{DBFair, Gigabits(1)}

// A Scheduler shares the containers of nodes among jobs.
type Scheduler struct {
	Config
	random *rand.Rand

	start         time.Time
	now, reviewed float64
	wake          float64 // when a job's patience next runs out

	nodeByID  map[NodeID]*node
	nodes     []*node
	free      ranking[*node] // with room within their EAC, the best first
	spare     ranking[*node] // with room only past it
	saturated ranking[*node] // with no EAC, but a slot
	totals
	memory  memoryBounds
	outlook outlook

	poolByName map[string]*pool
	pools      []*pool
	wanting    ranking[*pool]
	window     recentGrants
	static     []*Job // that their pools have admitted

	serial  int64 // of the last pool or job
	backups int
	learnt  bool  // something of a speed, since the last review
	typical meter // of recent maps, for stages of which nothing is known yet

	// The jobs that the decision under way has passed.
	delayed   []offer
	overtaken []*Job
}

// New returns a Scheduler with no nodes and no jobs.
func New(config Config) *Scheduler {
	return &Scheduler{
		Config: config, random: rand.New(rand.NewPCG(1, 1)), typical: firstGuess, outlook: outlook{rate: 1},
		nodeByID: map[NodeID]*node{}, poolByName: map[string]*pool{},
	}
}

// Advance sets the time, for the calls that follow.
func (s *Scheduler) Advance(now time.Time) {
	if s.start.IsZero() {
		s.start = now
	}
	s.now = max(s.now, now.Sub(s.start).Seconds())
}

// Wake returns when Review or Next may decide something, even if nothing happens.
func (s *Scheduler) Wake() time.Time {
	return s.start.Add(time.Duration(min(s.wake, s.reviewed+reviewPeriod)*float64(time.Second)) + time.Microsecond)
}

// Review takes stock, if that is due. It returns the grants to preempt, which the
// caller must release.
func (s *Scheduler) Review() []*Grant {
	elapsed := s.now - s.reviewed
	if elapsed < reviewPeriod {
		return nil
	}
	s.reviewed = s.now
	s.regroupSpeeds()
	s.reviewMemory()
	s.recall(s.nodes...)
	s.dealAll()
	s.forecast()
	for _, p := range s.pools {
		p.equal.reviewed = p.equal.service
	}
	for j := range s.jobs {
		j.review()
	}
	s.settleShares(elapsed)
	return s.preempt()
}

// jobs yields the jobs that their pools have admitted.
func (s *Scheduler) jobs(yield func(*Job) bool) {
	for _, p := range s.pools {
		for _, j := range p.admitted {
			if !yield(j) {
				return
			}
		}
	}
}

// inOrder yields the jobs that want a container, in the order of their claims to one.
func (s *Scheduler) inOrder(yield func(*Job) bool) {
	for _, p := range s.wanting {
		for _, j := range p.item.wanting {
			if !yield(j.item) {
				return
			}
		}
	}
}

// Next grants one container, or returns nil if no job is to have one now.
func (s *Scheduler) Next() *Grant {
	s.wake, s.delayed, s.overtaken = never, s.delayed[:0], s.overtaken[:0]
	s.dealAll()
	for _, choose := range [...]func() offer{s.withinEAC, s.pastEAC, s.onSaturated} {
		if o := choose(); o.node != nil {
			return s.grant(s.spreadReads(o))
		}
	}
	return nil
}

// withinEAC offers the free containers to each job in turn.
func (s *Scheduler) withinEAC() offer {
	if len(s.free) == 0 {
		return offer{}
	}
	tooLarge := s.memory.roomiest + 1
	ahead := 0 // tasks of the jobs that are waiting for something better
	for j := range s.inOrder {
		var o offer
		if j.TaskMemory < tooLarge || j.claim != nil {
			o = s.bestOffer(j, s.free)
		}
		switch {
		case o.node == nil && j.Static: // which says nothing of the memory on other nodes
			if j.dealtToAny(s.free) {
				s.overtaken = append(s.overtaken, j)
			}
		case o.node == nil && j.waiting() > 0:
			tooLarge, s.overtaken = min(tooLarge, j.TaskMemory), append(s.overtaken, j)
		case o.node == nil:
		case !s.delays(o, ahead):
			return o
		case len(s.delayed) == maxDelayed:
			return s.delayed[0]
		default:
			s.delayed, ahead = append(s.delayed, o), ahead+j.waiting()
		}
	}
	return offer{}
}

// onSaturated keeps a job going, one task at a time, when other programs use all
// the CPU of every node that could hold it.
func (s *Scheduler) onSaturated() offer {
	if len(s.saturated) == 0 || !s.saturatedFor(s.memory.largestTask) {
		return offer{}
	}
	for j := range s.inOrder {
		if len(j.grants) == 0 && s.saturatedFor(j.TaskMemory) {
			if o := s.bestOffer(j, s.saturated); o.node != nil {
				return o
			}
		}
	}
	return offer{}
}
