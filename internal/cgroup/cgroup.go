// Package cgroup reads the limits that Linux's control groups put on a process, in
// either version. Whatever cannot be read sets no limit, so other systems have none.
package cgroup

import (
	"io/fs"
	"iter"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A System is a file system that has /proc and /sys.
type System struct{ fs.FS }

// Host is this machine.
var Host = System{os.DirFS("/")}

// A group is one cgroup, as one controller sees it.
type group struct {
	System
	controller string // or "" in version 2
	path       string
}

// groupOf returns the group of a process, which may be "self".
func (s System) groupOf(process, controller string) (g group, found bool) {
	text, _ := fs.ReadFile(s, path.Join("proc", process, "cgroup"))
	for line := range strings.Lines(string(text)) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, name, _ := strings.Cut(line, ":")
		if slices.Contains(strings.Split(controllers, ","), controller) {
			return group{s, controller, path.Join("/", name)}, true
		} else if controllers == "" {
			g, found = group{s, "", path.Join("/", name)}, true
		}
	}
	return g, found
}

// own yields this process's group, and each one above it.
func (s System) own(controller string) iter.Seq[group] {
	return func(yield func(group) bool) {
		g, more := s.groupOf("self", controller)
		for more && yield(g) {
			more, g.path = g.path != "/", path.Dir(g.path)
		}
	}
}

// file returns the path of one of g's files, given its names in versions 1 and 2.
func (g group) file(v1, v2 string) string {
	if g.controller == "" {
		return path.Join("sys/fs/cgroup", g.path, v2)
	}
	return path.Join("sys/fs/cgroup", g.controller, g.path, v1)
}

func (g group) words(v1, v2 string) []string {
	text, _ := fs.ReadFile(g, g.file(v1, v2))
	return strings.Fields(string(text))
}

// number returns the word at i, or 0 if that is no number.
func number(words []string, i int) (n int64) {
	if i >= 0 && i < len(words) {
		n, _ = strconv.ParseInt(words[i], 10, 64)
	}
	return n
}

func statistic(words []string, name string) int64 {
	if i := slices.Index(words, name); i >= 0 {
		return number(words, i+1)
	}
	return 0
}

// Memory is how much there is, and how much of that programs could still get.
type Memory struct{ Total, Available int64 }

// Limit applies this process's limits to the machine's memory.
func (s System) Limit(m Memory) Memory {
	const noLimit = 1 << 60 // version 1 says so by a larger number
	for g := range s.own("memory") {
		limit := number(g.words("memory.limit_in_bytes", "memory.max"), 0)
		if limit <= 0 || limit >= noLimit {
			continue
		}
		stats, prefix := g.words("memory.stat", "memory.stat"), ""
		if g.controller != "" {
			prefix = "total_"
		}
		// The kernel can take cached files back.
		used := number(g.words("memory.usage_in_bytes", "memory.current"), 0) - statistic(stats, prefix+"active_file") - statistic(stats, prefix+"inactive_file")
		m = Memory{min(m.Total, limit), max(min(m.Available, limit-used, limit), 0)}
	}
	return m
}

// A Quota is a limit on the CPU time of a group.
type Quota struct {
	Cores float64
	group group
}

// Quota returns the tightest that this process is under, if there is any.
func (s System) Quota() (q Quota, found bool) {
	for g := range s.own("cpu") {
		words := append(g.words("cpu.cfs_quota_us", "cpu.max"), g.words("cpu.cfs_period_us", "cpu.max")...)
		if quota, period := float64(number(words, 0)), float64(number(words, 1)); quota > 0 && period > 0 && (!found || quota/period < q.Cores) {
			q, found = Quota{quota / period, g}, true
		}
	}
	return q, found
}

// Used returns a running total of the CPU time that has counted against q.
func (q Quota) Used() time.Duration {
	g := q.group
	if g.controller == "" {
		return time.Duration(statistic(g.words("", "cpu.stat"), "usage_usec")) * time.Microsecond
	}
	g.controller = "cpuacct"
	return time.Duration(number(g.words("cpuacct.usage", ""), 0))
}

// Covers reports whether a process is under q.
func (q Quota) Covers(pid int) bool {
	g, found := q.group.groupOf(strconv.Itoa(pid), "cpu")
	return found && strings.HasPrefix(g.path+"/", strings.TrimSuffix(q.group.path, "/")+"/")
}

// Yield gives this process's group about the CPU weight of nice 15. A nice value
// counts only within a group, and a service manager gives each service its own.
//
// It does nothing if the group has another process, if someone has set its weight,
// or if it may not.
func Yield() {
	g, found := Host.groupOf("self", "cpu")
	if !found || !slices.Equal(g.words("cgroup.procs", "cgroup.procs"), []string{strconv.Itoa(os.Getpid())}) {
		return
	}
	usual, low := int64(1024), "36"
	if g.controller == "" {
		usual, low = 100, "3"
	}
	if number(g.words("cpu.shares", "cpu.weight"), 0) == usual {
		_ = os.WriteFile("/"+g.file("cpu.shares", "cpu.weight"), []byte(low), 0) // its owner decides who may
	}
}
