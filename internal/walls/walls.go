// Package walls confines a process with what its kernel offers, so that code which has
// taken the process over can reach nothing but the descriptors and folders that it was given.
//
// A wall that the kernel lacks is left out, and [Available] says so. One that it has is
// either raised, or the process must not go on.
package walls

import "slices"

// The walls, by the names that users see.
const (
	Landlock = "landlock" // no files but its own
	Seccomp  = "seccomp"  // no system calls but a few
	Rlimits  = "rlimits"  // caps on memory and open files
)

// Rules are the folders that a confined process may use.
type Rules struct {
	Home     string   // in which it may make, change and remove plain files and folders
	Readable []string // of which those that are not there are left out
}

// Sort divides all the walls into those that are among names, and the rest.
func Sort(names []string) (present, missing []string) {
	for _, wall := range []string{Landlock, Seccomp, Rlimits} {
		if slices.Contains(names, wall) {
			present = append(present, wall)
		} else {
			missing = append(missing, wall)
		}
	}
	return present, missing
}
