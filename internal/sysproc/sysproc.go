// Package sysproc starts child processes that do not outlive their parent.
package sysproc

import (
	"os/exec"
	"runtime"
)

// Start starts cmd, and returns a channel that gets the result of waiting for
// it. On Linux the kernel kills the child when this process dies, however it
// dies; elsewhere the child must watch a pipe.
func Start(cmd *exec.Cmd) (exited <-chan error, err error) {
	cmd.SysProcAttr = dieWithParent()
	results := make(chan error, 1)
	go func() {
		// The kernel takes the thread that started a child for its parent.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if results <- err; err == nil {
			results <- cmd.Wait()
		}
	}()
	return results, <-results
}

// Run starts cmd as Start does, and waits for it.
func Run(cmd *exec.Cmd) error {
	exited, err := Start(cmd)
	if err != nil {
		return err
	}
	return <-exited
}
