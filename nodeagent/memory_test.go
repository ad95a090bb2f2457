package nodeagent

import (
	"context"
	"log/slog"
	"testing"
	"testing/fstest"
	"time"

	"github.com/motley/motley/internal/plan"
)

func TestCgroupsLimitMemory(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  memory
	}{
		"none": {nil, memory{1000, 900}},
		"version 2, limited above": {map[string]string{
			"proc/self/cgroup":               "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max":   "max\n",
			"sys/fs/cgroup/a/memory.max":     "500\n",
			"sys/fs/cgroup/a/memory.current": "450\n",
			"sys/fs/cgroup/a/memory.stat":    "anon 150\nactive_file 100\ninactive_file 200\n",
		}, memory{500, 350}},
		"version 1, in a container": {map[string]string{
			"proc/self/cgroup":                           "5:cpu:/x\n4:memory:/not/mounted/here\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "400\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "300\n",
			"sys/fs/cgroup/memory/memory.stat":           "active_file 1\ntotal_active_file 50\n",
		}, memory{400, 150}},
		"version 1, unlimited": {map[string]string{
			"proc/self/cgroup":                           "4:memory:/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
		}, memory{1000, 900}},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := (memory{1000, 900}).withinCgroups(root); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestTheYoungestTasksAreShedUntilTheRestFit(t *testing.T) {
	a := Agent{config: Config{Log: slog.New(slog.DiscardHandler)}, running: map[plan.AttemptID]*attempt{}}
	var running []context.Context
	for i := range 4 {
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		running, a.running[plan.AttemptID{Number: i}] = append(running, ctx), &attempt{memoryBytes: 100, started: time.Unix(int64(i), 0), cancel: cancel}
	}
	a.headroom.MemoryBytes = 250
	a.shed()
	for i, ctx := range running {
		if shed := ctx.Err() != nil; shed != (i >= 2) {
			t.Errorf("task %d: shed is %t", i, shed)
		}
	}
}
