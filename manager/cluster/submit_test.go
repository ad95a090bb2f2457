package cluster

import (
	"strings"
	"testing"
)

// The server is tested as a real process, through the motley command.
func TestSideFileNames(t *testing.T) {
	names := sideNames{}
	for _, name := range []string{"a", "d/a", "d/b"} {
		if !names.claim(name) {
			t.Errorf("%q was refused", name)
		}
	}
	for _, name := range []string{"a", "d", "a/b", "../a", "/a", ".", "", "x\x00", strings.Repeat("x", 256) + "/a"} {
		if names.claim(name) {
			t.Errorf("%q passed", name)
		}
	}
}
