package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/shirou/gopsutil/v3/process"

	"github.com/motley/motley/internal/walls"
)

// lacksVariable names system calls that an agent and its workers are to find missing.
const lacksVariable = "MOTLEY_TEST_KERNEL_LACKS"

func init() {
	if calls := strings.Fields(os.Getenv(lacksVariable)); len(calls) > 0 {
		missing := seccomp.SyscallGroup{Names: calls, Action: seccomp.ActionErrno | seccomp.Action(syscall.ENOSYS)}
		must(0, seccomp.LoadFilter(seccomp.Filter{
			NoNewPrivs: true, Flag: seccomp.FilterFlagTSync,
			Policy: seccomp.Policy{DefaultAction: seccomp.ActionAllow, Syscalls: []seccomp.SyscallGroup{missing}},
		}))
	}
}

func needAllWalls(t *testing.T) {
	t.Helper()
	if _, missing := walls.Sort(walls.Available()); missing != nil {
		t.Skip("this kernel lacks ", missing)
	}
}

// What the walls refuse is tested in packages walls and worker.
func TestALocalRunsWorkersAreConfined(t *testing.T) {
	needAllWalls(t)
	w := newWorkspace(t)
	writeGuests(w.dir, "faulty", "spin")
	cmd, workers := w.start("--map spin.wasm --tasks 1")
	defer cmd.Wait() //nolint:errcheck // it is interrupted
	defer func() { must(0, cmd.Process.Signal(os.Interrupt)) }()
	w.waitUntil("the guest has its /tmp", func() bool { return len(w.glob("scratch/*/worker-*/tmp-*")) > 0 })
	for file, want := range map[string]string{"status": `NoNewPrivs:\s+1\nSeccomp:\s+2`, "limits": `data size +\d+ (?s:.*)core file size +0 `} {
		if text := must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", workers[0].Pid, file))); !regexp.MustCompile(want).Match(text) {
			t.Errorf("no %s in:\n%s", want, text)
		}
	}
}

func TestANodeTellsItsWallsAndRunsWithoutSome(t *testing.T) {
	needAllWalls(t)
	c := newCluster(t, "")
	c.Wrapper = []string{"env", lacksVariable + "=landlock_create_ruleset seccomp"}
	c.join("b")
	c.Wrapper = nil
	c.write("in", "a\n")
	if got := c.run("run --map identity -i in"); got != "a\n" {
		t.Errorf("without walls, a job gave %q", got)
	}
	writeGuests(c.Dir, "faulty", "trap")
	c.refuses("run --map trap.wasm --tasks 1", "trap: unreachable") // so it was compiled and run
	c.join("a")
	for args, want := range map[string]string{
		"node show a":    `walls +landlock, seccomp, rlimits\noffers`,
		"node show b":    `walls +rlimits\nwalls missing +landlock, seccomp\n`,
		"node ls --json": `"missing_walls": *\[\s*"landlock",\s*"seccomp"\s*\]`,
	} {
		if got := c.run(args); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("motley %s: no %s in:\n%s", args, want, got)
		}
	}
	c.awaitFindings("node b: its workers run without landlock and seccomp")
}

func TestWorkersGiveWayUnlessTheirNodeIsDedicated(t *testing.T) {
	c := newCluster(t, "a", fixedSlots...)
	c.check(c.Join(t.Context(), []string{"shared"}, "--cpus", "1"))
	c.write("in", numbers(100))
	priority := func(pid int) int { return must(syscall.Getpriority(syscall.PRIO_PROCESS, pid)) }
	for node, lowered := range map[string]bool{"a": false, "shared": true} {
		c.run("node pause a shared")
		c.run("node resume " + node)
		c.run("run --map identity -i in")
		worker := must(must(process.NewProcess(int32(c.PID(node)))).Children())[0]
		if got := priority(int(worker.Pid)) != priority(os.Getpid()); got != lowered {
			t.Errorf("on node %s, it is %v that the worker's priority is lowered", node, got)
		}
	}
}
