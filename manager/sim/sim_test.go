package sim

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/motley/motley/sched"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func builtin(cluster string, gap float64) Trial {
	text, _ := BuiltinCluster(cluster)
	workload, _ := BuiltinWorkload("paper", gap)
	return Trial{Cluster: must(ReadCluster(text)), Workload: workload}
}

func summary(t *testing.T, trial Trial, policy sched.Policy, seeds uint64) Summary {
	t.Helper()
	var results []Result
	for trial.Seed, trial.Policy = 1, policy; trial.Seed <= seeds; trial.Seed++ {
		r := must(trial.Run(t.Context()))
		if results = append(results, r); r.Makespan() < r.Bound {
			t.Errorf("seed %d ended at %v, before the bound of %v", trial.Seed, r.Makespan(), r.Bound)
		}
	}
	return Summarize(results...)
}

// These are simulated seconds, so the machine that runs the test has no say in them.
func TestTheDefaultBeatsFair(t *testing.T) {
	for _, gap := range []float64{5, 50} {
		fair, ours := summary(t, builtin("paper", gap), sched.Fair, 10), summary(t, builtin("paper", gap), sched.DBFair, 10)
		if ours.Mean > 0.65*fair.Mean || ours.Slowest > fair.Slowest || ours.Makespan > min(fair.Makespan, 1.12*ours.Bound) {
			t.Errorf("at a gap of %v s:\n%+v\nbeside Fair's\n%+v", gap, ours, fair)
		}
	}
}

func TestASeedDecidesEverything(t *testing.T) {
	trial := builtin("paper", 5)
	trial.Policy = sched.DBFair
	first, again := must(trial.Run(t.Context())), must(trial.Run(t.Context()))
	trial.Seed++
	if other := must(trial.Run(t.Context())); !reflect.DeepEqual(first.Jobs, again.Jobs) || reflect.DeepEqual(first.Jobs, other.Jobs) {
		t.Errorf("the makespans are %v, %v and with another seed %v", first.Makespan(), again.Makespan(), other.Makespan())
	}
}

func TestCoresAndLinksAreSharedEvenly(t *testing.T) {
	for name, c := range map[string]struct {
		cluster string
		job     Job
		seconds float64
	}{
		"a core each":      {"nodes: [{cores: 100}]", Job{Maps: 100, MapSeconds: 100}, 115},
		"slow cores":       {"nodes: [{cores: 100, speed: 0.5}]", Job{Maps: 100, MapSeconds: 100}, 230},
		"one core for all": {"nodes: [{cores: 20, load: 95%}]", Job{Maps: 20, MapSeconds: 100}, 2000},
		"one link for all": {"nodes: [{cores: 100, count: 2}]", Job{Maps: 200, MapSeconds: 0.1, Reduces: 200, ShuffleBytes: 100e9}, 200},
	} {
		trial := Trial{Cluster: must(ReadCluster(strings.NewReader(c.cluster))), Workload: func(uint64) []Job { return []Job{c.job} }}
		if got := summary(t, trial, sched.Fair, 1).Makespan; math.Abs(got/c.seconds-1) > 0.04 {
			t.Errorf("%s: took %v s, not %v", name, got, c.seconds)
		}
	}
}

func TestWrongClusterFilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                                                           "the file is empty",
		"nodes:\n  - cores: 4\n    colour: 1":                        `line 3: "colour" is not one of cores, `,
		"nodes:\n  - cores: 4\n    cores: 5":                         "line 3: cores is given twice",
		"nodes:\n  - {cores: 4}\n  - {rack: a}":                      "line 3: a node needs cores",
		"nodes:\n  - {cores: 4, memory: 8}":                          "line 2: memory must be a size such as 64MiB",
		"nodes:\n  - {cores: 4, down: true}":                         "line 1: no node is up",
		"nodes:\n  - {cores: 4, count: 1e9}":                         "line 2: count must be a whole number from 0 to 10000",
		"nodes: [{cores: 4}]\npools:\n  - {name: a, min: 3, max: 2}": "line 3: the minimum of 3 containers is more than",
		"nodes: [{cores: 4}]\npools:\n  - name: a\n  - name: a":      "line 4: an earlier pool is called a too",
	} {
		if _, err := ReadCluster(strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestATraceIsReadAsPeopleSaveIt(t *testing.T) {
	want := must(ReadSWIM(strings.NewReader("a\t5\t5\t200000000\t8000000\t0\nb\t7\t2\t0\t0\t0\n")))(0)
	if a := want[0]; len(want) != 2 || a.Maps != 3 || a.Reduces != 1 || a.ReduceSeconds != 2 || want[1].Submit != 2 {
		t.Fatalf("got %+v", want)
	}
	for _, text := range []string{
		"\ufeffMonday\r\n\r\nJob;Time;Gap;In;Shuffle;Out\r\na;5;5;200000000;8000000;0\r\n;;;;;\r\nb;7;2;0;0;0",
		"\"b\",7,2,0,0,0\r\"a\",5,5,2E+08,8000000,0\r",
		"# a note\na  5 5 200000000 8000000 0\nb  7 2 0 0 0\n\n",
	} {
		if got := must(ReadSWIM(strings.NewReader(text)))(0); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v", text, got)
		}
	}
	for text, want := range map[string]string{
		"":                             "the trace has no jobs",
		"a 5 5 1 1\nb 7 2 0 0 0":       "line 1: a job has 6 fields, not 5",
		"a 5 5 1 1 1\nTotal 5 5 1 1 1": `line 2: "Total" looks like a row of totals`,
		"a 5 5 1 1 1\r\nb 7 2 -1 0 0":  `line 2: input bytes must be a plain number from 0 to 1e15, not "-1"`,
		"a 5 5 1 1 1\n\nb 7 2 1 1.5 0": `line 3: shuffle bytes must be a whole number, not "1.5"`,
		"a 5 5 1e15 1 1":               "line 1: the job would have more than the limit",
	} {
		if _, err := ReadSWIM(strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
