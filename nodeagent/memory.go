package nodeagent

import (
	"context"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v3/mem"
)

// memory is how much a machine has, and how much of that programs could still get.
type memory struct{ total, available int64 }

// measureMemory keeps within this process's cgroups, which gopsutil ignores.
func measureMemory(ctx context.Context) (memory, error) {
	machine, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return memory{}, err
	}
	return memory{int64(machine.Total), int64(machine.Available)}.withinCgroups(os.DirFS("/")), nil
}

// A cgroupVersion says where one version of cgroups keeps its figures.
type cgroupVersion struct{ root, limit, usage, statPrefix string }

// cgroupVersions is keyed by the controllers that a line of /proc/self/cgroup names.
var cgroupVersions = map[string]cgroupVersion{
	"memory": {"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"},
	"":       {"sys/fs/cgroup", "memory.max", "memory.current", ""},
}

// noLimit is less than the number by which version 1 says that there is none.
const noLimit = 1 << 60

// withinCgroups applies the limit of the process's cgroup, and of each above it.
// Whatever cannot be read sets no limit.
func (m memory) withinCgroups(root fs.FS) memory {
	read := func(name ...string) string {
		text, _ := fs.ReadFile(root, path.Join(name...))
		return strings.TrimSpace(string(text))
	}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(line, ":")
		v, known := cgroupVersions[controllers]
		for group = path.Join("/", group, "below"); known && group != "/"; {
			group = path.Dir(group)
			limit, err := strconv.ParseInt(read(v.root, group, v.limit), 10, 64)
			if err != nil || limit >= noLimit {
				continue
			}
			used, _ := strconv.ParseInt(read(v.root, group, v.usage), 10, 64)
			used -= v.cachedFiles(read(v.root, group, "memory.stat"))
			m = memory{min(m.total, limit), max(min(m.available, limit-used, limit), 0)}
		}
	}
	return m
}

// cachedFiles returns the part of a cgroup's usage that the kernel can take back.
func (v cgroupVersion) cachedFiles(stat string) (bytes int64) {
	for line := range strings.Lines(stat) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name == v.statPrefix+"active_file" || name == v.statPrefix+"inactive_file" {
			n, _ := strconv.ParseInt(value, 10, 64)
			bytes += n
		}
	}
	return bytes
}

// scarce reports whether the kernel is close to killing something.
func (m memory) scarce() bool { return m.available < min(m.total/8, 1<<30) }
