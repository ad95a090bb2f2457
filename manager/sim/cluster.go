package sim

import (
	"math"
	"math/rand/v2"

	"github.com/motley/motley/sched"
)

// A Cluster is the machines and pools to simulate.
type Cluster struct {
	Machines []Machine
	Pools    []Pool

	// Each way, of a node's link and of a rack's link to the others.
	LinkGigabits, UplinkGigabits float64

	LoadSeconds float64 // between changes of load
}

// A Machine is one node.
type Machine struct {
	Name, Rack  string
	Cores       float64
	MemoryBytes int64
	Speed       float64
	Down        bool // it holds blocks, but is not there

	// The part of its cores that other programs use is drawn afresh at each change, from
	// a normal distribution. Its mean is each of Loads in turn.
	Loads         []float64
	LoadDeviation float64
}

// A Pool is a pool, and the part of the workload that goes to it.
type Pool struct {
	Name string
	sched.PoolSettings
	Submits float64 // relative to the other pools
}

// maxLoad leaves tasks a little, as the lowest priority does.
const maxLoad = 0.95

// A stream names one use of random numbers. Each draw depends only on the seed and
// on what it is for, so every policy meets the same jobs and the same load.
type stream uint64

const (
	loads stream = iota
	arrivals
	lengths
	pools
	layouts
)

func (s stream) random(seed uint64, names ...int) *rand.Rand {
	state := rand.NewPCG(seed, uint64(s))
	for _, name := range names {
		state.Seed(state.Uint64(), state.Uint64()+uint64(name))
	}
	return rand.New(state)
}

// freeCores returns what other programs leave of a machine at some time.
func (c Cluster) freeCores(seed uint64, machine int, at float64) float64 {
	m := c.Machines[machine]
	if m.Down {
		return 0
	}
	turn := int(at / c.LoadSeconds)
	load := m.LoadDeviation * loads.random(seed, machine, turn).NormFloat64()
	if len(m.Loads) > 0 {
		load += m.Loads[turn%len(m.Loads)]
	}
	return m.Cores * (1 - min(max(load, 0), maxLoad))
}

// workBound returns a time before which no scheduler could finish: that at which the
// free cores would have done all the work, if each began on it as it arrived.
func (c Cluster) workBound(seed uint64, jobs []*job) (end float64) {
	for _, j := range jobs {
		end = max(end, j.Submit)
		for work := j.totalWork(); work > 0 && end <= maxSeconds; {
			var rate float64
			for i, m := range c.Machines {
				rate += m.Speed * c.freeCores(seed, i, end)
			}
			change := (math.Floor(end/c.LoadSeconds) + 1) * c.LoadSeconds
			end, work = min(end+work/rate, change), work-(change-end)*rate
		}
	}
	return end
}
