package api

import "github.com/motley/motley/internal/peer"

// PlanGathering is for admins, since a plan names the files of every user.
var PlanGathering = Call[None, GatherPlan]{"files/plan", Admin, Repeatable, "Plan the moves that would bring together blocks that jobs read together"}

// A GatherPlan is the moves that are worth making as things stand.
type GatherPlan struct {
	Enabled bool `json:"enabled" doc:"Whether the manager makes such moves"`
	Groups  int  `json:"groups" doc:"Sets of blocks that jobs have read together more than once"`

	Moves  []BlockMove  `json:"moves" doc:"The first thousand"`
	Pieces int          `json:"pieces" doc:"How many moves there are in all"`
	Moving peer.Traffic `json:"moving" doc:"What the moves take"`

	Before peer.Traffic `json:"before" doc:"What the tasks of those jobs would fetch if they ran as often again"`
	After  peer.Traffic `json:"after" doc:"The same, once the moves are made"`
	Saving peer.Traffic `json:"saving" doc:"Before, less after and moving"`
}

// A BlockMove takes one piece from one node to another.
type BlockMove struct {
	Path   string `json:"path"`
	Offset int64  `json:"offset" doc:"Of its stripe"`
	Block  int    `json:"block" doc:"Data blocks come first, then parity"`
	Bytes  int64  `json:"bytes"`
	From   string `json:"from"`
	To     string `json:"to"`
}
