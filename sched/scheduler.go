package sched

import "slices"

// A Scheduler shares the containers of nodes, named by N, equally among jobs,
// named by J. Ties go to whichever came first. The zero Scheduler is empty.
type Scheduler[N, J comparable] struct {
	nodes []*node[N]
	jobs  []*job[J]
}

type node[N comparable] struct {
	id         N
	headroom   Headroom
	running    int
	usedMemory int64
}

type job[J comparable] struct {
	id         J
	taskMemory int64
	waiting    int
	running    int
}

// A Grant is one container, held by a job on a node.
type Grant[N, J comparable] struct {
	node *node[N]
	job  *job[J]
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
	s.jobs = append(s.jobs, &job[J]{id: id, taskMemory: taskMemory})
}

// RemoveJob stops granting containers to a job.
func (s *Scheduler[N, J]) RemoveJob(id J) {
	s.jobs = slices.DeleteFunc(s.jobs, func(j *job[J]) bool { return j.id == id })
}

// SetWaiting says how many of a job's tasks could start now.
func (s *Scheduler[N, J]) SetWaiting(id J, tasks int) { s.job(id).waiting = tasks }

func (s *Scheduler[N, J]) job(id J) *job[J] {
	return s.jobs[slices.IndexFunc(s.jobs, func(j *job[J]) bool { return j.id == id })]
}

// Next grants one container to the waiting job that holds the fewest, if any
// can have one.
func (s *Scheduler[N, J]) Next() (Grant[N, J], bool) {
	var best Grant[N, J]
	for _, j := range s.jobs {
		if j.waiting > 0 && (best.job == nil || j.running < best.job.running) {
			if n, _ := s.place(j); n != nil {
				best = Grant[N, J]{n, j}
			}
		}
	}
	if best.job == nil {
		return best, false
	}
	best.job.waiting--
	best.add(1)
	return best, true
}

// A Reason says why a job's next task cannot start.
type Reason string

// The reasons for a wait.
const (
	NoNodes     Reason = "no node has joined"
	NoMemory    Reason = "no node has enough free memory"
	NoContainer Reason = "every container is in use"
)

// Why returns the reason that a job cannot have another container, or "".
func (s *Scheduler[N, J]) Why(id J) Reason {
	_, reason := s.place(s.job(id))
	return reason
}

// place picks the node that a task of j would fill the least, which spreads
// tasks in proportion to EAC.
func (s *Scheduler[N, J]) place(j *job[J]) (*node[N], Reason) {
	var best, idle *node[N]
	bestEAC, reason := 0, NoNodes
	for _, n := range s.nodes {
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
