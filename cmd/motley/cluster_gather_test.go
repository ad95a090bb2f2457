package main

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/sdk/client"
)

const (
	gatherNodes = "abcdef"
	gatherFiles = 12
)

// newRackedCluster has three racks of two nodes. Its scheduler has fixed slots and expects
// slow links, so that tasks wait for their data however busy the machine is.
func newRackedCluster(t *testing.T, flags ...string) testCluster {
	t.Helper()
	c := newCluster(t, "", append(flags, "--scheduler", "fair,tasm,no-backups", "--link-gbps", "0.001")...)
	for rack := range 3 {
		c.join(gatherNodes[2*rack:2*rack+2], "--rack", fmt.Sprint(rack))
	}
	return c
}

func (c testCluster) putLines(name, policy string, size int) {
	c.t.Helper()
	line := fmt.Sprintf("%-99s\n", name)
	c.put(name, policy, []byte(strings.Repeat(line, size/len(line))))
}

// traffic totals the nodes' counters. A new manager has only reports that were made since it started.
func (c testCluster) traffic(flags ...string) (fetched, moved client.Traffic) {
	c.t.Helper()
	c.check(c.Restart(c.t.Context(), rig.Manager, flags...))
	c.await("ready", gatherNodes)
	c.awaitHealth(false)
	for _, n := range must(c.Nodes(c.t.Context())) {
		fetched.InRackBytes, fetched.CrossRackBytes = fetched.InRackBytes+n.Fetched.InRackBytes, fetched.CrossRackBytes+n.Fetched.CrossRackBytes
		moved.InRackBytes, moved.CrossRackBytes = moved.InRackBytes+n.Moved.InRackBytes, moved.CrossRackBytes+n.Moved.CrossRackBytes
	}
	return fetched, moved
}

func (c testCluster) layout() map[string][]string {
	holders := map[string][]string{}
	for _, f := range must(gather(c.List(c.t.Context(), "/in", true))) {
		for _, s := range c.stripes(f.Path) {
			for _, p := range s.Pieces {
				holders[f.Path] = append(holders[f.Path], fmt.Sprint(p.Block, p.Node.Name))
			}
		}
	}
	return holders
}

func TestARecurringJobHasItsBlocksGathered(t *testing.T) {
	const runs, job = 4, "run --reduce count -i dfs:/in --split-size 310kB"
	c := newRackedCluster(t, "--no-gather")
	for i := range gatherFiles {
		c.putLines(fmt.Sprintf("/in/%02d", i), "replica-2", 100_000)
	}
	want := c.run(job)
	for range runs - 1 {
		c.run(job)
	}
	var plans []client.GatherPlan
	c.check(json.Unmarshal([]byte(c.run("fs plan --json")), &plans))
	if p := plans[0]; p.Enabled || p.Groups != gatherFiles/3 || len(p.Moves) == 0 || p.Saving.CrossRackBytes <= 0 {
		t.Fatalf("the plan is %+v", p)
	}
	if shown := c.run("fs plan"); !strings.Contains(shown, plans[0].Moves[0].Path) || !strings.Contains(shown, "saving") {
		t.Errorf("the plan is shown as\n%s", shown)
	}
	before, moved := c.traffic()
	if moved != (client.Traffic{}) {
		t.Errorf("%+v were moved in spite of --no-gather", moved)
	}

	scattered := c.layout()
	c.traffic("--no-gather=false")
	c.until("the blocks are gathered", func() bool {
		return !reflect.DeepEqual(c.layout(), scattered) && must(c.PlanGathering(t.Context())).Pieces == 0
	})
	for range runs {
		if got := c.run(job); got != want {
			t.Errorf("the result is %q, not %q", got, want)
		}
	}
	all, moved := c.traffic()
	after := all.Less(before)
	t.Logf("%d runs fetched %+v before and %+v after moves of %+v; planned %+v", runs, before, after, moved, plans[0].Moving)
	if moved.CrossRackBytes == 0 || after.CrossRackBytes+moved.CrossRackBytes >= before.CrossRackBytes {
		t.Error("the moves did not save bytes between racks")
	}
	c.awaitHealth(true)
}

func TestBlocksMoveOnlyOnceThereIsAPattern(t *testing.T) {
	c := newRackedCluster(t)
	for i := range 4 {
		c.putLines(fmt.Sprint("/in/", i), "rs-2-2", blockSize+1000)
	}
	scattered := c.layout()
	join := func(a, b int) string {
		return c.run(fmt.Sprintf("run --reduce count --split-size 4MB -i dfs:/in/%d -i dfs:/in/%d", a, b))
	}
	want := join(0, 1)
	join(1, 2)
	join(2, 3)
	join(0, 3)
	if _, moved := c.traffic(); moved != (client.Traffic{}) || must(c.PlanGathering(t.Context())).Groups > 0 || !reflect.DeepEqual(c.layout(), scattered) {
		t.Fatalf("%+v were moved, from %v to %v", moved, scattered, c.layout())
	}
	c.until("a job that recurs has blocks moved", func() bool {
		if got := join(0, 1); got != want {
			t.Fatalf("the result is %q, not %q", got, want)
		}
		return !reflect.DeepEqual(c.layout(), scattered)
	})
	c.awaitHealth(true)
}
