package sched

import "math"

// claimAfter is how long smaller tasks may overtake a job before a node is emptied for it.
const claimAfter = 5.0

// memoryBounds widen at once, and narrow at the next review.
type memoryBounds struct {
	smallestTask, largestTask int64
	roomiest                  int64 // headroom of an open node
	roomiestWithCPU           int64
}

func (b *memoryBounds) addNode(n *node) {
	if n.open() {
		b.roomiest = max(b.roomiest, n.headroom.MemoryBytes)
	}
	if n.open() && n.headroom.Containers > 0 {
		b.roomiestWithCPU = max(b.roomiestWithCPU, n.headroom.MemoryBytes)
	}
}

func (b *memoryBounds) addJob(j *Job) {
	b.smallestTask, b.largestTask = min(b.smallestTask, j.TaskMemory), max(b.largestTask, j.TaskMemory)
}

// setMemoryBounds seats the nodes again, since one that can hold no job's task has no seat.
func (s *Scheduler) setMemoryBounds(b memoryBounds) {
	changed := b.smallestTask != s.memory.smallestTask
	if s.memory = b; changed {
		for _, n := range s.nodes {
			s.seatNode(n)
		}
	}
}

// saturatedFor reports whether no node with memory for a task has any CPU to spare.
func (s *Scheduler) saturatedFor(taskMemory int64) bool {
	return s.containers == 0 || taskMemory > s.memory.roomiestWithCPU
}

func (s *Scheduler) reviewMemory() {
	bounds := memoryBounds{smallestTask: math.MaxInt64}
	for _, n := range s.nodes {
		bounds.addNode(n)
	}
	for j := range s.jobs {
		bounds.addJob(j)
		if j.claim != nil && (j.pool.full() || !j.claim.couldMakeRoom(j)) {
			j.dropClaim()
		}
		if j.claim == nil && s.now-j.overtakenSince >= claimAfter && !j.pool.full() {
			s.claimNode(j)
		}
	}
	s.setMemoryBounds(bounds)
}

// claimNode keeps other jobs off a node until a task of j fits there. Otherwise
// small tasks would take each bit of memory as it came free, for ever.
func (s *Scheduler) claimNode(j *Job) {
	for _, n := range s.nodes {
		if n.claim == nil && (j.claim == nil || n.freeMemory() > j.claim.freeMemory()) && n.couldMakeRoom(j) {
			j.claim = n
		}
	}
	if j.claim != nil {
		j.claim.claim = j
	}
}

// couldMakeRoom reports whether one more task of j would fit if other jobs left.
func (n *node) couldMakeRoom(j *Job) bool {
	return n.open() && n.grantsOf(j) < n.headroom.EAC(j.TaskMemory) && (!j.Static || j.dealtTo(n) > 0)
}

func (n *node) grantsOf(j *Job) (own int) {
	for _, g := range n.grants {
		if g.stage.job == j {
			own++
		}
	}
	return own
}

func (j *Job) dropClaim() {
	if j.claim != nil {
		j.claim.claim = nil
	}
	j.claim, j.overtakenSince = nil, never
}
