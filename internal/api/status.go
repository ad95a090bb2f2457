package api

import "time"

// GetClusterStatus is one call for those who ask every second.
var GetClusterStatus = Call[None, ClusterStatus]{"cluster/status", Viewer, Repeatable, "Describe the manager, the nodes, the running jobs and the data's safety"}

// A ClusterStatus is a cluster at one moment.
type ClusterStatus struct {
	Version string    `json:"version" doc:"The manager's"`
	Now     time.Time `json:"now" doc:"By the manager's clock"`
	Nodes   []Node    `json:"nodes"`
	Jobs    []Job     `json:"jobs" doc:"The running ones that the caller may list, the oldest first"`
	Safety  Safety    `json:"safety"`

	Managers []ManagerStatus `json:"managers"`
	Copies   []Copy          `json:"copies" doc:"Of the catalog, the newest first"`
	Restored time.Time       `json:"restored,omitzero" required:"false" doc:"When the catalog was restored, until an admin confirms that"`
}

// The ways in which a node may run WebAssembly.
const (
	Compiler    = "compiler"
	Interpreter = "interpreter"
)
