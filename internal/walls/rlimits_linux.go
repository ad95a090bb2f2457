package walls

import (
	"cmp"

	"golang.org/x/sys/unix"
)

const mostOpenFiles = 16 << 10

func lowerLimits(Rules) error {
	// A core dump would be a file of any size, and outside the walls.
	return cmp.Or(setLimit(0, unix.RLIMIT_CORE, 0), setLimit(0, unix.RLIMIT_NOFILE, mostOpenFiles))
}

// CapMemory makes the kernel refuse another process more than so many bytes of writable
// memory, touched or not. The cap can be moved again, but not from inside the walls.
func CapMemory(pid int, bytes int64) error { return setLimit(pid, unix.RLIMIT_DATA, uint64(bytes)) }

// setLimit sets a soft limit, within the hard one.
func setLimit(pid, resource int, value uint64) error {
	var limit unix.Rlimit
	if err := unix.Prlimit(pid, resource, nil, &limit); err != nil {
		return err
	}
	limit.Cur = min(value, limit.Max)
	return unix.Prlimit(pid, resource, &limit, nil)
}
