package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/shuffle"
)

// Build makes the plan for r. It may yet need a [Job.Survey].
func Build(r Request, shelf input.Shelf) (Job, error) {
	r.complete()
	switch {
	case r.Reduce.IsZero() && !r.Combine.IsZero():
		return Job{}, errors.New("the job has a combiner but no reducer")
	case r.Sorted && r.PartitionFields > 0:
		return Job{}, errors.New("sorted output is partitioned by whole keys, so it cannot have partition fields")
	}
	maps, err := r.mapStage(shelf)
	if err != nil {
		return Job{}, err
	}
	job := Job{Settings: r.Settings}
	if r.Reduce.IsZero() {
		job.add(r.last(maps))
		job.ListModules()
		return job, nil
	}

	reducers, work := cmp.Or(r.Reducers, r.defaultReducers()), &maps.Work
	work.Partitions, work.PartitionFields, work.HadoopHash = reducers, r.PartitionFields, r.HadoopHash
	work.Combiners, work.Order, work.KeyOrder = r.combiners(), r.order(), r.KeyOrder
	work.Tagged = r.Sources[0].Tag != "" && (r.Reduce.IsGuest() || r.Reduce.Builtin == builtin.Join)
	if r.Sorted && reducers > 1 {
		maps.Inputs = append(maps.Inputs, Input{Tag: Bounds, Edge: Broadcast, From: job.add(r.sampleStage(maps, shelf))})
	}
	job.add(r.last(r.reduceStage(maps.Work, job.add(maps))))
	job.ListModules()
	return job, nil
}

// complete fills in what one option implies of another.
func (r *Request) complete() {
	r.Map, r.Sources = cmp.Or(r.Map, Program{Builtin: builtin.Identity}), r.sources()
	for i, s := range r.Sources {
		if picked := cmp.Or(s.Map, r.Map).Builtin.Columns(); picked != nil {
			r.Sources[i].Format.Columns = picked
		}
	}
	r.Sorted = r.Sorted || !r.KeyOrder.IsZero() && r.PartitionFields == 0 && r.HadoopHash == nil
	if r.Sorted || r.SortValues || r.Reducers > 0 || r.PartitionFields > 0 {
		r.Reduce = cmp.Or(r.Reduce, Program{Builtin: builtin.Identity})
	}
}

func (r Request) last(s Stage) Stage {
	s.Work.OutputDir, s.Work.Compression, s.Work.OutputSeparator = r.OutputDir, r.Compression, r.OutputSeparator
	return s
}

func (j *Job) add(s Stage) StageID {
	j.Stages = append(j.Stages, s)
	return StageID(len(j.Stages) - 1)
}

// ListModules sets the modules that the programs of j need.
func (j *Job) ListModules() {
	j.Settings.Modules = nil
	for p := range j.Programs {
		if p.IsGuest() && !slices.Contains(j.Settings.Modules, p.Module) {
			j.Settings.Modules = append(j.Settings.Modules, p.Module)
		}
	}
}

func (r Request) mapStage(shelf input.Shelf) (Stage, error) {
	stage := Stage{Tasks: r.Tasks, Work: Work{Kind: Map, Program: r.Map, KeyFields: r.keyFields(), Sources: r.Sources, Limit: r.Sample}}
	if r.Tasks > 0 {
		return stage, nil
	}
	files, order := make([][]input.File, len(r.Sources)), make([]int, len(r.Sources))
	for _, f := range r.Files {
		files[f.Source] = append(files[f.Source], f)
	}
	for i := range order {
		order[i] = i
	}
	if r.Reduce.Builtin == builtin.Join { // which holds in memory all but the last
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(input.TextSize(files[a]), input.TextSize(files[b])) })
	}
	var all []input.Split
	for _, source := range order {
		splits, err := r.cut(r.Sources[source].Format, files[source], shelf)
		if all, stage.Work.Largest = append(all, splits...), source; err != nil {
			return stage, err
		}
	}
	if len(all) > input.MaxSplits {
		return stage, fmt.Errorf("the job would have more than the limit of %d maps", input.MaxSplits)
	} else if len(all) == 0 {
		all = []input.Split{nil}
	}
	stage.Tasks, stage.Inputs = len(all), []Input{{Tag: Data, Splits: all}}
	return stage, nil
}

