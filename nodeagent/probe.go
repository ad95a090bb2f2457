package nodeagent

import (
	"context"
	"errors"
	"os"
	"runtime"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/load"
	"github.com/shirou/gopsutil/v3/process"

	"github.com/motley/motley/sched"
)

// Detect returns the cores and memory that this process may use.
func Detect(ctx context.Context) (sched.Capacity, error) {
	memory, err := measureMemory(ctx)
	if err != nil {
		return sched.Capacity{}, err
	}
	// GOMAXPROCS follows CPU affinity and a cgroup's quota.
	return sched.Capacity{Cores: float64(runtime.GOMAXPROCS(0)), MemoryBytes: memory.total}, nil
}

// A probe measures what programs other than Motley use of the machine.
type probe struct {
	offered      sched.Capacity
	workerMemory func() int64

	gauge  sched.Gauge
	family family
	memory memory // as last measured
	last   cpuSample
}

// A cpuSample holds running totals, of which only differences mean anything.
type cpuSample struct {
	at        time.Time
	busy, own time.Duration
}

func (p *probe) measure(ctx context.Context) (sched.Load, sched.Headroom, error) {
	memory, err := measureMemory(ctx)
	if err != nil {
		return sched.Load{}, sched.Headroom{}, err
	}
	p.memory = memory
	ownMemory := p.workerMemory()
	if self, err := (&process.Process{Pid: int32(os.Getpid())}).MemoryInfoWithContext(ctx); err == nil {
		ownMemory += int64(self.RSS)
	}
	cores, otherCores, err := p.measureCPU(ctx, p.family.cpuTime(ctx))
	if err != nil {
		return sched.Load{}, sched.Headroom{}, err
	}
	l := sched.Load{
		Machine: sched.Capacity{Cores: cores, MemoryBytes: memory.total},
		Offered: p.offered,
		Others:  sched.Capacity{Cores: otherCores, MemoryBytes: max(memory.total-memory.available-ownMemory, 0)},
	}
	return l, p.gauge.Observe(l), nil
}

// measureCPU returns the machine's cores, and how many of them other programs
// have kept busy since the last call. The first call cannot tell, and says none.
func (p *probe) measureCPU(ctx context.Context, own time.Duration) (cores, others float64, err error) {
	now := cpuSample{at: time.Now(), own: own}
	perCore, timesErr := cpu.TimesWithContext(ctx, true)
	for _, t := range perCore {
		now.busy += time.Duration((t.User + t.Nice + t.System + t.Irq + t.Softirq) * float64(time.Second))
	}
	last := p.last
	p.last = now
	if last.at.IsZero() {
		return float64(max(len(perCore), runtime.NumCPU())), 0, nil
	}
	elapsed := now.at.Sub(last.at).Seconds()
	cores, busy := float64(len(perCore)), (now.busy-last.busy).Seconds()/elapsed
	if len(perCore) == 0 {
		// Without cgo, macOS gives only the load average.
		average, err := load.AvgWithContext(ctx)
		if err != nil {
			return 0, 0, errors.Join(timesErr, err)
		}
		cores, busy = float64(runtime.NumCPU()), average.Load1
	}
	return cores, max(busy-(now.own-last.own).Seconds()/elapsed, 0), nil
}

// A family is the processes that run this same program: this agent, its workers,
// and any other agents and theirs. If they counted as other programs, agents on
// one machine would keep yielding to each other.
type family struct {
	program string
	seen    map[int32]*relative // nil for any other process
	total   time.Duration
}

type relative struct {
	process.Process
	cpu time.Duration
}

// cpuTime returns a running total, which misses the last moments of each process.
func (f *family) cpuTime(ctx context.Context) time.Duration {
	if f.program == "" {
		f.program, _ = (&process.Process{Pid: int32(os.Getpid())}).NameWithContext(ctx)
	}
	pids, _ := process.PidsWithContext(ctx) // without them, Motley's own load counts as others'
	seen := make(map[int32]*relative, len(pids))
	for _, pid := range pids {
		r, known := f.seen[pid]
		if !known {
			if name, _ := (&process.Process{Pid: pid}).NameWithContext(ctx); name == f.program {
				r = &relative{Process: process.Process{Pid: pid}}
			}
		}
		if seen[pid] = r; r == nil {
			continue
		}
		if times, err := r.TimesWithContext(ctx); err == nil {
			now := time.Duration((times.User + times.System) * float64(time.Second))
			f.total, r.cpu = f.total+now-r.cpu, now
		}
	}
	f.seen = seen
	return f.total
}
