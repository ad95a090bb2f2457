package core

import (
	"fmt"
	"time"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

// pageSize is the most outputs in one answer.
const pageSize = 20_000

// Outputs says where a stage's outputs are.
func (c *Core) Outputs(q wire.OutputsQuery) wire.OutputsPage {
	j := c.job(q.Source.Job)
	if j == nil {
		return wire.OutputsPage{Stale: true}
	}
	first := j.task(plan.TaskID{Job: j.id, Stage: q.Source.Stage, Index: q.First})
	if first == nil || first.stage.version != q.Source.Version || first.stage.incomplete() {
		return wire.OutputsPage{Stale: true}
	}
	tasks := first.stage.tasks[q.First:]
	page := wire.OutputsPage{More: len(tasks) > pageSize}
	for _, t := range tasks[:min(len(tasks), pageSize)] {
		page.Outputs = append(page.Outputs, wire.Output{Node: t.output.node, Attempt: t.output.attempt.Number})
	}
	return page
}

// A Status is a running job as it stands.
type Status struct {
	Stages     []StageStatus
	TaskMemory int64
	Running    int
	EAC        int          // of all nodes, for tasks of this job
	Blocked    sched.Reason // why nothing is running, if nothing is
}

// A StageStatus tells how far a stage has come.
type StageStatus struct {
	Kind     plan.Kind
	Tasks    int
	Done     int
	Progress float64 // in tasks, counting parts of the running ones
}

// Status returns the state of a job, if it is running.
func (c *Core) Status(id plan.JobID) (Status, bool) {
	j := c.job(id)
	if j == nil {
		return Status{}, false
	}
	status := Status{TaskMemory: j.taskMemory}
	for i, s := range j.stages {
		status.Stages = append(status.Stages, StageStatus{j.plan.Stages[i].Work.Kind, len(s.tasks), s.done, float64(s.done)})
	}
	for _, n := range c.nodes {
		status.EAC += n.headroom().EAC(j.taskMemory)
		for _, a := range n.running {
			if a.id.Job == id {
				status.Running++
				status.Stages[a.id.Stage].Progress += a.fraction
			}
		}
	}
	if status.Running == 0 {
		status.Blocked = c.sched.Why(id)
	}
	return status, true
}

// An Ending is all that remains of a job.
type Ending struct {
	Job  plan.JobID
	Err  error // ErrCancelled, a *Failure, or nil
	Logs []Log

	// The rest is set only if Err is nil.
	Stages      []StageSummary
	Parts       []plan.AttemptID // that count, in the last stage
	Description plan.Description
}

// A StageSummary totals the attempts that count in a stage.
type StageSummary struct {
	Kind    plan.Kind
	Tasks   int
	Reruns  int
	Elapsed time.Duration
	Stats   task.Stats
}

func (j *job) ending(err error) Ending {
	e := Ending{Job: j.id, Err: err, Logs: j.logs.kept}
	if err != nil {
		return e
	}
	for i, s := range j.stages {
		summary := StageSummary{Kind: j.plan.Stages[i].Work.Kind, Tasks: len(s.tasks), Elapsed: s.ended.Sub(s.started)}
		for _, t := range s.tasks {
			summary.Reruns += t.attempts - 1
			summary.Stats.Add(t.used.Stats)
		}
		e.Stages = append(e.Stages, summary)
	}
	for _, t := range j.last().tasks {
		e.Parts, e.Description = append(e.Parts, t.output.attempt), t.used.Description
	}
	return e
}

// A Failure is the attempt that ended a job.
type Failure struct {
	Cause string
	Where string // in the input files, if it was reading any
	Task  string
	Node  wire.NodeID
	Log   string
}

func (f *Failure) Error() string { return f.Cause }

func (j *job) failure(node wire.NodeID, r wire.Result) *Failure {
	return &Failure{r.Cause, r.Where, j.taskName(r.Attempt.TaskID), node, r.Log}
}

func (j *job) taskName(id plan.TaskID) string {
	return fmt.Sprintf("%s %d", j.plan.Stages[id.Stage].Work.Kind, id.Index)
}

// A Log is what one successful attempt's guests wrote to standard error.
type Log struct {
	Task string
	Text string
}

// maxLogBytes is how much a job keeps of all its attempts' logs.
const maxLogBytes = 32 << 10

type logs struct {
	kept []Log
	size int
}

func (l *logs) add(j *job, r wire.Result) {
	if r.Log == "" || l.size >= maxLogBytes {
		return
	}
	l.kept = append(l.kept, Log{j.taskName(r.Attempt.TaskID), r.Log})
	if l.size += len(r.Log); l.size >= maxLogBytes {
		l.kept = append(l.kept, Log{"later tasks", "[cut short]"})
	}
}
