package api

import (
	"time"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

// The calls on nodes.
var (
	ListNodes  = Call[None, Nodes]{"nodes/list", Viewer, Repeatable, "List nodes"}
	SetMode    = Call[ModeChange, None]{"nodes/set-mode", Admin, Repeatable, "Pause, resume or drain a node"}
	RemoveNode = Call[NodeRemoval, None]{"nodes/remove", Admin, Once, "Remove a node, and revoke its key"}
)

// A Machine is what a node says of itself.
type Machine struct {
	Name        string  `json:"name" pattern:"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$"`
	Rack        string  `json:"rack" pattern:"^[A-Za-z0-9/][A-Za-z0-9./_-]{0,62}$"`
	Address     string  `json:"address" maxLength:"300" doc:"Of its data port"`
	Platform    string  `json:"platform" maxLength:"100"`
	Cores       float64 `json:"cores" exclusiveMinimum:"0"`
	MemoryBytes int64   `json:"memory_bytes" minimum:"1"`
	Stores      bool    `json:"stores" doc:"Whether it keeps pieces of files"`
}

// A Mode is what an admin has asked of a node.
type Mode string

// The modes.
const (
	Active   Mode = "active"
	Paused   Mode = "paused"   // it takes no new tasks
	Draining Mode = "draining" // and its pieces are moved away
	Removed  Mode = "removed"
)

// NowhereToGo is in the blocker of a drain that cannot end by itself. A colon and the remedy follow it.
const NowhereToGo = "nowhere to go"

// A ModeChange sets a node's mode.
type ModeChange struct {
	Name string `json:"name"`
	Mode Mode   `json:"mode" enum:"active,paused,draining"`
}

// A NodeRemoval removes a node.
type NodeRemoval struct {
	Name  string `json:"name"`
	Force bool   `json:"force,omitempty" doc:"Even if it still holds pieces"`

	LoseFiles bool `json:"lose_files,omitempty" doc:"Even if files cannot be read without them"`
}

// A Node is a member of the cluster.
type Node struct {
	ID peer.ID `json:"id"`
	Machine
	State   string    `json:"state" enum:"ready,set-aside,paused,draining,drained,down,unreachable"`
	Since   time.Time `json:"since,omitzero" required:"false" doc:"When it last connected or left"`
	Problem string    `json:"problem,omitempty"`

	Connected        bool    `json:"connected"`
	Version          string  `json:"version,omitempty" doc:"Of its agent, unless that is too old to say"`
	Engine           string  `json:"engine,omitempty" doc:"How it runs WebAssembly: by compiler or interpreter"`
	ClockSkewSeconds float64 `json:"clock_skew_seconds" doc:"How far its clock is ahead of the manager's"`

	Walls        []string `json:"walls,omitempty" doc:"That confine its workers, if it is connected: landlock, seccomp and rlimits"`
	MissingWalls []string `json:"missing_walls,omitempty" doc:"Those that its system or its agent lacks"`

	EAC               int     `json:"eac" doc:"Elastic available containers, for tasks of the default size"`
	Running           int     `json:"running"`
	Speed             float64 `json:"speed" doc:"Of one core, as learnt from its tasks; the median node has 1"`
	OthersCores       float64 `json:"others_cores" doc:"In use on the machine by other programs"`
	OthersMemoryBytes int64   `json:"others_memory_bytes"`

	OwnCores           float64 `json:"own_cores" doc:"In use by its agent and workers"`
	OwnMemoryBytes     int64   `json:"own_memory_bytes"`
	MachineCores       float64 `json:"machine_cores" doc:"All that the machine has; 0 if the node is down, or its agent too old to say"`
	MachineMemoryBytes int64   `json:"machine_memory_bytes"`
	FreeCores          float64 `json:"free_cores" doc:"The part of the offer that other programs leave, smoothed"`
	FreeMemoryBytes    int64   `json:"free_memory_bytes"`
	Containers         int     `json:"containers" doc:"The EAC by CPU alone"`

	Fetched peer.Traffic `json:"fetched" doc:"Read from other nodes for tasks, shuffles included, since its agent started"`
	Moved   peer.Traffic `json:"moved" doc:"Read from other nodes to repair, drain, balance, gather or recode"`

	Space         layout.Space `json:"space"`
	UnknownPieces int          `json:"unknown_pieces" doc:"Pieces that this cluster has no record of, which are kept"`
	Blockers      []string     `json:"blockers,omitempty" doc:"What keeps it from being drained"`
}

// Nodes is a list of nodes.
type Nodes struct {
	Nodes []Node `json:"nodes"`
}
