package storage

import (
	"context"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
)

// A census counts the stripes that the last survey saw, and the sound ones written
// since. One that is written during a survey may be missed or counted twice until the next.
type census struct{ api.Safety }

func (c *census) add(margin int, shape layout.Shape) {
	if c.Stripes() == 0 || margin < c.Survives {
		c.Survives = margin
	}
	switch {
	case margin < 0:
		c.Unreadable++
	case margin < shape.Tolerance():
		c.Degraded++
	default:
		c.Healthy++
	}
}

// A backlog is what is left of the mover's round.
type backlog struct {
	tasks   int
	repairs int // those of them that mend a degraded stripe
}

// asRepair counts a task as a repair until it has run.
func (k *Keeper) asRepair(do task) task {
	k.locked(func() { k.backlog.repairs++ })
	return func(ctx context.Context, intent layout.IntentID) error {
		defer k.locked(func() { k.backlog.repairs-- })
		return do(ctx, intent)
	}
}

// Safety tells how safe the stripes are, without reading the catalog.
func (k *Keeper) Safety() (s api.Safety) {
	k.locked(func() {
		s = k.census.Safety
		s.Repairs, s.Moves = k.backlog.repairs, max(k.backlog.tasks-k.backlog.repairs, 0)+len(k.recoding)
	})
	return s
}
