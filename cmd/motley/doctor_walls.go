package main

import (
	"strings"

	"github.com/motley/motley/sdk/client"
)

// checkWalls says nothing of other systems than Linux, where there is no remedy.
func (f *findings) checkWalls(n client.Node) {
	if len(n.MissingWalls) > 0 && strings.HasPrefix(n.Platform, "linux/") {
		f.add("walls", n.Name, "its workers run without "+strings.Join(n.MissingWalls, " and "),
			"run a current agent on Linux 5.13 or later, with landlock in the kernel's lsm= list; in a container, allow the landlock_* and seccomp system calls")
	}
}
