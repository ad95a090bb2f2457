package sched

import (
	"math"
	"slices"
)

// A speed is the work that one core of a node does in a second, where the median
// node does 1. It is learnt by comparing tasks of one stage on different nodes.
type speed struct {
	exact   float64
	group   float64 // the nearest power of groupRatio, which changes seldom
	samples int
}

const (
	// groupRatio is how much faster each performance group is than the one before.
	groupRatio = 1.189207115002721 // four make a doubling

	// A new node's speed counts as a few samples, and a speed never as more than
	// many, so that it can follow a change.
	fewSamples, manySamples = 4, 32

	// One task may be odd for reasons of its own, so it says no more than this.
	maxSurprise = 2.0

	maxSpeed = 32.0
)

// SetSpeed gives a node the speed that was learnt before a restart.
func (s *Scheduler) SetSpeed(id NodeID, learnt float64) {
	s.node(id).speed = speed{exact: learnt, group: learnt}
}

// Speed returns the speed of a node's performance group, and whether that rests on
// enough tasks to move data by.
func (s *Scheduler) Speed(id NodeID) (group float64, sure bool) {
	learnt := s.node(id).speed
	return learnt.group, learnt.samples >= manySamples
}

func (s *speed) learn(sample float64) {
	surprise := min(max(sample/s.exact, 1/maxSurprise), maxSurprise)
	s.samples++
	s.exact *= math.Pow(surprise, 1/float64(min(fewSamples+s.samples, manySamples)))
}

// regroupSpeeds keeps the median at 1, and moves the nodes that are clearly out of
// their groups.
func (s *Scheduler) regroupSpeeds() {
	var speeds []float64
	for _, n := range s.nodes {
		if n.up {
			speeds = append(speeds, n.speed.exact)
		}
	}
	// Until something is learnt, nodes that are still to reconnect would only skew the median.
	if !s.learnt || len(speeds) == 0 {
		return
	}
	slices.Sort(speeds)
	s.learnt = false
	for _, n := range s.nodes {
		n.speed.exact = min(max(n.speed.exact/speeds[len(speeds)/2], 1/maxSpeed), maxSpeed)
		if math.Abs(groupsApart(n.speed.exact, n.speed.group)) > 0.75 {
			n.speed.group = math.Pow(groupRatio, math.Round(groupsApart(n.speed.exact, 1)))
			s.seatNode(n)
		}
	}
}

func groupsApart(a, b float64) float64 { return math.Log(a/b) / math.Log(groupRatio) }
