package nodeagent

import (
	"context"
	"errors"
	"os"
	"runtime"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/load"
	"github.com/shirou/gopsutil/v3/mem"
	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/unix"

	"github.com/motley/motley/nodeagent/worker"
	"github.com/motley/motley/sched"
)

// Detect returns the cores that this process may use and the machine's memory.
func Detect(ctx context.Context) (sched.Capacity, error) {
	memory, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return sched.Capacity{}, err
	}
	// GOMAXPROCS follows CPU affinity and a cgroup's quota.
	return sched.Capacity{Cores: float64(runtime.GOMAXPROCS(0)), MemoryBytes: int64(memory.Total)}, nil
}

// A probe measures what programs other than Motley use of the machine.
type probe struct {
	offered sched.Capacity
	workers func() (cpu time.Duration, memoryBytes int64)

	gauge sched.Gauge
	last  cpuSample
}

// A cpuSample holds running totals, of which only differences mean anything.
type cpuSample struct {
	at        time.Time
	busy, own time.Duration
}

func (p *probe) measure(ctx context.Context) (sched.Load, sched.Headroom, error) {
	memory, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return sched.Load{}, sched.Headroom{}, err
	}
	ownCPU, ownMemory := p.ownUsage()
	cores, otherCores, err := p.measureCPU(ctx, ownCPU)
	if err != nil {
		return sched.Load{}, sched.Headroom{}, err
	}
	l := sched.Load{
		Machine: sched.Capacity{Cores: cores, MemoryBytes: int64(memory.Total)},
		Offered: p.offered,
		Others:  sched.Capacity{Cores: otherCores, MemoryBytes: max(int64(memory.Total-memory.Available)-ownMemory, 0)},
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

// ownUsage covers this process, its workers and the CPU time of its dead children.
func (p *probe) ownUsage() (cpuTime time.Duration, memoryBytes int64) {
	cpuTime, memoryBytes = worker.Usage(&process.Process{Pid: int32(os.Getpid())})
	var dead unix.Rusage
	if unix.Getrusage(unix.RUSAGE_CHILDREN, &dead) == nil {
		cpuTime += time.Duration(dead.Utime.Nano() + dead.Stime.Nano())
	}
	workerCPU, workerMemory := p.workers()
	return cpuTime + workerCPU, memoryBytes + workerMemory
}
