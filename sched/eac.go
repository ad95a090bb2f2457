package sched

import (
	"math"
	"time"
)

// A Capacity is an amount of CPU and memory.
type Capacity struct {
	Cores       float64
	MemoryBytes int64
}

// Slots returns how many containers an offer of c makes.
func (c Capacity) Slots() int { return int(math.Ceil(c.Cores)) }

// A Load is one measurement of a node's machine.
type Load struct {
	Machine Capacity // all that the machine has
	Offered Capacity // the part that Motley may use
	Others  Capacity // in use by programs other than Motley
}

// Headroom is what other programs leave of a node's offer. It does not shrink
// as Motley's own tasks start: if it did, a busy node would report none, idle,
// and report plenty again.
type Headroom struct {
	Capacity
	Containers int  // by CPU alone
	Slots      int  // the containers that it has when nothing else runs
	Closed     bool // to new tasks
}

// EAC returns the elastic available containers for tasks of taskMemory bytes.
func (h Headroom) EAC(taskMemory int64) int {
	if h.Closed {
		return 0
	}
	return int(min(int64(h.Containers), h.MemoryBytes/taskMemory))
}

// GaugePeriod is the time between the measurements that a Gauge takes.
const GaugePeriod = 250 * time.Millisecond

// A Gauge turns a series of loads into a steady Headroom.
type Gauge struct {
	headroom Headroom
	started  bool
}

const (
	// The share of a change that one measurement brings: Motley yields quickly
	// and comes back slowly.
	fallWeight, riseWeight = 0.7, 0.3

	// Cores round up to containers. A container appears once this much of its
	// core is free, and goes when less than this much is.
	riseMargin, fallMargin = 0.25, 0.1
)

// Observe takes the next measurement.
func (g *Gauge) Observe(l Load) Headroom {
	h := &g.headroom
	cores := l.Offered.Cores * freeShare(l.Others.Cores, l.Machine.Cores)
	memory := float64(l.Offered.MemoryBytes) * freeShare(float64(l.Others.MemoryBytes), float64(l.Machine.MemoryBytes))
	if g.started {
		cores = smooth(h.Cores, cores)
		memory = min(memory, smooth(float64(h.MemoryBytes), memory)) // memory that is gone is gone now
	}
	g.started = true
	h.Cores, h.MemoryBytes, h.Slots = cores, int64(memory), l.Offered.Slots()
	container := min(l.Offered.Cores, 1)
	atLeast, atMost := int(math.Ceil(cores-riseMargin*container)), int(math.Ceil(cores-fallMargin*container))
	h.Containers = min(max(h.Containers, atLeast), atMost)
	return *h
}

func freeShare(used, total float64) float64 {
	return min(max(1-used/total, 0), 1)
}

func smooth(old, now float64) float64 {
	if now < old {
		return old + fallWeight*(now-old)
	}
	return old + riseWeight*(now-old)
}
