package api

import (
	"time"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
)

// The calls on jobs.
var (
	SubmitJob = Call[JobSpec, Job]{"jobs/submit", User, Repeatable, "Start a job"}
	GetJob    = Call[JobQuery, Job]{"jobs/get", Viewer, Repeatable, "Describe a job, perhaps after waiting for its end"}
	ListJobs  = Call[JobsQuery, Jobs]{"jobs/list", Viewer, Repeatable, "List a page of jobs, the newest first"}
	JobLogs   = Call[LogsQuery, Attempts]{"jobs/logs", User, Repeatable, "List a page of the attempts that printed something or did not succeed"}
	CancelJob = Call[JobQuery, Job]{"jobs/cancel", User, Repeatable, "Cancel a job"}
	ReplayJob = Call[JobQuery, Replay]{"jobs/replay", User, Repeatable, "Get what it takes to run a job's failed task again"}
)

// A Source is a stored file or folder; an input may also be a glob.
type Source struct {
	Path string `json:"path"`
	Name string `json:"name,omitempty" maxLength:"4096" doc:"What messages and guests call it, if not by its path"`
}

// A Program is a built-in or a stored module.
type Program struct {
	Builtin string  `json:"builtin,omitempty"`
	Module  *Source `json:"module,omitempty"`
	plan.Usage
}

// A TaggedInput is one of several inputs that are read or mapped differently.
type TaggedInput struct {
	Tag    string       `json:"tag"`
	Inputs []Source     `json:"inputs,omitempty"`
	Format input.Format `json:"format,omitzero" required:"false"`
	Map    Program      `json:"map,omitzero" required:"false" doc:"By default the job's"`
}

// A JobSpec asks for a job.
type JobSpec struct {
	Key  string `json:"key,omitempty" maxLength:"100" doc:"A second submission with the same key returns the first job"`
	Name string `json:"name,omitempty" maxLength:"200"`

	Pool     string   `json:"pool,omitempty" maxLength:"100" doc:"By default the submitter's own"`
	Priority Priority `json:"priority,omitempty" enum:"very-low,low,normal,high,very-high"`

	Job     *Source `json:"job,omitempty" doc:"The module of an SDK job"`
	Map     Program `json:"map,omitzero" required:"false"`
	Combine Program `json:"combine,omitzero" required:"false"`
	Reduce  Program `json:"reduce,omitzero" required:"false"`

	Inputs    []Source      `json:"inputs,omitempty"`
	Format    input.Format  `json:"format,omitzero" required:"false"`
	Tagged    []TaggedInput `json:"tagged,omitempty" maxItems:"100" doc:"In place of inputs and format"`
	SideFiles []Source      `json:"side_files,omitempty"`
	Output    string        `json:"output"`
	Overwrite bool          `json:"overwrite,omitempty"`
	JobOptions
}

// Sources returns the tagged inputs, or else the one that has no tag.
func (s JobSpec) Sources() []TaggedInput {
	if len(s.Tagged) == 0 {
		return []TaggedInput{{Inputs: s.Inputs, Format: s.Format}}
	}
	return s.Tagged
}

// A JobState is how a job stands.
type JobState string

// The states of a job.
const (
	Running   JobState = "running"
	Succeeded JobState = "succeeded"
	Failed    JobState = "failed"
	Cancelled JobState = "cancelled"
)

// A Job is a job, running or ended.
type Job struct {
	ID        plan.JobID `json:"id"`
	Name      string     `json:"name"`
	Owner     string     `json:"owner"`
	Pool      string     `json:"pool"`
	Priority  Priority   `json:"priority"`
	State     JobState   `json:"state" enum:"running,succeeded,failed,cancelled"`
	Submitted time.Time  `json:"submitted"`
	Ended     time.Time  `json:"ended,omitzero" required:"false"`
	Output    string     `json:"output,omitempty"`
	Run       RunID      `json:"run,omitempty" doc:"Of the workflow that it is a part of"`
	Progress
	Failure *Failure `json:"failure,omitempty"`
}

// Progress tells how far a job has come.
type Progress struct {
	Stages  []Stage `json:"stages,omitempty"`
	Running int     `json:"running"`
	EAC     int     `json:"eac" doc:"Of all nodes, for this job's tasks"`
	Waiting string  `json:"waiting,omitempty" doc:"Why no task is running"`
	Limited string  `json:"limited,omitempty" doc:"Why no more tasks are running, if some are and others could be"`
	Skew    *Skew   `json:"skew,omitempty" doc:"If uneven partitions slowed a job that has succeeded"`
}

