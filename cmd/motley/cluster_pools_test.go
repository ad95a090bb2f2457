package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/sdk/client"
)

// fixedSlots keeps the load of the machine that runs a test out of its result.
var fixedSlots = []string{"--scheduler", "db-fair,no-eac"}

func (c testCluster) awaitShown(id client.JobID, text string) {
	c.t.Helper()
	c.until("the job shows "+text, func() bool { return strings.Contains(c.run(fmt.Sprint("job show ", id)), text) })
}

func TestPoolsChangeLiveAndOutlastTheManager(t *testing.T) {
	c := newCluster(t, "abc", fixedSlots...)
	writeGuests(c.Dir, "filter", "sleep")
	c.run("pool set etl --max 1 --max-jobs 1")
	first := c.detach("--map sleep.wasm --tasks 5 --pool etl -o dfs:/first")
	second := c.detach("--map sleep.wasm --tasks 5 --pool etl -o dfs:/second")
	c.awaitShown(first, "for more than 1 container: its pool is at its maximum")
	c.awaitShown(second, "its pool is at its limit of running jobs")
	c.run("pool set etl --max 2")
	c.awaitShown(first, "for more than 2 containers: its pool is at its maximum")

	c.check(c.Restart(t.Context(), rig.Manager))
	c.awaitShown(first, "for more than 2 containers: its pool is at its maximum")
	c.run("pool rm etl")
	c.run(fmt.Sprint("job cancel ", first))
	c.awaitShown(second, "for more than 3 containers: every container is in use")
}

func TestAPoolBelowItsMinimumPreempts(t *testing.T) {
	c := newCluster(t, "a", fixedSlots...)
	writeGuests(c.Dir, "filter", "sleep")
	c.put("/in", "", []byte("hello\n"))
	c.run("pool set urgent --min 1")
	hog := c.detach("--map sleep.wasm --tasks 1 -o dfs:/hog")
	c.until("the container is taken", func() bool { return must(c.Job(t.Context(), hog)).Running == 1 })
	if got := c.run("run --pool urgent --reduce count -i dfs:/in"); got != "hello\t1\n" {
		t.Errorf("got %q", got)
	}
	c.until("the first job runs again", func() bool {
		job := must(c.Job(t.Context(), hog))
		return job.Running == 1 && job.Stages[0].Preempted > 0
	})
}

func TestABackupOutrunsAPausedWorker(t *testing.T) {
	c := newCluster(t, "a", fixedSlots...)
	writeGuests(c.Dir, "filter", "slow")
	c.run("run --map slow.wasm --tasks 1") // or compiling it would pass for the length of a task
	c.join("b", "--storage", "0")
	input := numbers(60)
	c.put("/in", "", []byte(input))
	// On a busy machine the task may end before it is paused, and then this is tried again.
	c.until("a backup wins", func() bool {
		id := c.detach(fmt.Sprint("--map slow.wasm -i dfs:/in -o dfs:/out --overwrite --split-size ", len(input)/2+1))
		c.until("the job ends", func() bool {
			for _, worker := range childrenOf(c.PID("b")) {
				_ = worker.Suspend() // it may have gone
			}
			return must(c.Job(t.Context(), id)).State != api.Running
		})
		c.finish(id, input)
		return slices.ContainsFunc(must(gather(c.Logs(t.Context(), id))), func(a client.Attempt) bool { return a.Node == "b" && a.Outcome == "outrun" })
	})
}
