package main

import (
	"context"
	"runtime"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/motley/motley/internal/sysproc"
)

// A neighbour is the other program on a busy machine: a service that hashes requests
// on one CPU, at normal priority.
type neighbour struct {
	cpu      int
	requests int64
	busy     time.Duration
}

// serve works flat out for a while, or until ctx ends.
func (n *neighbour) serve(ctx context.Context, period time.Duration) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends here
		err, start, request := sysproc.Pin(n.cpu), time.Now(), make([]byte, 32<<10)
		for ; err == nil && ctx.Err() == nil && time.Since(start) < period; n.requests++ {
			for range 16 {
				request[0] = byte(xxh3.Hash(request))
			}
		}
		n.busy += time.Since(start)
		done <- err
	}()
	return <-done
}

// alternate is busy and idle by turns, until ctx ends.
func (n *neighbour) alternate(ctx context.Context, period time.Duration) (err error) {
	for err == nil && ctx.Err() == nil {
		err = n.serve(ctx, period)
		sleep(ctx, period)
	}
	return err
}

func (n *neighbour) throughput() float64 { return float64(n.requests) / n.busy.Seconds() }

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