// A Skew sets the partitions that held up a job beside a usual one.
type Skew struct {
	Median  Partition   `json:"median"`
	Largest []Partition `json:"largest"`
}

// A Partition is the input of one reducer.
type Partition struct {
	Index       int     `json:"index"`
	Bytes       int64   `json:"bytes"`
	Seconds     float64 `json:"seconds"`
	HotKey      string  `json:"hot_key,omitempty"`
	HotKeyBytes int64   `json:"hot_key_bytes,omitempty" doc:"Roughly"`
}

// A Stage totals the attempts that count in one stage of a job.
type Stage struct {
	Kind     plan.Kind `json:"kind"`
	Tasks    int       `json:"tasks"`
	Done     int       `json:"done"`
	Progress float64   `json:"progress" doc:"In tasks, with parts of the running ones"`
	Local    int       `json:"local" doc:"Tasks that ran on a node that holds their input"`
	Reruns   int       `json:"reruns"`
	Seconds  float64   `json:"seconds"`

	Backups   int `json:"backups" doc:"Second attempts of slow tasks"`
	Preempted int `json:"preempted" doc:"Attempts that were stopped to make room for another pool"`

	InputRecords   int64            `json:"input_records"`
	InputBytes     int64            `json:"input_bytes"`
	EmittedRecords int64            `json:"emitted_records"`
	OutputBytes    int64            `json:"output_bytes"`
	SpilledBytes   int64            `json:"spilled_bytes"`
	Counters       map[string]int64 `json:"counters,omitempty"`

	Rows           bool        `json:"rows,omitempty" doc:"Some input records are rows, and not lines"`
	SkippedRecords int64       `json:"skipped_records"`
	SkippedFiles   int64       `json:"skipped_files"`
	Skips          []task.Skip `json:"skips,omitempty" doc:"The first thousand of those"`
	Status         string      `json:"status,omitempty" doc:"As a guest last reported"`
}

// A Failure is what ended a job.
type Failure struct {
	Cause  string `json:"cause"`
	Input  string `json:"input,omitempty" doc:"Where the task was in its files"`
	Task   string `json:"task,omitempty"`
	Node   string `json:"node,omitempty"`
	Stderr string `json:"stderr,omitempty"`
}

func (f *Failure) Error() string { return f.Cause }

// A JobQuery picks a job.
type JobQuery struct {
	ID          plan.JobID `json:"id"`
	WaitSeconds float64    `json:"wait_seconds,omitempty" minimum:"0" maximum:"60"`
}

// A JobsQuery asks for a page of jobs.
type JobsQuery struct {
	Before plan.JobID `json:"before,omitempty" doc:"The last ID of the page before"`
	Limit  int        `json:"limit,omitempty" minimum:"0" maximum:"1000"`
	Search string     `json:"search,omitempty" maxLength:"200" doc:"An ID, or a part of a name, owner or pool"`
	State  JobState   `json:"state,omitempty" enum:"running,succeeded,failed,cancelled"`
	Run    RunID      `json:"run,omitempty"`
}

// Jobs is a page of jobs.
type Jobs struct {
	Jobs []Job `json:"jobs"`
	More bool  `json:"more,omitempty"`
}

// A LogsQuery asks for a page of a job's attempts.
type LogsQuery struct {
	ID    plan.JobID `json:"id"`
	After int64      `json:"after,omitempty" doc:"The last serial of the page before"`
	Limit int        `json:"limit,omitempty" minimum:"0" maximum:"1000"`
}

// An Attempt is one run of a task.
type Attempt struct {
	Serial  int64  `json:"serial"`
	Task    string `json:"task"`
	Node    string `json:"node"`
	Outcome string `json:"outcome"`
	Cause   string `json:"cause,omitempty"`
	Stderr  string `json:"stderr,omitempty"`
}

// Attempts is a page of attempts.
type Attempts struct {
	Attempts []Attempt `json:"attempts"`
	More     bool      `json:"more,omitempty"`
}

// A Replay is the plan of a job that runs one task again.
type Replay struct {
	Plan []byte `json:"plan" doc:"In a form that only the motley command reads"`
}
