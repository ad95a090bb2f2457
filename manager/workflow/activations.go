package workflow

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
)

// An activation is a task that has succeeded, as it is remembered.
type activation struct {
	Result   task.Result
	Files    []input.File // its part, and then those that its guests made
	Shuffled uint64       // stands for the outputs of the maps that it read
}

func (a activation) files() []input.File { return a.Files }

// activations are the tasks of one job, stage after stage.
type activations struct {
	*execution
	job      plan.Job
	ids      []plan.TaskID
	starts   []int // the place of each stage's first task
	keys     []string
	done     []*activation
	kept     []bool
	shuffled uint64
}

// runJob runs those tasks of a job that no earlier job has finished. Each depends on what
// shared stands for, and on its input. The parts are named after relation.
func (x *execution) runJob(ctx context.Context, job plan.Job, shared, relation string) (m memo, err error) {
	job.Stages[len(job.Stages)-1].Work.Relation = true
	all := &activations{execution: x, job: job}
	all.name(shared)
	if all.done, err = recall[activation](x.Driver, all.keys); err != nil {
		return m, err
	}
	run := x.newJob(job)
	run.History, run.Finished = all.history(), all.finish
	_, err = x.Site.Run(ctx, run)
	m, complete := all.total(relation)
	if err == nil && !complete {
		err = errors.New("a task's result was not kept")
	}
	return m, err
}

func (x *execution) newJob(p plan.Job) Job {
	p.ListModules()
	p.Settings.Family = x.family()
	origin := catalog.Origin{Run: x.Run.ID, Activity: x.chain.Last().Name, Round: x.round}
	return Job{Origin: origin, Plan: p, Static: x.chain[0].Static, Finished: func(*catalog.Tx, core.Record, []input.File) {}}
}

// name gives each task its key. One that reads a shuffle depends on all the input.
func (all *activations) name(shared string) {
	var everything string
	for s, stage := range all.job.Stages {
		var own []string
		all.starts = append(all.starts, len(all.keys))
		for i := range stage.Tasks {
			facts := []any{shared, s, i, stage.Tasks, stage.Work.Partitions, everything}
			for _, p := range stage.Reads(i) {
				source := stage.Work.Source(p.Source)
				facts = append(facts, p.Name, p.Digest, p.Start, p.End, p.InQuotes, p.Source, source.Format, source.AllColumns)
			}
			own, all.ids = append(own, sum(facts...)), append(all.ids, plan.TaskID{Stage: plan.StageID(s), Index: i})
		}
		everything, all.keys = sum(everything, own), append(all.keys, own...)
	}
}

func (all *activations) makesPart(place int) bool {
	return int(all.ids[place].Stage) == len(all.job.Stages)-1
}

// mark is one task's share of shuffled.
func (all *activations) mark(place int) uint64 {
	if all.done[place] == nil || all.makesPart(place) {
		return 0
	}
	mark, _ := strconv.ParseUint(sum(place, all.done[place].Result.Digest)[:16], 16, 64) // it is hexadecimal
	return mark
}

// history tells the core what is done. A reduce counts only with the very maps that it read.
func (all *activations) history() (records []core.Record) {
	all.kept = make([]bool, len(all.done))
	for place, a := range all.done {
		if all.shuffled ^= all.mark(place); a == nil || all.makesPart(place) && a.Shuffled != all.shuffled {
			all.done[place] = nil
			continue
		}
		result := wire.Result{Attempt: plan.AttemptID{TaskID: all.ids[place]}, Outcome: wire.Succeeded, Task: a.Result}
		all.kept[place], records = true, append(records, core.Record{Result: result, Kept: true, Part: all.makesPart(place)})
	}
	return records
}

func (all *activations) finish(tx *catalog.Tx, r core.Record, files []input.File) {
	place := all.starts[r.Attempt.Stage] + r.Attempt.Index
	for i, made := range r.Task.Made {
		files[1+i].Name = made.Name
	}
	r.Task.Made = nil
	all.shuffled ^= all.mark(place)
	all.done[place], all.kept[place] = &activation{r.Task, files, all.shuffled}, false
	all.shuffled ^= all.mark(place)
	tx.PutMemo(all.Run, all.keys[place], catalog.NewBlob(all.done[place]), time.Now())
}

// total sums up the activations that are done, and reports whether all are.
func (all *activations) total(relation string) (m memo, complete bool) {
	const listedSkips = 20
	var stats task.Stats
	for place, a := range all.done {
		id := all.ids[place]
		if a == nil || all.job.Stages[id.Stage].Work.Kind == plan.Sample { // which maps some of the input a second time
			continue
		}
		if stats.Add(a.Result.Stats); all.kept[place] {
			m.Figures.kept++
		}
		if m.Figures.Activations++; all.makesPart(place) {
			part := a.Files[0]
			part.Name = relation + "/" + output.PartName(id.Index, 0)
			m.Parts, m.Made, m.Named = append(m.Parts, part), append(m.Made, a.Files[1:]...), append(m.Named, a.Result.Named...)
			m.Tuples += a.Result.Stats.EmittedRecords
		}
	}
	slices.Sort(m.Named)
	m.Named, m.Made = slices.Compact(m.Named), sortedByName(m.Made)
	m.Figures.Counters, m.Figures.Skipped, m.Figures.Skips = stats.Counters, stats.SkippedRecords+stats.SkippedFiles, stats.Skips[:min(len(stats.Skips), listedSkips)]
	return m, len(m.Parts) == all.job.Stages[len(all.job.Stages)-1].Tasks
}
