package walls

import (
	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// landlockVersion returns 0 if the kernel lacks Landlock, or was booted without it.
func landlockVersion() int {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
}

// restrictFiles also shuts off TCP, signals and abstract sockets, where the kernel can.
func restrictFiles(rules Rules) error {
	// Nothing may be executed, and no link, pipe or device made.
	const read = ll.AccessFSReadFile | ll.AccessFSReadDir
	home := landlock.PathAccess(read|ll.AccessFSWriteFile|ll.AccessFSTruncate|
		ll.AccessFSMakeReg|ll.AccessFSRemoveFile|ll.AccessFSMakeDir|ll.AccessFSRemoveDir, rules.Home)
	// Version 1 cannot allow moves between folders. Asked to, the library would restrict nothing.
	if landlockVersion() > 1 {
		home = home.WithRefer()
	}
	return landlock.V7.BestEffort().Restrict(home, landlock.PathAccess(read, rules.Readable...).IgnoreIfMissing())
}
