// Package version tells which build of Motley is running.
package version

import (
	"runtime/debug"
	"sync"
)

// release is set by the linker, for cmd/motley-release. Go itself stamps nothing in a git worktree.
var release string

// String returns the tag or the commit that is stamped on this build, or else "(devel)".
var String = sync.OnceValue(func() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
})
