package local

import (
	"context"
	"iter"
	"runtime"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/workflow"
)

// These answer as a cluster's client would.

// Run describes a run, perhaps after waiting a while for its end.
func (h *History) Run(ctx context.Context, q api.RunQuery) (api.Run, error) {
	const period = 50 * time.Millisecond
	for left := time.Duration(q.WaitSeconds * float64(time.Second)); ; left -= period {
		run, err := catalog.Get(h.Catalog, func(tx *catalog.Tx) (api.Run, error) {
			run, found := tx.Run(q.ID, q.After)
			if !found {
				return run, api.NotFound("there is no run %d on this machine", q.ID)
			}
			return run, nil
		})
		if err != nil || run.State != api.Running || left <= 0 {
			return run, err
		}
		select {
		case <-ctx.Done():
			return run, ctx.Err()
		case <-time.After(period):
		}
		if err := h.Sweep(); err != nil {
			return run, err
		}
	}
}

// Runs yields the runs, the newest first.
func (h *History) Runs(context.Context) iter.Seq2[api.Run, error] {
	return func(yield func(api.Run, error) bool) {
		for before, more := api.RunID(0), true; more; {
			page, err := catalog.Get(h.Catalog, func(tx *catalog.Tx) ([]api.Run, error) { return tx.Runs("", before), nil })
			if more = len(page) == catalog.PageSize; err != nil {
				yield(api.Run{}, err)
				return
			}
			for _, run := range page {
				if before = run.ID; !yield(run, nil) {
					return
				}
			}
		}
	}
}

// CancelRun asks a run's command to stop, and returns the run once it has ended.
func (h *History) CancelRun(ctx context.Context, id api.RunID) (run api.Run, err error) {
	err = h.Update(func(tx *catalog.Tx) error { tx.StopRun(id); return nil })
	for run.State = api.Running; err == nil && run.State == api.Running; {
		run, err = h.Run(ctx, api.RunQuery{ID: id, WaitSeconds: 1})
	}
	return run, err
}

// Relation returns one that a run has completed.
func (h *History) Relation(ctx context.Context, q api.RelationQuery) (workflow.Relation, error) {
	run, err := h.Run(ctx, api.RunQuery{ID: q.Run})
	if err != nil {
		return workflow.Relation{}, err
	}
	return catalog.Get(h.Catalog, func(tx *catalog.Tx) (workflow.Relation, error) { return workflow.Find(tx, run, q) })
}

// Select runs a query over the views of history.
func (h *History) Select(ctx context.Context, query string) (api.Table, error) {
	self := api.Node{Machine: api.Machine{Name: "local", Platform: runtime.GOOS + "/" + runtime.GOARCH, Cores: float64(runtime.GOMAXPROCS(0))}, State: "ready", Speed: 1}
	return catalog.Query{Path: h.path(), Who: api.Token{Role: api.Admin}, Nodes: []api.Node{self}, SQL: query}.Run(ctx)
}

// Lineage tells what made some files and what was made from them. It knows them by their
// paths on this machine, and by their contents if it is given those.
func (h *History) Lineage(paths, digests []string) (api.Lineage, error) {
	return catalog.Get(h.Catalog, func(tx *catalog.Tx) (api.Lineage, error) {
		identities := tx.Identities(digests)
		for _, path := range paths {
			identities = append(identities, Identity(path))
		}
		return tx.Lineage("", identities), nil
	})
}
