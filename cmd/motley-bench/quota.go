package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// A quota is a cgroup that the benchmark has made, to limit one agent's CPU.
type quota struct{ dirs []string }

func newQuota(name string, cores float64) (*quota, error) {
	const root, periodMicroseconds = "/sys/fs/cgroup", 50_000
	name = fmt.Sprintf("motley-bench-%d-%s", os.Getpid(), name)
	limit := strconv.Itoa(int(cores * periodMicroseconds))
	dirs := []string{filepath.Join(root, name)}
	settings := [][2]string{{"cpu.max", fmt.Sprint(limit, " ", periodMicroseconds)}}
	if _, err := os.Stat(filepath.Join(root, "cpu", "cpu.shares")); err == nil { // version 1
		dirs = []string{filepath.Join(root, "cpu", name), filepath.Join(root, "cpuacct", name)}
		settings = [][2]string{{"cpu.cfs_period_us", fmt.Sprint(periodMicroseconds)}, {"cpu.cfs_quota_us", limit}}
	}
	q := &quota{dirs}
	var err error
	for _, dir := range dirs {
		err = errors.Join(err, os.MkdirAll(dir, 0o700))
	}
	for _, setting := range settings {
		if err == nil {
			err = os.WriteFile(filepath.Join(dirs[0], setting[0]), []byte(setting[1]), 0)
		}
	}
	if err != nil {
		q.remove()
		return nil, fmt.Errorf("make a CPU quota, which needs Linux and root: %w", err)
	}
	return q, nil
}

// wrapper returns the start of a command that runs the rest under q, on one CPU.
func (q *quota) wrapper(cpu int) []string {
	const script = `until [ "$1" = -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@"`
	return append(append([]string{"sh", "-c", script, "sh"}, q.dirs...), "--", "taskset", "-c", strconv.Itoa(cpu))
}

// remove reports whether the cgroup has gone, which it cannot while it has a process.
func (q *quota) remove() bool {
	for _, dir := range q.dirs {
		if err := os.Remove(dir); err != nil && !os.IsNotExist(err) {
			return false
		}
	}
	return true
}
