package worker

import (
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/internal/walls"
	"github.com/motley/motley/internal/wire"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// TestMain also plays a worker that a guest has taken over: it starts as any does, and then
// does the deed that its task's argument names.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] != Command {
		m.Run()
		return
	}
	s := must(newServer())
	receive := func() (m toWorker) {
		must(0, s.pipe.Decode(&m))
		return m
	}
	first := receive()
	go func() {
		for {
			s.answers <- receive().Answer
		}
	}()
	must(0, s.pipe.Encode(fromWorker{Reply: new(deeds[first.Request.Task.Settings.Args[0]](s.newTray(first)))}))
	<-s.answers
}

func says(r reply) func(*tray) reply { return func(*tray) reply { return r } }

func succeeds(result task.Result) func(*tray) reply {
	return says(reply{Outcome: wire.Succeeded, Task: result})
}

var deeds = map[string]func(*tray) reply{
	"read by path": func(t *tray) reply {
		var read []string
		_ = fs.WalkDir(layOut, ".", func(name string, _ fs.DirEntry, _ error) error {
			if text, err := os.ReadFile(filepath.Join(t.ScratchDir, "..", name)); err == nil {
				read = append(read, string(text))
			}
			return nil
		})
		return reply{Outcome: wire.Failed, Cause: fmt.Sprint(read, os.WriteFile(t.server.Code["own"]+"/code", nil, 0o600) == nil)}
	},
	"ask for everything": func(t *tray) reply {
		var read []string
		for _, id := range everything() {
			if f, err := t.open(id, nil); err == nil {
				_, err := f.WriteString("!")
				read = append(read, fmt.Sprintf("%s %t", must(io.ReadAll(f)), err == nil))
			}
		}
		return reply{Outcome: wire.Failed, Cause: strings.Join(slices.Compact(slices.Sorted(slices.Values(read))), ", ")}
	},
	"tell the environment": func(*tray) reply {
		return reply{Outcome: wire.Failed, Cause: fmt.Sprint(slices.Contains(os.Environ(), "TZ=UTC"), os.Getenv("DATABASE_PASSWORD"))}
	},
	"start threads": func(*tray) reply {
		for range mostThreads {
			go func() { runtime.LockOSThread(); select {} }()
		}
		select {}
	},
	"panic": func(*tray) reply { panic("in the compiler") },
	"spin": func(*tray) reply {
		for {
			runtime.Gosched()
		}
	},
	"blame a folder":     says(reply{Outcome: wire.Failed, BadCache: "../other-job"}),
	"blame another job":  says(reply{Outcome: wire.InputLost, Missing: plan.AttemptID{TaskID: plan.TaskID{Job: 2}}}),
	"invent an outcome":  says(reply{Outcome: wire.Declined}),
	"talk without end":   says(reply{Outcome: wire.Failed, Cause: strings.Repeat("x", wire.MaxMessageBytes)}),
	"name a path":        succeeds(task.Result{Made: []task.Made{{File: input.File{Name: task.MadePrefix + "../../.profile"}}}}),
	"point past a split": succeeds(task.Result{Batches: []plan.Batch{{Piece: 1}}}),
}

func everything() (ids []fileID) {
	for kind := range newOutputFile {
		for index := -1; index < 3; index++ {
			ids = append(ids, fileID{Kind: kind, Index: index}, fileID{Kind: kind, Stage: 1, Index: index})
		}
	}
	for _, name := range []string{"side", "link", "../../node.key"} {
		ids = append(ids, fileID{Kind: sideFile, Name: name})
	}
	return ids
}

// layOut is an agent's folder.
var layOut = fstest.MapFS{
	"node.key":         {Data: []byte("key")},
	"input":            {Data: []byte("input")},
	"own/code":         {Data: []byte("own code")},
	"other/code":       {Data: []byte("other code")},
	"job-1/1.0.0.7":    {Data: []byte("shuffle")},
	"job-1/1.0.1.7":    {Data: []byte("other shuffle")},
	"job-1/files/side": {Data: []byte("side")},
	"job-1/files/link": {Data: []byte("../../node.key"), Mode: fs.ModeSymlink},
	"job-2/2.0.0.7":    {Data: []byte("other job")},
}

