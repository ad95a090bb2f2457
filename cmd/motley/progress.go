package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/motley/motley/manager"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/sched"
)

const (
	progressPeriod = 150 * time.Millisecond
	barSteps       = 1000
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// showProgress shows a bar, if asked to, until stop is called. Without one it
// still says when the job is waiting for memory, which may take for ever.
func showProgress(w io.Writer, job *manager.Job, withBar bool) (stop func()) {
	stopped := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		var bar progressBar
		defer bar.remove()
		ticker := time.NewTicker(progressPeriod)
		defer ticker.Stop()
		for warned := false; ; {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			switch status, running := job.Status(); {
			case running && withBar:
				bar.show(w, status)
			case status.Blocked == sched.NoMemory && !warned:
				fmt.Fprintln(w, describeStatus(status))
				warned = true
			}
		}
	})
	return func() {
		close(stopped)
		showing.Wait()
	}
}

// A progressBar appears when it is first shown, so a quick job has none.
type progressBar struct {
	screen *mpb.Progress
	bar    *mpb.Bar

	mu   sync.Mutex
	text string
}

func (p *progressBar) show(w io.Writer, status core.Status) {
	p.mu.Lock()
	p.text = describeStatus(status)
	p.mu.Unlock()
	if p.screen == nil {
		p.screen = mpb.New(mpb.WithOutput(w), mpb.WithRefreshRate(progressPeriod))
		p.bar = p.screen.AddBar(0, mpb.BarWidth(24), mpb.AppendDecorators(decor.Any(func(decor.Statistics) string {
			p.mu.Lock()
			defer p.mu.Unlock()
			return p.text
		})))
		p.bar.SetTotal(barSteps, false)
	}
	stage := currentStage(status)
	p.bar.SetCurrent(int64(stage.Progress / float64(stage.Tasks) * barSteps))
}

func (p *progressBar) remove() {
	if p.screen != nil {
		p.bar.Abort(true)
		p.screen.Wait()
	}
}

func currentStage(status core.Status) core.StageStatus {
	for _, stage := range status.Stages {
		if stage.Done < stage.Tasks {
			return stage
		}
	}
	return status.Stages[len(status.Stages)-1]
}

func describeStatus(status core.Status) string {
	if status.Blocked == sched.NoMemory {
		return fmt.Sprintf("waiting for %s of free memory (see --memory and --buffer)", humanize.IBytes(uint64(status.TaskMemory)))
	}
	stage := currentStage(status)
	return fmt.Sprintf("%s %d/%d, %d running, EAC %d", stage.Kind, stage.Done, stage.Tasks, status.Running, status.EAC)
}
