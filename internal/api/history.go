package api

import (
	"time"

	"github.com/motley/motley/internal/plan"
)

// The calls on history.
var (
	Select = Call[Statement, Table]{"history/sql", Viewer, Repeatable, "Run a query over the views of history that the caller may see"}
	Trace  = Call[TraceQuery, Lineage]{"history/lineage", User, Repeatable, "Tell what made a file or folder, and what was made from it"}
)

// A Statement is one SELECT.
type Statement struct {
	SQL string `json:"sql"`
}

// A Table is the result of a query.
type Table struct {
	Columns []string `json:"columns"`
	Rows    [][]any  `json:"rows" doc:"Of integers, other numbers, text and nulls"`
}

// A TraceQuery picks files by a path or, if they have left the cluster, by their contents.
type TraceQuery struct {
	Path    string   `json:"path,omitempty"`
	Digests []string `json:"digests,omitempty" maxItems:"1000"`
	Glance  bool     `json:"glance,omitempty" doc:"Of a folder, follow only the first page of files"`
}

// A Lineage is the jobs before and after some files, the nearest first.
type Lineage struct {
	MadeBy  []Derivation `json:"made_by"`
	UsedBy  []Derivation `json:"used_by"`
	More    bool         `json:"more,omitempty" doc:"There are too many to list"`
	Partial bool         `json:"partial,omitempty" doc:"A glance has left out some of the folder's files"`
}

// A Derivation is one job: what it ran, on what, and what it made.
type Derivation struct {
	Job      plan.JobID `json:"job"`
	Depth    int        `json:"depth" doc:"1 for a job that made or used the files themselves"`
	Name     string     `json:"name"`
	State    JobState   `json:"state"`
	Ended    time.Time  `json:"ended,omitzero" required:"false"`
	Run      RunID      `json:"run,omitempty"`
	Activity string     `json:"activity,omitempty"`
	Round    int        `json:"round,omitempty"`
	Command  string     `json:"command" doc:"Its programs with their arguments, or its query"`

	Modules []Use `json:"modules,omitempty"`
	Inputs  []Use `json:"inputs,omitempty"`
	Outputs []Use `json:"outputs,omitempty"`
}

// A Use is a file, or several in one folder, as a job met them.
type Use struct {
	Path   string     `json:"path"`
	Files  int64      `json:"files"`
	Bytes  int64      `json:"bytes"`
	Digest string     `json:"digest,omitempty" doc:"Of one file, if it is known"`
	MadeBy plan.JobID `json:"made_by,omitempty"`
}
