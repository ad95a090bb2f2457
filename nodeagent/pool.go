package nodeagent

import (
	"slices"
	"sync"
	"time"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/nodeagent/worker"
)

// A pool keeps workers for further tasks of the same modules, which spares them
// loading the code and touching their buffers again.
type pool struct {
	scratchDir string
	maxIdle    int

	mu   sync.Mutex
	all  []*pooled
	idle []*pooled // oldest first
}

type pooled struct {
	*worker.Process
	modules []plan.Module
}

// take returns a worker that has run no modules but these.
func (p *pool) take(modules []plan.Module) (*pooled, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.idle, func(w *pooled) bool { return slices.Equal(w.modules, modules) }); i >= 0 {
		w := p.idle[i]
		p.idle = slices.Delete(p.idle, i, i+1)
		return w, nil
	}
	return p.startLocked(modules)
}

// start returns a new worker, which the caller must stop.
func (p *pool) start() (*pooled, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.startLocked(nil)
}

func (p *pool) startLocked(modules []plan.Module) (*pooled, error) {
	process, err := worker.Start(p.scratchDir)
	if err != nil {
		return nil, err
	}
	w := &pooled{process, modules}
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
	p.idle = append(p.idle, w)
	var oldest *pooled
	if len(p.idle) > p.maxIdle {
		oldest, p.idle = p.idle[0], p.idle[1:]
	}
	p.mu.Unlock()
	if oldest != nil {
		p.stop(oldest)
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

// usage totals the CPU time and memory of the live workers.
func (p *pool) usage() (cpu time.Duration, memoryBytes int64) {
	p.mu.Lock()
	workers := slices.Clone(p.all)
	p.mu.Unlock()
	for _, w := range workers {
		c, m := w.Usage()
		cpu, memoryBytes = cpu+c, memoryBytes+m
	}
	return cpu, memoryBytes
}
