package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/flow"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/manager/local"
	"github.com/motley/motley/manager/workflow"
)

// A flowRun is the command line of "motley flow run". Of a job's options it has those that
// say where and how to run.
type flowRun struct {
	flowFile
	options runOptions
	fresh   bool
	place
}

func flowRunCommand() *cobra.Command {
	var r flowRun
	o := &r.options
	cmd := commandWithArgs("run FILE", "Run a workflow, and reuse what earlier runs have finished")
	cmd.Long = cmd.Short + `.

It runs on the cluster if you are logged in to one, and goes on there if this
command ends. FILE may be a folder that has a flow.yaml.`
	cmd.Example = "  motley flow run examples/tfidf -p documents=notes/ -p output=weights"
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := r.load(args[0]); err != nil {
			return err
		}
		if err := r.checkPaths(); err != nil {
			return err
		}
		return inPlace(cmd.Context(), o.local, o.quiet, o.scratch, func(p place) error {
			if r.place = p; p.session != nil {
				return r.runOnCluster(cmd.Context())
			}
			return r.runLocally(cmd.Context())
		})
	}
	f := cmd.Flags()
	f.SortFlags = false
	r.define(f)
	f.BoolVar(&o.overwrite, "overwrite", false, "replace earlier outputs that differ, once the new ones are complete")
	f.BoolVar(&r.fresh, "fresh", false, "reuse nothing from earlier runs")
	o.definePlace(f)
	return cmd
}

func (r *flowRun) delivery(o flow.Output) delivery {
	return delivery{o.Path.In(r.dir()), r.options.overwrite, r.options.scratch}
}

func (r *flowRun) runLocally(ctx context.Context) error {
	if r.options.detach {
		return usagef("--detach needs a cluster")
	}
	for _, o := range r.Outputs {
		if o.Path.Stored() {
			return errNoCluster(o.Path.Text)
		}
	}
	cluster, err := startLocal(ctx, r.options, r.home, r.home.openObject)
	if err != nil {
		return err
	}
	defer cluster.close()
	found, err := r.find(ctx)
	if err == nil {
		err = identify(slices.Collect(maps.Values(found.Files))...)
	}
	if err != nil {
		return err
	}
	live := &liveRun{History: r.history, cluster: cluster}
	site := local.Site{History: r.history, Shelf: r.home.shelf(ctx), Execute: live.execute}
	var f *follower
	site.Deliver = func(ctx context.Context, o flow.Output, parts, made []input.File) ([]input.File, error) {
		_ = f.report(ctx) // so that the result comes last
		return r.delivery(o).deliver(ctx, parts, made, copyRelation)
	}
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	err = site.Drive(ctx, r.Flow, found, r.fresh, func(id api.RunID) {
		f = newFollower(live, id, cluster.meter, r.options.quiet)
		watcher.Go(func() { service.Every(watching, progressPeriod, func() { _ = f.report(watching) }) })
	})
	stop()
	if watcher.Wait(); f == nil {
		return err
	}
	ended := f.follow(context.WithoutCancel(ctx))
	if errors.Is(err, core.ErrCancelled) {
		return ended
	}
	return cmp.Or(err, ended)
}

// A liveRun adds what only the command that runs a workflow knows to what history does.
type liveRun struct {
	*local.History
	cluster *localCluster
	jobs    sync.Map // the last job of each activity
}

func (l *liveRun) execute(ctx context.Context, activity string, s core.Submitted, record func([]core.Record)) (core.Ending, error) {
	s.Job = l.cluster.newJob()
	l.jobs.Store(activity, s.Job)
	return l.cluster.execute(ctx, s, activity+": ", record)
}

func (l *liveRun) Run(ctx context.Context, q api.RunQuery) (api.Run, error) {
	run, err := l.History.Run(ctx, q)
	for i, a := range run.Activities {
		if job, started := l.jobs.Load(a.Name); started && a.State == api.Running {
			if progress, running := l.cluster.manager.Progress(job.(plan.JobID)); running {
				run.Activities[i].Progress = &progress
			}
		}
	}
	return run, err
}

func (r *flowRun) runOnCluster(ctx context.Context) error {
	s, o := r.session, r.options
	fetched := slices.DeleteFunc(slices.Clone(r.Outputs), func(o flow.Output) bool { return o.Path.Stored() })
	if o.detach && len(fetched) > 0 {
		return usagef("--detach needs every output to be a dfs:/PATH, since nothing would be here to take %s", fetched[0].Relation)
	}
	s.say("running on the cluster at %s; --local would run here", s.token.Addresses[0])
	found, err := r.find(ctx)
	if err != nil {
		return err
	}
	spec := api.FlowSpec{File: r.path, Text: r.text, Parameters: r.parameters, Pool: o.pool, Priority: o.priority, Overwrite: o.overwrite, Fresh: r.fresh}
	if spec.Sources, err = r.stage(ctx, found); err != nil {
		return err
	}
	run, err := s.SubmitFlow(ctx, spec)
	if err != nil || o.detach {
		if err == nil {
			_, err = fmt.Println(run.ID)
		}
		return err
	}
	err = newFollower(s.Client, run.ID, s.meter, o.quiet).follow(ctx)
	if ctx.Err() != nil {
		s.meter.remove()
		fmt.Fprintf(os.Stderr, "run %d goes on; follow it with 'motley flow wait %[1]d', or end it with 'motley flow cancel %[1]d'\n", run.ID)
	}
	for i := 0; i < len(fetched) && err == nil; i++ {
		err = r.fetchRelation(ctx, api.RelationQuery{Run: run.ID, Name: fetched[i].Relation}, r.delivery(fetched[i]))
	}
	return err
}

// stage uploads all that is not in the cluster, in one go.
func (r *flowRun) stage(ctx context.Context, found workflow.Sources) (map[string][]api.Source, error) {
	for key, m := range found.Modules {
		found.Files[key] = []input.File{{Name: m.Name, Path: m.Path}}
	}
	keys := slices.Collect(maps.Keys(found.Files))
	defer r.session.meter.remove()
	staged, err := remoteRun{r.options, r.session, r.home}.stage(ctx, slices.Concat(mapEach(keys, func(key string) []input.File { return found.Files[key] })...))
	sources := map[string][]api.Source{}
	for i := 0; i < len(keys) && err == nil; i++ {
		n := len(found.Files[keys[i]])
		sources[keys[i]], staged = append([]api.Source{}, staged[:n]...), staged[n:]
	}
	return sources, err
}
