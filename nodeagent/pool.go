package nodeagent

import (
	"slices"
	"sync"
	"time"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/sysproc"
	"github.com/motley/motley/nodeagent/worker"
)

// A pool keeps workers for further tasks of the same owner and modules, which
// spares them loading the code and touching their buffers again.
type pool struct {
	scratchDir string
	maxIdle    int
	priority   sysproc.Priority

	mu   sync.Mutex
	all  []*pooled
	idle []*pooled // oldest first
}

type pooled struct {
	*worker.Process
	owner    string
	modules  []plan.Module
	lastUsed time.Time
}

// take returns a worker that has run no modules but those of a job, or of its workflow.
func (p *pool) take(s plan.Settings) (*pooled, error) {
	owner, modules := s.Owner, s.Modules
	if s.Family != "" {
		modules = []plan.Module{{Digest: s.Family}}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.idle, func(w *pooled) bool { return w.owner == owner && slices.Equal(w.modules, modules) }); i >= 0 {
		w := p.idle[i]
		p.idle = slices.Delete(p.idle, i, i+1)
		return w, nil
	}
	return p.startLocked(owner, modules)
}

// start returns a new worker, which the caller must stop.
func (p *pool) start() (*pooled, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.startLocked("", nil)
}

func (p *pool) startLocked(owner string, modules []plan.Module) (*pooled, error) {
	process, err := worker.Start(p.scratchDir, p.priority)
	if err != nil {
		return nil, err
	}
	w := &pooled{Process: process, owner: owner, modules: modules}
	p.all = append(p.all, w)
	return w, nil
}

// put takes back a worker, alive or not.
func (p *pool) put(w *pooled) {
	if !w.Alive() {
		p.stop(w)
		return
	}
	p.mu.Lock()
	w.lastUsed, p.idle = time.Now(), append(p.idle, w)
	p.mu.Unlock()
	p.trim(false)
}

// trim stops the idle workers that are too many, or have been idle too long, or else all.
func (p *pool) trim(all bool) {
	const maxIdleTime = 30 * time.Second
	p.mu.Lock()
	var surplus []*pooled
	for len(p.idle) > p.maxIdle || len(p.idle) > 0 && (all || time.Since(p.idle[0].lastUsed) > maxIdleTime) {
		surplus, p.idle = append(surplus, p.idle[0]), p.idle[1:]
	}
	p.mu.Unlock()
	for _, w := range surplus {
		p.stop(w)
	}
}

func (p *pool) stop(w *pooled) {
	w.Stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = slices.DeleteFunc(p.all, func(other *pooled) bool { return other == w })
}

// close stops every worker. None may be in use.
func (p *pool) close() {
	var stopping sync.WaitGroup
	for _, w := range p.idle {
		stopping.Go(func() { p.stop(w) })
	}
	stopping.Wait()
}

// memory totals that of the live workers.
func (p *pool) memory() (total int64) {
	p.mu.Lock()
	workers := slices.Clone(p.all)
	p.mu.Unlock()
	for _, w := range workers {
		_, bytes := w.Usage()
		total += bytes
	}
	return total
}
