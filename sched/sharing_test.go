package sched

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestPoolsShareByTheirSettings(t *testing.T) {
	for name, c := range map[string]struct {
		x, y PoolSettings
		want string
	}{
		"equally":                    {DefaultPool, DefaultPool, "[x:6 y:6]"},
		"by weight":                  {PoolSettings{Weight: 3}, DefaultPool, "[x:9 y:3]"},
		"a minimum first":            {PoolSettings{Weight: 3}, PoolSettings{Weight: 1, Min: 8}, "[x:4 y:8]"},
		"minimums shrink":            {PoolSettings{Weight: 1, Min: 10}, PoolSettings{Weight: 1, Min: 20}, "[x:4 y:8]"},
		"a maximum":                  {PoolSettings{Weight: 3, Max: 2}, DefaultPool, "[x:2 y:10]"},
		"maximums leave some unused": {PoolSettings{Weight: 1, Max: 2}, PoolSettings{Weight: 1, Max: 3}, "[x:2 y:3]"},
	} {
		for _, policy := range []Policy{Fair, DBFair} {
			w := newWorld(policy, idle(12))
			w.seconds = each(7)
			w.SetPool("x", c.x)
			w.SetPool("y", c.y)
			w.submit(JobSpec{Pool: "x"}, 1000)
			w.submit(JobSpec{Pool: "y"}, 1000)
			if w.run(100); tally(w.running, poolOf) != c.want || len(w.preempted) > 0 {
				t.Errorf("%s: got %s after %d preemptions, want %s", name, tally(w.running, poolOf), len(w.preempted), c.want)
			}
		}
	}
}

func TestJobsShareAPoolByItsOrder(t *testing.T) {
	for _, c := range []struct {
		order    Order
		priority Priority // of the first job
		want     string
	}{
		{Equally, 0, "[1:5 2:5]"},
		{Equally, 1, "[1:8 2:2]"},
		{ByArrival, 0, "[1:10]"},
		{ByArrival, -1, "[2:10]"},
		{ByFinish, 0, "[1:1 2:9]"}, // the larger job keeps a floor
		{ByFinish, 1, "[1:10]"},
	} {
		w := newWorld(DBFair, idle(10))
		w.SetPool("", PoolSettings{Weight: 1, Order: c.order})
		w.submit(JobSpec{Priority: c.priority}, 100)
		w.submit(JobSpec{}, 50)
		if w.place(); tally(w.running, (*Grant).Job) != c.want {
			t.Errorf("%+v: got %s", c, tally(w.running, (*Grant).Job))
		}
	}
}

func TestAJobLimitAdmitsByPriorityAndThenArrival(t *testing.T) {
	w := newWorld(DBFair, idle(10))
	w.seconds = each(1)
	w.SetPool("", PoolSettings{Weight: 1, MaxJobs: 1})
	for _, priority := range []Priority{0, 0, 0, 1} {
		w.submit(JobSpec{Priority: priority}, 1)
	}
	if w.run(10); w.finished[1] != 1 || w.finished[4] != 2 || w.finished[2] != 3 || w.finished[3] != 4 {
		t.Errorf("the jobs ended at %v", w.finished)
	}
}

func TestAStreamOfSmallJobsDoesNotStarveALargeOne(t *testing.T) {
	end := func(policy Policy, streamTasks int) float64 {
		w := newWorld(policy, idle(10))
		w.seconds = each(5)
		w.submit(JobSpec{}, 200)
		for w.finished[1] == 0 && w.time < 10_000 {
			w.submit(JobSpec{}, streamTasks)
			w.run(5)
		}
		return w.time
	}
	if ours, equal := end(DBFair, 8), end(Fair, 8); ours > 1.5*equal {
		t.Errorf("it ended at %v, and at %v with equal shares", ours, equal)
	}
	if end(DBFair, 10) >= 10_000 {
		t.Error("it never ends if small jobs could fill the cluster")
	}
}

