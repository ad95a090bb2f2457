package core

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/peer"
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
		page.Outputs = append(page.Outputs, wire.Output{Node: t.output.Node, Attempt: t.output.Attempt.Number})
	}
	return page
}

// A NodeStatus is a node's part in the running jobs.
type NodeStatus struct {
	Running int
	Outputs int // that only it has
	Aside   bool
	Speed   float64
}

// NodeStatuses returns the status of each live node.
func (c *Core) NodeStatuses() map[peer.ID]NodeStatus {
	outputs := map[peer.ID]int{}
	for _, j := range c.jobs {
		for _, s := range j.stages[:len(j.stages)-1] {
			for _, t := range s.tasks {
				if t.output != nil {
					outputs[t.output.Node]++
				}
			}
		}
	}
	statuses := map[peer.ID]NodeStatus{}
	for _, n := range c.nodes {
		speed, _ := c.Speed(n.id)
		statuses[n.id] = NodeStatus{len(n.running), outputs[n.id], n.aside(), speed}
	}
	return statuses
}

// Speed returns what has been learnt of a node's speed, and whether that is sure.
func (c *Core) Speed(id peer.ID) (speed float64, sure bool) { return c.sched.Speed(sched.NodeID(id)) }

// Pools returns the status of each pool that has jobs.
func (c *Core) Pools() map[string]sched.PoolStatus { return c.sched.Pools() }

// Runs reports whether a node has an attempt of a job.
func (c *Core) Runs(id peer.ID, job plan.JobID) bool {
	n := c.node(id)
	return n != nil && slices.ContainsFunc(n.running, func(a *attempt) bool { return a.id.Job == job })
}

// Progress returns the state of a job, if it is running.
func (c *Core) Progress(id plan.JobID) (api.Progress, bool) {
	j := c.job(id)
	if j == nil {
		return api.Progress{}, false
	}
	p := j.progress()
	p.EAC = c.sched.EAC(j.sched.TaskMemory)
	for _, n := range c.nodes {
		for _, a := range n.running {
			if a.id.Job != id {
				continue
			}
			if p.Running++; a == a.task.running[0] {
				p.Stages[a.id.Stage].Progress += a.progress.Fraction
			}
			stage := &p.Stages[a.id.Stage]
			stage.Status = cmp.Or(a.progress.Status, stage.Status)
		}
	}
	why := string(j.sched.Why())
	if why == string(sched.NoMemory) {
		why = fmt.Sprintf("no node has %s of memory free (see --memory and --buffer)", humanize.IBytes(uint64(j.sched.TaskMemory)))
	}
	if p.Running == 0 {
		p.Waiting = why
	} else {
		p.Limited = why
	}
	return p, true
}

// totals spare those who watch a large job from walking its tasks.
type totals struct {
	task.Stats
	local int
}

func (t *totals) add(r *Record) {
	if t.Add(r.Task.Stats); r.Local {
		t.local++
	}
}

func (s *stage) total() *totals {
	if s.totals == nil {
		s.totals = new(totals)
		for _, t := range s.tasks {
			if t.output != nil {
				s.totals.add(t.output.Record)
			}
		}
	}
	return s.totals
}

func (j *job) progress() (p api.Progress) {
	for i, s := range j.stages {
		stats := s.total()
		p.Stages = append(p.Stages, api.Stage{
			Kind: j.plan.Stages[i].Work.Kind, Tasks: len(s.tasks), Done: s.done, Progress: float64(s.done),
			Local: stats.local, Reruns: s.reruns, Backups: s.backups, Preempted: s.preempted,
			Seconds:      s.ended.Sub(s.started).Seconds(),
			InputRecords: stats.InputRecords, InputBytes: stats.InputBytes, EmittedRecords: stats.EmittedRecords,
			OutputBytes: stats.OutputBytes, SpilledBytes: stats.SpilledBytes, Counters: maps.Clone(stats.Counters),
			SkippedRecords: stats.SkippedRecords, SkippedFiles: stats.SkippedFiles, Skips: slices.Clip(stats.Skips), Rows: j.plan.Stages[i].Work.ReadsRows(), Status: stats.Status,
		})
	}
	return p
}

// An Ending is all that remains of a job.
type Ending struct {
	Job plan.JobID
	Err error // ErrCancelled, an *api.Failure, or nil
	api.Progress
	Results []wire.Result // that count in the last stage, if Err is nil
	Failed  *plan.TaskID  // if one task was the cause
}

func (j *job) ending(err error) Ending {
	for _, s := range j.stages {
		s.totals = nil // so that they are in the tasks' order, not in the order that those ended
	}
	e := Ending{Job: j.id, Err: err, Progress: j.progress(), Failed: j.failed}
	if err == nil {
		e.Skew, e.Results = j.skew(), make([]wire.Result, 0, len(j.last().tasks))
		for _, t := range j.last().tasks {
			e.Results = append(e.Results, t.output.Result)
		}
	}
	return e
}

// Outcome returns how a job or run that ended with err stands.
func Outcome(err error) (api.JobState, *api.Failure) {
	switch failure, isFailure := errors.AsType[*api.Failure](err); {
	case err == nil:
		return api.Succeeded, nil
	case errors.Is(err, ErrCancelled):
		return api.Cancelled, nil
	case isFailure:
		told := *failure
		told.Cause = err.Error()
		return api.Failed, &told
	}
	return api.Failed, &api.Failure{Cause: err.Error()}
}

// Findings returns those of a survey.
func (e Ending) Findings() (all []input.Finding) {
	for _, r := range e.Results {
		all = append(all, r.Task.Findings...)
	}
	return all
}

// Parts returns the attempts whose parts make the job's result.
func (e Ending) Parts() (parts []plan.AttemptID) {
	for _, r := range e.Results {
		parts = append(parts, r.Attempt)
	}
	return parts
}

func (r Record) failure() *api.Failure {
	return &api.Failure{Cause: r.Cause, Input: r.Where, Task: r.TaskName, Node: string(r.Node), Stderr: r.Log}
}

func (j *job) taskName(id plan.TaskID) string {
	stage := j.plan.Stages[id.Stage]
	return string(stage.Work.Kind) + " " + strconv.Itoa(cmp.Or(stage.Only, &plan.Place{Index: id.Index}).Index)
}
