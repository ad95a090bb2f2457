package walls

import (
	"fmt"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

type wall struct {
	name      string
	available func() bool
	raise     func(Rules) error
}

// Seccomp comes last, since it forbids the calls that raise the others.
var all = []wall{
	{Rlimits, func() bool { return true }, lowerLimits},
	{Landlock, func() bool { return landlockVersion() > 0 }, restrictFiles},
	{Seccomp, canFilterCalls, filterCalls},
}

// Available returns the walls that [Raise] raises on this machine.
var Available = sync.OnceValue(func() (names []string) {
	for _, w := range all {
		if w.available() {
			names = append(names, w.name)
		}
	}
	return names
})

// Raise confines every thread of this process, for good. Of the descriptors that the process
// has inherited, it keeps the standard three and those that are marked close-on-exec.
func Raise(rules Rules) error {
	closeInherited()
	for _, w := range all {
		if !w.available() {
			continue
		}
		if err := w.raise(rules); err != nil {
			return fmt.Errorf("raise the wall %s: %w", w.name, err)
		}
	}
	return nil
}

// closeInherited closes what a shell or a service manager left open for our parent.
func closeInherited() {
	open, _ := os.ReadDir("/proc/self/fd") // without /proc, no worker could have been started
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && fd > unix.Stderr && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd) // it is gone even if this fails
		}
	}
}
