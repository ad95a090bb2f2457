// Package version tells which build of Motley is running.
package version

import (
	"runtime/debug"
	"sync"
)

// String returns the tag or the commit that Go stamped on this build, or else "(devel)".
var String = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
})
