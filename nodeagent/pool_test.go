package nodeagent

import (
	"io"
	"os"
	"testing"
	"time"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/nodeagent/worker"
)

// TestMain also plays a worker that never rests, until its agent goes.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] != worker.Command {
		m.Run()
		return
	}
	go func() {
		for {
			os.Getppid()
		}
	}()
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func newPool(t *testing.T) *pool {
	p := &pool{scratchDir: t.TempDir(), cacheDir: t.TempDir(), maxIdle: 10}
	t.Cleanup(p.close)
	return p
}

func TestAWorkerIsKeptForItsOwnerAndModules(t *testing.T) {
	p, numbers := newPool(t), map[*pooled]int{}
	for i, step := range []struct {
		owner, workflow, modules string
		worker                   int
	}{
		{"ann", "", "a", 1},
		{"ann", "", "a", 1},
		{"bob", "", "a", 2},
		{"ann", "", "ab", 3},
		{"ann", "w", "a", 4},
		{"ann", "w", "", 4},
		{"ann", "w", "b", 5},
		{"ann", "w", "ab", 5},
	} {
		s := plan.Settings{Owner: step.owner, Family: step.workflow}
		for _, digest := range step.modules {
			s.Modules = append(s.Modules, plan.Module{Digest: string(digest)})
		}
		w := must(p.take(s))
		if p.put(w); numbers[w] == 0 {
			numbers[w] = len(numbers) + 1
		}
		if numbers[w] != step.worker {
			t.Errorf("step %d got worker %d, want %d", i, numbers[w], step.worker)
		}
	}
}

func TestAnIdleWorkerThatKeepsBusyIsStopped(t *testing.T) {
	p := newPool(t)
	w := must(p.take(plan.Settings{}))
	p.put(w)
	for checks := time.Tick(10 * time.Millisecond); w.Alive(); <-checks {
		if cpu, _ := w.Usage(); cpu > 20*restlessCPU {
			t.Fatalf("it is still there after %s of CPU time", cpu)
		}
		p.patrol()
	}
}
