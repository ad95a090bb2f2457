package plan

import "fmt"

// A JobID names a job among those of one manager.
type JobID int64

// A StageID is the index of a stage in its job.
type StageID int

// A TaskID names one task of a stage.
type TaskID struct {
	Job   JobID
	Stage StageID
	Index int
}

// An AttemptID names one run of a task.
type AttemptID struct {
	TaskID
	Number int // never used twice for one task
}

// String returns a form of a that is safe as a file name.
func (a AttemptID) String() string {
	return fmt.Sprintf("%d.%d.%d.%d", a.Job, a.Stage, a.Index, a.Number)
}
