package nodeagent

import (
	"context"
	"os"
	"runtime"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/motley/motley/internal/cgroup"
	"github.com/motley/motley/sched"
)

// Detect returns the cores and memory that this process may use.
func Detect(ctx context.Context) (sched.Capacity, error) {
	memory, err := measureMemory(ctx)
	if err != nil {
		return sched.Capacity{}, err
	}
	cores := float64(runtime.GOMAXPROCS(0)) // which follows CPU affinity, but rounds a quota up
	if quota, limited := cgroup.Host.Quota(); limited {
		cores = min(cores, quota.Cores)
	}
	return sched.Capacity{Cores: cores, MemoryBytes: memory.Total}, nil
}

// A probe measures what programs other than Motley use of the machine.
type probe struct {
	offered      sched.Capacity
	workerMemory func() int64

	gauge  sched.Gauge
	cpu    cpuMeter
	memory memory         // as last measured
	own    sched.Capacity // what the agent and its workers used then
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
	cores, otherCores, err := p.cpu.measure(ctx)
	if err != nil {
		return sched.Load{}, sched.Headroom{}, err
	}
	p.own = sched.Capacity{Cores: min(p.cpu.ownCores, cores), MemoryBytes: ownMemory}
	l := sched.Load{
		Machine: sched.Capacity{Cores: cores, MemoryBytes: memory.Total},
		Offered: p.offered,
		Others:  sched.Capacity{Cores: otherCores, MemoryBytes: max(memory.Total-memory.Available-ownMemory, 0)},
	}
	return l, p.gauge.Observe(l), nil
}
