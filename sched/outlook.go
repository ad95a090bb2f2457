package sched

import (
	"slices"
	"sort"
)

// An outlook is a forecast of what a task could get by waiting.
type outlook struct {
	rate   float64   // on a fast node: one whose containers are no slower than the mean
	frees  []float64 // when containers on those should come free, in order
	ending int       // jobs that wait only for running tasks
}

func (s *Scheduler) forecast() {
	s.outlook = outlook{rate: 1, frees: s.outlook.frees[:0]}
	if s.containers == 0 {
		return
	}
	o := &s.outlook
	for j := range s.jobs {
		if j.waiting() == 0 && len(j.grants) > 0 {
			o.ending++
		}
	}
	var mean, fastWork, fastContainers float64
	for _, n := range s.nodes {
		if n.open() {
			mean += n.rate(n.headroom.Containers) * float64(n.headroom.Containers) / float64(s.containers)
		}
	}
	for _, n := range s.nodes {
		containers := n.headroom.Containers
		if !n.open() || n.rate(containers) < mean*(1-closeCall) {
			continue
		}
		fastWork, fastContainers = fastWork+n.rate(containers)*float64(containers), fastContainers+float64(containers)
		first := len(o.frees)
		for _, g := range n.grants {
			o.frees = append(o.frees, s.now+g.secondsLeft())
		}
		if excess := len(n.grants) - containers; excess > 0 { // whose ends free nothing
			slices.Sort(o.frees[first:])
			o.frees = slices.Delete(o.frees, first, first+excess)
		}
	}
	slices.Sort(o.frees)
	o.rate = fastWork / fastContainers
}

// wait returns how long it should take for so many fast containers to come free.
func (o *outlook) wait(containers int, now float64) float64 {
	if i := sort.SearchFloat64s(o.frees, now) + containers - 1; i < len(o.frees) {
		return o.frees[i] - now
	}
	return never
}

// patienceForSpeed keeps a stage's last tasks off slow nodes, if all of them
// should end sooner by waiting for fast ones.
func (s *Scheduler) patienceForSpeed(o offer, ahead int) float64 {
	if !s.Policy.has(Speeds) || len(s.outlook.frees) == 0 {
		return 0
	}
	loss := o.run - o.stage.estimate(o.task)/s.outlook.rate
	if s.outlook.wait(ahead+o.stage.queue.size, s.now) >= loss {
		return 0
	}
	return loss
}

// pastEAC is DTAA's second case. If all the waiting tasks of the first job fit in
// the slots that other programs' load has closed, they may start now. They share the
// CPU that is left, but must fit in memory as any task must.
func (s *Scheduler) pastEAC() offer {
	if !s.Policy.has(DTAA) || len(s.spare) == 0 || len(s.free) > 0 || len(s.wanting) == 0 {
		return offer{}
	}
	j := s.wanting[0].item.wanting[0].item
	if j.waiting() == 0 || j.waiting() > s.spareSlots {
		return offer{}
	}
	work := j.offered.meanSize() * j.offered.workPerByte()
	if !s.beatsSecondWave(j.waiting(), work, 0) {
		return offer{} // without looking at any node
	}
	if o := s.bestOffer(j, s.spare); o.node != nil && s.beatsSecondWave(j.waiting(), work, work/o.node.nextRate()) {
		return o
	}
	return offer{}
}

// beatsSecondWave reports whether so many tasks, of which one would run for so long,
// should clearly end sooner if they started at once. What they would delay other
// jobs' last tasks counts against them.
func (s *Scheduler) beatsSecondWave(tasks int, work, run float64) bool {
	const margin = 0.85
	alone := work / s.outlook.rate
	crowded := max(run, alone*float64(s.running+tasks)/float64(s.containers))
	harm := float64(s.outlook.ending) * alone * float64(tasks) / float64(s.containers)
	return crowded+harm < margin*(min(s.outlook.wait(tasks, s.now), alone)+alone)
}
