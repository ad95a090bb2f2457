package sched

import (
	"math"
	"slices"
	"testing"
)

func TestDTAA(t *testing.T) {
	for name, c := range map[string]struct {
		policy Policy
		nodes  []Headroom
		tasks  int
		want   string
	}{
		"few tasks follow the EAC":             {DBFair, []Headroom{room(4, 16), room(12, 16)}, 8, "[a:2 b:6]"},
		"a few more stretch, in proportion":    {DBFair, []Headroom{room(4, 16), room(12, 16)}, 20, "[a:5 b:15]"},
		"never past a node's slots":            {DBFair, []Headroom{room(4, 16), room(12, 12)}, 18, "[a:6 b:12]"},
		"never past its memory":                {DBFair, []Headroom{withMemory(room(4, 16), 4), room(12, 16)}, 18, "[a:4 b:14]"},
		"not if a second wave is as quick":     {DBFair, []Headroom{room(4, 16), room(12, 16)}, 32, "[a:4 b:12]"},
		"too many wait for a container":        {DBFair, []Headroom{room(4, 16), room(12, 16)}, 33, "[a:4 b:12]"},
		"none stretch without DTAA":            {DBFair &^ DTAA, []Headroom{room(4, 16), room(12, 16)}, 20, "[a:4 b:12]"},
		"fixed slots ignore the load":          {Fair, []Headroom{room(4, 16), room(12, 16)}, 20, "[a:10 b:10]"},
		"a saturated cluster runs one at once": {DBFair, []Headroom{room(0, 16), room(0, 16)}, 20, "[a:1]"},
	} {
		w := newWorld(c.policy, c.nodes...)
		w.submit(JobSpec{}, c.tasks)
		if w.place(); tally(w.running, (*Grant).Node) != c.want {
			t.Errorf("%s: got %s, want %s", name, tally(w.running, (*Grant).Node), c.want)
		}
	}
}

func TestEachJobAdvancesOnASaturatedNode(t *testing.T) {
	w := newWorld(DBFair, room(0, 8))
	w.submit(JobSpec{}, 5)
	w.submit(JobSpec{}, 5)
	if got := w.place(); got != "1/0@a 2/0@a" {
		t.Errorf("got %q", got)
	}
}

func TestRestoredSpeedsStayPut(t *testing.T) {
	w := newWorld(DBFair, idle(8), idle(1), idle(1))
	w.SetSpeed("b", 0.5)
	w.SetSpeed("c", 0.5)
	w.seconds = each(1)
	w.submit(JobSpec{}, 2)
	for range 5 {
		w.submit(JobSpec{}, 12)
		w.run(1000)
	}
	if speed, _ := w.Speed("a"); speed < 1 || speed > 2.1 {
		t.Errorf("the speed has become %v", speed)
	}
}

