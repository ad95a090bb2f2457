package main

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/motley/motley/cmd/internal/rig"
)

// footprints are samples of what the processes of a soak hold.
type footprints []footprint

type footprint struct {
	manager, agents holding
	catalog, log    usage
	agentFolders    usage
	workerMemory    int64
}

type holding struct{ memory, descriptors int64 }

func (h *holding) add(ctx context.Context, pid int) error {
	p := &process.Process{Pid: int32(pid)}
	memory, memoryErr := p.MemoryInfoWithContext(ctx)
	descriptors, err := p.NumFDsWithContext(ctx)
	if err = cmp.Or(memoryErr, err); err != nil {
		return fmt.Errorf("look at process %d: %w", pid, err)
	}
	h.memory, h.descriptors = h.memory+int64(memory.RSS), h.descriptors+int64(descriptors)
	return nil
}

type usage struct{ bytes, files int64 }

// add counts the files at or below the paths that match a pattern, but for any that go meanwhile.
func (u *usage) add(pattern string) {
	roots, _ := filepath.Glob(pattern)
	for _, root := range roots {
		_ = filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				u.bytes, u.files = u.bytes+info.Size(), u.files+1
			}
			return nil
		})
	}
}

func (all *footprints) sample(ctx context.Context, r *rig.Rig) error {
	var f footprint
	err := f.manager.add(ctx, r.PID(rig.Manager))
	f.catalog.add(filepath.Join(r.Dir, rig.Manager, "catalog.db*"))
	f.log.add(filepath.Join(r.Dir, rig.Manager, "log"))
	family := map[int32]bool{}
	for _, name := range soakAgents {
		err = cmp.Or(err, f.agents.add(ctx, r.PID(name)))
		f.agentFolders.add(filepath.Join(r.Dir, name))
		family[int32(r.PID(name))] = true
	}
	f.workerMemory = max(descendantMemory(ctx, family)-f.agents.memory, 0)
	*all = append(*all, f)
	return err
}

// String gives the median of each number, as cells of a table.
func (all footprints) String() string {
	median := func(of func(footprint) int64) int64 {
		return of(slices.SortedFunc(slices.Values(all), func(a, b footprint) int { return cmp.Compare(of(a), of(b)) })[len(all)/2])
	}
	count := func(of func(footprint) int64) string { return fmt.Sprint(median(of)) }
	size := func(of func(footprint) int64) string { return fmt.Sprintf("%.1f MiB", float64(median(of))/(1<<20)) }
	return strings.Join([]string{
		size(func(f footprint) int64 { return f.manager.memory }),
		count(func(f footprint) int64 { return f.manager.descriptors }),
		size(func(f footprint) int64 { return f.catalog.bytes }),
		size(func(f footprint) int64 { return f.log.bytes }),
		size(func(f footprint) int64 { return f.agents.memory }),
		count(func(f footprint) int64 { return f.agents.descriptors }),
		size(func(f footprint) int64 { return f.agentFolders.bytes }),
		count(func(f footprint) int64 { return f.agentFolders.files }),
		size(func(f footprint) int64 { return f.workerMemory }),
	}, " | ")
}
