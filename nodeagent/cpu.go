package nodeagent

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/load"
	"github.com/shirou/gopsutil/v3/process"

	"github.com/motley/motley/internal/cgroup"
	"github.com/motley/motley/internal/sysproc"
)

// A cpuMeter measures what other programs use of the CPU that this agent may use.
//
// Its relatives are the processes that run this same program: the agent, its workers,
// and any other agents and theirs. If they counted as other programs, agents on one
// machine would keep yielding to each other.
type cpuMeter struct {
	program   string
	processes map[int32]*observed
	last      cpuSample
	ownCores  float64 // that this agent and its workers kept busy, at the last measurement
}

type observed struct {
	process.Process
	looks    int
	relative bool
	own      bool // it is this agent, or a worker of it
	seconds  float64
}

// A cpuSample holds running totals in seconds, of which only differences mean anything.
type cpuSample struct {
	at         time.Time
	cpus       int
	busy       float64 // on the CPUs that the agent may run on
	quota      cgroup.Quota
	underQuota float64
}

// measure returns some cores, and how many of them other programs have kept busy
// since the last call. They are those that the agent may run on, or else its cgroup's
// quota if that is the busier. The first call cannot tell, and says none.
func (m *cpuMeter) measure(ctx context.Context) (cores, others float64, err error) {
	now, last := cpuSample{at: time.Now()}, m.last
	times, timesErr := cpu.TimesWithContext(ctx, true)
	var all []int
	ours := sysproc.MayRunOn(os.Getpid())
	for _, t := range times {
		index, _ := strconv.Atoi(strings.TrimPrefix(t.CPU, "cpu"))
		if all = append(all, index); ours(index) {
			now.cpus, now.busy = now.cpus+1, now.busy+t.User+t.Nice+t.System+t.Irq+t.Softirq
		}
	}
	var limited bool
	if now.quota, limited = cgroup.Host.Quota(); limited {
		now.underQuota = now.quota.Used().Seconds()
	}
	var own, relatives, relativesUnderQuota float64
	for pid, seconds := range m.relativesUse(ctx) {
		if m.processes[int32(pid)].own {
			own += seconds
		}
		relatives += seconds * overlap(all, sysproc.MayRunOn(pid), ours)
		if limited && now.quota.Covers(pid) {
			relativesUnderQuota += seconds
		}
	}
	if m.last = now; last.at.IsZero() || now.cpus != last.cpus {
		return float64(runtime.NumCPU()), 0, nil
	}
	elapsed := now.at.Sub(last.at).Seconds()
	m.ownCores = own / elapsed
	if now.cpus == 0 {
		// Without cgo, macOS gives only the load average.
		average, err := load.AvgWithContext(ctx)
		if err != nil {
			return 0, 0, errors.Join(timesErr, err)
		}
		return float64(runtime.NumCPU()), max(average.Load1-relatives/elapsed, 0), nil
	}
	cores, others = float64(now.cpus), max(now.busy-last.busy-relatives, 0)/elapsed
	if inGroup := (now.underQuota - last.underQuota - relativesUnderQuota) / elapsed; limited && now.quota.Cores == last.quota.Cores && inGroup/now.quota.Cores > others/cores {
		return now.quota.Cores, inGroup, nil
	}
	return cores, others, nil
}

// overlap returns the part of a process's CPUs that are ours too.
func overlap(all []int, theirs, ours func(int) bool) float64 {
	if len(all) == 0 {
		return 1
	}
	cpus := slices.DeleteFunc(slices.Clone(all), func(cpu int) bool { return !theirs(cpu) })
	total := max(len(cpus), 1)
	return float64(len(slices.DeleteFunc(cpus, func(cpu int) bool { return !ours(cpu) }))) / float64(total)
}

// relativesUse returns the CPU seconds of each relative that has run since the last
// call. It misses the last moments of one that has ended.
func (m *cpuMeter) relativesUse(ctx context.Context) map[int]float64 {
	if m.program == "" {
		m.program, _ = (&process.Process{Pid: int32(os.Getpid())}).NameWithContext(ctx)
	}
	pids, _ := process.PidsWithContext(ctx) // without them, Motley's own load counts as others'
	seen, used := make(map[int32]*observed, len(pids)), map[int]float64{}
	for _, pid := range pids {
		p := m.processes[pid]
		if p == nil {
			p = &observed{Process: process.Process{Pid: pid}}
		}
		// A new process may be about to turn into another program, so it gets a second look.
		if seen[pid], p.looks = p, p.looks+1; p.looks <= 2 {
			name, _ := (&process.Process{Pid: pid}).NameWithContext(ctx)
			if p.relative = name == m.program; p.relative {
				parent, _ := p.PpidWithContext(ctx) // one that has ended is nobody's
				p.own = int(pid) == os.Getpid() || int(parent) == os.Getpid()
			}
		}
		if !p.relative {
			continue
		}
		if times, err := p.TimesWithContext(ctx); err == nil && times.User+times.System > p.seconds {
			used[int(pid)], p.seconds = times.User+times.System-p.seconds, times.User+times.System
		}
	}
	m.processes = seen
	return used
}
