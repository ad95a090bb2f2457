package sysproc

import "golang.org/x/sys/unix"

// MayRunOn returns a test of whether a process may use a CPU.
func MayRunOn(pid int) func(cpu int) bool {
	var set unix.CPUSet
	err := unix.SchedGetaffinity(pid, &set)
	return func(cpu int) bool { return err != nil || set.IsSet(cpu) }
}

// Pin keeps the calling thread, and the processes that it starts, on one CPU.
func Pin(cpu int) error {
	var set unix.CPUSet
	set.Set(cpu)
	return unix.SchedSetaffinity(0, &set)
}
