package sysproc

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Written returns how many bytes a process has written, or 0 where there is no /proc to tell.
// Unlike gopsutil's count, it includes file systems that are held in memory.
func Written(pid int) (bytes int64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid))
	_, _ = fmt.Sscanf(string(text), "rchar: %d\nwchar: %d", new(int64), &bytes)
	return bytes
}

// Threads returns how many threads a process has, or 0 where there is no /proc to tell.
func Threads(pid int) int {
	var tasks unix.Stat_t
	if unix.Stat(fmt.Sprintf("/proc/%d/task", pid), &tasks) != nil {
		return 0
	}
	return int(tasks.Nlink) - 2 // a folder has two links, and one for each folder in it
}
