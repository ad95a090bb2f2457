// Package workflow takes a run of a workflow to its end, as ordinary jobs.
//
// It never reads a tuple: relations live in files, and the catalog holds only facts
// about them. Each result is remembered under a digest of all that it depends on. So
// a run keeps no other state, and to resume one is to run it again.
package workflow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/flow"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/manager"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
)

// A Site is where a run's jobs run and its files lie: one machine, or a cluster.
type Site interface {
	Build(plan.Request) (plan.Job, error)

	// Run runs a job to its end, and returns once each call of its Finished has been committed.
	Run(context.Context, Job) (core.Ending, error)

	// Claim reports which of some files that jobs have made are still whole, and keeps those.
	Claim([]input.File) ([]bool, error)

	Publish(context.Context, flow.Output, Relation) error
}

// A Job is a plan that an activity needs to have run.
type Job struct {
	catalog.Origin
	Plan    plan.Job
	Static  bool
	History []core.Record // of the tasks that earlier jobs have done

	// Finished is told of each attempt that has succeeded. If it made a part, files has
	// that and then each file that its guests made.
	Finished func(tx *catalog.Tx, r core.Record, files []input.File)
}

// Sources are the files for each of a workflow's needs, with their digests.
type Sources struct {
	Files   map[string][]input.File
	Modules map[string]plan.Module
}

// A Driver drives one run.
type Driver struct {
	Run     api.Run
	Flow    *flow.Flow
	Sources Sources
	Fresh   bool // it reuses only its own work

	Catalog *catalog.Catalog
	Site    Site

	mu      sync.Mutex
	failure error // the first; no activity starts after it
}

// Drive runs the workflow and records how it ended, unless the manager stops first.
func (d *Driver) Drive(ctx context.Context) error {
	results, err := d.runAll(ctx, d.Flow.Activities, nil, 0)
	for _, o := range d.Flow.Outputs {
		if err == nil {
			err = d.Site.Publish(ctx, o, results[o.Relation].Relation)
		}
	}
	if interrupted(err) {
		return err
	}
	if ctx.Err() != nil && err != nil {
		err = core.ErrCancelled
	}
	state, failure := core.Outcome(err)
	return errors.Join(err, d.Catalog.Update(func(tx *catalog.Tx) error {
		tx.EndRun(d.Run.ID, state, failure, time.Now())
		return nil
	}))
}

func interrupted(err error) bool {
	return errors.Is(err, manager.ErrClosed) || errors.Is(err, catalog.ErrClosed)
}

// fail notes an error, if it is one, and returns the run's first.
func (d *Driver) fail(err error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.failure == nil {
		d.failure = err
	}
	return d.failure
}

// runAll starts each chain as soon as it has its relations, and returns all that they
// give. After a failure, those that are running may finish, so that their work is kept.
func (d *Driver) runAll(ctx context.Context, activities []*flow.Activity, outer map[string]*result, round int) (map[string]*result, error) {
	chains, results, complete := flow.Chains(activities), map[string]*result{}, map[string]chan struct{}{}
	maps.Copy(results, outer)
	for _, chain := range chains {
		results[chain.Last().Gives], complete[chain.Last().Gives] = new(result), make(chan struct{})
	}
	var running sync.WaitGroup
	for _, chain := range chains {
		running.Go(func() {
			defer close(complete[chain.Last().Gives])
			inputs := map[string]*result{}
			for _, name := range chain.Needs() {
				if inputs[name] = results[name]; complete[name] != nil {
					<-complete[name]
				}
			}
			if d.fail(ctx.Err()) == nil {
				var err error
				*results[chain.Last().Gives], err = (&execution{Driver: d, chain: chain, round: round, inputs: inputs}).run(ctx)
				_ = d.fail(err)
			}
		})
	}
	running.Wait()
	return results, d.fail(nil)
}

// loop runs rounds until the condition holds or the limit is reached, and says which.
func (x *execution) loop(ctx context.Context) (_ result, reason string, _ error) {
	a, known := x.chain[0], false
	last := x.inputs[a.From[0]]
	for round := 1; ; round++ {
		x.inputs[a.Name] = last
		results, err := x.runAll(ctx, a.Loop.Activities, x.inputs, round)
		if err != nil {
			return result{}, "", err
		}
		last, reason = results[a.Loop.Next], fmt.Sprintf("ended at its limit of %s", english.Plural(round, "round", ""))
		ended := result{Relation: last.Relation, figures: figures{Counters: map[string]int64{"rounds": int64(round)}}}
		if until := a.Loop.Until; until != nil {
			counters := map[string]int64{"tuples": results[until.Activity].Tuples}
			maps.Copy(counters, results[until.Activity].Counters)
			// A counter that stays at zero is not reported, but one that never was is more likely misspelt.
			value, reported := counters[until.Counter]
			switch known = known || reported; {
			case !known:
				return result{}, "", fmt.Errorf("%s has reported no counter %q, only %s; a program can report a count of 0",
					until.Activity, until.Counter, strings.Join(slices.Sorted(maps.Keys(counters)), ", "))
			case until.Holds(value):
				return ended, fmt.Sprintf("ended after %s, as %v", english.Plural(round, "round", ""), until), nil
			}
			reason += fmt.Sprintf(", with %s.%s still %d", until.Activity, until.Counter, value)
		}
		if round == a.Loop.Limit {
			return ended, reason, nil
		}
	}
}