func TestChoiceOfMaps(t *testing.T) {
	replicated, coded, lost := block(1, "ab"), block(3, "a"), block(3, "")
	for name, c := range map[string]struct {
		policy Policy
		inputs []Input
		want   string
	}{
		"a coded block has first claim on its home": {DBFair, []Input{replicated, coded}, "1/1@a 1/0@b"},
		"Fair takes any local block":                {Fair, []Input{replicated, coded}, "1/0@a"},
		"lost blocks start early, and apart":        {PublishedDBFair, []Input{replicated, replicated, lost, lost, lost}, "1/2@a 1/3@b"},
	} {
		w := newWorld(c.policy, idle(1), idle(1))
		w.submit(JobSpec{}, len(c.inputs), c.inputs...)
		if got := w.place(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestANodeRebuildsOneBlockAtATime(t *testing.T) {
	w := newWorld(DBFair, idle(3), idle(1))
	w.submit(JobSpec{}, 4, block(3, "a"), block(3, "a"), block(3, "b"), block(3, "b"))
	w.SetDown("b")
	if got := w.place(); got != "1/2@a 1/0@a 1/1@a" {
		t.Errorf("got %q", got)
	}
}

func TestRemoteReadsAreSpreadInTheRatioOfPerformance(t *testing.T) {
	storing := func(slots int) Headroom { return Headroom{Slots: slots, Closed: true} }
	w := newWorld(DBFair, idle(4), storing(2), storing(6))
	w.submit(JobSpec{}, 16, slices.Repeat([]Input{block(3, "b"), block(3, "c"), block(3, "c")}, 6)[:16]...)
	w.place()
	if got := tally(w.running, func(g *Grant) NodeID { return g.source.id }); got != "[b:1 c:3]" {
		t.Errorf("got %s", got)
	}
}

func TestAJobWaitsForItsInputsNodeNoLongerThanTheTransfer(t *testing.T) {
	for _, c := range []struct {
		bytes   int64
		rack    string
		seconds float64
	}{{125e6, "", 1}, {125e6, "far", 2}, {125e9, "", nodeDelay}, {125e9, "far", nodeDelay + rackDelay}} {
		w, in := newWorld(Fair, idle(1), idle(1)), Input{Bytes: c.bytes, Holders: []Holding{{"a", c.bytes}}}
		w.SetRack("b", c.rack)
		j := w.submit(JobSpec{}, 2, in, in)
		if got := w.place(); got != "1/0@a" || j.Why() != ForData {
			t.Errorf("%+v: started %q, and then %q", c, got, j.Why())
		}
		if w.run(10); len(w.running) != 2 || math.Abs(w.running[1].started-c.seconds) > 0.01 {
			t.Errorf("%+v: the last of %d tasks started at %v", c, len(w.running), w.running[len(w.running)-1].started)
		}
	}
}

func TestAWaitingJobLetsOthersGoFirst(t *testing.T) {
	w := newWorld(DBFair, idle(1), idle(1))
	w.submit(JobSpec{}, 2, block(1, "a"), block(1, "a"))
	w.submit(JobSpec{}, 3, block(1, "b"), block(1, "b"), block(1, "b"))
	if got := w.place(); got != "1/0@a 2/0@b" {
		t.Errorf("got %q", got)
	}
}

func TestReducesGoNearTheirInput(t *testing.T) {
	for policy, want := range map[Policy]string{DBFair: "1/0@k 1/1@j", DBFair &^ TASM: "1/0@a 1/1@b"} {
		w := newWorld(policy&^Delay, slices.Repeat([]Headroom{idle(1)}, 12)...)
		w.SetRack("j", "near")
		w.SetRack("k", "near")
		j := w.submit(JobSpec{}, 2)
		j.stages[0].SetShuffle([]Holding{{"c", 1 << 20}, {"j", 1 << 28}, {"k", 1 << 30}})
		if got := w.place(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// halfSpeedA makes tasks take 10 seconds, but 20 on node a.
func halfSpeedA(g *Grant) float64 { return map[bool]float64{false: 10, true: 20}[g.Node() == "a"] }

func TestSpeedsAreLearntAndUsed(t *testing.T) {
	w := newWorld(DBFair&^Backups, idle(2), idle(2), idle(2))
	w.seconds = halfSpeedA
	w.submit(JobSpec{}, 300, make([]Input, 300)...)
	w.run(1000)
	slow, sure := w.Speed("a")
	if fast, _ := w.Speed("b"); math.Abs(slow-0.5) > 0.1 || fast != 1 || !sure {
		t.Fatalf("learnt %v and %v; sure: %v", slow, fast, sure)
	}
	w.submit(JobSpec{}, 4, make([]Input, 4)...)
	if w.place(); tally(w.running, (*Grant).Node) != "[b:2 c:2]" {
		t.Errorf("a small job ran on %s", tally(w.running, (*Grant).Node))
	}
	w.run(8)
	last := w.submit(JobSpec{}, 1, Input{})
	if got := w.place(); got != "" || last.Why() != ForSpeed {
		t.Errorf("with fast nodes about to be free, started %q, and then %q", got, last.Why())
	}
	if w.run(30); math.Abs(w.finished[last.ID]-1020) > 0.01 {
		t.Errorf("the last job ended at %v", w.finished[last.ID])
	}
}

func TestAStragglerIsBackedUp(t *testing.T) {
	for policy, want := range map[Policy]float64{Fair: 21, Fair &^ Backups: 100} {
		w := newWorld(policy, idle(1), idle(5), idle(5))
		w.seconds = func(g *Grant) float64 { return map[bool]float64{false: 10, true: 100}[g.Node() == "a"] }
		w.submit(JobSpec{}, 11)
		if w.run(200); math.Abs(w.finished[1]-want) > 1 {
			t.Errorf("the job ended at %v, not %v", w.finished[1], want)
		}
	}
}

func TestBackupsAreFewAndNeedACause(t *testing.T) {
	for slowSeconds, want := range map[float64]int{10: 0, 1000: 4} {
		w := newWorld(Fair, idle(10), idle(30))
		w.seconds = func(g *Grant) float64 { return map[bool]float64{false: 10, true: slowSeconds}[g.Node() == "a"] }
		w.submit(JobSpec{}, 40)
		if w.run(15); len(w.granted) != 40+want {
			t.Errorf("with %v seconds on the slow node, %d backups", slowSeconds, len(w.granted)-40)
		}
	}
}

func TestSmallTasksDoNotStarveALargeOne(t *testing.T) {
	w := newWorld(DBFair, withMemory(idle(4), 4), withMemory(idle(4), 4))
	w.seconds = func(g *Grant) float64 { return 1 + float64(g.Task%7)/3 }
	w.submit(JobSpec{}, 10_000)
	w.run(3)
	large := w.submit(JobSpec{TaskMemory: 4 * gib}, 1)
	if w.run(20); w.finished[large.ID] == 0 {
		t.Errorf("it still waits: %s", large.Why())
	}
}

func TestEveryWaitHasItsReason(t *testing.T) {
	for _, c := range []struct {
		nodes []Headroom
		pool  PoolSettings
		want  Reason
	}{
		{[]Headroom{idle(20)}, DefaultPool, ""},
		{nil, DefaultPool, NoNodes},
		{[]Headroom{idle(4)}, DefaultPool, NoContainer},
		{[]Headroom{withMemory(idle(20), 3)}, DefaultPool, NoMemory},
		{[]Headroom{room(0, 4)}, DefaultPool, NoCPU},
		{[]Headroom{idle(20)}, PoolSettings{Weight: 1, Max: 3}, AtMaximum},
		{[]Headroom{idle(20)}, PoolSettings{Weight: 1, MaxJobs: 1}, AtJobLimit},
	} {
		w := newWorld(DBFair, c.nodes...)
		w.SetPool("p", c.pool)
		w.submit(JobSpec{Pool: "p"}, 9)
		j := w.submit(JobSpec{Pool: "p"}, 9)
		if w.run(2); j.Why() != c.want {
			t.Errorf("got %q, want %q", j.Why(), c.want)
		}
	}
}
