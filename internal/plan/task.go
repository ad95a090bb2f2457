package plan

import (
	"cmp"
	"slices"

	"github.com/motley/motley/internal/input"
)

// A Task is the part of a plan that one attempt needs. Its size does not grow
// with the number of tasks in any stage.
type Task struct {
	Attempt AttemptID
	Place
	Maps, Reducers int // in the job
	Settings       Settings
	Work           Work
	Inputs         []TaskInput
}

// A TaskInput is one task's part of an [Input].
type TaskInput struct {
	Tag       Tag
	Edge      Edge
	Split     input.Split // for Files
	From      StageID     // otherwise
	Partition int
}

// Task returns what attempt is to do.
func (j Job) Task(attempt AttemptID) Task {
	stage := j.Stages[attempt.Stage]
	t := Task{Attempt: attempt, Place: *cmp.Or(stage.Only, &Place{attempt.Stage, attempt.Index, stage.Tasks}), Settings: j.Settings, Work: stage.Work}
	for _, s := range j.Stages {
		if s.Work.Kind == Map {
			t.Maps, t.Reducers = cmp.Or(s.Only, &Place{Siblings: s.Tasks}).Siblings, s.Work.Partitions
		}
	}
	for _, in := range stage.Inputs {
		part := TaskInput{Tag: in.Tag, Edge: in.Edge, From: in.From}
		switch in.Edge {
		case Files:
			part.Split = in.Splits[attempt.Index]
		case Partitioned:
			part.Partition = t.Index
		case Broadcast:
		}
		t.Inputs = append(t.Inputs, part)
	}
	return t
}

// Input returns the input of t that has tag.
func (t Task) Input(tag Tag) (TaskInput, bool) {
	for _, in := range t.Inputs {
		if in.Tag == tag {
			return in, true
		}
	}
	return TaskInput{}, false
}

// Pieces returns all that t reads of files: its split, and then any named files.
func (t Task) Pieces() (all input.Split) {
	for _, in := range t.Inputs {
		all = append(all, in.Split...)
	}
	return all
}

// ReadsFiles reports whether the tasks of s read any.
func (s Stage) ReadsFiles() bool {
	return slices.ContainsFunc(s.Inputs, func(in Input) bool { return in.Edge == Files })
}

// Reads returns all that a task of s reads of files.
func (s Stage) Reads(task int) (all input.Split) {
	for _, in := range s.Inputs {
		if in.Edge == Files {
			all = append(all, in.Splits[task]...)
		}
	}
	return all
}

// Replay returns the plan that runs one task again, with only the stages that it needs,
// and makes what it emits the result.
func (j Job) Replay(task TaskID) Job {
	stage := j.Stages[task.Stage]
	stage.Only, stage.Tasks, stage.Work.Partitions, stage.Work.Compression = &Place{task.Stage, task.Index, stage.Tasks}, 1, 0, ""
	stage.Inputs = slices.DeleteFunc(slices.Clone(stage.Inputs), func(in Input) bool { return in.Tag == Bounds })
	if stage.Work.Kind == Reduce {
		return Job{j.Settings, append(slices.Clone(j.Stages[:task.Stage]), stage)}
	}
	for i, in := range stage.Inputs {
		stage.Inputs[i].Splits = in.Splits[task.Index : task.Index+1]
	}
	if stage.Work.Kind == Sample {
		stage.Work.Kind = Map
	}
	return Job{j.Settings, []Stage{stage}}
}

// Pieces yields each piece of a file that j reads, to be changed in place.
func (j Job) Pieces(yield func(*input.Piece) bool) {
	for _, stage := range j.Stages {
		for _, in := range stage.Inputs {
			for _, split := range in.Splits {
				for i := range split {
					if !yield(&split[i]) {
						return
					}
				}
			}
		}
	}
}

// Programs yields each use of a program in j, to be changed in place.
func (j Job) Programs(yield func(*Program) bool) {
	for i := range j.Stages {
		work := &j.Stages[i].Work
		programs := []*Program{&work.Program}
		for i := range work.Combiners {
			programs = append(programs, &work.Combiners[i])
		}
		for i := range work.Sources {
			programs = append(programs, &work.Sources[i].Map)
		}
		for i := range work.Steps {
			programs = append(programs, &work.Steps[i].Program)
		}
		for _, p := range programs {
			if !yield(p) {
				return
			}
		}
	}
}
