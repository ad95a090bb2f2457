package api

import (
	"fmt"
	"testing"
)

func TestRoles(t *testing.T) {
	for role, want := range map[Role]string{Agent: "[agent]", Viewer: "[viewer]", User: "[viewer user]", Admin: "[viewer user admin]", "": "[]"} {
		var got []Role
		for _, other := range []Role{Agent, Viewer, User, Admin} {
			if role.Includes(other) {
				got = append(got, other)
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%q includes %v", role, got)
		}
	}
}
