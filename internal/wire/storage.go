package wire

import (
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
)

// A Request asks the manager for access to other nodes. It is made on behalf of
// a job that is running on the node, or else of the intent of a Recode.
type Request struct {
	Job    plan.JobID
	Intent layout.IntentID

	Locate []layout.Range
	Place  *layout.Vacancy
	Peers  []peer.ID // that hold the job's shuffle files
}

// A Grant answers each part of a Request.
type Grant struct {
	Error     string
	Stripes   [][]layout.Stripe
	Placement layout.Placement
	Peers     []peer.Peer
}

// A Chore is work on a node's pieces. It has one field set besides Epoch.
type Chore struct {
	Epoch  int64
	Tally  bool             `cbor:",omitempty"`
	List   *Listing         `cbor:",omitempty"`
	Delete []layout.PieceID `cbor:",omitempty"`
	Verify []layout.PieceID `cbor:",omitempty"`
	Copy   *Copy            `cbor:",omitempty"`
	Recode *Recode          `cbor:",omitempty"`
}

// A Listing asks for the next page of the pieces in a shard.
type Listing struct {
	Shard string
	After layout.PieceID
}

// A Copy asks a node to store a block of a stripe, which it may have to rebuild.
type Copy struct {
	Stripe layout.Stripe
	Block  int
	As     layout.PieceID
}

// A Recode asks a node to write a file again in another shape.
type Recode struct {
	File   layout.FileID
	Size   int64
	Intent layout.Intent
}

// A Receipt answers a Chore.
type Receipt struct {
	Error   string
	Tally   *layout.Tally    `cbor:",omitempty"` // an older agent leaves it out
	Pieces  []layout.PieceID // for List, in order
	More    bool
	Bad     []layout.PieceID // for List, the damaged; for Verify, the missing too
	Content layout.Content   // for Recode
}
