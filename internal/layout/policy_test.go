package layout

import "testing"

func TestPolicies(t *testing.T) {
	for policy, want := range map[Policy][3]int{"default": {2, 1, 2}, "replica-1": {1, 0, 1}, "replica-3": {3, 2, 2}, "rs-10-4": {14, 4, 11}} {
		s, err := policy.Shape(2)
		if got := [3]int{s.Width(), s.Tolerance(), s.Quorum()}; err != nil || got != want || s.For(1).Tolerance() != s.Tolerance() {
			t.Errorf("%s has width, tolerance and quorum %v, %v", policy, got, err)
		}
	}
	for _, policy := range []Policy{"", "rs", "replica-0", "replica-3x", "rs-1-2", "rs-3-0", "rs-3", "rs-30-3", "rs-3-2-1", "rs-9223372036854775807-1"} {
		if _, err := policy.Shape(100); err == nil {
			t.Errorf("%q passed", policy)
		}
	}
}
