//go:build !linux

package sysproc

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }
