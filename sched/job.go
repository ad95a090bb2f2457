package sched

import (
	"math"
	"slices"
)

// A JobID names a job. A job that was submitted later has a higher one.
type JobID int64

// A Priority is from -2 to 2. Within a pool, each step makes a job weigh four times as much.
type Priority int

// A JobSpec is what the scheduler is told of a job.
type JobSpec struct {
	ID         JobID
	Pool       string
	Priority   Priority
	TaskMemory int64

	// A Prelude only finds out what a job consists of. It is outside the job limit, so
	// that the job itself queues in its right place.
	Prelude bool

	// A Static job's tasks are dealt to nodes ahead, and each waits for its own.
	Static bool
}

// A Job is a job that shares the cluster.
type Job struct {
	JobSpec
	pool     *pool
	admitted bool
	seat     seat[*Job]

	stages     []*Stage
	offered    *Stage
	grants     []*Grant
	stragglers []*Grant // to back up, the worst first

	arrival float64       // the pool's equal service when it was admitted
	shadow  seat[float64] // in the pool's equal sharing, with its weight
	spent   float64       // work of the attempts that have ended

	delayedSince   float64 // it has been letting containers go
	delayedFor     Reason
	overtakenSince float64 // by jobs with smaller tasks
	claim          *node
}

// AddJob adds a job that has no stages yet.
func (s *Scheduler) AddJob(spec JobSpec) *Job {
	j := &Job{JobSpec: spec, pool: s.pool(spec.Pool), delayedSince: never, overtakenSince: never}
	s.serial++
	j.seat.item, j.shadow.item, j.shadow.serial = j, math.Pow(4, float64(spec.Priority)), s.serial
	if j.seat.take(&j.pool.queued, j.arrivalRank()); j.Prelude {
		j.pool.preludes++
		j.pool.begin(j)
	}
	if j.pool.admit(); len(j.pool.admitted) == 1 {
		s.resizeWindow()
	}
	return j
}

// Remove removes a job whose grants have all been released.
func (j *Job) Remove() {
	p := j.pool
	j.dropClaim()
	j.seat.leave()
	if j.admitted { // and stays in the equal sharing until it would have ended there
		p.equal.set(&j.shadow, j.arrival+j.spent/j.weight())
	}
	if j.admitted = false; j.Prelude {
		p.preludes--
	}
	is := func(other *Job) bool { return other == j }
	p.admitted, p.s.static = slices.DeleteFunc(p.admitted, is), slices.DeleteFunc(p.s.static, is)
	if len(p.admitted) == 0 {
		p.equal = equalSharing{}
	}
	if p.admit(); len(p.admitted) == 0 {
		p.s.resizeWindow()
	}
	p.update()
}

// Offer says which stages have all their inputs, by index. The earliest of those
// with waiting tasks is the one that gets containers.
func (j *Job) Offer(ready func(stage int) bool) {
	j.offered = nil
	for i, stage := range j.stages {
		if stage.ready = ready(i); stage.ready && stage.queue.size > 0 && j.offered == nil {
			j.offered = stage
		}
	}
	j.stragglers = slices.DeleteFunc(j.stragglers, func(g *Grant) bool { return !g.stage.ready })
	j.update()
}

func (j *Job) weight() float64 { return j.shadow.item }

func (j *Job) waiting() int {
	if j.offered == nil {
		return 0
	}
	return j.offered.queue.size
}

func (j *Job) review() {
	for _, stage := range j.stages {
		stage.guess()
	}
	j.findStragglers()
	j.update()
}

// update follows any change to the job.
func (j *Job) update() {
	if !j.admitted {
		return
	}
	at := j.arrivalRank()
	switch j.pool.order() {
	case ByFinish:
		at.key = j.finishKey()
	case Equally:
		at.key = float64(len(j.grants)) / j.weight()
	case ByArrival:
	}
	if j.waiting() == 0 {
		j.dropClaim()
		j.delayedSince = never
	}
	if j.waiting() > 0 || len(j.stragglers) > 0 {
		j.seat.take(&j.pool.wanting, at)
	} else {
		j.seat.leave()
	}
	j.pool.update()
}

func (j *Job) arrivalRank() rank { return rank{key: -float64(j.Priority), serial: int64(j.ID)} }

// A Reason says why a job's next task cannot start.
type Reason string

// The reasons for a wait.
const (
	AtJobLimit  Reason = "its pool is at its limit of running jobs"
	AtMaximum   Reason = "its pool is at its maximum"
	NoNodes     Reason = "no node is ready"
	NoMemory    Reason = "no node has enough free memory"
	NoCPU       Reason = "other programs are using all the CPU"
	ForData     Reason = "a node that holds its input should soon have room"
	ForSpeed    Reason = "a faster node should soon have room"
	ForOwnNode  Reason = "the nodes that its tasks were dealt to have no room"
	NoContainer Reason = "every container is in use"
)

// Why returns the reason that j has no more containers, or "" if it wants none.
func (j *Job) Why() Reason {
	s := j.pool.s
	hasMemory := func(n *node) bool { return n.open() && n.fits(j) }
	hasRoom := func(n *seat[*node]) bool { return n.item.fits(j) }
	switch {
	case !j.admitted:
		return AtJobLimit
	case j.waiting() == 0:
		return ""
	case j.pool.full():
		return AtMaximum
	case s.open == 0:
		return NoNodes
	case j.delayedSince != never && slices.ContainsFunc(s.free, hasRoom):
		return j.delayedFor
	case !slices.ContainsFunc(s.nodes, hasMemory):
		return NoMemory
	case s.saturatedFor(j.TaskMemory):
		return NoCPU
	case j.Static && slices.ContainsFunc(s.free, hasRoom):
		return ForOwnNode
	case s.running < s.containers:
		return NoMemory
	}
	return NoContainer
}
