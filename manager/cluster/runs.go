package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/flow"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/manager/workflow"
)

// runWork is what it takes to go on with a run. It is stored by its fields' names.
type runWork struct {
	Spec    api.FlowSpec // without its sources
	Sources workflow.Sources
	Admin   bool
}

const maxRunFiles = 500_000

// A runningFlow is a run that the catalog has no ending for yet.
type runningFlow struct {
	cancel context.CancelFunc
	ended  chan struct{}
}

func (s *Server) submitFlow(_ context.Context, c caller, spec api.FlowSpec) (api.Run, error) {
	f, err := flow.Parse(spec.File, spec.Text, spec.Parameters)
	if err != nil {
		return api.Run{}, api.Invalid("%v", err)
	}
	var work *runWork // unless the run was submitted before
	run, err := catalog.Make(s.catalog, func(tx *catalog.Tx) (api.Run, error) {
		if run, found := tx.RunByKey(c.Name, spec.Key); found {
			return run, nil
		}
		r := resolver{Session: s.session(tx, c)}
		sources, err := r.flowSources(f, spec)
		if err = cmp.Or(checkPool(tx, c, cmp.Or(spec.Pool, c.Name)), err); err != nil {
			return api.Run{}, err
		}
		for _, o := range f.Outputs {
			if !o.Path.Stored() {
				continue
			}
			// Whether it may be replaced depends on whether it turns out to differ.
			if _, _, err := r.CheckOutput(o.Path.StoredPath(), true); err != nil {
				return api.Run{}, err
			}
		}
		work = &runWork{spec, sources, r.Admin}
		work.Spec.Sources = nil
		run := api.Run{Name: f.Name, Owner: c.Name, State: api.Running, Submitted: r.Now.UTC(), Parameters: f.Parameters, Plan: f.Outline()}
		run.ID = tx.AddRun(run, cmp.Or(spec.Key, rand.Text()), "", catalog.NewBlob(work))
		for _, file := range slices.Compact(slices.Sorted(slices.Values(r.reads))) {
			tx.PinForRun(run.ID, file)
		}
		return run, nil
	})
	if err == nil && work != nil {
		s.driveRun(run, f, *work, false)
	}
	return run, err
}

// flowSources finds the files that a workflow needs, as they are now.
func (r *resolver) flowSources(f *flow.Flow, spec api.FlowSpec) (workflow.Sources, error) {
	all := workflow.Sources{Files: map[string][]input.File{}, Modules: map[string]plan.Module{}}
	for _, need := range f.Needs() {
		sources, given := spec.Sources[need.Key()]
		var err error
		if !given {
			sources, err = storedSources(need)
		}
		if err == nil {
			err = r.findNeed(all, need, sources)
		}
		if len(r.reads) > maxRunFiles {
			err = api.Invalid("the workflow reads more than the limit of %d files", maxRunFiles)
		}
		if err != nil {
			return all, need.Blame(spec.File, err)
		}
	}
	return all, nil
}

func storedSources(need flow.Need) (sources []api.Source, _ error) {
	if need.Kind == flow.NamedNeed || len(need.Paths) == 0 || slices.ContainsFunc(need.Paths, func(p flow.Path) bool { return !p.Stored() }) {
		return nil, api.Invalid("the call must give the sources %q", need.Key())
	}
	for _, p := range need.Paths {
		sources = append(sources, api.Source{Path: p.StoredPath()})
	}
	return sources, nil
}

func (r *resolver) findNeed(all workflow.Sources, need flow.Need, sources []api.Source) (err error) {
	var files []input.File
	switch need.Kind {
	case flow.InputNeed:
		files, err = r.inputs(sources)
	case flow.SideFileNeed:
		files, err = r.sideFiles(sources)
	case flow.NamedNeed:
		for _, source := range sources {
			e, err := r.Find(source.Path)
			if err != nil || e.Folder {
				return cmp.Or(err, api.Invalid("%s is a folder", e.Path))
			}
			files = append(files, r.use(e, source.Name))
		}
	case flow.ModuleNeed:
		if len(sources) != 1 {
			return api.Invalid("a module is one file")
		}
		p, err := r.program(api.Program{Module: &sources[0]})
		all.Modules[need.Key()] = p.Module
		return err
	}
	all.Files[need.Key()] = files
	return err
}

// resumeRuns goes on with the runs that the last manager left.
func (s *Server) resumeRuns() error {
	return s.catalog.View(func(tx *catalog.Tx) error {
		for _, run := range tx.RunningRuns() {
			var work runWork
			if !tx.RunWork(run.ID).Decode(&work) {
				return fmt.Errorf("the work of run %d cannot be read", run.ID)
			}
			f, err := flow.Parse(work.Spec.File, work.Spec.Text, work.Spec.Parameters)
			if err != nil { // as a later Motley might find
				s.catalog.Queue(func(tx *catalog.Tx) error {
					tx.EndRun(run.ID, api.Failed, &api.Failure{Cause: err.Error()}, time.Now())
					return nil
				})
				continue
			}
			s.driveRun(run, f, work, tx.Stopping(run.ID))
		}
		return nil
	})
}

