package nodeagent

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/motley/motley/internal/plan"
)

func TestTheYoungestTasksAreShedUntilTheRestFit(t *testing.T) {
	a := Agent{config: Config{Log: slog.New(slog.DiscardHandler)}, running: map[plan.AttemptID]*attempt{}}
	var running []context.Context
	for i := range 4 {
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		running, a.running[plan.AttemptID{Number: i}] = append(running, ctx), &attempt{memoryBytes: 100, started: time.Unix(int64(i), 0), cancel: cancel}
	}
	a.headroom.MemoryBytes = 250
	a.shed()
	for i, ctx := range running {
		if shed := ctx.Err() != nil; shed != (i >= 2) {
			t.Errorf("task %d: shed is %t", i, shed)
		}
	}
}
