package core

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

type fakeRun struct {
	id         plan.AttemptID
	work, done float64
	memory     int64
}

type fakeNode struct {
	id           peer.ID
	up           bool
	slots        int
	cores, speed float64
	memory       int64
	runs         []*fakeRun
}

// A fakeCluster drives the core through random changes to nodes, pools and jobs.
type fakeCluster struct {
	*rand.Rand
	t      *testing.T
	config sched.Config
	core   *Core
	now    time.Time
	nodes  []*fakeNode
	jobs   map[plan.JobID]*Submitted
	pools  map[string]sched.PoolSettings
	work   map[plan.JobID]float64
	read   map[plan.AttemptID]string

	started, preempted, futile int
}

func newFake(t *testing.T, seed uint64, policy sched.Policy) *fakeCluster {
	config := sched.Config{Policy: policy, Links: sched.Gigabits(1)}
	return &fakeCluster{
		Rand: rand.New(rand.NewPCG(seed, 1)), t: t, config: config, core: New(config), now: time.Unix(1, 0),
		jobs: map[plan.JobID]*Submitted{}, pools: map[string]sched.PoolSettings{}, work: map[plan.JobID]float64{},
		read: map[plan.AttemptID]string{},
	}
}

func (f *fakeCluster) step(e Event) {
	effects := f.core.Step(f.now, e)
	if !effects.Wake.After(f.now) {
		f.t.Fatalf("wake %v is not after %v", effects.Wake, f.now)
	}
	victims := map[plan.JobID]bool{}
	for _, r := range effects.Records {
		j := f.jobs[r.Attempt.Job]
		if j.History = append(j.History, r); r.Outcome == wire.Preempted {
			f.preempted++
			victims[r.Attempt.Job] = true
		}
	}
	for _, o := range effects.Orders {
		n := f.nodes[slices.IndexFunc(f.nodes, func(n *fakeNode) bool { return n.id == o.Node })]
		if o.Kill != nil {
			n.runs = slices.DeleteFunc(n.runs, func(r *fakeRun) bool { return r.id == *o.Kill })
		} else if o.Start != nil && n.up {
			id := o.Start.Task.Attempt
			if f.started++; victims[id.Job] {
				f.futile++
			}
			n.runs = append(n.runs, &fakeRun{id: id, work: f.work[id.Job] * (0.8 + 0.4*f.Float64()), memory: o.Start.MemoryBytes})
			for _, source := range o.Start.Sources {
				page := f.core.Outputs(wire.OutputsQuery{Source: source})
				if page.Stale {
					f.t.Fatalf("%v started on stale input", id)
				}
				f.read[id] = fmt.Sprint(page)
			}
		}
	}
	for _, e := range effects.Ended {
		delete(f.jobs, e.Job)
		for _, part := range e.Parts() {
			if f.read[part] != f.read[e.Parts()[0]] {
				f.t.Fatalf("reducers read %s and %s", f.read[part], f.read[e.Parts()[0]])
			}
		}
	}
}

func (f *fakeCluster) tick() {
	f.now = f.now.Add(time.Second)
	for _, n := range f.nodes {
		if !n.up {
			continue
		}
		share := min(max(n.cores/float64(max(len(n.runs), 1)), 0.1), 1)
		for _, r := range slices.Clone(n.runs) {
			if r.done += share * n.speed; r.done >= r.work && slices.Contains(n.runs, r) {
				n.runs = slices.DeleteFunc(n.runs, func(o *fakeRun) bool { return o == r })
				f.step(Updated{n.id, wire.Update{Result: &wire.Result{
					Attempt: r.id, Outcome: wire.Succeeded,
					Task: task.Result{Digest: f.Uint64(), Stats: task.Stats{OutputBytes: f.Int64N(1 << 27)}},
				}}})
			}
		}
		report := &wire.Report{Containers: int(math.Ceil(n.cores)), Cores: wire.Resource[float64]{Offered: float64(n.slots), Free: n.cores}, MemoryBytes: wire.Resource[int64]{Free: n.memory}}
		for _, r := range n.runs {
			report.Running = append(report.Running, wire.Progress{Attempt: r.id, Fraction: r.done / r.work})
		}
		f.step(Updated{n.id, wire.Update{Report: report}})
	}
	f.step(Woken{})
	for _, j := range f.core.jobs {
		for _, s := range j.stages {
			for i := range s.tasks {
				if t := &s.tasks[i]; len(t.running) > 2 || t.output != nil && len(t.running) > 0 {
					f.t.Fatalf("task has %d attempts and output %v", len(t.running), t.output)
				}
			}
		}
	}
	running := 0
	for _, p := range f.core.Pools() {
		if running += p.Running; !(p.Share >= 0 && p.Share < 1e6) {
			f.t.Fatalf("share %v", p.Share)
		}
	}
	for _, n := range f.core.nodes {
		running -= len(n.running)
	}
	if running != 0 {
		f.t.Fatalf("counters differ by %d", running)
	}
}

