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

// MaxReducers is the most reducers that a job may have.
const MaxReducers = 10_000

// A Request is a map/reduce job as a user asks for it. Sizes and counts that
// are zero are chosen from the data.
type Request struct {
	Settings             Settings
	Map, Combine, Reduce Program

	Files []input.File
	Tasks int // of a map stage with no input

	OutputDir       string
	SplitSize       int64
	Reducers        int
	KeyFields       int
	PartitionFields int
	Sorted          bool
	SortValues      bool
}

// A Description is what an SDK job says of itself.
type Description struct {
	Combine, Reduce    string // a built-in, "guest" or nothing
	Sorted, SortValues bool
}

// DescribeJob returns the plan that asks an SDK job for its Description.
func DescribeJob(settings Settings, module Module) Job {
	settings.Modules = []Module{module}
	work := Work{Kind: Describe, Program: Program{Module: module, SDK: true}}
	return Job{settings, []Stage{{Tasks: 1, Work: work}}}
}

// UseSDKJob fills in what r leaves open from an SDK job's description.
func (r *Request) UseSDKJob(module Module, d Description) error {
	r.Map = Program{Module: module, SDK: true}
	r.Sorted, r.SortValues = r.Sorted || d.Sorted, r.SortValues || d.SortValues
	program := func(name string) (Program, error) {
		if name == "guest" {
			return r.Map, nil
		}
		if b := builtin.Reducer(name); name == "" || b.Known() {
			return Program{Builtin: b}, nil
		}
		return Program{}, fmt.Errorf("asks for an unknown built-in reducer %q", name)
	}
	combine, combineErr := program(d.Combine)
	reduce, reduceErr := program(d.Reduce)
	// A job's combiner is written for its own reducer.
	if r.Reduce.IsZero() {
		r.Combine, r.Reduce = cmp.Or(r.Combine, combine), reduce
	}
	return cmp.Or(combineErr, reduceErr)
}

// Build makes the plan for r.
func Build(r Request, shelf input.Shelf) (Job, error) {
	r.Map = cmp.Or(r.Map, Program{Builtin: builtin.Identity})
	if r.Sorted || r.SortValues || r.Reducers > 0 || r.PartitionFields > 0 {
		r.Reduce = cmp.Or(r.Reduce, Program{Builtin: builtin.Identity})
	}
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
	job.Settings.Modules = r.modules()
	if r.Reduce.IsZero() {
		maps.Work.OutputDir = r.OutputDir
		job.Stages = []Stage{maps}
		return job, nil
	}

	reducers := cmp.Or(r.Reducers, r.defaultReducers())
	maps.Work.Partitions, maps.Work.PartitionFields = reducers, r.PartitionFields
	maps.Work.Combiners, maps.Work.Order = r.combiners(), r.order()
	if r.Sorted && reducers > 1 {
		sample, err := r.sampleStage(maps, shelf)
		if err != nil {
			return Job{}, err
		}
		maps.Inputs = append(maps.Inputs, Input{Tag: Bounds, Edge: Broadcast, From: job.add(sample)})
	}
	job.add(r.reduceStage(reducers, job.add(maps)))
	return job, nil
}

func (j *Job) add(s Stage) StageID {
	j.Stages = append(j.Stages, s)
	return StageID(len(j.Stages) - 1)
}

func (r Request) modules() []Module {
	var modules []Module
	for _, p := range []Program{r.Map, r.Combine, r.Reduce} {
		if p.IsGuest() && !slices.Contains(modules, p.Module) {
			modules = append(modules, p.Module)
		}
	}
	return modules
}

func (r Request) mapStage(shelf input.Shelf) (Stage, error) {
	stage := Stage{Tasks: r.Tasks, Work: Work{Kind: Map, Program: r.Map, KeyFields: r.keyFields()}}
	if r.Tasks > 0 {
		return stage, nil
	}
	splits, err := input.Cut(r.Files, cmp.Or(r.SplitSize, r.defaultSplitSize()), shelf)
	stage.Tasks, stage.Inputs = len(splits), []Input{{Tag: Data, Splits: splits}}
	return stage, err
}

func (r Request) sampleStage(maps Stage, shelf input.Shelf) (Stage, error) {
	const bytesPerRange, least, most = 64 << 10, 2 << 20, 64 << 20
	work := maps.Work
	work.Kind = Sample
	split, err := input.Sample(r.Files, min(max(int64(work.Partitions)*bytesPerRange, least), most), shelf)
	return Stage{Tasks: 1, Inputs: []Input{{Tag: Data, Splits: []input.Split{split}}}, Work: work}, err
}

func (r Request) reduceStage(reducers int, maps StageID) Stage {
	work := Work{Kind: Reduce, Program: r.Reduce, KeyFields: r.keyFields(), Order: r.order(), OutputDir: r.OutputDir}
	if r.Reduce.Builtin.Aggregates() {
		work.Program.Builtin = r.Reduce.Builtin.AfterTable()
		work.Combiners = []Program{work.Program}
	}
	return Stage{Tasks: reducers, Inputs: []Input{{Tag: Data, Edge: Partitioned, From: maps}}, Work: work}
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

// defaultSplitSize makes enough splits to keep several cores evenly busy, each
// large enough to repay starting a guest.
func (r Request) defaultSplitSize() int64 {
	const wanted, least, most = 16, 1 << 20, 64 << 20
	size := input.TextSize(r.Files)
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
	size := input.TextSize(r.Files)
	return int(min(max(min(size/leastBytes+1, wanted), size/mostBytes+1), most))
}
