package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/sdk/client"
)

// putUnsorted stores lines at /in, and returns them sorted.
func (c testCluster) putUnsorted(policy string) string {
	r := rand.New(rand.NewPCG(1, 1))
	lines := make([]string, 60_000)
	for i := range lines {
		lines[i] = fmt.Sprintf("%016x%s\n", r.Uint64(), strings.Repeat("x", r.IntN(150)))
	}
	c.put("/in", policy, []byte(strings.Join(lines, "")))
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func (c testCluster) detach(args string) client.JobID {
	c.t.Helper()
	return client.JobID(must(strconv.Atoi(strings.TrimSpace(c.run("run --detach " + args)))))
}

// longSort has so many tasks that a test can act in the middle of any stage.
const longSort = "--sorted -i dfs:/in -o dfs:/out/sorted --split-size 10kB --reducers 150"

const someTasks = 20

// awaitTasks waits until a stage has done some of its tasks.
func (c testCluster) awaitTasks(id client.JobID, stage int) {
	c.t.Helper()
	var job client.Job
	c.until("the job is under way", func() bool {
		job = must(c.Job(c.t.Context(), id))
		return job.State != api.Running || len(job.Stages) > stage && job.Stages[stage].Done >= someTasks
	})
	if job.State != api.Running {
		c.t.Fatalf("the job has ended too soon: %+v", job)
	}
}

func (c testCluster) finish(id client.JobID, want string) client.Job {
	c.t.Helper()
	job, err := c.Wait(c.t.Context(), id, nil)
	if c.check(err); c.run("fs cat "+job.Output) != want {
		c.t.Error("the job's output is wrong")
	}
	return job
}

func TestASortSurvivesAnyTwoNodes(t *testing.T) {
	t.Parallel()
	for stage, victims := range map[int]string{1: "ad", 2: "fg"} {
		t.Run(fmt.Sprint("in stage ", stage), func(t *testing.T) {
			c := newCluster(t, "abcdefg")
			want := c.putUnsorted("rs-3-2")
			c.run("fs mkdir /out")
			c.run("fs set-policy /out rs-3-2")
			id := c.detach(longSort)
			c.awaitTasks(id, stage)
			c.Kill(letters(victims)...)
			if job := c.finish(id, want); stage == 2 && job.Stages[1].Reruns == 0 {
				t.Error("no map ran again")
			}
			if policy := must(c.Stat(t.Context(), "/out/sorted/part-00000")).Policy; policy != "rs-3-2" {
				t.Errorf("the output has the policy %s", policy)
			}
		})
	}
}

func TestAJobOutlastsItsManager(t *testing.T) {
	c := newCluster(t, "abc")
	want := c.putUnsorted("")
	id := c.detach(longSort)
	for stage := 1; stage <= 2; stage++ {
		c.awaitTasks(id, stage)
		c.run("fs mkdir /" + strconv.Itoa(stage)) // whose answer shows that all before it is logged
		c.check(c.Restart(t.Context(), rig.Manager))
		if job := must(c.Job(t.Context(), id)); job.Stages[stage].Done < someTasks {
			t.Errorf("after the restart, only %d tasks are done", job.Stages[stage].Done)
		}
	}
	if job := c.finish(id, want); job.Stages[1].Reruns > 0 {
		t.Errorf("%d maps ran again", job.Stages[1].Reruns)
	}
	c.awaitHealth(false)
	c.awaitTidy()
	c.until("the scratch files have gone", func() bool { return len(must(filepath.Glob(c.path("*", "scratch", "*")))) == 0 })
}

func TestAPausedNodeComesBackTooLate(t *testing.T) {
	c := newCluster(t, "abc")
	want := c.putUnsorted("")
	id := c.detach(longSort)
	c.awaitTasks(id, 1)
	c.check(c.Signal("b", syscall.SIGSTOP))
	c.await("down", "b")
	c.check(c.Signal("b", syscall.SIGCONT))
	c.await("ready", "b")
	c.finish(id, want)
}

func TestMapsRunWhereTheirBlocksAre(t *testing.T) {
	c := newCluster(t, "abcde")
	c.putUnsorted("rs-3-2")
	job := must(c.Wait(t.Context(), c.detach("--reduce count -i dfs:/in -o dfs:/out --split-size 256KiB"), nil))
	// On a busy machine a node may have no room, and then its maps rightly go elsewhere.
	if maps := job.Stages[0]; maps.Tasks < 20 || maps.Local <= maps.Tasks/2 {
		t.Errorf("%d of %d maps were local", maps.Local, maps.Tasks)
	}
}

func TestANodeThatKeepsFailingIsSetAside(t *testing.T) {
	c := newCluster(t, "b")
	c.join("a", "--storage", "0") // so that maps try b first
	c.check(os.Remove(c.path("b", "scratch")))
	c.check(os.WriteFile(c.path("b", "scratch"), nil, 0o600))
	want := c.putUnsorted("")
	first, second := c.detach(longSort), c.detach("--sorted -i dfs:/in -o dfs:/second")
	c.finish(first, want)
	c.finish(second, want)
	c.await("set-aside", "b")
	if logs := c.run(fmt.Sprint("job logs ", first)) + c.run(fmt.Sprint("job logs ", second)); !strings.Contains(logs, "on b: lost: ") || !strings.Contains(logs, "not a directory") {
		t.Errorf("the logs say %q", logs)
	}
}

func TestLogsOutliveTheirNodeAndCancellingLasts(t *testing.T) {
	c := newCluster(t, "a")
	writeGuests(c.Dir, "filter", "counters")
	c.put("/in", "", []byte("hello\n"))
	c.run("run --map counters.wasm -i dfs:/in")
	c.run("node pause a")
	waiting := c.detach("--reduce count -i dfs:/in -o dfs:/out")
	c.until("the job says why it waits", func() bool { return strings.Contains(c.run(fmt.Sprint("job show ", waiting)), "no node is ready") })
	c.run(fmt.Sprint("job cancel ", waiting))
	c.Kill("a")
	c.check(c.Restart(t.Context(), rig.Manager))
	c.refuses(fmt.Sprint("job wait ", waiting), "cancelled")
	if logs := c.run("job logs 1"); logs != "map 0 on a: saw hello\n" {
		t.Errorf("the logs say %q", logs)
	}
}

func TestAJobThatNoNodeCouldHoldIsRefused(t *testing.T) {
	c := newCluster(t, "")
	c.join("a", "--memory", "1GiB")
	c.refuses("run --reduce count --tasks 1 --buffer 1GiB", "a task needs 2.0 GiB of memory and the largest node offers 1.0 GiB")
	if jobs := c.run("job ls --json"); jobs != "[]\n" {
		t.Errorf("the job was taken: %s", jobs)
	}
}