func TestAStarvedPoolTakesTheYoungestContainers(t *testing.T) {
	for name, c := range map[string]struct {
		policy         Policy
		min            int
		early, finally string // at 10 and at 60 seconds
	}{
		"below half its share": {DBFair, 0, "[x:10]", "[x:5 y:5]"},
		"below its minimum":    {DBFair, 3, "[x:7 y:3]", "[x:7 y:3]"},
		"without preemption":   {DBFair &^ Preemption, 3, "[x:10]", "[x:10]"},
	} {
		w := newWorld(c.policy, idle(5))
		w.SetPool("y", PoolSettings{Weight: 1, Min: c.min})
		w.submit(JobSpec{Pool: "x"}, 100)
		w.run(2)
		w.SetHeadroom("a", idle(10))
		w.run(2)
		w.submit(JobSpec{Pool: "y"}, 100)
		w.run(10)
		early := tally(w.running, poolOf)
		if w.run(50); early != c.early || tally(w.running, poolOf) != c.finally {
			t.Errorf("%s: got %s and then %s", name, early, tally(w.running, poolOf))
		}
		if slices.ContainsFunc(w.preempted, func(g *Grant) bool { return g.started < 2 }) {
			t.Errorf("%s: an old task was stopped", name)
		}
	}
}

func TestNothingIsPreemptedForATaskThatWouldNotFit(t *testing.T) {
	w := newWorld(DBFair, withMemory(idle(4), 4))
	w.SetPool("y", PoolSettings{Weight: 1, Min: 2})
	w.submit(JobSpec{Pool: "x"}, 100)
	w.run(2)
	w.submit(JobSpec{Pool: "y", TaskMemory: 5 * gib}, 100)
	if w.run(100); len(w.preempted) > 0 {
		t.Errorf("%d tasks were stopped", len(w.preempted))
	}
}

func TestPreemptedContainersGoToTheStarvedPool(t *testing.T) {
	for name, c := range map[string]struct {
		x     PoolSettings
		first JobSpec // of pool y
		want  string
		stops int
	}{
		"past a larger minimum":    {PoolSettings{Weight: 1, Min: 24}, JobSpec{}, "[x:6 y:2]", 2},
		"past a job that is stuck": {DefaultPool, JobSpec{TaskMemory: 9 * gib}, "[y:8]", 8},
	} {
		w := newWorld(DBFair, withMemory(idle(4), 4), withMemory(idle(4), 4))
		w.SetPool("x", c.x)
		w.SetPool("y", PoolSettings{Weight: 1, Min: 8, Order: ByArrival})
		w.submit(JobSpec{Pool: "x"}, 100)
		w.run(2)
		c.first.Pool = "y"
		w.submit(c.first, 100)
		w.submit(JobSpec{Pool: "y"}, 100)
		if w.run(300); tally(w.running, poolOf) != c.want || len(w.preempted) != c.stops {
			t.Errorf("%s: got %s after %d preemptions", name, tally(w.running, poolOf), len(w.preempted))
		}
	}
}

func TestAPreludeTakesNoPlaceUnderTheJobLimit(t *testing.T) {
	w := newWorld(DBFair, idle(10))
	w.SetPool("", PoolSettings{Weight: 1, MaxJobs: 1})
	for _, prelude := range []bool{true, false, true, false} {
		w.submit(JobSpec{Prelude: prelude}, 1)
	}
	if w.place(); tally(w.running, (*Grant).Job) != "[1:1 2:1 3:1]" {
		t.Errorf("got %s", tally(w.running, (*Grant).Job))
	}
}

func TestFairSharesFillTheClusterByWeight(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		claims, total := make([]claim, 1+r.IntN(6)), 100*r.Float64()
		var sum, demand, level float64
		for i := range claims {
			claims[i] = claim{0.1 + 5*r.Float64(), float64(r.IntN(3) * 10), float64(r.IntN(60))}
			demand += claims[i].demand
		}
		shares := fairShares(claims, total)
		for i, c := range claims {
			if sum += shares[i]; shares[i] > c.minimum+1e-6 {
				level = max(level, shares[i]/c.weight)
			}
		}
		for i, c := range claims {
			if want := min(c.demand, max(level*c.weight, c.minimum)); shares[i] > c.demand || level > 0 && math.Abs(shares[i]-want) > 1e-6 {
				t.Fatalf("%v of %v gives %v", claims, total, shares)
			}
		}
		if math.Abs(sum-min(total, demand)) > 1e-6 {
			t.Fatalf("%v of %v gives %v in all", claims, total, sum)
		}
	}
}

