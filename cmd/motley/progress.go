package main

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/motley/motley/internal/api"
)

const (
	progressPeriod = 150 * time.Millisecond
	barSteps       = 1000
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// A meter is a progress bar on a terminal. It appears only after a moment, so a
// quick step has none. It is safe for concurrent use.
type meter struct {
	wanted bool
	text   atomic.Pointer[string]

	mu     sync.Mutex
	since  time.Time
	screen *mpb.Progress
	bar    *mpb.Bar
	said   map[string]bool
}

func newMeter(hidden bool) *meter {
	return &meter{wanted: !hidden && isTerminal(os.Stderr), since: time.Now(), said: map[string]bool{}}
}

func (m *meter) show(text string, fraction float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.text.Store(&text); !m.wanted || time.Since(m.since) < progressPeriod {
		return
	}
	if m.screen == nil {
		m.screen = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithRefreshRate(progressPeriod))
		m.bar = m.screen.AddBar(0, mpb.BarWidth(24), mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *m.text.Load() })))
		m.bar.SetTotal(barSteps, false)
	}
	m.bar.SetCurrent(int64(fraction * barSteps))
}

// sayOnce prints a line above the bar, unless it has before.
func (m *meter) sayOnce(line string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.said[line] {
		m.said[line] = true
		m.print(line)
	}
}

func (m *meter) say(line string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.print(line)
}

func (m *meter) print(line string) {
	m.clear()
	fmt.Fprintln(os.Stderr, printable(line))
}

func (m *meter) remove() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clear()
}

func (m *meter) clear() {
	if m.screen != nil {
		m.bar.Abort(true)
		m.screen.Wait()
	}
	m.screen, m.since = nil, time.Now()
}

// showJob says why a job is waiting even if there is no bar, since that may be for ever.
func (m *meter) showJob(label string, p api.Progress) {
	if p.Waiting != "" {
		m.sayOnce("waiting: " + p.Waiting)
	}
	for _, stage := range p.Stages {
		if stage.Done < stage.Tasks {
			text := label + fmt.Sprintf("%s %d/%d, %d running, EAC %d  %.40s", stage.Kind, stage.Done, stage.Tasks, p.Running, p.EAC, oneLine(stage.Status))
			m.show(text, stage.Progress/float64(stage.Tasks))
			return
		}
	}
}

func (m *meter) showBytes(verb string) func(done, total int64) {
	return func(done, total int64) {
		if total == 0 {
			m.show(verb+" "+size(done), 0)
		} else {
			m.show(fmt.Sprintf("%s %s of %s", verb, size(done), size(total)), float64(done)/float64(total))
		}
	}
}
