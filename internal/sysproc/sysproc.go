// Package sysproc starts child processes that do not outlive their parent.
package sysproc

import (
	"os/exec"
	"runtime"
)

// A Priority is a claim on the CPU, as a nice value.
type Priority int

// The priorities.
const (
	Normal Priority = 0
	Low    Priority = 15
)

// Start starts cmd, and returns a channel that gets the result of waiting for
// it. On Linux the kernel kills the child when this process dies, however it
// dies; elsewhere the child must watch a pipe.
func Start(cmd *exec.Cmd) (exited <-chan error, err error) { return StartAt(cmd, Normal) }

// StartAt is Start with a priority.
func StartAt(cmd *exec.Cmd, priority Priority) (exited <-chan error, err error) {
	started, ended := make(chan error, 1), make(chan error, 1)
	go func() {
		// The kernel takes the thread that started a child for its parent. It stays
		// locked, so that it ends here along with its priority.
		runtime.LockOSThread()
		err := start(cmd, priority)
		if started <- err; err == nil {
			ended <- cmd.Wait()
		}
	}()
	return ended, <-started
}

// Run starts cmd as Start does, and waits for it.
func Run(cmd *exec.Cmd) error {
	exited, err := Start(cmd)
	if err != nil {
		return err
	}
	return <-exited
}
