package core

import (
	"flag"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

// The simulation runs the core among models of its manager, nodes and network. For a
// while anything may go wrong, and a ledger checks each step against the invariants in
// docs/design.md. Then the faults stop, and every job must come to its right end.

var (
	seedCount = flag.Uint64("seeds", 3000, "simulate so many seeds")
	onlySeed  = flag.Uint64("seed", 0, "simulate only this seed, and print each step")
)

func TestSimulation(t *testing.T) {
	if *onlySeed != 0 {
		simulate(t, *onlySeed, t.Output())
		return
	}
	const lanes = 4
	for lane := range uint64(lanes) {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			for seed := 1 + lane; seed <= *seedCount; seed += lanes {
				simulate(t, seed, nil)
			}
		})
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := uint64(1); seed <= 40; seed++ {
		first, second := fnv.New64(), fnv.New64()
		simulate(t, seed, first)
		if simulate(t, seed, second); first.Sum64() != second.Sum64() {
			t.Errorf("seed %d took two courses", seed)
		}
	}
}

// TestTheSimulationReachesEachCase keeps the checks from passing for want of anything to check.
func TestTheSimulationReachesEachCase(t *testing.T) {
	seen := map[string]bool{}
	for seed := uint64(1); seed <= 200; seed++ {
		maps.Copy(seen, simulate(t, seed, nil).seen)
	}
	for _, want := range []wire.Outcome{wire.Succeeded, wire.Failed, wire.Lost, wire.InputLost, wire.Preempted, wire.Outrun} {
		if !seen[string(want)] {
			t.Errorf("no attempt ended as %q", want)
		}
	}
	for _, want := range []string{sawOtherRecords, sawLostTail, sawOldOrder, sawOldResult, sawCancellation, sawTooManyBad} {
		if !seen[want] {
			t.Errorf("no seed had %s", want)
		}
	}
}

const (
	sawOtherRecords = "a rerun that gave other records"
	sawLostTail     = "a crash that lost records"
	sawOldOrder     = "an order of a past epoch"
	sawOldResult    = "a result of a past epoch"
	sawCancellation = "a job that was cancelled"
	sawTooManyBad   = "a job with too many bad records"
)

// A world is one run of the simulation. Only its slices are walked, or maps in order.
type world struct {
	*rand.Rand
	t     *testing.T
	seed  uint64
	trace io.Writer // or nil
	seen  map[string]bool

	now    time.Time
	agenda []happening // the next one last
	faults faults

	manager *simManager
	nodes   []*simNode
	jobs    []*simJob // by ID, from 1
	made    map[plan.AttemptID]product
}

type happening struct {
	at time.Time
	do func()
}

// faults are the chances that things go wrong.
type faults struct {
	loss, delay, repeat   float64 // of a message
	straggling, workerHit float64 // of an attempt

	// These are for each second.
	nodeCrash, nodePause, lostFile, load float64
	managerCrash, cancel, poolChange     float64

	syncTime time.Duration // at most
}

var simStart = time.Unix(1, 0)

func simulate(t *testing.T, seed uint64, trace io.Writer) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, seed: seed, trace: trace, seen: map[string]bool{}, now: simStart, made: map[plan.AttemptID]product{}}
	passed := false
	defer func() {
		if !passed { // which a panic also leaves
			t.Logf("replay with: go test ./manager/core -run TestSimulation -seed %d", seed)
		}
	}()
	w.faults = w.chooseFaults()
	policy := pick(w, sched.DBFair, sched.DBFair, sched.DBFair, sched.Fair, sched.FWS, sched.FIFO, sched.PublishedDBFair)
	w.manager = &simManager{world: w, config: sched.Config{Policy: policy, Links: sched.Gigabits(1)}, pools: map[string]sched.PoolSettings{}}
	for i := range 1 + w.IntN(6) {
		w.nodes = append(w.nodes, newSimNode(w, i))
	}
	w.manager.start()

	for range 20 + w.IntN(60) {
		w.disturb()
		w.runFor(time.Second)
	}
	w.calm()
	w.runUntil("every job has ended", 2*time.Hour, func() bool { return !slices.ContainsFunc(w.jobs, (*simJob).running) })
	w.runUntil("the nodes are empty", time.Minute, func() bool { return !slices.ContainsFunc(w.nodes, (*simNode).holdsAnything) })
	passed = true
	return w
}

