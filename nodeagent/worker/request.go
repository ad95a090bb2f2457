package worker

import (
	"path/filepath"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/plan"
)

// A Request asks a worker to run a task or, if Compile is set, only to compile a module
// into its own folder.
type Request struct {
	Compile *plan.Module

	Task       plan.Task
	Sources    map[plan.StageID]Source
	ScratchDir string // the job's, on this node
}

// A Source tells, for each task of a stage, which attempt counts and whether its
// output is on another node.
type Source struct {
	Attempts []int
	Remote   []bool
}

// OutputPath returns the file that an attempt writes in its job's folder.
func OutputPath(jobDir string, attempt plan.AttemptID) string {
	return filepath.Join(jobDir, attempt.String())
}

// outputPath returns the part or the shuffle file that the task writes, if it writes one.
func (r *Request) outputPath() string {
	switch work := &r.Task.Work; {
	case r.makesPart():
		return output.PartPath(work.OutputDir, r.Task.Attempt)
	case work.Partitions > 0:
		return OutputPath(r.ScratchDir, r.Task.Attempt)
	}
	return ""
}

func (r *Request) makesPart() bool { return r.Compile == nil && r.Task.Work.MakesPart() }

// attemptOf returns the attempt that counts for a task of one of the sources.
func (r *Request) attemptOf(stage plan.StageID, index int) plan.AttemptID {
	return plan.AttemptID{TaskID: plan.TaskID{Job: r.Task.Attempt.Job, Stage: stage, Index: index}, Number: r.Sources[stage].Attempts[index]}
}

func (r *Request) split() input.Split {
	data, _ := r.Task.Input(plan.Data)
	return data.Split
}
