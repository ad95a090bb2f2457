package task

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/motley/motley/internal/plan"
)

// The pipeline is tested with real guests, through the motley command.

func TestReporterSeparatesCountersFromTheLog(t *testing.T) {
	logged := "plain\nreporter:other\nreporter:counter:a,b,x\n" + strings.Repeat("long ", 200) + "reporter:counter:a,b,100\n"
	text := "reporter:counter:a,b,1\nreporter:status: half done\n" + logged + "reporter:counter:a,b, 2\r\nreporter:counter:c,d,-4"
	for size := 1; size < 60; size++ {
		var stats Stats
		var log []byte
		r := reporter{stats: &stats, report: func(string) {}, log: func(text []byte) { log = append(log, text...) }}
		for piece := range slices.Chunk([]byte(text), size) {
			if _, err := r.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		if err := r.Close(); err != nil || stats.Status != "half done" || string(log) != logged || !maps.Equal(stats.Counters, map[string]int64{"a.b": 3, "c.d": -4}) {
			t.Fatalf("writes of %d: counted %v, logged %q, %v", size, stats.Counters, log, err)
		}
	}
}

func TestATotalNamesOnlySoManyCounters(t *testing.T) {
	var total Stats
	for i := range 3 * maxTotalCounters / 2 {
		total.Add(Stats{Counters: map[string]int64{fmt.Sprint(i): 1, "0": 1}})
	}
	if c := total.Counters; len(c) != maxTotalCounters+1 || c["0"] != 3*maxTotalCounters/2 || c[otherCounters] != maxTotalCounters/2 {
		t.Errorf("%d counters, with 0 at %d and the others at %d", len(c), c["0"], c[otherCounters])
	}
}

func TestTheDefaultAllowanceGrowsWithTheInput(t *testing.T) {
	a := &attempt{fileBytes: 1000}
	output := a.allowOutput()
	if err := output.spend(plan.BaseOutputBytes + 1000*perInputByte); err != nil || output.spend(1) == nil {
		t.Errorf("a map's is not as stated: %v", err)
	}
	if a.Stats.InputBytes = 2000; output.spend(1) != nil {
		t.Error("a reducer's does not grow")
	}
}

func TestCountersAreLimited(t *testing.T) {
	var stats Stats
	for i := range maxCounters + 1 {
		if err := stats.count(fmt.Sprint(i), 1); (err != nil) != (i == maxCounters) {
			t.Fatalf("counter %d: %v", i, err)
		}
	}
}
