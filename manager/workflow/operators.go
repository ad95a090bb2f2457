package workflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/motley/motley/internal/flow"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
)

// planOperators plans a chain of operators on tuples. A reduce among them has a shuffle before it.
func (x *execution) planOperators(ctx context.Context) (job plan.Job, err error) {
	head := x.chain[0]
	in, at := x.inputs[head.From[0]].Relation, slices.IndexFunc(x.chain, func(a *flow.Activity) bool { return a.Operator == flow.Reduce })
	r := plan.Request{Settings: x.settings(), Sources: []plan.Source{{Format: in.format}}}
	r.Settings.Args, r.Settings.Env = nil, nil // each step has its own
	var steps []plan.Step
	for _, a := range x.chain {
		steps = append(steps, x.step(a))
	}
	batching := x.batching(in)
	switch {
	case at == 0 && head.Program.Builtin == "" && (head.Tuples > 0 || batching.Files != nil):
		// The groups are formed first, so that each activation's files are known before it is placed.
		batching.Keys, at = head.By, -1
		if len(head.By) == 0 {
			batching.Tuples = in.Tuples
		} else if in, err = x.partition(ctx, head.From[0], head.In, head.By, x.partitions(head, head.From[0])); err != nil {
			return job, err
		}
	case at >= 0:
		reduce := x.chain[at]
		if r.Reducers = x.partitions(reduce, head.From[0]); steps[at].Combines() {
			r.Reduce = steps[at].Program
		}
		if len(reduce.By) == 0 {
			r.Reducers = 1
		}
	}
	if at != 0 {
		r.SplitSize = min(powerOfTwo(in.size()/wantedActivations), maxActivationBytes)
	}
	read(&r, in)
	if job, err = x.Site.Build(r); err != nil {
		return job, err
	}
	maps := &job.Stages[0]
	if maps.Work.Steps = steps; at >= 0 {
		maps.Work.Steps, job.Stages[1].Work.Steps = shuffled(steps, at)
	}
	// Cutting by bytes costs nothing, but is too rough for few tuples, and knows nothing of files.
	const few = 1024
	if at != 0 && in.Tuples > 0 && (head.Tuples > 0 || batching.Files != nil || in.Tuples < few) {
		maps.Inputs, err = x.divide(ctx, in, batching)
		maps.Tasks = len(maps.Inputs[0].Splits)
	}
	return job, err
}

func (x *execution) step(a *flow.Activity) plan.Step {
	step := plan.Step{
		Activity: a.Name, Operator: plan.Operator(a.Operator), Args: a.Options.Args, Env: a.Options.Env,
		Program: plan.Program{Builtin: a.Program.Builtin, Module: x.module(a.Program.Module)},
		In:      a.In, Keys: a.By, Reads: a.Reads, Prints: a.Fields,
	}
	switch a.Operator {
	case flow.Map:
		step.Keeps, step.Prints = a.Keeps(), a.Adds
	case flow.Filter:
		step.Prints = nil
	default:
	}
	return step
}

// shuffled divides steps between the two sides of a shuffle, which comes before the one at a place.
func shuffled(steps []plan.Step, at int) (before, after []plan.Step) {
	reduce := steps[at]
	before = append(slices.Clone(steps[:at]), plan.Step{Operator: plan.AddKey, In: reduce.In, Keys: reduce.Keys, Reads: reduce.Reads, Zeros: reduce.Combines()})
	reduce.In = reduce.In.Pick(slices.Concat(reduce.Keys, reduce.Reads))
	if !reduce.Program.IsGuest() && !reduce.Combines() {
		after = append(after, reduce)
	}
	if len(reduce.Keys) == 0 {
		after = append(after, plan.Step{Operator: plan.DropKey})
	}
	if !reduce.Program.IsGuest() {
		reduce = plan.Step{Activity: reduce.Activity, Operator: plan.CheckTuples, Prints: reduce.Prints} // a sum may be too large
	}
	return before, append(append(after, reduce), steps[at+1:]...)
}

const (
	wantedActivations  = 16
	maxActivationBytes = 64 << 20
	maxActivationFiles = 10_000
)

// batching says how many tuples an activation gets. A file is taken for a sign of heavy work.
func (x *execution) batching(in Relation) plan.Batching {
	const wantedWithFiles, mostWithFiles = 256, 500
	head := x.chain[0]
	b := plan.Batching{In: head.In, Tuples: (in.Tuples + wantedActivations - 1) / wantedActivations}
	if len(x.chain) == 1 {
		b.Files = head.In.Pick(slices.Concat(head.By, head.Reads)).Files()
	} else if slices.ContainsFunc(x.chain, (*flow.Activity).NamesFiles) {
		b.Files = head.In.Files()
	}
	if b.Files != nil {
		b.Tuples = min((in.Tuples+wantedWithFiles-1)/wantedWithFiles, mostWithFiles)
	}
	b.Tuples = cmp.Or(int64(head.Tuples), b.Tuples)
	return b
}

// divide has the nodes find where the batches of a relation lie, and returns the inputs
// of a task for each: its tuples, and the files that they name.
func (x *execution) divide(ctx context.Context, in Relation, b plan.Batching) ([]plan.Input, error) {
	data, named := plan.Input{Tag: plan.Data}, plan.Input{Tag: plan.Named}
	parts := input.Pack(in.filled(), maxActivationBytes/4)
	settings := x.settings()
	settings.SideFiles = nil
	work := plan.Work{Kind: plan.Divide, Batching: &b, Sources: []plan.Source{{Format: in.format}}}
	ending, err := x.Site.Run(ctx, x.newJob(plan.Job{Settings: settings, Stages: []plan.Stage{{Tasks: len(parts), Work: work, Inputs: []plan.Input{{Tag: plan.Data, Splits: parts}}}}}))
	var room int64
	var seen map[string]bool
	for task, r := range ending.Results {
		for _, batch := range r.Task.Batches {
			// The short batches at the ends of parts share an activation.
			if batch.Tuples > room || len(data.Splits[len(data.Splits)-1]) == input.MaxPieces && b.Tuples < in.Tuples {
				data.Splits, named.Splits, room, seen = append(data.Splits, nil), append(named.Splits, nil), b.Tuples, map[string]bool{}
			}
			last := len(data.Splits) - 1
			data.Splits[last], room = append(data.Splits[last], input.Piece{File: parts[task][batch.Piece].File, Start: batch.Start, End: batch.End}), room-batch.Tuples
			for _, name := range batch.Files {
				if f, known := in.file(name); known && !seen[name] {
					named.Splits[last], seen[name] = append(named.Splits[last], f.Whole()), true
				}
			}
			if len(seen) > maxActivationFiles {
				err = fmt.Errorf("one activation would have more than the limit of %d files", maxActivationFiles)
			}
		}
	}
	if len(data.Splits) > input.MaxSplits {
		err = fmt.Errorf("it would have more than the limit of %d activations; raise tuples", input.MaxSplits)
	}
	return []plan.Input{data, named}, err
}
