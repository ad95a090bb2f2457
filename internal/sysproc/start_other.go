//go:build !linux

package sysproc

import (
	"os/exec"
	"syscall"
)

func start(cmd *exec.Cmd, priority Priority) error {
	err := cmd.Start()
	if err == nil && priority != Normal {
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, cmd.Process.Pid, int(priority)) // ours may be lower already
	}
	return err
}
