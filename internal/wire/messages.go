package wire

import (
	"time"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
)

// An Update goes from an agent to the manager, and has one field set. Sharing a
// subject keeps a result ahead of the first report that leaves its attempt out.
type Update struct {
	Report *Report `cbor:",omitempty"`
	Result *Result `cbor:",omitempty"`
}

// A Report is a node's heartbeat: its load, its room and its running attempts.
type Report struct {
	Cores       Resource[float64]
	MemoryBytes Resource[int64]
	Containers  int  // the EAC by CPU alone; memory limits it for each size of task
	Closed      bool // to new tasks; it is the manager that sets this
	Running     []Progress
	Jobs        []plan.JobID // whose files it keeps

	Space   layout.Space
	Changed []string // shards that the manager should take stock of

	// What the agent has read from other nodes since it started, for tasks and to move blocks.
	Fetched, Moved peer.Traffic

	Self Self `cbor:",omitzero"` // an older agent leaves it out
}

// Self is what an agent runs, and what time it takes it to be.
type Self struct {
	Version string
	Engine  string
	Clock   time.Time
	Walls   []string `cbor:",omitempty"` // round its workers

	Protocol int // the newest that it speaks; an agent of the first leaves it out
}

// A Resource is how much of something a node has.
type Resource[T float64 | int64] struct {
	Offered T // to Motley
	Others  T // in use on the machine by other programs
	Free    T // of the offer, smoothed, before Motley's own use

	// An older agent leaves these out.
	Own     T `cbor:",omitempty"` // in use by the agent and its workers
	Machine T `cbor:",omitempty"` // all that there is
}

// Progress tells how far a running attempt has come.
type Progress struct {
	Attempt  plan.AttemptID
	Fraction float64
	Status   string `cbor:",omitempty"` // as its guest last reported
}

// An Outcome is how an attempt ended.
type Outcome string

const (
	// Running means that the attempt has not ended.
	Running Outcome = "running"

	// Succeeded means that the attempt's output is complete.
	Succeeded Outcome = "succeeded"
	// Failed means that the program, its input or its output is at fault.
	Failed Outcome = "failed"
	// Lost means that the attempt was cut off through no fault of its own.
	Lost Outcome = "lost"
	// InputLost means that the output of another attempt could not be read.
	InputLost Outcome = "input lost"
	// Declined means that the attempt never started.
	Declined Outcome = "declined"
	// Preempted means that the manager gave its container to another pool.
	Preempted Outcome = "preempted"
	// Outrun means that another attempt of the task finished first.
	Outrun Outcome = "outrun"
)

// A Result is the end of an attempt.
type Result struct {
	Attempt   plan.AttemptID
	Outcome   Outcome
	Task      task.Result      // if it succeeded
	Cause     string           // if not
	Where     string           // in its input files
	Missing   plan.AttemptID   // for InputLost
	Content   *layout.Content  // the part that it stored, in a cluster
	Made      []layout.Content `cbor:",omitempty"` // and each file that its guests made
	NodeFault bool             // another node might have done better
	Log       string           // the start and end of its guests' standard error
}

// An Order goes from the manager to an agent, and has one field set besides Epoch.
type Order struct {
	Epoch   int64
	Start   *Assignment     `cbor:",omitempty"`
	Kill    *plan.AttemptID `cbor:",omitempty"`
	Release *plan.JobID     `cbor:",omitempty"` // the job has ended, and its files may go
	Revoked []string        `cbor:",omitempty"` // holders whose tickets are void
}

// An Assignment is an attempt to run.
type Assignment struct {
	Task        plan.Task
	MemoryBytes int64
	Sources     []Source // the stages that the task reads
}

// A Source names one complete set of a stage's outputs. An agent asks for the
// set once, however many of its tasks read it.
type Source struct {
	Job     plan.JobID
	Stage   plan.StageID
	Version int
}

// An OutputsQuery asks for the outputs in a Source, from those of task First.
type OutputsQuery struct {
	Source Source
	First  int
}

// An OutputsPage answers an OutputsQuery.
type OutputsPage struct {
	Outputs []Output
	More    bool
	Stale   bool // some output in the set has since been lost
}

// An Output is where the attempt that counts for a task left its file.
type Output struct {
	_       struct{} `cbor:",toarray"`
	Node    peer.ID
	Attempt int
}
