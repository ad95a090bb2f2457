package input

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// These give stores with flat lists of names the rules of List.

// WalkOrder compares paths name by name.
func WalkOrder(a, b string) int {
	for a != "" && b != "" {
		var x, y string
		x, a, _ = strings.Cut(a, "/")
		y, b, _ = strings.Cut(b, "/")
		if x != y {
			return cmp.Compare(x, y)
		}
	}
	return cmp.Compare(a, b)
}

// Selects reports whether a glob matches a file or a folder above it, with nothing
// hidden on the way.
func Selects(glob, file string) bool {
	if file == "" || slices.ContainsFunc(strings.Split(file, "/"), Hidden) {
		return false
	}
	for ; file != "."; file = path.Dir(file) {
		if doublestar.MatchUnvalidated(strings.TrimSuffix(glob, "/"), file) {
			return true
		}
	}
	return false
}
