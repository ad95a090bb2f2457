package cluster

import (
	"math"
	"slices"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/manager/catalog"
)

// An ending is what the log and the metrics are told of a job or a run.
type ending struct {
	id               int64
	name, owner      string
	state            api.JobState
	submitted, ended time.Time
}

func jobEnding(j api.Job) ending {
	return ending{int64(j.ID), j.Name, j.Owner, j.State, j.Submitted, j.Ended}
}

func runEnding(r api.Run) ending {
	return ending{int64(r.ID), r.Name, r.Owner, r.State, r.Submitted, r.Ended}
}

func (e ending) took() time.Duration { return e.ended.Sub(e.submitted) }

func (e ending) attributes(kind string) []any {
	return []any{kind, e.id, "name", e.name, "owner", e.owner, "state", e.state, "seconds", e.took().Round(time.Millisecond).Seconds()}
}

// A follower finds the jobs, or the runs, that have ended. It reads the catalog, and so
// tells only of ends that a restart cannot undo, whichever way they came about.
type follower[T any] struct {
	find     func(*catalog.Tx, int64) (T, bool)
	latest   func(*catalog.Tx) []T // a page, the newest first
	describe func(T) ending

	newest int64
	open   []int64
}

func (f *follower[T]) begin(tx *catalog.Tx, running []T) {
	for _, item := range running {
		f.open = append(f.open, f.describe(item).id)
	}
	if page := f.latest(tx); len(page) > 0 {
		f.newest = f.describe(page[0]).id
	}
}

// ended returns those that have ended since the last call.
func (f *follower[T]) ended(tx *catalog.Tx) (endings []ending) {
	// IDs have no gaps, but for those of the ones that have been forgotten.
	if _, remembered := f.find(tx, f.newest); !remembered {
		for _, item := range slices.Backward(f.latest(tx)) {
			if id := f.describe(item).id; id > f.newest {
				f.newest, f.open = id, append(f.open, id)
			}
		}
	}
	for _, more := f.find(tx, f.newest+1); more; _, more = f.find(tx, f.newest+1) {
		f.newest++
		f.open = append(f.open, f.newest)
	}
	f.open = slices.DeleteFunc(f.open, func(id int64) bool {
		item, found := f.find(tx, id)
		e := f.describe(item)
		if found && e.state != api.Running {
			endings = append(endings, e)
		}
		return e.state != api.Running
	})
	return endings
}

// followEndings logs and counts each job and run that ends from now on.
func (s *Server) followEndings() error {
	jobs := follower[api.Job]{
		find:     func(tx *catalog.Tx, id int64) (api.Job, bool) { return tx.Job(plan.JobID(id)) },
		latest:   func(tx *catalog.Tx) []api.Job { return tx.Jobs("", 0) },
		describe: jobEnding,
	}
	runs := follower[api.Run]{
		find:     func(tx *catalog.Tx, id int64) (api.Run, bool) { return tx.Run(api.RunID(id), math.MaxInt64) },
		latest:   func(tx *catalog.Tx) []api.Run { return tx.Runs("", 0) },
		describe: runEnding,
	}
	note := func() {
		var endedJobs, endedRuns []ending
		_ = s.catalog.View(func(tx *catalog.Tx) error { // a catalog that fails stops the manager
			endedJobs, endedRuns = jobs.ended(tx), runs.ended(tx)
			return nil
		})
		for _, e := range endedJobs {
			s.metrics.JobEnded(e.state, e.took())
			s.Log.Info("job ended", e.attributes("job")...)
		}
		for _, e := range endedRuns {
			s.metrics.RunEnded(e.state)
			s.Log.Info("run ended", e.attributes("run")...)
		}
	}
	return s.catalog.View(func(tx *catalog.Tx) error {
		jobs.begin(tx, tx.RunningJobs())
		runs.begin(tx, tx.RunningRuns())
		s.tasks.Go(func() { service.Every(s.ctx, time.Second, note) })
		return nil
	})
}
