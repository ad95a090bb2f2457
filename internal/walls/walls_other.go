//go:build !linux

package walls

// Available returns no walls: they are all Linux's.
func Available() []string { return nil }

// Raise has no walls to raise.
func Raise(Rules) error { return nil }

// CapMemory has no cap to set.
func CapMemory(int, int64) error { return nil }
