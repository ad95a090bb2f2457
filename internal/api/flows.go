package api

import (
	"time"

	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/internal/tuple"
)

// The calls on workflows.
var (
	SubmitFlow   = Call[FlowSpec, Run]{"flows/submit", User, Repeatable, "Start a run of a workflow"}
	GetRun       = Call[RunQuery, Run]{"flows/get", Viewer, Repeatable, "Describe a run, perhaps after waiting for its end"}
	ListRuns     = Call[RunsQuery, Runs]{"flows/list", Viewer, Repeatable, "List a page of runs, the newest first, without their plans and activities"}
	CancelRun    = Call[RunQuery, Run]{"flows/cancel", User, Repeatable, "Cancel a run"}
	ReadRelation = Call[RelationQuery, Relation]{"flows/relation", User, Repeatable, "Find the files of a relation that a run has completed"}
)

// A RunID names one run of a workflow.
type RunID int64

// A FlowSpec asks for a run.
type FlowSpec struct {
	Key        string            `json:"key,omitempty" maxLength:"100" doc:"A second submission with the same key returns the first run"`
	File       string            `json:"file" maxLength:"4096" doc:"The name of the workflow's file, for messages"`
	Text       []byte            `json:"text" doc:"That file"`
	Parameters map[string]string `json:"parameters,omitempty"`

	Sources map[string][]Source `json:"sources,omitempty" doc:"The stored files for what the workflow names without dfs:, by input:NAME, module:PATH and file:PATH, with '-p ' before a relative PATH that a parameter of this call starts; by named:NAME, those that an input's tuples name"`

	Pool      string   `json:"pool,omitempty" maxLength:"100"`
	Priority  Priority `json:"priority,omitempty" enum:"very-low,low,normal,high,very-high"`
	Overwrite bool     `json:"overwrite,omitempty" doc:"Replace earlier outputs that differ"`
	Fresh     bool     `json:"fresh,omitempty" doc:"Reuse nothing from earlier runs"`
}

// A Run is one run of a workflow.
type Run struct {
	ID         RunID             `json:"id"`
	Name       string            `json:"name"`
	Owner      string            `json:"owner"`
	State      JobState          `json:"state" enum:"running,succeeded,failed,cancelled"`
	Submitted  time.Time         `json:"submitted"`
	Ended      time.Time         `json:"ended,omitzero" required:"false"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Failure    *Failure          `json:"failure,omitempty"`

	Plan       []Planned  `json:"plan,omitempty"`
	Activities []Activity `json:"activities,omitempty" doc:"Those that have started, in that order"`
}

// Planned is an activity as it will be run.
type Planned struct {
	Name     string       `json:"name"`
	Operator string       `json:"operator"`
	Runs     string       `json:"runs,omitempty" doc:"Its programs, or an input's paths"`
	Loop     string       `json:"loop,omitempty" doc:"That it is within"`
	Next     string       `json:"next,omitempty" doc:"Of a loop: the relation that each round hands on"`
	From     []string     `json:"from,omitempty"`
	With     []string     `json:"with,omitempty"`
	Gives    string       `json:"gives" doc:"Its relation, which has its name unless a filter has changed places with it"`
	Fields   tuple.Schema `json:"fields,omitempty"`
	Streams  bool         `json:"streams,omitempty" doc:"It runs in the tasks of the activity before it"`
	Output   string       `json:"output,omitempty"`
	Notes    []string     `json:"notes,omitempty"`
}

// Reused is the state of an activity whose result an earlier run has left.
const Reused JobState = "reused"

// An Activity is one activity of a run, in one round.
type Activity struct {
	Serial  int64     `json:"serial" doc:"Grows with each change to any activity"`
	Name    string    `json:"name"`
	Round   int       `json:"round,omitempty" doc:"From 1, within a loop"`
	State   JobState  `json:"state" enum:"running,succeeded,reused,failed,cancelled"`
	Reason  string    `json:"reason,omitempty" doc:"Why it was not reused, or why a loop ended"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero" required:"false"`
	Into    string    `json:"into,omitempty" doc:"The activity that it streams into, which has the figures for both"`

	Tuples      int64            `json:"tuples"`
	Bytes       int64            `json:"bytes"`
	Activations int              `json:"activations"`
	Kept        int              `json:"kept" doc:"Activations that an earlier run had finished"`
	Counters    map[string]int64 `json:"counters,omitempty"`
	Skipped     int64            `json:"skipped,omitempty" doc:"Bad records and files"`
	Skips       []task.Skip      `json:"skips,omitempty" doc:"The first few of those"`

	Progress *Progress `json:"progress,omitempty" doc:"Of its running job"`
}

// A RunQuery picks a run.
type RunQuery struct {
	ID          RunID   `json:"id"`
	WaitSeconds float64 `json:"wait_seconds,omitempty" minimum:"0" maximum:"60"`
	After       int64   `json:"after,omitempty" doc:"Leave out the activities that have ended with this serial or a lower one"`
}

// A RunsQuery asks for a page of runs.
type RunsQuery struct {
	Before RunID `json:"before,omitempty" doc:"The last ID of the page before"`
}

// Runs is a page of runs.
type Runs struct {
	Runs []Run `json:"runs"`
	More bool  `json:"more,omitempty"`
}

// A RelationQuery picks a relation.
type RelationQuery struct {
	Run   RunID  `json:"run"`
	Name  string `json:"name"`
	Round int    `json:"round,omitempty" minimum:"0" doc:"By default the last that is complete"`
}

// A Relation is the stored files of one.
type Relation struct {
	Parts []File `json:"parts"`
	Made  []File `json:"made,omitempty" doc:"The files that programs have made, each with the path by which the tuples name it"`
}