// chooseFaults leaves out some kinds altogether, since one kind can hide what another would show.
func (w *world) chooseFaults() faults {
	upTo := func(most float64) float64 { return pick(w, 0, most/4, most) }
	return faults{
		loss: upTo(0.1), delay: upTo(0.2), repeat: upTo(0.2), straggling: upTo(0.2), workerHit: upTo(0.3),
		nodeCrash: upTo(0.2), nodePause: upTo(0.1), lostFile: upTo(0.4), load: upTo(0.4),
		managerCrash: upTo(0.15), cancel: upTo(0.05), poolChange: upTo(0.4), syncTime: pick(w, time.Millisecond, time.Second, 5*time.Second),
	}
}

// disturb does to the cluster what users and bad luck do in a second.
func (w *world) disturb() {
	sometimes := func(chance float64, do func()) {
		if w.chance(chance) {
			w.after(w.upTo(time.Second), do)
		}
	}
	sometimes(0.12, w.manager.submit)
	sometimes(w.faults.cancel, w.manager.cancel)
	sometimes(w.faults.poolChange, w.manager.changePool)
	sometimes(w.faults.managerCrash, w.manager.crash)
	sometimes(w.faults.nodeCrash, pick(w, w.nodes...).crash)
	sometimes(w.faults.nodePause, pick(w, w.nodes...).pause)
	sometimes(w.faults.lostFile, pick(w, w.nodes...).loseFile)
	sometimes(w.faults.load, pick(w, w.nodes...).changeLoad)
}

// calm ends the faults. What is down comes back by itself, and what is late still arrives.
func (w *world) calm() {
	w.faults = faults{syncTime: time.Millisecond}
	w.nodes[0].memory = ampleMemory
}

func (w *world) after(d time.Duration, do func()) {
	at := w.now.Add(d)
	i := sort.Search(len(w.agenda), func(i int) bool { return !w.agenda[i].at.After(at) })
	w.agenda = slices.Insert(w.agenda, i, happening{at, do})
}

func (w *world) runFor(d time.Duration) {
	over := false
	for w.after(d, func() { over = true }); !over; {
		next := w.agenda[len(w.agenda)-1]
		w.now, w.agenda = next.at, w.agenda[:len(w.agenda)-1]
		next.do()
	}
}

func (w *world) runUntil(what string, patience time.Duration, done func() bool) {
	for deadline := w.now.Add(patience); !done(); w.runFor(time.Second) {
		w.require(w.now.Before(deadline), "liveness: gave up waiting until %s", what)
	}
}

// post carries a message, which may arrive late, twice or not at all.
func (w *world) post(deliver func()) {
	if w.chance(w.faults.loss) {
		return
	}
	latency := time.Millisecond
	if w.chance(w.faults.delay) {
		latency += w.upTo(pick(w, time.Second, 2*silenceLimit))
	}
	if w.after(latency, deliver); w.chance(w.faults.repeat) {
		w.post(deliver)
	}
}

func (w *world) node(id peer.ID) *simNode {
	return w.nodes[slices.IndexFunc(w.nodes, func(n *simNode) bool { return n.id == id })]
}

func (w *world) job(id plan.JobID) *simJob { return w.jobs[id-1] }

func (w *world) chance(p float64) bool { return w.Float64() < p }

func (w *world) upTo(most time.Duration) time.Duration { return time.Duration(w.Int64N(int64(most))) }

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *world) log(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%8.3f  %s\n", w.now.Sub(simStart).Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) require(holds bool, format string, args ...any) {
	if !holds {
		w.t.Helper()
		w.t.Fatalf("seed %d, after %v: %s", w.seed, w.now.Sub(simStart), fmt.Sprintf(format, args...))
	}
}
