package backup

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/retry"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/journal"
	"github.com/motley/motley/manager/roster"
)

const (
	// A new snapshot is due once the entries after the last one take more room than it, and than this.
	leastTailBytes = 4 << 20

	// mostLag is how long an answer may wait for a copy. Nodes that cannot keep up must not stop the cluster.
	mostLag = 2 * time.Second
)

// A Copier keeps a backup that follows the catalog, and mirrors it on a few nodes.
// It is safe for concurrent use.
type Copier struct {
	Source
	Standing func() catalog.Standing
	Roster   *roster.Roster
	Mark     func(journal.Position) string // which the nodes are to keep
	MayCopy  func() bool                   // whether the copies that nodes have may be replaced yet
	Log      *slog.Logger

	nodes *peer.Client

	mu       sync.Mutex
	changed  chan struct{} // is closed and replaced whenever any of the rest changes
	pending  []frame
	logged   journal.Position // of the last entry
	behind   time.Time        // since when no node has had that, or zero
	current  extent
	trouble  error // why there is none
	mirrors  map[peer.ID]*mirror
	vacant   bool                  // a node has come up that may be needed
	problems map[peer.ID]time.Time // when a node last failed to keep a copy
}

// An extent is a backup, as far as it had been written at some moment.
type extent struct {
	file  *os.File
	size  int64
	stamp Stamp
}

// Follow makes c hear of each change from now on. It comes before any other call.
func (c *Copier) Follow(followed *catalog.Catalog) {
	c.nodes, c.changed = peer.NewClientByKey(), make(chan struct{})
	c.mirrors, c.problems = map[peer.ID]*mirror{}, map[peer.ID]time.Time{}
	era := c.Standing().Era
	followed.SetHooks(func(h *catalog.Hooks) {
		h.Logged = func(at journal.Position, entry []byte) {
			c.change(func() {
				c.pending, c.logged = append(c.pending, frame{Stamp: &Stamp{era, at, time.Now()}, Entry: entry}), at
				if c.behind.IsZero() {
					c.behind = time.Now()
				}
			})
		}
	})
}

func (c *Copier) change(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

// await waits until ready, which is called under the lock, or until ctx ends.
func (c *Copier) await(ctx context.Context, ready func() bool) error {
	for {
		c.mu.Lock()
		done, changed := ready(), c.changed
		c.mu.Unlock()
		if done {
			return ctx.Err()
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Settle returns once a node has every change so far, unless none can be expected to.
func (c *Copier) Settle(ctx context.Context) {
	c.mu.Lock()
	wanted, behind := c.logged, c.behind
	c.mu.Unlock()
	if behind.IsZero() {
		return
	}
	c.awaitCopy(ctx, wanted, behind.Add(mostLag)) // the change stands either way
}

// Secure reports whether a node has every change so far, or none can be expected to.
func (c *Copier) Secure(ctx context.Context) bool {
	c.mu.Lock()
	wanted := c.logged
	c.mu.Unlock()
	return c.awaitCopy(ctx, wanted, time.Now().Add(mostLag))
}

func (c *Copier) awaitCopy(ctx context.Context, wanted journal.Position, deadline time.Time) bool {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := c.await(ctx, func() bool {
		hopeless := !c.vacant
		for _, m := range c.mirrors {
			if m.has.size > 0 && m.has.stamp.Position >= wanted {
				return true
			}
			hopeless = hopeless && m.problem != nil
		}
		return hopeless || c.trouble != nil
	})
	return err == nil
}

// Run keeps the copies until ctx ends, or it finds the catalog damaged.
func (c *Copier) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer c.nodes.Close()
	defer background.Wait()
	defer stop()
	background.Go(func() { c.keepMirrors(ctx) })
	background.Go(func() { c.keepNodesTold(ctx) })
	for ctx.Err() == nil {
		err := retry.For(ctx, retry.Ever, func() (again bool, err error) {
			err = c.spool(ctx)
			c.change(func() {
				if err != nil && ctx.Err() == nil && c.trouble == nil {
					c.Log.Error("the catalog cannot be copied to nodes", "error", err)
				}
				c.trouble = err
			})
			return !errors.Is(err, catalog.ErrDamaged), err
		})
		if errors.Is(err, catalog.ErrDamaged) {
			return err
		}
	}
	return nil
}

// spool writes one backup, until it is time for a new snapshot.
func (c *Copier) spool(ctx context.Context) error {
	file, err := os.CreateTemp(c.ScratchDir, "copy")
	if err != nil {
		return err
	}
	defer file.Close() // which makes its mirrors turn to the next
	defer c.change(func() { c.current = extent{} })
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	// All but the last have been committed, and so will be in the snapshot.
	c.change(func() { c.pending = c.pending[max(len(c.pending)-1, 0):] })
	w, stamp, err := c.begin(file)
	if err != nil {
		return fmt.Errorf("take a snapshot: %w", err)
	}
	for limit := w.offset + max(w.offset, leastTailBytes); ; {
		c.change(func() { c.current, c.trouble = extent{file, w.offset, stamp}, nil })
		if err := c.await(ctx, func() bool { return len(c.pending) > 0 }); err != nil || w.offset > limit {
			return err
		}
		var frames []frame
		c.change(func() { frames = c.pending })
		for _, f := range frames {
			if f.Stamp.Position > stamp.Position {
				if stamp, err = *f.Stamp, w.write(f); err != nil {
					return err
				}
			}
		}
		c.change(func() { c.pending = c.pending[len(frames):] })
	}
}
