package store

import (
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/motley/motley/internal/layout"
)

// Check looks at each disk, and returns the store's state.
func (s *Store) Check() layout.Space {
	problems := make([]error, len(s.disks))
	for i, d := range s.disks {
		problems[i] = d.check()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var space layout.Space
	for i, d := range s.disks {
		if (problems[i] == nil) != (d.problem == nil) {
			for _, shard := range layout.Shards() {
				s.changed[shard] = true
			}
		}
		state := layout.Disk{Path: d.dir}
		if d.problem = problems[i]; d.problem != nil {
			state.Problem = d.problem.Error()
		} else {
			state.UsedBytes, state.FreeBytes = d.used, d.free(s.config.ReserveBytes)
		}
		space.Disks = append(space.Disks, state)
		space.UsedBytes, space.FreeBytes = space.UsedBytes+state.UsedBytes, space.FreeBytes+state.FreeBytes
	}
	space.FreeBytes = max(min(space.FreeBytes, s.config.LimitBytes-space.UsedBytes), 0)
	return space
}

// TakeChanged returns the shards in which pieces have been found missing or
// damaged, or have come back, since it was last called.
func (s *Store) TakeChanged() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	shards := slices.Collect(maps.Keys(s.changed))
	clear(s.changed)
	return shards
}

// A Throttle slows a reader down.
type Throttle func(context.Context, io.Reader) io.Reader

// Verify reads a whole piece, and so finds any damage.
func (s *Store) Verify(ctx context.Context, id layout.PieceID, throttle Throttle) error {
	r, err := s.open(id)
	if err != nil {
		return err
	}
	defer r.Close()
	if _, err := io.Copy(io.Discard, throttle(ctx, r)); err != nil {
		return err
	}
	// A piece's time is that of its last check, so scrubbing survives restarts.
	return os.Chtimes(r.file.Name(), time.Time{}, time.Now())
}

// Scrub verifies each piece that has gone unchecked for age.
func (s *Store) Scrub(ctx context.Context, age time.Duration, throttle Throttle) {
	for _, shard := range layout.Shards() {
		for _, d := range s.healthy() {
			entries, _ := d.list(shard) // as in List
			for _, entry := range entries {
				if info, err := entry.Info(); err == nil && ctx.Err() == nil && time.Since(info.ModTime()) > age {
					_ = s.Verify(ctx, layout.PieceID(entry.Name()), throttle) // which notes what it finds
				}
			}
		}
	}
}
