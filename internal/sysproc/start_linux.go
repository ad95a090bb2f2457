package sysproc

import (
	"os/exec"
	"syscall"
)

func start(cmd *exec.Cmd, priority Priority) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	// Each thread has its own priority, so a child must inherit it before it has many.
	if priority != Normal {
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, 0, int(priority)) // ours may be lower already
	}
	return cmd.Start()
}
