package sched

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var static = JobSpec{Static: true}

func closed(h Headroom) Headroom {
	h.Closed = true
	return h
}

// dealt deals, and returns the node of each waiting task of the job's first stage.
func (w *world) dealt(j *Job) string {
	w.dealAll()
	nodes := slices.Repeat([]byte("-"), j.stages[0].tasks)
	for n, hand := range j.stages[0].hands {
		for _, task := range hand {
			nodes[task] = n.id[0]
		}
	}
	return string(nodes)
}

// lose ends the attempts on a node, as its death does.
func (w *world) lose(id NodeID) {
	for _, g := range slices.Clone(w.node(id).grants) {
		w.end(g, func() {
			if g.Release(); g.twin == nil {
				g.stage.Push(g.Task)
			}
		})
	}
}

func TestDealingFollowsTheEAC(t *testing.T) {
	for name, c := range map[string]struct {
		nodes []Headroom
		want  string
	}{
		"by CPU":                     {[]Headroom{room(1, 8), room(3, 8)}, "bbbbbbaa"},
		"by memory":                  {[]Headroom{withMemory(idle(8), 1), idle(3)}, "bbbbbbaa"},
		"not to a closed node":       {[]Headroom{closed(idle(8)), idle(1)}, "bbbbbbbb"},
		"not to one that is small":   {[]Headroom{withMemory(idle(8), 0), idle(1)}, "bbbbbbbb"},
		"not to one with no CPU":     {[]Headroom{room(0, 8), idle(1)}, "bbbbbbbb"},
		"evenly if none has any CPU": {[]Headroom{room(0, 8), room(0, 8)}, "aaaabbbb"},
		"not yet if none is open":    {[]Headroom{closed(idle(8))}, "--------"},
	} {
		w := newWorld(DBFair, c.nodes...)
		if got := w.dealt(w.submit(static, 8)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestDealingFollowsTheInput(t *testing.T) {
	on := func(holders string) Input { return block(1, holders) }
	spread := func(held ...Holding) Input { return Input{Bytes: 100, Holders: held} }
	for name, c := range map[string]struct {
		inputs []Input
		want   string
	}{
		"each to its holder":           {[]Input{on("c"), on("a"), on("b")}, "cab"},
		"a lone task too":              {[]Input{on("c")}, "c"},
		"never past a node's part":     {[]Input{on("c"), on("c"), on("c")}, "cab"},
		"an only copy before replicas": {[]Input{on("ab"), on("a"), on("")}, "bac"},
		"the largest holder":           {[]Input{spread(Holding{"a", 10}, Holding{"c", 90})}, "c"},
		"or else the next":             {[]Input{spread(Holding{"a", 90}, Holding{"c", 10}), on("a"), on("")}, "cab"},
		"if no other task needs that":  {[]Input{spread(Holding{"a", 90}, Holding{"b", 10}), on("a"), on("ab")}, "cab"},
	} {
		w := newWorld(DBFair, idle(1), idle(1), idle(1))
		if got := w.dealt(w.submit(static, len(c.inputs), c.inputs...)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTasksAreDealtAgain(t *testing.T) {
	for name, change := range map[string]func(*world){
		"down":      func(w *world) { w.SetDown("a") },
		"closed":    func(w *world) { w.SetHeadroom("a", closed(idle(1))) },
		"no memory": func(w *world) { w.SetHeadroom("a", withMemory(idle(1), 0)) },
		"no CPU":    func(w *world) { w.SetHeadroom("a", room(0, 1)) },
	} {
		w := newWorld(DBFair, idle(1), idle(1), idle(1))
		j := w.submit(static, 6)
		before := w.dealt(j)
		if change(w); before != "aabbcc" || w.dealt(j) != "bcbbcc" {
			t.Errorf("%s: %s became %s", name, before, w.dealt(j))
		}
	}
}

func TestASaturatedNodeKeepsTasksUntilAnotherHasCPU(t *testing.T) {
	w := newWorld(DBFair, room(0, 1), room(0, 1))
	w.seconds = each(10)
	j := w.submit(static, 4)
	if got := w.place(); got != "1/0@a" || j.Why() != NoCPU {
		t.Errorf("started %q, and then %q", got, j.Why())
	}
	w.SetHeadroom("b", idle(1))
	if w.run(100); tally(w.granted, (*Grant).Node) != "[a:1 b:3]" {
		t.Errorf("the tasks ran on %s", tally(w.granted, (*Grant).Node))
	}
}

func TestDealingWaitsForANodeAndForTheStage(t *testing.T) {
	w := newWorld(DBFair)
	j := w.submit(static, 2)
	if w.run(5); j.Why() != NoNodes {
		t.Errorf("it waits because %q", j.Why())
	}
	j.Offer(func(int) bool { return false })
	w.SetHeadroom("a", idle(1))
	w.place()
	w.SetHeadroom("b", idle(1))
	if j.Offer(always); w.place() != "1/0@a 1/1@b" {
		t.Errorf("the tasks run on %s", tally(w.running, (*Grant).Node))
	}
}

func TestAStaticJobLeavesOtherNodesToOtherJobs(t *testing.T) {
	w := newWorld(DBFair, idle(1))
	w.SetPool("", PoolSettings{Weight: 1, Order: ByArrival})
	j := w.submit(static, 3)
	if w.place(); j.Why() != NoContainer {
		t.Errorf("on a full cluster it waits because %q", j.Why())
	}
	w.SetHeadroom("b", idle(1))
	if got := w.place(); got != "" || j.Why() != ForOwnNode {
		t.Errorf("beside an idle node it started %q, and then %q", got, j.Why())
	}
	w.submit(JobSpec{}, 1)
	if got := w.place(); got != "2/0@b" {
		t.Errorf("the job behind it started %q", got)
	}
}

func TestAStaticJobPreemptsOnlyWhatItCanUse(t *testing.T) {
	w := newWorld(Fair, idle(4))
	w.SetPool("urgent", PoolSettings{Weight: 1, Min: 8, Order: ByArrival})
	w.submit(JobSpec{Pool: "other"}, 8)
	w.run(1)
	w.submit(JobSpec{Pool: "urgent", Static: true}, 20)
	w.run(1)
	w.SetHeadroom("b", idle(4)) // whose tasks are the youngest
	if w.run(60); tally(w.preempted, (*Grant).Node) != "[a:4]" || w.Pools()["urgent"].Share > 4.01 {
		t.Errorf("preempted %s, and the pools are %v", tally(w.preempted, (*Grant).Node), w.Pools())
	}

	// The pool's next job is not kept from the other node.
	w.submit(JobSpec{Pool: "urgent"}, 20)
	if w.run(60); tally(w.running, poolOf) != "[urgent:8]" {
		t.Errorf("with a dynamic job behind the static one, %s run", tally(w.running, poolOf))
	}
}

func TestAStaticJobPreemptsNoMoreThanItsTasksOnANode(t *testing.T) {
	w := newWorld(Fair, idle(4))
	w.SetPool("urgent", PoolSettings{Weight: 1, Min: 8})
	w.submit(JobSpec{Pool: "other"}, 8)
	w.run(1)
	w.SetHeadroom("b", idle(4)) // whose tasks are the youngest
	w.run(1)
	w.submit(JobSpec{Pool: "urgent", Static: true}, 4)
	if w.run(60); tally(w.preempted, (*Grant).Node) != "[a:2 b:2]" {
		t.Errorf("preempted %s", tally(w.preempted, (*Grant).Node))
	}
}

func TestADealtTaskDoesNotWaitForItsInputsHolder(t *testing.T) {
	w := newWorld(DBFair, idle(1), idle(1))
	w.submit(static, 2, block(1, "a"), block(1, "a"))
	if got := w.place(); got != "1/0@a 1/1@b" {
		t.Errorf("got %q", got)
	}
}

func TestSmallTasksDoNotStarveAStaticJob(t *testing.T) {
	w := newWorld(DBFair&^Preemption, withMemory(idle(4), 4), withMemory(idle(4), 4))
	w.seconds = func(g *Grant) float64 { return 3 + float64(g.Task%7)/3 }
	w.submit(JobSpec{Pool: "small"}, 1000)
	w.run(10)
	large := w.submit(JobSpec{Pool: "large", Static: true, TaskMemory: 4 * gib}, 1, block(1, "b"))
	if w.run(30); w.finished[large.ID] == 0 {
		t.Errorf("it still waits: %s", large.Why())
	}
}

var someStaticPolicies = []Policy{DBFair, PublishedDBFair, Fair, FIFO}

// randomStatic returns a world with one static job, on nodes of which the first is slow.
func randomStatic(r *rand.Rand) (*world, *Job) {
	nodes := make([]Headroom, 2+r.IntN(11))
	for i := range nodes {
		nodes[i] = withMemory(idle(1+r.IntN(4)), 1+r.Int64N(4))
	}
	w := newWorld(someStaticPolicies[r.IntN(len(someStaticPolicies))], nodes...)
	w.seconds = func(g *Grant) float64 { return map[bool]float64{false: 1, true: 20}[g.Node() == "a"] }
	tasks := 50 + r.IntN(50)
	inputs := make([]Input, tasks*r.IntN(2))
	for i := range inputs {
		for _, holder := range r.Perm(len(nodes))[:r.IntN(3)] {
			inputs[i].Holders = append(inputs[i].Holders, Holding{w.nodes[holder].id, r.Int64N(64 << 20)})
		}
		inputs[i].Bytes = 128 << 20
	}
	return w, w.submit(static, tasks, inputs...)
}

func TestStaticTasksRunWhereTheyWereDealt(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w, j := randomStatic(rand.New(rand.NewPCG(seed, 1)))
			dealt, ran := w.dealt(j), map[*node]float64{}
			if w.run(2000); len(w.granted) != len(dealt) {
				t.Fatalf("%d attempts of %d tasks", len(w.granted), len(dealt))
			}
			for _, g := range w.granted {
				if ran[g.node]++; g.Node()[0] != dealt[g.Task] {
					t.Errorf("task %d was dealt to %c, and ran on %s", g.Task, dealt[g.Task], g.Node())
				}
			}
			for _, n := range w.nodes {
				if part := float64(len(dealt)*n.headroom.EAC(gib)) / float64(w.EAC(gib)); math.Abs(ran[n]-part) >= 1 {
					t.Errorf("%s ran %v tasks, and its part is %.1f", n.id, ran[n], part)
				}
			}
			slow := w.nodes[0]
			if want := 20 * math.Ceil(ran[slow]/float64(slow.headroom.EAC(gib))); math.Abs(w.finished[j.ID]-want) > 0.01 {
				t.Errorf("the job ended at %v, and the slow node's tasks take until %v", w.finished[j.ID], want)
			}
		})
	}
}

func TestStaticJobsOutlastFaults(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 2))
			w, j := randomStatic(r)
			w.submit(JobSpec{Pool: "rival", Static: r.IntN(2) == 0, TaskMemory: 2 * gib}, 20)
			for range 30 {
				switch id := w.nodes[r.IntN(len(w.nodes))].id; r.IntN(6) {
				case 0:
					w.lose(id)
					w.SetDown(id)
				case 1:
					w.lose(id)
				case 2:
					w.SetHeadroom(id, closed(idle(2)))
				case 3:
					w.SetHeadroom(id, withMemory(idle(2), r.Int64N(2)))
				default:
					w.SetHeadroom(id, room(r.IntN(3), 2))
				}
				w.run(r.Float64())
			}
			w.SetHeadroom("b", room(r.IntN(2), 2)) // the others stay as they are
			if w.run(2500); len(w.finished) != 2 || j.stages[0].samples != j.stages[0].tasks {
				t.Errorf("%d jobs ended, with %d of %d tasks done: %q", len(w.finished), j.stages[0].samples, j.stages[0].tasks, j.Why())
			}
		})
	}
}

func TestASlowNodeHoldsUpOnlyItsOwnStage(t *testing.T) {
	w := newWorld(DBFair, idle(1))
	j := w.submit(static, 2)
	w.place()
	w.SetHeadroom("b", idle(1))
	j.AddStage(1, nil).Push(0)
	if j.Offer(always); w.place() != "1/0@b" || w.running[1].Stage() != 1 {
		t.Errorf("the tasks run on %s", tally(w.running, (*Grant).Node))
	}
}
