package nodeagent

import (
	"context"

	"github.com/shirou/gopsutil/v3/mem"

	"github.com/motley/motley/internal/cgroup"
)

type memory cgroup.Memory

// measureMemory keeps within this process's cgroups, which gopsutil ignores.
func measureMemory(ctx context.Context) (memory, error) {
	machine, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return memory{}, err
	}
	return memory(cgroup.Host.Limit(cgroup.Memory{Total: int64(machine.Total), Available: int64(machine.Available)})), nil
}

// scarce reports whether the kernel is close to killing something.
func (m memory) scarce() bool { return m.Available < min(m.Total/8, 1<<30) }
