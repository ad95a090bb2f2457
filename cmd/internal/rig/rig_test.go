package rig

import (
	"context"
	"testing"
)

// The rest is exercised by the motley command's tests.
func TestUntilSaysWhatNeverHappened(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Until(ctx, "pigs fly", func() bool { return false }); err == nil || err.Error() != "gave up waiting until pigs fly" {
		t.Errorf("got %v", err)
	}
}
