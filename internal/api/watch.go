package api

import (
	"time"

	"github.com/motley/motley/internal/plan"
)

// The calls for watching a cluster.
var (
	GetNode     = Call[Name, NodeDetail]{"nodes/get", Viewer, Repeatable, "Describe a node, with the tasks and some of the blocks there that the caller may see"}
	NodeTrend   = Call[TrendQuery, Trend]{"nodes/trend", Viewer, Repeatable, "Tell how the load of a node, or of all, has gone"}
	PoolTrend   = Call[TrendQuery, Trend]{"pools/trend", Viewer, Repeatable, "Tell how a pool's share and use have gone"}
	PoolsLately = Call[None, Names]{"pools/lately", Viewer, Repeatable, "Name the pools that have had jobs in the last day, the latest first"}
	JobTimeline = Call[TimelineQuery, Timeline]{"jobs/timeline", Viewer, Repeatable, "List a page of a job's attempts, from the last to end, and with the first page those that are running"}
	FilesAtRisk = Call[None, Risks]{"files/at-risk", Viewer, Repeatable, "List the most endangered files that the caller may read"}
)

// Names is a list of names.
type Names struct {
	Names []string `json:"names"`
}

// A TrendQuery picks a node or pool, and the last hour or day.
type TrendQuery struct {
	Name string `json:"name,omitempty"`
	Day  bool   `json:"day,omitempty"`
}

// A Trend is the means of some numbers over equal steps up to now, since the manager started.
type Trend struct {
	Seconds float64     `json:"seconds" doc:"That all the steps span"`
	Names   []string    `json:"names" doc:"Of the numbers, as a node or pool has them"`
	Means   [][]float32 `json:"means" doc:"For each step, the oldest first; null if nothing was measured"`
}

// A NodeDetail is a node and what is on it.
type NodeDetail struct {
	Node
	Mode            Mode      `json:"mode" doc:"Which its state hides while it is down"`
	TaskMemoryBytes int64     `json:"task_memory_bytes" doc:"Of the tasks that its EAC is for"`
	Tasks           []Span    `json:"tasks"`
	Holdings        []Holding `json:"holdings" doc:"The largest, among 2,000 of its pieces"`
}

// A Holding counts the pieces of one file on a node.
type Holding struct {
	Path     string `json:"path"`
	Replicas int    `json:"replicas"`
	Data     int    `json:"data"`
	Parity   int    `json:"parity"`
	Bytes    int64  `json:"bytes"`
	Unsound  int    `json:"unsound" doc:"Missing or damaged"`
}

// A Span is an attempt in time.
type Span struct {
	Job     plan.JobID `json:"job"`
	JobName string     `json:"job_name,omitempty"`
	Owner   string     `json:"owner,omitempty"`
	Task    string     `json:"task"`
	Node    string     `json:"node,omitempty"`
	Outcome string     `json:"outcome"`
	Local   bool       `json:"local,omitempty"`
	Backup  bool       `json:"backup,omitempty"`
	Retry   bool       `json:"retry,omitempty"`
	Started time.Time  `json:"started"`
	Ended   time.Time  `json:"ended,omitzero" required:"false"`
}

// A TimelineQuery asks for a page of a job's attempts.
type TimelineQuery struct {
	ID     plan.JobID `json:"id"`
	Before int64      `json:"before,omitempty" doc:"The earlier of the page before"`
}

// A Timeline is a page of attempts.
type Timeline struct {
	Spans   []Span `json:"spans"`
	Earlier int64  `json:"earlier,omitempty" doc:"What asks for the next page, if there is one"`
}

// A Risk is a file that lacks some of its pieces.
type Risk struct {
	Health
	Repairing bool `json:"repairing" doc:"It is being mended, or is in line for that"`
}

// Risks is a list of them, the worst first.
type Risks struct {
	Files []Risk `json:"files"`
}
