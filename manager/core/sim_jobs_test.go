package core

import (
	"fmt"
	"time"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

// A simJob is a job, how its programs behave, and what the catalog has of it.
type simJob struct {
	Submitted // with the records that are synced
	ending    *Ending

	taskTime  time.Duration
	unsteady  bool         // each attempt of its tasks gives other records
	doomed    *plan.TaskID // whose guest fails
	badInputs int          // maps that skip a record
	cancelled bool
}

func (j *simJob) running() bool { return j.ending == nil }

func newSimJob(w *world) *simJob {
	maps, reducers := 1+w.IntN(10), 1+w.IntN(6)
	j := &simJob{
		Submitted: Submitted{
			Job: plan.JobID(len(w.jobs) + 1), Plan: pick(w, mapOnly, mapReduce, mapReduce, sorted)(maps, reducers),
			Pool: w.somePool(), Priority: sched.Priority(w.IntN(5) - 2), Static: w.chance(0.2),
		},
		taskTime: pick(w, 300*time.Millisecond, time.Second, 3*time.Second, 10*time.Second),
		unsteady: w.chance(0.5), badInputs: min(pick(w, 0, 0, 0, 0, 1, 2, 3), maps),
	}
	j.Plan.Settings.BufferBytes, j.Plan.Settings.SkipRecords = (1+w.IntN(8))<<27/plan.Arenas, 1
	if stage := w.IntN(len(j.Plan.Stages)); w.chance(0.1) {
		j.doomed = &plan.TaskID{Job: j.Job, Stage: plan.StageID(stage), Index: w.IntN(j.Plan.Stages[stage].Tasks)}
	}
	if w.chance(0.6) {
		inputs := make([]sched.Input, j.Plan.Stages[0].Tasks)
		for i := range inputs {
			size := w.Int64N(1 << 28)
			inputs[i] = sched.Input{Bytes: size, Width: w.IntN(4), Holders: []sched.Holding{{Node: sched.NodeID(pick(w, w.nodes...).id), Bytes: size}}}
		}
		j.Inputs = map[plan.StageID][]sched.Input{0: inputs}
	}
	return j
}

func (w *world) somePool() string { return fmt.Sprint("pool-", w.IntN(3)) }

func mapOnly(maps, _ int) plan.Job {
	return plan.Job{Stages: []plan.Stage{{Tasks: maps, Work: plan.Work{Kind: plan.Map}}}}
}

func sorted(maps, reducers int) plan.Job {
	return plan.Job{Stages: []plan.Stage{
		{Tasks: 1 + maps/5, Work: plan.Work{Kind: plan.Sample, Partitions: 1}},
		{Tasks: maps, Work: plan.Work{Kind: plan.Map, Partitions: reducers}, Inputs: []plan.Input{{Edge: plan.Broadcast}}},
		{Tasks: reducers, Work: plan.Work{Kind: plan.Reduce}, Inputs: []plan.Input{{Edge: plan.Partitioned, From: 1}}},
	}}
}

// A product is what an attempt has made, and from what. Both are digests.
type product struct{ read, records uint64 }

// mix folds a value into a digest, as FNV does.
func mix(digest, value uint64) uint64 { return (digest ^ value ^ digest>>29) * 1099511628211 }

// records returns the digest of what a task makes of its input, if its program is steady.
func records(t plan.Task, read uint64) uint64 {
	return mix(mix(mix(read, 1+uint64(t.Stage)), uint64(t.Index)), uint64(t.Siblings))
}

// run returns the result of a task that has read its input.
func (j *simJob) run(t plan.Task, read uint64) wire.Result {
	if j.doomed != nil && *j.doomed == t.Attempt.TaskID {
		return wire.Result{Outcome: wire.Failed, Cause: "trap"}
	}
	r := task.Result{Digest: records(t, read), Stats: task.Stats{InputRecords: 1, OutputBytes: int64(t.Attempt.Number%5) << 24}}
	if j.unsteady {
		r.Digest = mix(r.Digest, uint64(t.Attempt.Number))
	}
	if t.Work.Kind == plan.Map && t.Index < j.badInputs {
		r.Stats.SkippedRecords, r.Stats.Skips = 1, []task.Skip{{Cause: "a bad record"}}
	}
	return wire.Result{Outcome: wire.Succeeded, Task: r}
}

func (j *simJob) tooManyBad() bool { return int64(j.badInputs) > j.Plan.Settings.SkipRecords }

// input returns the digest of all that a task of a stage reads, given that of each output.
func (j *simJob) input(stage plan.StageID, output func(plan.TaskID) uint64) (read uint64) {
	for _, in := range j.Plan.Stages[stage].Inputs {
		for i := range j.Plan.Stages[in.From].Tasks {
			read = mix(read, output(plan.TaskID{Job: j.Job, Stage: in.From, Index: i}))
		}
	}
	return read
}

// faultless returns the digest that a steady job's task has when nothing goes wrong.
func (j *simJob) faultless(id plan.TaskID) uint64 {
	return records(j.Plan.Task(plan.AttemptID{TaskID: id}), j.input(id.Stage, j.faultless))
}
