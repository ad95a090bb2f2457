package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v3/net"
	"github.com/shirou/gopsutil/v3/process"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/manager/core"
)

func (w workspace) waitUntil(what string, condition func() bool) {
	w.Helper()
	if err := rig.Until(w.Context(), what, condition); err != nil {
		w.Fatal(err)
	}
}

func (w workspace) glob(pattern string) []string { return must(filepath.Glob(w.path(pattern))) }

// start returns once a task of the job has begun to write its part.
func (w workspace) start(args string) (cmd *exec.Cmd, workers []*process.Process) {
	w.Helper()
	cmd = w.command(args + " -o out")
	must(0, cmd.Start())
	w.waitUntil("a task runs", func() bool { return len(w.glob("scratch/*/beside/*")) > 0 })
	if workers = childrenOf(cmd.Process.Pid); len(workers) == 0 {
		w.Fatal("the job has no worker")
	}
	return cmd, workers
}

func childrenOf(pid int) (children []*process.Process) {
	for _, p := range must(process.Processes()) {
		if parent, _ := p.Ppid(); int(parent) == pid {
			children = append(children, p)
		}
	}
	return children
}

func numbers(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintln(&text, 1000+i)
	}
	return text.String()
}

func TestASignalLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorkspace(t)
			if signal == syscall.SIGKILL && runtime.GOOS != "linux" {
				t.Skip("only Linux can kill a worker whose guest spins")
			}
			writeGuests(w.dir, "faulty", "spin")
			cmd, workers := w.start("--map spin.wasm --tasks 2")
			must(0, cmd.Process.Signal(signal))
			if err := cmd.Wait(); err == nil {
				t.Error("the job succeeded")
			}
			w.waitUntil("the workers have gone", func() bool {
				return !slices.ContainsFunc(workers, func(p *process.Process) bool {
					status, err := p.Status()
					return err == nil && status[0] != process.Zombie
				})
			})
			if signal == syscall.SIGKILL {
				w.run("--map identity --tasks 1") // which sweeps up
			}
			if left := append(w.glob("*"), w.glob("scratch/*")...); !slices.Equal(left, []string{w.path("scratch"), w.path("spin.wasm")}) {
				t.Errorf("left behind: %q", left)
			}
		})
	}
}

func TestARunOpensNoPortAndSharesItsFolders(t *testing.T) {
	w := newWorkspace(t)
	writeGuests(w.dir, "filter", "sleep", "cat")
	cmd, workers := w.start("--map sleep.wasm --tasks 1")
	for _, pid := range []int32{int32(cmd.Process.Pid), workers[0].Pid} {
		// The pair through which a worker gets its files has no address.
		nameless := func(c net.ConnectionStat) bool { return c.Family == syscall.AF_UNIX && c.Laddr.IP == "" }
		if sockets := slices.DeleteFunc(must(net.ConnectionsPid("all", pid)), nameless); len(sockets) > 0 {
			t.Errorf("process %d has sockets: %v", pid, sockets)
		}
	}
	w.write("in", "a\n")
	if got := w.run("--map cat.wasm -i in"); got != "a\n" || len(w.glob("scratch/*/beside/*")) != 1 {
		t.Errorf("a second run gave %q, or swept the first one's files", got)
	}
	must(0, cmd.Process.Signal(os.Interrupt))
	if _ = cmd.Wait(); fmt.Sprint(cmd.Stderr) != "motley: interrupted\n" {
		t.Errorf("the first run said %q", cmd.Stderr)
	}
}

func TestAKilledWorkersTaskRunsAgain(t *testing.T) {
	w := newWorkspace(t)
	writeGuests(w.dir, "filter", "slow")
	w.write("in", numbers(60))
	cmd, workers := w.start("--map slow.wasm -i in --split-size 100 --cpus 1")
	must(0, workers[0].Kill())
	must(0, cmd.Wait())
	if got := w.run("--map identity -i out"); got != numbers(60) || !strings.Contains(fmt.Sprint(cmd.Stderr), "(1 rerun)") {
		t.Errorf("got %q\n%s", got, cmd.Stderr)
	}
}

func TestALostMapOutputWithChangingKeys(t *testing.T) {
	w := newWorkspace(t)
	writeGuests(w.dir, "filter", "clock-key")
	w.write("in", numbers(300))
	o := runOptions{common: inputOptions{mapper: program{name: w.path("clock-key.wasm")}, paths: []string{w.path("in")}}, cpus: 1, quiet: true, JobOptions: api.JobOptions{Reducers: 3, SplitSize: 600}}
	home := must(openHome(w.path("scratch")))
	defer home.close()
	cluster := must(startLocal(t.Context(), o, home, nil))
	defer cluster.close()
	request, _, err := o.resolve(t.Context(), home)
	must(0, err)
	request.OutputDir = w.dir
	var once sync.Once
	ending := must(cluster.run(t.Context(), must(plan.Build(request, input.Local{})), func(records []core.Record) {
		if records[0].Part {
			once.Do(func() { must(0, os.Truncate(w.glob("scratch/*/job-1/1.0.1.1")[0], 0)) })
		}
	}))

	var result strings.Builder
	must(0, output.Stream{Staging: w.dir, W: &result}.Commit(ending.Parts()))
	var values []string
	for line := range strings.Lines(result.String()) {
		values = append(values, line[len(keyOf(line))+1:])
	}
	if slices.Sort(values); strings.Join(values, "") != numbers(300) || ending.Stages[0].Reruns != 1 {
		t.Errorf("after %d reruns of maps, got %q", ending.Stages[0].Reruns, values)
	}
}

func TestADamagedCacheIsRebuilt(t *testing.T) {
	w := newWorkspace(t)
	writeGuests(w.dir, "filter", "now")
	for range 2 {
		cmd := w.command("--map now.wasm --tasks 1")
		cmd.Env = append(cmd.Environ(), cacheVariable+"=cache")
		before := time.Now().Unix()
		if now := must(strconv.ParseInt(strings.TrimSpace(string(must(cmd.Output()))), 10, 64)); now < before || now > time.Now().Unix() {
			t.Errorf("the guest's clock read %d at %d", now, before)
		}
		must(0, filepath.WalkDir(w.path("cache/compiled"), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return os.Truncate(path, 100)
		}))
	}
}
