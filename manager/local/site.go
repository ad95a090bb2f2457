package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/digest"
	"github.com/motley/motley/internal/flow"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/manager/workflow"
)

// A Site is this machine as one run of a workflow sees it. Its relations are not synced:
// each is checked against its digest before another run uses it.
type Site struct {
	History *History
	Shelf   input.Shelf

	// Execute runs a job for an activity, and gives record its records.
	Execute func(ctx context.Context, activity string, s core.Submitted, record func([]core.Record)) (core.Ending, error)

	// Deliver puts files in an output, and returns the ones that it has written on this machine.
	Deliver func(ctx context.Context, o flow.Output, parts, made []input.File) ([]input.File, error)

	run   api.Run
	sound sync.Map // the paths of the files that this run has made or checked
}

// Drive runs a workflow to its end. It tells started of the run's ID.
func (s *Site) Drive(ctx context.Context, f *flow.Flow, sources workflow.Sources, fresh bool, started func(api.RunID)) error {
	h := s.History
	release, err := h.HoldRelations()
	if err != nil {
		return err
	}
	defer release()
	s.run = api.Run{Name: f.Name, Owner: h.Owner, State: api.Running, Submitted: time.Now(), Parameters: f.Parameters, Plan: f.Outline()}
	s.run.ID, err = catalog.Make(h.Catalog, func(tx *catalog.Tx) (api.RunID, error) { return tx.AddRun(s.run, rand.Text(), h.process, nil), nil })
	if err != nil {
		return err
	}
	started(s.run.ID)
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel()
	// Another command can ask for the run to be cancelled.
	watcher.Go(func() {
		service.Every(ctx, 200*time.Millisecond, func() {
			if stopping, _ := catalog.Get(h.Catalog, func(tx *catalog.Tx) (bool, error) { return tx.Stopping(s.run.ID), nil }); stopping {
				cancel()
			}
		})
	})
	return (&workflow.Driver{Run: s.run, Flow: f, Sources: sources, Fresh: fresh, Catalog: h.Catalog, Site: s}).Drive(ctx)
}

// Build plans a job.
func (s *Site) Build(r plan.Request) (plan.Job, error) { return plan.Build(r, s.Shelf) }

// Run runs a job, whose parts stay where its tasks write them.
func (s *Site) Run(ctx context.Context, job workflow.Job) (core.Ending, error) {
	dir, err := os.MkdirTemp(s.History.relationsDir(), "")
	if err != nil {
		return core.Ending{}, err
	}
	for i := range job.Plan.Stages {
		job.Plan.Stages[i].Work.OutputDir = dir
	}
	entry := s.History.Begin(job.Name(s.run.Name, job.Plan), job.Origin, job.Plan, "")
	var failure error // of the first result that was not kept
	keep := func(tx *catalog.Tx, r core.Record) {
		files, err := filesOf(dir, r)
		if failure = cmp.Or(failure, err); err != nil {
			return
		}
		for i := range files {
			s.sound.Store(files[i].Path, true)
			files[i].Name = job.Activity + "/" + r.TaskName
			tx.AddOutput(entry.job.ID, s.History.describe(files[i]))
		}
		job.Finished(tx, r, files)
	}
	ending, err := s.Execute(ctx, job.Activity, core.Submitted{Plan: job.Plan, History: job.History, Static: job.Static}, func(records []core.Record) {
		entry.Record(records)
		for _, r := range records {
			if r.Outcome == wire.Succeeded {
				entry.change(func(tx *catalog.Tx) { keep(tx, r) })
			}
		}
	})
	recording := entry.End(ending.Progress, err, nil)
	s.tidy(dir)
	return ending, cmp.Or(err, recording, failure)
}

// filesOf returns the part that an attempt has written, and the files that its guests made.
func filesOf(dir string, r core.Record) (files []input.File, _ error) {
	if !r.Part {
		return nil, nil
	}
	files = append(files, input.File{Path: output.PartPath(dir, r.Attempt), Digest: r.Task.Sum})
	for _, made := range r.Task.Made {
		files = append(files, input.File{Path: output.MadePath(dir, r.Attempt, made.Number), Digest: made.Digest})
	}
	for i, f := range files {
		info, err := os.Stat(f.Path)
		if err != nil {
			return nil, err
		}
		files[i].Size, files[i].ModTime = info.Size(), info.ModTime().UnixNano()
	}
	return files, nil
}

// tidy deletes what attempts that do not count have left. Whatever stays goes when it expires.
func (s *Site) tidy(dir string) {
	for _, info := range infos(dir) {
		if _, kept := s.sound.Load(filepath.Join(dir, info.Name())); !kept {
			_ = os.Remove(filepath.Join(dir, info.Name()))
		}
	}
	_ = os.Remove(dir) // if it is empty
}

// Claim reads each file that is new to this run.
func (s *Site) Claim(files []input.File) ([]bool, error) {
	whole := make([]bool, len(files))
	var checks errgroup.Group
	checks.SetLimit(runtime.GOMAXPROCS(0))
	for i, f := range files {
		checks.Go(func() error {
			if _, whole[i] = s.sound.Load(f.Path); !whole[i] && Verify(f, nil) == nil {
				whole[i] = os.Chtimes(filepath.Dir(f.Path), time.Time{}, time.Now()) == nil
				s.sound.Store(f.Path, true)
			}
			return nil
		})
	}
	return whole, checks.Wait()
}

// Verify says whether a relation's file is as it was made. It copies the file to w, unless that is nil.
func Verify(f input.File, w io.Writer) error {
	if f.Path == "" { // an empty part that no task has made
		return nil
	}
	var sum digest.Hash
	if err := input.CopyLocal(io.MultiWriter(&sum, cmp.Or(w, io.Discard)), f); err != nil {
		return err
	}
	if sum.Digest() != f.Digest {
		return fmt.Errorf("%s is damaged", f.Path)
	}
	return nil
}

// Publish delivers a relation, and records that as a job.
func (s *Site) Publish(ctx context.Context, o flow.Output, r workflow.Relation) error {
	parts, made := r.Published()
	written, err := s.Deliver(ctx, o, parts, made)
	if len(written) == 0 {
		return err
	}
	var split input.Split
	for _, f := range slices.Concat(parts, made) {
		f.Name = o.Relation + "/" + f.Name
		split = append(split, f.Whole())
	}
	copying := plan.Job{Stages: []plan.Stage{{Tasks: 1, Inputs: []plan.Input{{Splits: []input.Split{split}}}, Work: plan.Work{Kind: plan.Copy}}}}
	origin := catalog.Origin{Run: s.run.ID, Activity: o.Relation}
	return s.History.Begin(origin.Name(s.run.Name, copying), origin, copying, filepath.Dir(written[0].Path)).End(api.Progress{}, nil, written)
}
