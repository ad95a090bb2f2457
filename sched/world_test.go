package sched

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A world runs tasks for a scheduler. Its nodes are called a, b, c and so on.
type world struct {
	*Scheduler
	time    float64
	jobByID map[JobID]*Job
	running []*Grant

	// seconds says how long an attempt takes. Without it, none ever ends.
	seconds func(*Grant) float64
	ends    map[*Grant]float64

	granted, preempted []*Grant
	finished           map[JobID]float64
}

func newWorld(policy Policy, nodes ...Headroom) *world {
	w := &world{Scheduler: New(Config{policy, Gigabits(1)}), jobByID: map[JobID]*Job{}, ends: map[*Grant]float64{}, finished: map[JobID]float64{}}
	w.Advance(time.Unix(1, 0))
	for i, h := range nodes {
		w.SetHeadroom(NodeID(rune('a'+i)), h)
	}
	return w
}

// room is a node with so many containers of its slots free, and ample memory.
func room(containers, slots int) Headroom {
	return Headroom{Capacity: Capacity{float64(containers), 1000 * gib}, Containers: containers, Slots: slots}
}

func idle(containers int) Headroom { return room(containers, containers) }

func withMemory(h Headroom, gibs int64) Headroom {
	h.MemoryBytes = gibs * gib
	return h
}

// block is an input that takes about a second to fetch from another rack.
func block(width int, holders string) Input {
	in := Input{Bytes: 64 << 20, Width: width}
	for _, h := range holders {
		in.Holders = append(in.Holders, Holding{NodeID(h), in.Bytes})
	}
	return in
}

func (w *world) submit(spec JobSpec, tasks int, inputs ...Input) *Job {
	if spec.ID = JobID(len(w.jobByID) + 1); spec.TaskMemory == 0 {
		spec.TaskMemory = gib
	}
	j := w.AddJob(spec)
	w.jobByID[spec.ID] = j
	stage := j.AddStage(tasks, inputs)
	for task := range tasks {
		stage.Push(task)
	}
	j.Offer(always)
	return j
}

func always(int) bool { return true }

// place starts all that can start. It lists each as job/task@node.
func (w *world) place() string {
	for _, g := range w.Review() {
		w.preempted = append(w.preempted, g)
		w.end(g, func() { g.Release(); g.stage.Push(g.Task) })
	}
	var names []string
	for g := w.Next(); g != nil; g = w.Next() {
		g.stage.job.Offer(always)
		w.running, w.granted = append(w.running, g), append(w.granted, g)
		if w.ends[g] = never; w.seconds != nil {
			w.ends[g] = w.time + w.seconds(g)
		}
		names = append(names, fmt.Sprintf("%d/%d@%s", g.Job(), g.Task, g.Node()))
	}
	return strings.Join(names, " ")
}

func (w *world) end(g *Grant, how func()) {
	w.running = slices.DeleteFunc(w.running, func(other *Grant) bool { return other == g })
	delete(w.ends, g)
	how()
	j := g.stage.job
	if j.Offer(always); len(j.grants) == 0 && j.waiting() == 0 {
		j.Remove()
		w.finished[j.ID] = w.time
	}
}

func (w *world) finish(g *Grant) {
	if twin := g.twin; twin != nil {
		w.end(twin, twin.Release)
	}
	w.end(g, g.Finish)
}

func (w *world) setTime(seconds float64) {
	w.time = seconds
	w.Advance(time.Unix(1, int64(seconds*1e9)))
}

// run lets so many seconds pass.
func (w *world) run(seconds float64) {
	w.place()
	for until := w.time + seconds; w.time < until; w.place() {
		var first *Grant
		next := min(until, w.Wake().Sub(time.Unix(1, 0)).Seconds())
		for _, g := range w.running {
			if w.ends[g] < next {
				first, next = g, w.ends[g]
			}
		}
		w.setTime(next)
		for _, g := range w.running {
			g.Progress((w.time - g.started) / (w.ends[g] - g.started))
		}
		if first != nil {
			w.finish(first)
		}
	}
}

// tally counts grants by some property, and prints the counts in its order.
func tally[K comparable](grants []*Grant, by func(*Grant) K) string {
	counts := map[K]int{}
	for _, g := range grants {
		counts[by(g)]++
	}
	return strings.TrimPrefix(fmt.Sprint(counts), "map")
}

func poolOf(g *Grant) string { return g.stage.job.Pool }

func each(seconds float64) func(*Grant) float64 { return func(*Grant) float64 { return seconds } }
