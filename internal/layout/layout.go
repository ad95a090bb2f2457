// Package layout says where the bytes of a stored file lie.
//
// A file is a run of stripes, and a stripe is one or more blocks. A piece is one
// copy of a block, on one node. Every piece is written under an intent, which
// the manager records first.
package layout

import (
	"crypto/rand"
	"encoding/hex"
	"strings"

	"github.com/motley/motley/erasure"
	"github.com/motley/motley/internal/peer"
)

// MaxBlockSize is the length of the longest block.
const MaxBlockSize = 64 << 20

// A FileID names a file for ever, wherever it is moved.
type FileID int64

// An IntentID names the right to write pieces for one upload, job or repair.
type IntentID string

// A PieceID is its intent's ID and then a random part. No two copies share one,
// so a late order to delete a piece cannot hit its replacement.
type PieceID string

const (
	idBytes = 8

	// ShardLength is how many characters of an ID name its shard: the folder of a
	// node's pieces that it belongs to.
	ShardLength = 2
)

func randomID() string {
	var id [idBytes]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

// NewIntentID returns an ID that has never been used.
func NewIntentID() IntentID { return IntentID(randomID()) }

// NewPiece returns an ID that has never been used.
func (id IntentID) NewPiece() PieceID { return PieceID(string(id) + randomID()) }

// Shard returns the shard of the intent's pieces.
func (id IntentID) Shard() string { return string(id[:ShardLength]) }

// Valid reports whether id is well formed, and so safe as a file name.
func (id PieceID) Valid() bool {
	return len(id) == 4*idBytes && strings.Trim(string(id), "0123456789abcdef") == ""
}

// Intent returns the intent of a valid id.
func (id PieceID) Intent() IntentID { return IntentID(id[:2*idBytes]) }

// Shards returns the names of all shards.
func Shards() []string {
	shards := make([]string, ShardCount)
	for i := range shards {
		shards[i] = hex.EncodeToString([]byte{byte(i)})
	}
	return shards
}

// A Piece is one copy of a block.
type Piece struct {
	ID       PieceID   `json:"id,omitempty"`
	Block    int       `json:"block" doc:"Data blocks come first, then parity"`
	Node     peer.Peer `json:"node"`
	Doubtful bool      `json:"doubtful,omitempty" doc:"Its node is down, or it is missing or damaged"`
}

// A Stripe is a range of a file.
type Stripe struct {
	erasure.Code
	Offset    int64    `json:"offset"`
	Size      int64    `json:"size"`
	Checksums []uint32 `json:"checksums" doc:"CRC-32C of each block"`
	Pieces    []Piece  `json:"pieces"`
}

// BlockSize returns the length of a block.
func (s Stripe) BlockSize(block int) int64 { return s.Code.BlockSize(s.Size, block) }

// BlockOffset returns where a data block starts in the file.
func (s Stripe) BlockOffset(block int) int64 { return s.Offset + int64(block)*s.BlockSize(0) }

// Margin returns how many more of the usable pieces could be lost without losing
// data. It is negative if the stripe cannot be read from them.
func (s Stripe) Margin(usable func(Piece) bool) int {
	var pieces int
	blocks := make(map[int]bool, s.Blocks())
	for _, p := range s.Pieces {
		if usable(p) {
			pieces, blocks[p.Block] = pieces+1, true
		}
	}
	if s.Parity > 0 {
		return len(blocks) - s.Data
	}
	return pieces - 1
}

// A Content is the bytes of a file, as they have been written.
type Content struct {
	Size    int64    `json:"size"`
	Digest  string   `json:"digest" doc:"XXH3-128 of the bytes, in hexadecimal"`
	Head    []byte   `json:"head,omitempty" doc:"The first four bytes, where a byte-order mark would be"`
	Stripes []Stripe `json:"stripes,omitempty"`
}

// EmptyDigest is the digest of no bytes.
const EmptyDigest = "99aa06d3014798d86001c324468d497f"

// An Intent is what a writer needs to know.
type Intent struct {
	ID        IntentID `json:"id"`
	Shape     Shape    `json:"shape"`
	BlockSize int64    `json:"block_size"`
}

// A Vacancy asks where to write the pieces that a stripe lacks.
type Vacancy struct {
	Intent IntentID  `json:"intent"`
	Shape  Shape     `json:"shape"`
	Size   int64     `json:"size"`
	Held   []Piece   `json:"held,omitempty"`
	Avoid  []peer.ID `json:"avoid,omitempty"`
}

// A Placement answers a Vacancy as far as it can.
type Placement struct {
	Pieces  []Piece  `json:"pieces" doc:"With tickets, and with no IDs yet"`
	Excuses []string `json:"excuses,omitempty" doc:"Why other nodes can take none"`
}

// A Range is some bytes of a file.
type Range struct {
	File   FileID `json:"file"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
}

// Space is a node's room for pieces.
type Space struct {
	UsedBytes int64  `json:"used_bytes"`
	FreeBytes int64  `json:"free_bytes" doc:"Above the disks' reserve, and within the node's limit"`
	Disks     []Disk `json:"disks,omitempty"`
}

// A Disk is one of a node's folders for pieces.
type Disk struct {
	Path      string `json:"path"`
	UsedBytes int64  `json:"used_bytes"`
	FreeBytes int64  `json:"free_bytes"`
	Problem   string `json:"problem,omitempty"`
}
