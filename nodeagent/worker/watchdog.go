package worker

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// Limits are what a worker is killed for passing.
type Limits struct {
	// Timeout is how long a guest may run or sleep without reading its input or
	// writing its output.
	Timeout time.Duration

	// MemoryBytes caps the whole process. It catches what a guest's own limit
	// does not cover, such as its tables.
	MemoryBytes int64
}

// period returns how often the limits are checked.
func (l Limits) period() time.Duration {
	return min(max(l.Timeout/8, 10*time.Millisecond), 100*time.Millisecond)
}

// A watchdog samples a worker once a period. It charges a running guest with
// CPU time and not the clock's, so a starved or suspended one is not blamed.
type watchdog struct {
	process *Process
	limits  Limits

	moves   uint64
	cpu     time.Duration
	stalled time.Duration
	primed  bool
}

func (w *watchdog) check() error {
	board := w.process.board
	cpu, memory := w.process.Usage()
	if memory > w.limits.MemoryBytes {
		return fmt.Errorf("out of memory: the worker process grew past %s (see --memory)", humanize.IBytes(uint64(w.limits.MemoryBytes)))
	}
	switch moves, activity := board.moves.Load(), board.activity.Load(); {
	case moves != w.moves || !w.primed:
		w.moves, w.stalled, w.primed = moves, 0, true
	case activity == inGuest:
		w.stalled += max(cpu-w.cpu, 0)
	case activity == guestAsleep:
		w.stalled += w.limits.period()
	}
	w.cpu = cpu
	if w.stalled >= w.limits.Timeout {
		return fmt.Errorf("timed out: the guest went %s without reading input or writing output (see --timeout)", w.limits.Timeout)
	}
	return nil
}
