package core

import (
	"slices"
	"time"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

type job struct {
	id         plan.JobID
	plan       plan.Job
	taskMemory int64
	stages     []*stage
	offered    *stage // whose queue the scheduler has
	generation int
}

type stage struct {
	job       *job
	id        plan.StageID
	tasks     []taskState
	sources   []*stage // whose output it reads
	consumers []*stage // that read its output

	waiting *sched.Queue[peer.ID] // tasks with no attempt that is running or that counts
	done    int
	version int // of its set of outputs; a loss starts a new one

	started, ended time.Time
	attempts       int
}

type taskState struct {
	stage    *stage
	index    int
	attempts int
	losses   int
	running  *attempt
	output   *output // of the attempt that counts

	// used is the last attempt to count. Consumers may have read its output, even
	// if that has since been lost.
	used *Record
}

type output struct {
	*Record
	fetchFailures int
}

func newJob(e Submitted) *job {
	j := &job{id: e.Job, plan: e.Plan, taskMemory: e.Plan.TaskMemory(), generation: e.Generation}
	for i, planned := range e.Plan.Stages {
		s := &stage{job: j, id: plan.StageID(i), tasks: make([]taskState, planned.Tasks)}
		s.waiting = sched.NewQueue(planned.Tasks, e.Homes[s.id])
		for index := range s.tasks {
			s.tasks[index] = taskState{stage: s, index: index}
		}
		for _, in := range planned.Inputs {
			if in.Edge != plan.Files {
				source := j.stages[in.From]
				s.sources, source.consumers = append(s.sources, source), append(source.consumers, s)
			}
		}
		j.stages = append(j.stages, s)
	}
	for _, r := range e.History {
		j.task(r.Attempt.TaskID).apply(r)
	}
	for _, s := range j.stages {
		for i := range s.tasks {
			if s.tasks[i].output == nil {
				s.waiting.Push(i)
			}
		}
	}
	return j
}

// apply makes the change that r records. It is all that a restart replays.
func (t *taskState) apply(r Record) {
	s := t.stage
	if r.Revoked {
		t.output = nil
		s.done--
		s.version++
		return
	}
	s.attempts++
	if s.ended = r.Ended; s.started.IsZero() || r.Started.Before(s.started) {
		s.started = r.Started
	}
	if r.Outcome == wire.Succeeded {
		r.Log = "" // which only the record's reader wants
		t.output, t.used = &output{Record: &r}, &r
		s.done++
	}
}

func (j *job) last() *stage { return j.stages[len(j.stages)-1] }

// task returns the task that id names, or nil.
func (j *job) task(id plan.TaskID) *taskState {
	if id.Job != j.id || id.Stage < 0 || int(id.Stage) >= len(j.stages) {
		return nil
	}
	if s := j.stages[id.Stage]; id.Index >= 0 && id.Index < len(s.tasks) {
		return &s.tasks[id.Index]
	}
	return nil
}

// nextQueue offers the earliest stage that has tasks to start. A task waits for
// all of its inputs, so it never holds a container that they need.
func (j *job) nextQueue() *sched.Queue[peer.ID] {
	for _, s := range j.stages {
		if s.waiting.Len() > 0 && s.needed() && !slices.ContainsFunc(s.sources, (*stage).incomplete) {
			j.offered = s
			return s.waiting
		}
	}
	return nil
}

func (s *stage) incomplete() bool { return s.done < len(s.tasks) }

// needed reports whether the job's result still depends on work in s.
func (s *stage) needed() bool {
	return s.incomplete() && (s == s.job.last() || slices.ContainsFunc(s.consumers, (*stage).needed))
}

func (t *taskState) requeue() { t.stage.waiting.Push(t.index) }