func (r Request) cut(format input.Format, files []input.File, shelf input.Shelf) ([]input.Split, error) {
	if r.Sample > 0 && len(files) > 0 {
		return []input.Split{input.Start(files)}, nil
	}
	// A Hadoop program expects to be told the one file that it reads.
	return format.Cut(files, cmp.Or(r.SplitSize, r.DefaultSplitSize()), !r.Settings.Hadoop, shelf)
}

func (r Request) sampleStage(maps Stage, shelf input.Shelf) Stage {
	const bytesPerRange, least, most = 64 << 10, 2 << 20, 64 << 20
	work := maps.Work
	work.Kind = Sample
	size, format := min(max(int64(work.Partitions)*bytesPerRange, least), most), r.Sources[0].Format
	var split input.Split
	if r.Tasks > 0 || len(r.Sources) == 1 && r.Sample == 0 && format.StartsAnywhere(r.Files) {
		split = format.Sample(r.Files, size, shelf)
	} else {
		split = input.SampleStarts(maps.Inputs[0].Splits, size)
	}
	return Stage{Tasks: 1, Inputs: []Input{{Tag: Data, Splits: []input.Split{split}}}, Work: work}
}

func (r Request) reduceStage(maps Work, from StageID) Stage {
	work := Work{Kind: Reduce, Program: r.Reduce, KeyFields: r.keyFields(), Order: r.order(), KeyOrder: r.KeyOrder, Largest: maps.Largest}
	for _, s := range r.Sources {
		work.Sources = append(work.Sources, Source{Tag: s.Tag})
	}
	if r.Reduce.Builtin.Aggregates() {
		work.Program.Builtin = r.Reduce.Builtin.AfterCombiner()
		work.Combiners = []Program{work.Program}
	}
	return Stage{Tasks: maps.Partitions, Inputs: []Input{{Tag: Data, Edge: Partitioned, From: from}}, Work: work}
}

// combiners returns the user's combiner, then a built-in reducer's own.
func (r Request) combiners() []Program {
	var combiners []Program
	if r.Combine.IsGuest() || r.Combine.Builtin.Aggregates() && r.Combine != r.Reduce {
		combiners = append(combiners, r.Combine)
	}
	if r.Reduce.Builtin.Aggregates() {
		combiners = append(combiners, r.Reduce)
	}
	return combiners
}

func (r Request) keyFields() int { return cmp.Or(r.KeyFields, 1) }

func (r Request) order() shuffle.Order {
	// After a distinct combiner, input order is lost and would vary from run to run.
	if r.SortValues || r.Reduce.Builtin.NeedsSortedValues() || r.Combine.Builtin.NeedsSortedValues() {
		return shuffle.ByKeyAndValue
	}
	return shuffle.ByKey
}

// DefaultSplitSize makes enough splits to keep several cores evenly busy, each
// large enough to repay starting a guest.
func (r Request) DefaultSplitSize() int64 {
	const wanted, least, most = 16, 1 << 20, 64 << 20
	size := input.TextSize(r.Files)
	if r.Maps > 0 {
		return min(size/int64(r.Maps)+1, most)
	}
	return max(min(size/wanted+1, most), least, size/(input.MaxSplits/10))
}

// defaultReducers makes enough to keep several cores evenly busy, then gives
// each about as much as it can sort in the processor's cache, until the parts
// become too many.
func (r Request) defaultReducers() int {
	const wanted, leastBytes, mostBytes, most = 16, 4 << 20, 32 << 20, 512
	if r.Reduce.IsGuest() && !r.Reduce.SDK {
		return 1 // a plain filter may look across keys
	}
	if r.Sample > 0 {
		return 1
	}
	size := input.TextSize(r.Files)
	return int(min(max(min(size/leastBytes+1, wanted), size/mostBytes+1), most))
}