func (f *fakeCluster) submit(id plan.JobID, pool string, maps, reduces int, memory int64, work float64) *Submitted {
	p := mapReduce(maps, reduces)
	p.Settings.BufferBytes = int(memory / plan.Arenas)
	f.jobs[id], f.work[id] = &Submitted{Job: id, Plan: p, Pool: pool, Static: id%3 == 2}, work
	return f.jobs[id]
}

func (f *fakeCluster) restart() {
	old := f.core
	f.core = New(f.config)
	for _, n := range f.nodes {
		speed, _ := old.Speed(n.id)
		f.step(Described{n.id, string(n.id[1] % 2), speed})
	}
	for _, name := range slices.Sorted(maps.Keys(f.pools)) {
		f.step(PoolSet{name, f.pools[name]})
	}
	for _, id := range slices.Sorted(maps.Keys(f.jobs)) {
		f.jobs[id].Generation++
		f.step(*f.jobs[id])
	}
}

func TestRandomClusters(t *testing.T) {
	policies := []sched.Policy{sched.DBFair, sched.DBFair, sched.DBFair, sched.Fair, sched.FWS, sched.FIFO, sched.PublishedDBFair}
	for seed := range uint64(700) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f := newFake(t, seed, policies[seed%7])
			for i := range 1 + f.IntN(12) {
				n := &fakeNode{id: peer.ID(fmt.Sprint("n", i)), up: true, slots: 1 + f.IntN(6), speed: []float64{1, 1, 0.5, 2}[f.IntN(4)], memory: int64(1+f.IntN(8)) << 30}
				n.cores, f.nodes = float64(n.slots), append(f.nodes, n)
			}
			f.restart()
			var last plan.JobID
			for second := 0; second < 200 || len(f.jobs) > 0; second++ {
				n, pool := f.nodes[f.IntN(len(f.nodes))], fmt.Sprint("p", f.IntN(4))
				switch dice := f.IntN(100); {
				case second == 200:
					f.nodes[0].up, f.nodes[0].memory = true, 16<<30
				case second > 200:
				case dice < 8:
					last++
					j := f.submit(last, pool, 1+f.IntN(20), 1+f.IntN(5), int64(1+f.IntN(8))<<27, []float64{0.5, 3, 10, 40}[f.IntN(4)])
					if j.Priority = sched.Priority(f.IntN(5) - 2); f.IntN(3) > 0 {
						var inputs []sched.Input
						for range j.Plan.Stages[0].Tasks {
							size := f.Int64N(1 << 28)
							inputs = append(inputs, sched.Input{Bytes: size, Width: f.IntN(4), Holders: []sched.Holding{{Node: sched.NodeID(f.nodes[f.IntN(len(f.nodes))].id), Bytes: size}}})
						}
						j.Inputs = map[plan.StageID][]sched.Input{0: inputs}
					}
					f.step(*j)
				case dice < 12:
					f.pools[pool] = sched.PoolSettings{Weight: []float64{0.01, 1, 1, 3, 1000}[f.IntN(5)], Min: f.IntN(2) * f.IntN(6), Max: f.IntN(2) * (5 + f.IntN(5)), MaxJobs: f.IntN(3), Order: []sched.Order{"", "fifo", "fair", "finish"}[f.IntN(4)]}
					f.step(PoolSet{pool, f.pools[pool]})
				case dice < 15:
					if n.up, n.runs = !n.up, nil; f.IntN(2) == 0 {
						f.step(Left{n.id})
					}
				case dice < 25:
					n.cores = float64(n.slots) * max(f.Float64()*1.3-0.3, 0)
				case dice < 28:
					n.memory = int64(f.IntN(8)) << 30
				case dice < 29:
					f.step(Cancelled{plan.JobID(f.IntN(int(last) + 1))})
				case dice < 30:
					f.restart()
				}
				if f.tick(); second > 600000 {
					t.Fatalf("the jobs did not finish: %d preempted, %v, %v", f.preempted, f.pools, f.core.Pools())
				}
				for _, n := range f.nodes {
					if speed, _ := f.core.Speed(n.id); !(speed > 0.01 && speed < 100) {
						t.Fatalf("second %d: speed %v", second, speed)
					}
				}
			}
			if f.futile > 60 {
				t.Errorf("%d starts, %d preempted, %d handed straight back", f.started, f.preempted, f.futile)
			}
		})
	}
}
