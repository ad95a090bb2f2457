package workflow

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/flow"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/tuple"
	"github.com/motley/motley/manager"
	"github.com/motley/motley/manager/core"
)

// make runs the jobs that the chain comes to.
func (x *execution) make(ctx context.Context) (memo, error) {
	planner := map[flow.Operator]func(context.Context) (plan.Job, error){
		flow.Read: x.planRead, flow.Job: x.planJob, flow.SRQuery: x.planQuery, flow.MRQuery: x.planQuery,
	}[x.chain[0].Operator]
	if planner == nil {
		planner = x.planOperators
	}
	job, err := planner(ctx)
	if err != nil {
		return memo{}, err
	}
	if len(job.Settings.SideFiles) > plan.MaxSideFiles {
		return memo{}, fmt.Errorf("its side files and the parts of the relations under with come to more than the limit of %d", plan.MaxSideFiles)
	}
	last, work := x.chain.Last(), &job.Stages[len(job.Stages)-1].Work
	// An operator checks what its own program prints.
	if work.Fields = last.Fields; last.Fields != nil && !last.Operator.RunsOnTuples() {
		work.Steps = append(work.Steps, plan.Step{Activity: last.Name, Operator: plan.CheckTuples, Prints: last.Fields})
	}
	return x.runJob(ctx, job, x.shared, last.Gives)
}

func (d *Driver) module(p flow.Path) plan.Module {
	return d.Sources.Modules[flow.ModuleNeed.Key(p.Key())]
}

func (d *Driver) family() string {
	digests := map[string]bool{}
	for _, m := range d.Sources.Modules {
		digests[m.Digest] = true
	}
	return sum(digests)
}

// settings returns the most generous that any activity of the chain asks for.
func (x *execution) settings() plan.Settings {
	all := x.chain[0].Options.Request().Settings
	all.Seed += uint64(x.round)
	for _, a := range x.chain {
		own := a.Options.Request().Settings
		all.MemoryBytes, all.BufferBytes = max(all.MemoryBytes, own.MemoryBytes), max(all.BufferBytes, own.BufferBytes)
		all.Timeout, all.TempBytes = max(all.Timeout, own.Timeout), max(all.TempBytes, cmp.Or(own.TempBytes, plan.DefaultTempBytes))
		if own.OutputBytes != all.OutputBytes {
			all.OutputBytes = max(cmp.Or(all.OutputBytes, plan.BaseOutputBytes), cmp.Or(own.OutputBytes, plan.BaseOutputBytes))
		}
		for _, p := range a.SideFiles {
			all.SideFiles = append(all.SideFiles, x.Sources.Files[flow.SideFileNeed.Key(p.Key())]...)
		}
		for _, name := range a.With {
			if a.Query != nil || all.SideFilesByName()[name] != nil {
				continue
			}
			// The parts are joined in one file, which is there even if they are all empty.
			for _, part := range append(x.inputs[name].filled(), input.File{}) {
				part.Name = name
				all.SideFiles = append(all.SideFiles, part)
			}
		}
	}
	return all
}

// read gives a request its files.
func read(r *plan.Request, relations ...Relation) {
	for source, in := range relations {
		for _, f := range in.filled() {
			f.Source = source
			r.Files = append(r.Files, f)
		}
	}
	// If one file grows a little, the activations for the others should stay as they were.
	r.SplitSize = cmp.Or(r.SplitSize, powerOfTwo(r.DefaultSplitSize()))
}

// powerOfTwo rounds up.
func powerOfTwo(n int64) int64 { return 1 << bits.Len64(uint64(max(n, 1)-1)) }

func (x *execution) plan(ctx context.Context, r plan.Request, sdkJob plan.Module) (plan.Job, error) {
	return manager.Plan(r, sdkJob, x.Site.Build, func(prelude plan.Job) (core.Ending, error) { return x.Site.Run(ctx, x.newJob(prelude)) })
}

func (x *execution) planRead(ctx context.Context) (plan.Job, error) {
	r := plan.Request{Settings: x.settings(), Sources: []plan.Source{{Format: x.source.format}}}
	read(&r, x.source)
	return x.plan(ctx, r, plan.Module{})
}

func (x *execution) planJob(ctx context.Context) (plan.Job, error) {
	a := x.chain[0]
	var relations []Relation
	var formats []input.Format
	for _, name := range a.From {
		relations, formats = append(relations, x.inputs[name].Relation), append(formats, x.inputs[name].format)
	}
	r := a.Request(formats, x.module)
	r.Settings = x.settings()
	read(&r, relations...)
	return x.plan(ctx, r, x.module(a.Program.Module))
}

// planQuery gives each task one partition of every relation under from, or all of them if there is no key.
func (x *execution) planQuery(ctx context.Context) (plan.Job, error) {
	a := x.chain[0]
	work, count := plan.Work{Kind: plan.Map, Query: a.Query}, 1
	if len(a.By) > 0 {
		count = x.partitions(a, a.From...)
	}
	splits := make([]input.Split, count)
	for source, name := range slices.Concat(a.From, a.With) {
		in, divided := x.inputs[name].Relation, count > 1 && source < len(a.From)
		if work.Sources = append(work.Sources, plan.Source{Format: in.format}); divided {
			var err error
			if in, err = x.partition(ctx, name, a.Query.Tables[source].Fields, a.By, count); err != nil {
				return plan.Job{}, err
			}
		}
		for i := range splits {
			parts := in.Parts
			if divided {
				parts = parts[i : i+1]
			}
			for _, part := range parts {
				if part.Source = source; part.Size > 0 {
					splits[i] = append(splits[i], part.Whole())
				}
			}
		}
	}
	return plan.Job{Settings: x.settings(), Stages: []plan.Stage{{Tasks: count, Work: work, Inputs: []plan.Input{{Tag: plan.Data, Splits: splits}}}}}, nil
}

// partitions returns how many a key divides some relations into. Few numbers are possible, so
// that a relation which has been partitioned for one activity will serve for another.
func (x *execution) partitions(a *flow.Activity, relations ...string) int {
	const leastBytes, mostBytes, wanted, most = 1 << 20, 32 << 20, 16, 512
	var size int64
	for _, name := range relations {
		size += x.inputs[name].size()
	}
	return cmp.Or(a.Partitions, int(min(powerOfTwo(max(min(size/leastBytes, wanted), size/mostBytes)), most)))
}

// partition returns a relation whose nth part has the nth hash partition of the keys, in their order.
func (x *execution) partition(ctx context.Context, name string, fields tuple.Schema, keys []string, count int) (Relation, error) {
	in := x.inputs[name].Relation
	key := sum("partition", name, contents(in.Parts...), fields, keys, count)
	r, err := x.remember(key, func() (memo, error) {
		limits := api.JobOptions{Seed: new(uint64), BufferBytes: x.settings().BufferBytes, Reducers: count}
		r := limits.Request()
		r.Sources = []plan.Source{{Format: in.format}}
		read(&r, in)
		job, err := x.Site.Build(r)
		if err != nil {
			return memo{}, err
		}
		job.Stages[0].Work.Steps = []plan.Step{{Operator: plan.AddKey, In: fields, Keys: keys, Reads: fields.Names()}}
		job.Stages[1].Work.Steps = []plan.Step{{Operator: plan.DropKey}}
		return x.runJob(ctx, job, key, name)
	})
	in.Parts = r.Parts
	return in, err
}
