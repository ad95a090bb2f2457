package nodeagent

import (
	"cmp"
	"fmt"
	"maps"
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
	cacheDir   string
	maxIdle    int
	priority   sysproc.Priority

	mu   sync.Mutex
	all  []*pooled
	idle []*pooled // oldest first
}

type pooled struct {
	*worker.Process
	owner    string
	family   string            // stands for the modules of a job, or of its workflow
	code     map[string]string // that its walls let it read, by digest
	lastUsed time.Time
	restedAt *time.Duration // its CPU time when it was first seen idle
}

// take returns a worker that has run no modules but those of a job, or of its workflow.
func (p *pool) take(s plan.Settings) (*pooled, error) {
	wanted := &pooled{owner: s.Owner, family: s.Family, code: map[string]string{}}
	for _, m := range s.Modules {
		wanted.code[m.Digest] = codeDir(p.cacheDir, m.Digest)
	}
	if wanted.family == "" {
		wanted.family = fmt.Sprint(slices.Sorted(maps.Keys(wanted.code)))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.idle, func(w *pooled) bool { return w.related(wanted) && w.mayRun(s.Modules) }); i >= 0 {
		w := p.idle[i]
		p.idle = slices.Delete(p.idle, i, i+1)
		return w, nil
	}
	// Walls cannot be widened, so a workflow's new worker gets all the modules that it has used so far.
	for _, w := range p.all {
		if w.related(wanted) {
			maps.Copy(wanted.code, w.code)
		}
	}
	return p.startLocked(wanted, p.scratchDir)
}

func (w *pooled) related(other *pooled) bool {
	return w.owner == other.owner && w.family == other.family
}

func (w *pooled) mayRun(modules []plan.Module) bool {
	return !slices.ContainsFunc(modules, func(m plan.Module) bool { return w.code[m.Digest] == "" })
}

// startCompiler returns a new worker whose folder is in the cache. The caller must stop it.
func (p *pool) startCompiler() (*pooled, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.startLocked(new(pooled), p.cacheDir)
}

func (p *pool) startLocked(w *pooled, dir string) (_ *pooled, err error) {
	if w.Process, err = worker.Start(worker.Config{Dir: dir, Code: w.code, Priority: p.priority}); err != nil {
		return nil, err
	}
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
	w.lastUsed, w.restedAt, p.idle = time.Now(), nil, append(p.idle, w)
	p.mu.Unlock()
	p.trim(false)
}

// trim stops the idle workers that are too many, or have been idle too long, or else all.
func (p *pool) trim(all bool) {
	const maxIdleTime = 30 * time.Second
	p.dismiss(func(w *pooled, younger int) bool {
		return all || younger >= p.maxIdle || time.Since(w.lastUsed) > maxIdleTime
	})
}

// restlessCPU is more than an idle worker needs to collect its garbage.
const restlessCPU = 200 * time.Millisecond

// patrol stops the idle workers that keep busy, as one that a guest had taken over might.
// No watchdog sees them.
func (p *pool) patrol() {
	p.dismiss(func(w *pooled, _ int) bool {
		cpu, _ := w.Usage()
		w.restedAt = cmp.Or(w.restedAt, &cpu)
		return cpu-*w.restedAt > restlessCPU
	})
}

// dismiss stops each idle worker that is unwanted, given how many have been idle for less long.
func (p *pool) dismiss(unwanted func(w *pooled, younger int) bool) {
	p.mu.Lock()
	var kept, surplus []*pooled
	for i, w := range p.idle {
		if unwanted(w, len(p.idle)-1-i) {
			surplus = append(surplus, w)
		} else {
			kept = append(kept, w)
		}
	}
	p.idle = kept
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