// do has a new worker do a deed.
func do(t *testing.T, deed string) wire.Result {
	dir := t.TempDir()
	must(0, os.CopyFS(dir, layOut))
	p := must(Start(Config{Dir: dir, Code: map[string]string{"own": dir + "/own"}}))
	defer p.Stop()
	req := Request{ScratchDir: dir + "/job-1", Sources: map[plan.StageID]Source{0: {Attempts: []int{7}}}, Task: plan.Task{
		Attempt:  plan.AttemptID{TaskID: plan.TaskID{Job: 1, Stage: 1}},
		Settings: plan.Settings{Args: []string{deed}, FilesDir: dir + "/job-1/files", Modules: []plan.Module{{Digest: "own"}}},
		Work:     plan.Work{Kind: plan.Map, OutputDir: dir + "/job-1"},
		Inputs:   []plan.TaskInput{{Tag: plan.Data, Split: input.Split{{File: input.File{Path: dir + "/input"}}}}},
	}}
	result := p.Do(t.Context(), req, nil, Limits{Timeout: time.Hour, MemoryBytes: 64 << 30}, func(wire.Progress) {})
	if result.BadCache != "" {
		t.Errorf("%s: the agent would remove %s", deed, result.BadCache)
	}
	return result.Result
}

func expect(t *testing.T, deed, want string) {
	t.Helper()
	if r := do(t, deed); r.Outcome != wire.Failed || r.NodeFault || r.Cause != want {
		t.Errorf("%s: %s with %.200q, want a failure with %q", deed, r.Outcome, r.Cause, want)
	}
}

func TestAWorkerOpensOnlyItsOwnCode(t *testing.T) {
	if !slices.Contains(walls.Available(), walls.Landlock) {
		t.Skip("needs Landlock")
	}
	expect(t, "read by path", "[own code] false")
}

func TestAWorkerIsHandedOnlyItsTasksFiles(t *testing.T) {
	expect(t, "ask for everything", "input false, shuffle false, side false")
}

func TestAWorkerGetsNoSecrets(t *testing.T) {
	t.Setenv("TZ", "UTC")
	t.Setenv("DATABASE_PASSWORD", "secret")
	expect(t, "tell the environment", "true")
}

func TestAWorkersThreadsAreLimited(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	expect(t, "start threads", "the worker process started more than the limit of 2000 threads")
}

func TestAWorkersRepliesAreVetted(t *testing.T) {
	for deed, want := range map[string]breach{
		"blame a folder":     "a module that is not its own",
		"blame another job":  "an input that is not its own",
		"invent an outcome":  "an unknown outcome",
		"talk without end":   "more than the limit of 7.0 MiB",
		"name a path":        "a result that does not fit its task",
		"point past a split": "a result that does not fit its task",
	} {
		expect(t, deed, want.Error())
	}
}

func TestAModuleThatBreaksTheCompilerFailsItsJob(t *testing.T) {
	for deed, want := range map[string]string{
		"panic": "m: cannot be compiled: the worker process died (exit status 2): panic: in the compiler",
		"spin":  "m: timed out: compiling it takes more than the limit of 500ms of CPU time",
	} {
		p := must(Start(Config{Dir: t.TempDir()}))
		req := Request{Compile: &plan.Module{Name: "m"}, Task: plan.Task{Settings: plan.Settings{Args: []string{deed}}}}
		r := p.Do(t.Context(), req, nil, Limits{Timeout: 500 * time.Millisecond, MemoryBytes: 1 << 30}, func(wire.Progress) {})
		if p.Stop(); r.Outcome != wire.Failed || r.NodeFault || r.Cause != want {
			t.Errorf("%s: %s with %q", deed, r.Outcome, r.Cause)
		}
	}
}

func TestProgressStaysAFraction(t *testing.T) {
	for posted, want := range map[float64]float64{math.NaN(): 0, -1: 0, 0.5: 0.5, math.Inf(1): 1} {
		var b board
		if b.setFraction(posted); b.progress(0).Fraction != want {
			t.Errorf("%g became %g", posted, b.progress(0).Fraction)
		}
	}
}
