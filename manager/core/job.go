package core

import (
	"slices"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

type job struct {
	id         plan.JobID
	plan       plan.Job
	sched      *sched.Job
	stages     []*stage
	generation int
	nodes      map[peer.ID]bool // that may have some of its files
	changed    bool
	failed     *plan.TaskID // that ended it
}

type stage struct {
	job       *job
	id        plan.StageID
	tasks     []taskState
	sources   []*stage // whose output it reads
	consumers []*stage // that read its output

	sched   *sched.Stage // has the tasks with no attempt that is running or that counts
	done    int
	skipped int64   // records, by the attempts that count
	skipper *Record // the last of them to skip any
	version int     // of its set of outputs; a loss starts a new one
	located bool    // the scheduler knows where its sources' outputs are

	totals *totals // of the attempts that count, or nil if they must be added up again

	started, ended time.Time

	reruns, backups, preempted int // attempts that have ended
}

type taskState struct {
	stage    *stage
	index    int
	attempts int
	losses   int
	tried    bool       // an attempt has had its chance
	running  []*attempt // the second is a backup
	output   *output    // of the attempt that counts

	// used is the last attempt to count. Consumers may have read its output, even
	// if that has since been lost.
	used *Record
}

type output struct {
	*Record
	fetchFailures int
}

func newJob(e Submitted, scheduler *sched.Scheduler) *job {
	j := &job{id: e.Job, plan: e.Plan, generation: e.Generation, nodes: map[peer.ID]bool{}}
	j.sched = scheduler.AddJob(sched.JobSpec{ID: sched.JobID(e.Job), Pool: e.Pool, Priority: e.Priority, TaskMemory: e.Plan.TaskMemory(), Prelude: e.Prelude, Static: e.Static})
	for i, planned := range e.Plan.Stages {
		s := &stage{job: j, id: plan.StageID(i), tasks: make([]taskState, planned.Tasks)}
		s.sched = j.sched.AddStage(planned.Tasks, e.Inputs[s.id])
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
		r.Attempt.Job = j.id
		j.task(r.Attempt.TaskID).apply(r)
	}
	for _, s := range j.stages {
		for i := range s.tasks {
			if s.tasks[i].output == nil {
				s.sched.Push(i)
			}
		}
	}
	return j
}

// apply makes the change that r records. It is all that a restart replays.
func (t *taskState) apply(r Record) {
	s := t.stage
	if r.Revoked {
		s.skipped -= t.output.Task.Stats.SkippedRecords
		t.output, s.totals = nil, nil
		s.done--
		s.version++
		for _, consumer := range s.consumers {
			consumer.located = false
		}
		return
	}
	switch {
	case r.Kept && !r.Part:
		t.used = &r
		return
	case r.Kept:
	case r.Backup:
		s.backups++
	case r.Outcome == wire.Preempted:
		s.preempted++
	case t.tried:
		s.reruns++
	default:
		t.tried = true
	}
	if s.ended = r.Ended; s.started.IsZero() || r.Started.Before(s.started) {
		s.started = r.Started
	}
	if r.Outcome == wire.Succeeded {
		r.Log = "" // which only the record's reader wants
		t.output, t.used = &output{Record: &r}, &r
		s.skipped += r.Task.Stats.SkippedRecords
		if s.done++; len(r.Task.Stats.Skips) > 0 {
			s.skipper = &r
		}
		if s.totals != nil {
			s.totals.add(&r)
		}
	}
}

// tooManyBad returns a failure if some stage has skipped more records than it may.
func (j *job) tooManyBad() error {
	for _, s := range j.stages {
		if r := s.skipper; r != nil && s.skipped > j.plan.Settings.SkipRecords {
			skip := r.Task.Stats.Skips[0]
			return &api.Failure{Cause: task.TooManyBad(j.plan.Settings, skip.Cause).Error(), Input: skip.Where, Task: r.TaskName, Node: string(r.Node)}
		}
	}
	return nil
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

// ready reports whether a stage's tasks can start. A task waits for all of its
// inputs, so it never holds a container that they need.
func (j *job) ready(index int) bool {
	s := j.stages[index]
	if !s.needed() || slices.ContainsFunc(s.sources, (*stage).incomplete) {
		return false
	}
	if !s.located {
		s.sched.SetShuffle(s.shuffle())
		s.located = true
	}
	return true
}

// shuffle returns how much each node has of the output that s divides among its tasks.
func (s *stage) shuffle() (held []sched.Holding) {
	places := map[peer.ID]int{}
	for _, in := range s.job.plan.Stages[s.id].Inputs {
		if in.Edge != plan.Partitioned {
			continue
		}
		for _, t := range s.job.stages[in.From].tasks {
			i, known := places[t.output.Node]
			if !known {
				i, held = len(held), append(held, sched.Holding{Node: sched.NodeID(t.output.Node)})
				places[t.output.Node] = i
			}
			held[i].Bytes += t.output.Task.Stats.OutputBytes
		}
	}
	return held
}

func (s *stage) incomplete() bool { return s.done < len(s.tasks) }

// needed reports whether the job's result still depends on work in s.
func (s *stage) needed() bool {
	return s.incomplete() && (s == s.job.last() || slices.ContainsFunc(s.consumers, (*stage).needed))
}
