package sched

import (
	"slices"
	"time"
)

// localityDelay is how long a job waits for a node that holds its input, before
// it reads over the network.
const localityDelay = 3 * time.Second

// A Scheduler shares the containers of nodes, named by N, equally among jobs,
// named by J. Ties go to whichever came first. The zero Scheduler is empty.
type Scheduler[N, J comparable] struct {
	nodes []*node[N]
	jobs  []*job[N, J]
}

type node[N comparable] struct {
	id         N
	headroom   Headroom
	running    int
	usedMemory int64
}

type job[N, J comparable] struct {
	id         J
	taskMemory int64
	queue      *Queue[N]
	running    int
	passedOver time.Time // when it first let a remote container go, since its last local one
}

// A Grant is one container, held by a job on a node.
type Grant[N, J comparable] struct {
	node *node[N]
	job  *job[N, J]

	Task  int
	Local bool // the node holds the task's input
}

// Node returns where the container is.
func (g Grant[N, J]) Node() N { return g.node.id }

// Job returns who holds the container.
func (g Grant[N, J]) Job() J { return g.job.id }

// Release gives the container back.
func (g Grant[N, J]) Release() { g.add(-1) }

func (g Grant[N, J]) add(n int) {
	g.job.running += n
	g.node.running += n
	g.node.usedMemory += int64(n) * g.job.taskMemory
}

// SetNode adds a node, or updates its headroom.
func (s *Scheduler[N, J]) SetNode(id N, h Headroom) {
	if i := slices.IndexFunc(s.nodes, func(n *node[N]) bool { return n.id == id }); i >= 0 {
		s.nodes[i].headroom = h
		return
	}
	s.nodes = append(s.nodes, &node[N]{id: id, headroom: h})
}

// RemoveNode stops granting containers on a node.
func (s *Scheduler[N, J]) RemoveNode(id N) {
	s.nodes = slices.DeleteFunc(s.nodes, func(n *node[N]) bool { return n.id == id })
}

// AddJob adds a job whose tasks each need taskMemory bytes.
func (s *Scheduler[N, J]) AddJob(id J, taskMemory int64) {
	s.jobs = append(s.jobs, &job[N, J]{id: id, taskMemory: taskMemory})
}

// RemoveJob stops granting containers to a job.
func (s *Scheduler[N, J]) RemoveJob(id J) {
	s.jobs = slices.DeleteFunc(s.jobs, func(j *job[N, J]) bool { return j.id == id })
}

// SetQueue gives the tasks of a job that could start now, or nil. Next takes
// tasks from it.
func (s *Scheduler[N, J]) SetQueue(id J, q *Queue[N]) { s.job(id).queue = q }

func (s *Scheduler[N, J]) job(id J) *job[N, J] {
	return s.jobs[slices.IndexFunc(s.jobs, func(j *job[N, J]) bool { return j.id == id })]
}

// Next grants one container to the waiting job that holds the fewest, if any
// can have one.
func (s *Scheduler[N, J]) Next(now time.Time) (Grant[N, J], bool) {
	var best Grant[N, J]
	for _, j := range s.jobs {
		if j.queue != nil && j.queue.Len() > 0 && (best.job == nil || j.running < best.job.running) {
			if grant, ok := s.offer(j, now); ok {
				best = grant
			}
		}
	}
	if best.job == nil {
		return best, false
	}
	if best.job.queue.take(best.Task); best.Local {
		best.job.passedOver = time.Time{}
	}
	best.add(1)
	return best, true
}

// offer finds a container for one of j's tasks, by delay scheduling.
func (s *Scheduler[N, J]) offer(j *job[N, J], now time.Time) (Grant[N, J], bool) {
	holdsInput := func(n *node[N]) bool {
		_, ok := j.queue.firstOn(n.id)
		return ok
	}
	free, _ := s.place(j, anyNode)
	if free == nil {
		return Grant[N, J]{}, false
	}
	if n, _ := s.place(j, holdsInput); n != nil {
		task, _ := j.queue.firstOn(n.id)
		return Grant[N, J]{n, j, task, true}, true
	}
	task := j.queue.first()
	worthWaiting := slices.ContainsFunc(s.nodes, func(n *node[N]) bool {
		return n.running > 0 && n.headroom.EAC(j.taskMemory) > 0 && slices.Contains(j.queue.Homes(task), n.id)
	})
	if worthWaiting && j.passedOver.IsZero() {
		j.passedOver = now
	}
	return Grant[N, J]{free, j, task, false}, !worthWaiting || now.Sub(j.passedOver) >= localityDelay
}

func anyNode[N comparable](*node[N]) bool { return true }

// A Reason says why a job's next task cannot start.
type Reason string

// The reasons for a wait.
const (
	NoNodes     Reason = "no node is ready"
	NoMemory    Reason = "no node has enough free memory"
	NoContainer Reason = "every container is in use"
)

// Why returns the reason that a job cannot have another container, or "".
func (s *Scheduler[N, J]) Why(id J) Reason {
	_, reason := s.place(s.job(id), anyNode)
	return reason
}

// place picks the node that a task of j would fill the least, which spreads
// tasks in proportion to EAC.
func (s *Scheduler[N, J]) place(j *job[N, J], fit func(*node[N]) bool) (*node[N], Reason) {
	var best, idle *node[N]
	bestEAC, reason := 0, NoNodes
	for _, n := range s.nodes {
		if n.headroom.Closed || !fit(n) {
			continue
		}
		if n.usedMemory+j.taskMemory > n.headroom.MemoryBytes {
			if reason == NoNodes {
				reason = NoMemory
			}
			continue
		}
		reason = NoContainer
		if n.running == 0 && (idle == nil || n.headroom.Cores > idle.headroom.Cores) {
			idle = n
		}
		eac := n.headroom.EAC(j.taskMemory)
		if n.running < n.headroom.Containers && (best == nil || (n.running+1)*bestEAC < (best.running+1)*eac) {
			best, bestEAC = n, eac
		}
	}
	// When other programs saturate every CPU, a job still advances one task at a time.
	if best == nil && j.running == 0 {
		best = idle
	}
	if best == nil {
		return nil, reason
	}
	return best, ""
}
