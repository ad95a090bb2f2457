package core

import (
	"slices"
	"time"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/internal/wire"
)

type job struct {
	id         plan.JobID
	plan       plan.Job
	taskMemory int64
	stages     []*stage
	logs       logs
}

type stage struct {
	job       *job
	id        plan.StageID
	tasks     []taskState
	sources   []*stage // whose output it reads
	consumers []*stage // that read its output

	waiting []int // tasks with no attempt that is running or that counts
	done    int
	version int // of its set of outputs; a loss starts a new one

	started, ended time.Time
}

type taskState struct {
	stage    *stage
	index    int
	attempts int
	losses   int
	running  *attempt
	output   *output // of the attempt that counts

	// used is the result of the last attempt to count. Consumers may have read
	// its output, even if that has since been lost.
	used *task.Result
}

type output struct {
	attempt       plan.AttemptID
	node          wire.NodeID
	fetchFailures int
}

func newJob(id plan.JobID, p plan.Job) *job {
	j := &job{id: id, plan: p, taskMemory: p.TaskMemory()}
	for i, planned := range p.Stages {
		s := &stage{job: j, id: plan.StageID(i), tasks: make([]taskState, planned.Tasks)}
		for index := range s.tasks {
			s.tasks[index] = taskState{stage: s, index: index}
			s.waiting = append(s.waiting, index)
		}
		for _, in := range planned.Inputs {
			if in.Edge != plan.Files {
				source := j.stages[in.From]
				s.sources, source.consumers = append(s.sources, source), append(source.consumers, s)
			}
		}
		j.stages = append(j.stages, s)
	}
	return j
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

// runnable returns the stages that have tasks to start, earliest first. A task
// waits for all of its inputs, so it never holds a container that they need.
func (j *job) runnable() []*stage {
	var stages []*stage
	for _, s := range j.stages {
		if len(s.waiting) > 0 && s.needed() && !slices.ContainsFunc(s.sources, (*stage).incomplete) {
			stages = append(stages, s)
		}
	}
	return stages
}

func (s *stage) incomplete() bool { return s.done < len(s.tasks) }

// needed reports whether the job's result still depends on work in s.
func (s *stage) needed() bool {
	return s.incomplete() && (s == s.job.last() || slices.ContainsFunc(s.consumers, (*stage).needed))
}

func (s *stage) takeWaiting() *taskState {
	t := &s.tasks[s.waiting[0]]
	s.waiting = s.waiting[1:]
	return t
}

func (t *taskState) requeue() { t.stage.waiting = append(t.stage.waiting, t.index) }

// revoke makes a task that was done wait again.
func (t *taskState) revoke() {
	t.output = nil
	t.stage.done--
	t.stage.version++
	t.requeue()
}
