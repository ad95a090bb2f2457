package sched

import (
	"math"
	"slices"
)

const (
	// maxCandidates is how many of the best nodes a job is offered, besides the homes
	// of its first tasks.
	maxCandidates = 8

	// How long a job may wait for a node that holds its input, and then for one in its rack.
	nodeDelay, rackDelay = 3.0, 3.0

	// closeCall is the part of a task's time within which two offers are as quick.
	closeCall = 0.02
)

// An offer is a container for a task. The zero offer is none.
type offer struct {
	node     *node
	stage    *Stage
	task     int
	original *Grant // of which it would be a backup

	from     Locality
	transfer float64 // seconds, on an idle link
	fetch    float64 // seconds, behind what the node is already fetching
	run      float64
}

func (s *Scheduler) offer(n *node, stage *Stage, task int, work float64) offer {
	o := offer{node: n, stage: stage, task: task, run: work / n.nextRate()}
	if o.transfer, o.from = stage.input(task).transfer(n, s.Links); o.transfer > 0 {
		o.fetch = max(n.linkFree-s.now, 0) + o.transfer
	}
	if stage.queue.inputs == nil && !s.Policy.has(TASM) {
		o.from = Elsewhere
	}
	return o
}

// bestOffer is TASM's greedy step: of a few pairs of a node and a task, it returns
// the one that would end first.
func (s *Scheduler) bestOffer(j *Job, among ranking[*node]) (best offer) {
	if j.Static {
		return s.dealtOffer(j, among)
	}
	if j.waiting() == 0 {
		return s.backupOffer(j, among)
	}
	stage := j.offered
	tried := make([]*node, 0, (1+lookahead)*maxCandidates)
	try := func(n *node) {
		if n.seat.in != among[0].in || !n.fits(j) || slices.Contains(tried, n) {
			return
		}
		tried = append(tried, n)
		task := int(stage.queue.pick(n, s.now, 1)[0])
		if o := s.offer(n, stage, task, stage.estimate(task)); best.node == nil || s.better(o, best) {
			best = o
		}
	}
	for i := 0; i < len(among) && len(tried) < maxCandidates; i++ {
		try(among[i].item)
	}
	if len(tried) < maxCandidates {
		return best // there are no others
	}
	var firsts [lookahead]int32 // a copy, since picking tidies the list
	for _, task := range firsts[:copy(firsts[:], stage.queue.first(&stage.queue.all, lookahead))] {
		holders := stage.input(int(task)).nodes
		for _, holder := range holders[:min(len(holders), maxCandidates)] {
			try(holder.place)
		}
	}
	return best
}

// spreadReads may change the task of an offer that has been taken, for one that is as near.
func (s *Scheduler) spreadReads(o offer) offer {
	if q := &o.stage.queue; s.Policy.has(Storage) && o.original == nil && q.inputs != nil && o.from != OnNode && !o.stage.job.Static {
		task := q.leastRead(q.pick(o.node, s.now, lookahead), o.node)
		return s.offer(o.node, o.stage, task, o.stage.estimate(task))
	}
	return o
}

// better compares offers by time, then by locality, and then as DTAA does.
func (s *Scheduler) better(a, b offer) bool {
	var lead float64
	if s.Policy.has(Speeds) {
		lead += a.run * (a.node.nextRate()/b.node.nextRate() - 1) // as if both had the same task
	}
	if s.Policy.has(TASM) {
		lead += b.fetch - a.fetch
	}
	switch {
	case math.Abs(lead) > closeCall*a.run:
		return lead > 0
	case a.from != b.from:
		return a.from < b.from
	}
	return a.node.fill() < b.node.fill()
}

// delays reports whether a job lets an offer go, in the hope of a better one. It
// never waits longer than taking the offer would have cost.
func (s *Scheduler) delays(o offer, ahead int) bool {
	j := o.stage.job
	if o.original != nil || j.Static || j.claim == o.node || j.pool.running < j.pool.taking {
		return false
	}
	forData, forSpeed := s.patienceForData(o), s.patienceForSpeed(o, ahead)
	if forData == 0 && forSpeed == 0 {
		j.delayedSince = never
		return false
	}
	if j.delayedSince, j.delayedFor = min(j.delayedSince, s.now), ForData; forSpeed > forData {
		j.delayedFor = ForSpeed
	}
	until := j.delayedSince + max(forData, forSpeed)
	if until > s.now {
		s.wake = min(s.wake, until)
	}
	return until > s.now
}

// patienceForData is delay scheduling.
func (s *Scheduler) patienceForData(o offer) float64 {
	j := o.stage.job
	if !s.Policy.has(Delay) || o.from == OnNode || o.stage.queue.inputs == nil && !s.Policy.has(TASM) {
		return 0
	}
	busy := func(home part[*node]) bool {
		n := home.place
		return n.open() && n.headroom.EAC(j.TaskMemory) > 0 && (n.seat.in != &s.free || !n.fits(j))
	}
	switch {
	case !slices.ContainsFunc(o.stage.input(o.task).homes, busy):
		return 0
	case o.from == InRack:
		return min(o.transfer, nodeDelay)
	}
	return min(o.transfer, nodeDelay+rackDelay)
}
