package member

import (
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/wire"
)

// A member is tested as a real process, through the motley command.

func TestReadersShareTheBackgroundRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle, start := newThrottle(1<<20), time.Now()
		var readers sync.WaitGroup
		for range 3 {
			readers.Go(func() {
				_, _ = io.Copy(io.Discard, throttle(t.Context(), strings.NewReader(strings.Repeat("x", 2<<20))))
			})
		}
		if readers.Wait(); time.Since(start).Round(time.Second) != 5*time.Second {
			t.Errorf("6 MiB, of which one is a burst, took %v on the test's own clock", time.Since(start))
		}
	})
}

func TestAPastManagerCanDeleteNothing(t *testing.T) {
	l := link{epoch: 2}
	if _, err := l.do(t.Context(), wire.Chore{Epoch: 1, Delete: []layout.PieceID{layout.NewIntentID().NewPiece()}}); err == nil {
		t.Error("the chore was done")
	}
}
