package worker

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v3/disk"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/sysproc"
)

const (
	// mostThreads is far more than Go's runtime starts on any machine.
	mostThreads = 2000

	// diskReserve is what a task that writes much must leave free.
	diskReserve = 1 << 30
)

// Limits are what a worker is killed for passing.
type Limits struct {
	// Timeout is how long a guest may run or sleep without reading its input or
	// writing its output, or how much CPU time compiling may take.
	Timeout time.Duration

	// MemoryBytes caps the whole process. It catches what a guest's own limit
	// does not cover, such as its tables.
	MemoryBytes int64
}

// period returns how often the limits are checked.
func (l Limits) period() time.Duration {
	return min(max(l.Timeout/8, 10*time.Millisecond), 100*time.Millisecond)
}

// mappedBytes is the kernel's cap, which holds between checks too. It counts memory that is
// never touched: the arena's gaps, those in Go's heap, and threads' stacks.
func (l Limits) mappedBytes(req *Request) int64 {
	return l.MemoryBytes + plan.Arenas*int64(req.Task.Settings.BufferBytes) + 1<<30 + int64(runtime.NumCPU())*16<<20
}

// A watchdog samples a worker once a period. It charges a running guest with
// CPU time and not the clock's, so a starved or suspended one is not blamed.
type watchdog struct {
	process *Process
	req     *Request
	limits  Limits

	primed  bool
	moves   uint64
	cpu     time.Duration
	stalled time.Duration
	written int64 // by the process, before the first check
}

func (w *watchdog) check() error {
	cpu, memory := w.process.Usage()
	if memory > w.limits.MemoryBytes {
		return w.outOfMemory()
	}
	if sysproc.Threads(w.process.cmd.Process.Pid) > mostThreads {
		return fmt.Errorf("the worker process started more than the limit of %d threads", mostThreads)
	}
	err := cmp.Or(w.checkProgress(cpu), w.checkDisks())
	w.primed = true
	return err
}

func (w *watchdog) outOfMemory() error {
	limit := humanize.IBytes(uint64(w.limits.MemoryBytes))
	if m := w.req.Compile; m != nil {
		return fmt.Errorf("%s: out of memory: compiling it takes more than the limit of %s for a module of its size", m.Name, limit)
	}
	return fmt.Errorf("out of memory: the worker process, with its guests' tables and stacks, needs more than %s (see --memory)", limit)
}

func (w *watchdog) checkProgress(cpu time.Duration) error {
	board := w.process.board
	switch moves, activity := board.moves.Load(), board.activity.Load(); {
	case w.req.Compile != nil:
		w.stalled = cpu
	case moves != w.moves || !w.primed:
		w.moves, w.stalled = moves, 0
	case activity == inGuest:
		w.stalled += max(cpu-w.cpu, 0)
	case activity == guestAsleep:
		w.stalled += w.limits.period()
	}
	switch w.cpu = cpu; {
	case w.stalled < w.limits.Timeout:
		return nil
	case w.req.Compile != nil:
		return fmt.Errorf("%s: timed out: compiling it takes more than the limit of %s of CPU time", w.req.Compile.Name, w.limits.Timeout)
	}
	return fmt.Errorf("timed out: the guest went %s without reading input or writing output (see --timeout)", w.limits.Timeout)
}

// checkDisks stops a task before it fills a disk. One that has written less than
// is left is not the cause, and may go on.
func (w *watchdog) checkDisks() error {
	written := sysproc.Written(w.process.cmd.Process.Pid)
	if !w.primed {
		w.written = written
	}
	if written -= w.written; written <= 0 {
		return nil
	}
	dirs := []string{w.process.home}
	if path := w.req.outputPath(); path != "" {
		dirs = append(dirs, filepath.Dir(path))
	}
	for _, dir := range dirs {
		// Some file systems do not know their size.
		if space, err := disk.Usage(dir); err == nil && space.Total > 0 && space.Free < uint64(min(written, diskReserve)) {
			return fmt.Errorf("stopped after writing %s, with %s free in %s: soon there would be %w",
				humanize.IBytes(uint64(written)), humanize.IBytes(space.Free), dir, syscall.ENOSPC)
		}
	}
	return nil
}
