package cgroup

import (
	"testing"
	"testing/fstest"
	"time"
)

type files map[string]string

func (f files) system() System {
	root := fstest.MapFS{}
	for path, text := range f {
		root[path] = &fstest.MapFile{Data: []byte(text)}
	}
	return System{root}
}

func TestMemoryLimits(t *testing.T) {
	for name, c := range map[string]struct {
		files
		want Memory
	}{
		"none": {nil, Memory{1000, 900}},
		"version 2, limited above": {files{
			"proc/self/cgroup":               "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max":   "max\n",
			"sys/fs/cgroup/a/memory.max":     "500\n",
			"sys/fs/cgroup/a/memory.current": "450\n",
			"sys/fs/cgroup/a/memory.stat":    "anon 150\nactive_file 100\ninactive_file 200\n",
		}, Memory{500, 350}},
		"version 1, in a container": {files{
			"proc/self/cgroup":                           "5:cpu:/x\n4:memory:/not/mounted/here\n0::/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "400\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "300\n",
			"sys/fs/cgroup/memory/memory.stat":           "active_file 1\ntotal_active_file 50\n",
		}, Memory{400, 150}},
		"version 1, unlimited": {files{
			"proc/self/cgroup":                           "4:memory:/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
		}, Memory{1000, 900}},
	} {
		if got := c.system().Limit(Memory{1000, 900}); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestTheTightestQuotaCounts(t *testing.T) {
	for name, f := range map[string]files{
		"version 1": {
			"proc/self/cgroup": "2:cpu,cpuacct:/a/b\n0::/\n", "proc/7/cgroup": "2:cpu,cpuacct:/a\n", "proc/8/cgroup": "2:cpu,cpuacct:/ab\n",
			"sys/fs/cgroup/cpu/a/b/cpu.cfs_quota_us": "-1\n", "sys/fs/cgroup/cpu/a/b/cpu.cfs_period_us": "100000\n",
			"sys/fs/cgroup/cpu/a/cpu.cfs_quota_us": "50000\n", "sys/fs/cgroup/cpu/a/cpu.cfs_period_us": "100000\n",
			"sys/fs/cgroup/cpuacct/a/cpuacct.usage": "3000000000\n",
		},
		"version 2": {
			"proc/self/cgroup": "0::/a/b\n", "proc/7/cgroup": "0::/a/c\n", "proc/8/cgroup": "0::/\n",
			"sys/fs/cgroup/a/b/cpu.max": "200000 100000\n", "sys/fs/cgroup/a/cpu.max": "25000 50000\n", "sys/fs/cgroup/cpu.max": "max 100000\n",
			"sys/fs/cgroup/a/cpu.stat": "usage_usec 3000000\nuser_usec 1\n",
		},
	} {
		if q, found := f.system().Quota(); !found || q.Cores != 0.5 || q.Used() != 3*time.Second || !q.Covers(7) || q.Covers(8) {
			t.Errorf("%s: got %v cores, %v used, covering %t and %t", name, q.Cores, q.Used(), q.Covers(7), q.Covers(8))
		}
	}
	if q, found := (files{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "max 100000\n"}).system().Quota(); found {
		t.Errorf("got a quota of %v cores", q.Cores)
	}
}