// driveRun takes a run to its end, in the background.
func (s *Server) driveRun(run api.Run, f *flow.Flow, work runWork, stopping bool) {
	// Only a user cancels a run: it outlives the manager.
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.ctx))
	running := &runningFlow{cancel, make(chan struct{})}
	s.mu.Lock()
	s.runs[run.ID] = running
	s.mu.Unlock()
	if stopping {
		cancel()
	}
	go func() {
		defer cancel()
		s.awaitMembers(ctx)
		driver := workflow.Driver{Run: run, Flow: f, Sources: work.Sources, Fresh: work.Spec.Fresh, Catalog: s.catalog, Site: site{s, run, work}}
		if state, _ := core.Outcome(driver.Drive(ctx)); s.ctx.Err() == nil {
			s.metrics.RunEnded(state)
			s.Log.Info("run ended", "run", run.ID, "name", run.Name, "owner", run.Owner, "state", state, "seconds", time.Since(run.Submitted).Round(time.Millisecond).Seconds())
		}
		s.mu.Lock()
		delete(s.runs, run.ID)
		s.mu.Unlock()
		close(running.ended)
	}()
}

// awaitMembers gives the nodes time to come back after a restart. Until they have, their
// files would seem lost, and be made again.
func (s *Server) awaitMembers(ctx context.Context) {
	for s.expectsMembers() && cmp.Or(ctx.Err(), s.ctx.Err()) == nil {
		time.Sleep(50 * time.Millisecond)
	}
}

func (s *Server) runningFlow(id api.RunID) *runningFlow {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runs[id]
}

// findRun is findJob for a run.
func (s *Server) findRun(tx *catalog.Tx, c caller, q api.RunQuery, watch bool) (api.Run, error) {
	run, found := tx.Run(q.ID, q.After)
	switch {
	case !found:
		return run, api.NotFound("there is no run %d", q.ID)
	case !c.owns(run.Owner) && (!watch || c.Role != api.Viewer):
		return api.Run{}, api.Forbidden("run %d belongs to another user", q.ID)
	}
	jobs := tx.RunningJobsOf(run.ID)
	for i, a := range run.Activities {
		if id, has := jobs[a.Name]; has && a.State == api.Running {
			run.Activities[i].Progress = new(s.present(c, api.Job{ID: id, Owner: run.Owner, State: api.Running}).Progress)
		}
	}
	return presentRun(c, run), nil
}

// presentRun leaves out what is not for the caller.
func presentRun(c caller, run api.Run) api.Run {
	if c.owns(run.Owner) {
		return run
	}
	run.Parameters, run.Failure = nil, nil
	for i := range run.Plan {
		p := &run.Plan[i]
		p.Runs, p.Output, p.Fields, p.Notes = "", "", nil, nil
	}
	for i := range run.Activities {
		a := &run.Activities[i]
		a.Reason, a.Counters, a.Skips = "", nil, nil
	}
	return run
}

func (s *Server) getRun(ctx context.Context, c caller, q api.RunQuery) (api.Run, error) {
	find := func(tx *catalog.Tx) (api.Run, error) { return s.findRun(tx, c, q, true) }
	running := s.runningFlow(q.ID)
	run, err := catalog.Get(s.catalog, find)
	if err != nil || run.State != api.Running || q.WaitSeconds == 0 {
		return run, err
	}
	if err := await(ctx, cmp.Or(running, &runningFlow{}).ended, q.WaitSeconds); err != nil {
		return api.Run{}, err
	}
	return catalog.Get(s.catalog, find)
}

func (s *Server) listRuns(_ context.Context, c caller, q api.RunsQuery) (api.Runs, error) {
	runs, err := catalog.Get(s.catalog, func(tx *catalog.Tx) ([]api.Run, error) { return tx.Runs(c.watches(), q.Before), nil })
	for i := range runs {
		runs[i] = presentRun(c, runs[i])
	}
	return api.Runs{Runs: runs, More: len(runs) == catalog.PageSize}, err
}

// cancelRun records the wish first, so that a restart cannot undo it.
func (s *Server) cancelRun(ctx context.Context, c caller, q api.RunQuery) (api.Run, error) {
	run, err := catalog.Make(s.catalog, func(tx *catalog.Tx) (api.Run, error) {
		run, err := s.findRun(tx, c, q, false)
		if run.State == api.Running {
			tx.StopRun(run.ID)
		}
		return run, err
	})
	for err == nil && run.State == api.Running {
		if running := s.runningFlow(q.ID); running != nil {
			running.cancel()
		}
		run, err = s.getRun(ctx, c, api.RunQuery{ID: q.ID, WaitSeconds: 1})
	}
	return run, err
}

func (s *Server) readRelation(_ context.Context, c caller, q api.RelationQuery) (found api.Relation, err error) {
	err = s.catalog.View(func(tx *catalog.Tx) error {
		run, err := s.findRun(tx, c, api.RunQuery{ID: q.Run, After: 1 << 62}, false)
		if err != nil {
			return err
		}
		relation, err := workflow.Find(tx, run, q)
		parts, made := relation.Published()
		for i, f := range slices.Concat(parts, made) {
			if e, kept := tx.EntryByID(f.Stored); (!kept || e.Trash != 0) && f.Size > 0 {
				return workflow.ErrGone
			}
			if file := (api.File{ID: f.Stored, Path: f.Name, Size: f.Size, Digest: f.Digest}); i < len(parts) {
				found.Parts = append(found.Parts, file)
			} else {
				found.Made = append(found.Made, file)
			}
		}
		return err
	})
	return found, err
}
