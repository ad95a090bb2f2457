// Package retry repeats a step that may succeed later.
package retry

import (
	"context"
	"math"
	"math/rand/v2"
	"time"
)

// Ever is a patience that does not run out.
const Ever = time.Duration(math.MaxInt64)

const firstPause, longestPause = 20 * time.Millisecond, 2 * time.Second

// For calls step until it succeeds, says that trying again is no use, or has
// gone on failing for patience. It returns the last error.
func For(ctx context.Context, patience time.Duration, step func() (again bool, err error)) error {
	var firstFailure time.Time
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		again, err := step()
		if firstFailure.IsZero() {
			firstFailure = time.Now()
		}
		if err == nil || !again || time.Since(firstFailure) >= patience {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause/2 + rand.N(pause/2)): // so that many clients do not keep step
		}
	}
}