func TestThePublishedWindowKeepsPoolsWithinTwoGrants(t *testing.T) {
	for seed := range uint64(20) {
		w, r := newWorld(FWS&^Preemption, idle(5), idle(7)), rand.New(rand.NewPCG(seed, 0))
		w.random, w.seconds = r, func(*Grant) float64 { return 1 + 20*r.Float64() }
		pools := strings.Split("vwxyz"[:2+seed%4], "")
		for _, pool := range pools {
			w.submit(JobSpec{Pool: pool}, 5000)
		}
		w.run(3000)
		grants := make([]int, len(pools))
		for _, g := range w.granted {
			if grants[slices.Index(pools, poolOf(g))]++; slices.Max(grants)-slices.Min(grants) > 2 {
				t.Fatalf("seed %d: the pools have had %v", seed, grants)
			}
		}
	}
}

// containerTime runs w, and returns the container seconds of each pool for its weight.
func containerTime(w *world, seconds int) map[string]float64 {
	used := map[string]float64{}
	for range 4 * seconds {
		w.run(0.25)
		for _, g := range w.running {
			used[poolOf(g)] += 0.25 / g.stage.job.pool.Weight
		}
	}
	return used
}

func TestTheDefaultWindowIsFairInContainerTime(t *testing.T) {
	gap := func(used ...float64) float64 { return 1 - slices.Min(used)/slices.Max(used) }
	worst := 0.0
	for seed := range uint64(10) {
		// Neither 13 containers nor these weights divide evenly.
		w, r := newWorld(DBFair, idle(6), idle(7)), rand.New(rand.NewPCG(seed, 0))
		w.seconds = func(g *Grant) float64 {
			return map[string]float64{"x": 2, "y": 15, "z": 60}[poolOf(g)] * (0.5 + r.Float64())
		}
		w.SetPool("y", PoolSettings{Weight: 1.5})
		w.submit(JobSpec{Pool: "x"}, 50_000)
		w.submit(JobSpec{Pool: "z"}, 50_000)
		w.submit(JobSpec{Pool: "y"}, 1) // and then it sleeps
		w.run(60)
		asleep := containerTime(w, 3600)
		w.submit(JobSpec{Pool: "y"}, 50_000)
		if waking := containerTime(w, 120); waking["y"] > 1.5*min(waking["x"], waking["z"]) {
			t.Errorf("seed %d: on waking, y took %v", seed, waking)
		}
		awake := containerTime(w, 3600)
		if worst = max(worst, gap(asleep["x"], asleep["z"]), gap(awake["x"], awake["y"], awake["z"])); worst > 0.01 {
			t.Fatalf("seed %d: the pools had %v, and then %v", seed, asleep, awake)
		}
	}
	t.Logf("the widest gap was %.2f%%", 100*worst)
}

func TestWrongSettingsAreRefused(t *testing.T) {
	for want, p := range map[string]PoolSettings{
		"the weight must be from 0.01 to 1000, not NaN":                {Weight: math.NaN()},
		"the minimum of 3 containers is more than the maximum of 2":    {Weight: 1, Min: 3, Max: 2},
		"the job limit must be from 1 to 10000000, or 0 for none, not": {Weight: 1, MaxJobs: -1},
		`the order must be finish, fair or fifo, not "lifo"`:           {Weight: 1, Order: "lifo"},
	} {
		if err := p.Check(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestParsePolicy(t *testing.T) {
	for text, want := range map[string]Policy{"db-fair": DBFair, "FAIR,eac": Fair | EAC, "db-fair,no-dtaa,no-backups": DBFair &^ (DTAA | Backups), "": 0, "fair,": 0, "fair,no-fair": 0} {
		if got, err := ParsePolicy(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %b, %v", text, got, err)
		}
	}
}
