package sched

import (
	"math"
	"unique"
)

// A NodeID names a node.
type NodeID string

type rack = unique.Handle[string]

// A node is kept when it goes down, so that its speed and its blocks are still
// known when it returns.
type node struct {
	id       NodeID
	rack     rack
	up       bool
	headroom Headroom
	speed    speed
	seat     seat[*node]

	grants     []*Grant
	usedMemory int64
	claim      *Job // for which it is being emptied
	counted    totals

	// coreSeconds is how much of a core a task here has had, up to the time clocked.
	coreSeconds, clocked float64

	linkFree float64 // when its tasks should have fetched their input
	serving  int     // running tasks whose block it holds
}

// totals are sums over the nodes that are open.
type totals struct {
	open, containers, running int
	spareSlots                int // past the EAC, and not in use
}

func (t *totals) add(other totals, sign int) {
	t.open += sign * other.open
	t.containers += sign * other.containers
	t.running += sign * other.running
	t.spareSlots += sign * other.spareSlots
}

func (s *Scheduler) node(id NodeID) *node {
	n := s.nodeByID[id]
	if n == nil {
		n = &node{id: id, rack: unique.Make(""), speed: speed{exact: 1, group: 1}}
		n.seat = seat[*node]{item: n, rank: rank{serial: int64(len(s.nodes))}}
		s.nodeByID[id], s.nodes = n, append(s.nodes, n)
	}
	return n
}

// SetRack says where a node is.
func (s *Scheduler) SetRack(id NodeID, rack string) { s.node(id).rack = unique.Make(rack) }

// SetHeadroom says that a node is up, and how much room it has.
func (s *Scheduler) SetHeadroom(id NodeID, h Headroom) {
	n := s.node(id)
	if h.Slots = max(h.Slots, h.Containers); !s.Policy.has(EAC) {
		h.Containers, h.Cores = h.Slots, float64(h.Slots)
	}
	n.clock(s.now)
	n.up, n.headroom = true, h
	s.memory.addNode(n)
	s.seatNode(n)
	s.recall(n)
}

// SetDown says that a node can neither run tasks nor serve its blocks.
func (s *Scheduler) SetDown(id NodeID) {
	n := s.node(id)
	n.up = false
	s.seatNode(n)
	s.recall(n)
	for j := range s.jobs {
		for _, stage := range j.stages {
			stage.queue.lose(n)
		}
	}
}

// EAC returns the containers of all nodes, for tasks of taskMemory bytes.
func (s *Scheduler) EAC(taskMemory int64) (total int) {
	for _, n := range s.nodes {
		if n.up {
			total += n.headroom.EAC(taskMemory)
		}
	}
	return total
}

// seatNode follows any change to n. Of equally fast nodes the one that a task would
// fill the least comes first, which spreads tasks in proportion to EAC, as DTAA does.
func (s *Scheduler) seatNode(n *node) {
	h, running := n.headroom, len(n.grants)
	var counts totals
	if n.open() {
		counts = totals{open: 1, containers: h.Containers, running: running}
	}
	var among *ranking[*node]
	at := rank{tie: n.fill(), serial: n.seat.serial}
	switch {
	case !n.open() || n.freeMemory() < s.memory.smallestTask:
	case running < h.Containers:
		among = &s.free
	case h.Containers > 0 && running < h.Slots:
		among, counts.spareSlots = &s.spare, h.Slots-running
	case h.Containers == 0 && running < max(h.Slots, 1):
		among, at.tie = &s.saturated, float64(running)-h.Cores
	}
	s.add(n.counted, -1)
	s.add(counts, 1)
	if n.counted = counts; among == nil {
		n.seat.leave()
		return
	}
	if s.Policy.has(Speeds) {
		at.key = -n.nextRate()
	}
	n.seat.take(among, at)
}

func (n *node) open() bool { return n.up && !n.headroom.Closed }

func (n *node) freeMemory() int64 { return n.headroom.MemoryBytes - n.usedMemory }

func (n *node) fits(j *Job) bool {
	return j.TaskMemory <= n.freeMemory() && (n.claim == nil || n.claim == j)
}

// fill is how full one more task would make n.
func (n *node) fill() float64 {
	return float64(len(n.grants)+1) / float64(max(n.headroom.Containers, 1))
}

// share is the part of a core that each of so many tasks gets.
func (n *node) share(tasks int) float64 {
	const least = 0.02 // which even the lowest priority gets
	return min(max(n.headroom.Cores/float64(max(tasks, 1)), least), 1)
}

// rate is the work that each of so many tasks does in a second. It is coarse, so
// that noise does not decide between nodes that are alike.
func (n *node) rate(tasks int) float64 {
	const steps = 10
	return n.speed.group * math.Ceil(n.share(tasks)*steps) / steps
}

func (n *node) nextRate() float64 { return n.rate(len(n.grants) + 1) }

// clock returns coreSeconds as of now. It must be called before the share changes.
func (n *node) clock(now float64) float64 {
	n.coreSeconds += (now - n.clocked) * n.share(len(n.grants))
	n.clocked = now
	return n.coreSeconds
}
