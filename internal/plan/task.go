package plan

import "github.com/motley/motley/internal/input"

// A Task is the part of a plan that one attempt needs. Its size does not grow
// with the number of tasks in any stage.
type Task struct {
	Attempt  AttemptID
	Siblings int // tasks in the stage, this one included
	Settings Settings
	Work     Work
	Inputs   []TaskInput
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
	t := Task{Attempt: attempt, Siblings: stage.Tasks, Settings: j.Settings, Work: stage.Work}
	for _, in := range stage.Inputs {
		part := TaskInput{Tag: in.Tag, Edge: in.Edge, From: in.From}
		switch in.Edge {
		case Files:
			part.Split = in.Splits[attempt.Index]
		case Partitioned:
			part.Partition = attempt.Index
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
