package main

import (
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/wire"
)

// fileSize is what each file on stand-ins is said to have.
const fileSize = 1 << 20

// A shelf has the names of a stand-in's pieces.
type shelf struct {
	mu     sync.Mutex
	pieces []layout.PieceID
}

// replicate gives each of some nodes a piece, and returns the file that those make.
func replicate(intent layout.IntentID, holders []*standIn) layout.Content {
	stripe := layout.Stripe{Code: layout.Replicas(len(holders)).Code, Size: fileSize, Checksums: []uint32{0}}
	for _, n := range holders {
		p := layout.Piece{ID: intent.NewPiece(), Node: peer.Peer{ID: n.id}}
		n.shelf.do(wire.Chore{Copy: &wire.Copy{As: p.ID}})
		stripe.Pieces = append(stripe.Pieces, p)
	}
	return layout.Content{Size: fileSize, Digest: string(stripe.Pieces[0].ID), Head: []byte("text"), Stripes: []layout.Stripe{stripe}}
}

func (s *shelf) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.pieces)
}

func (s *shelf) serve(msg *nats.Msg) {
	chore, _ := wire.Unmarshal[wire.Chore](msg.Data) // one that cannot be read is empty
	_ = msg.Respond(wire.Marshal(s.do(chore)))       // the manager gives up on a node that leaves
}

func (s *shelf) do(c wire.Chore) (r wire.Receipt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case c.Tally:
		r.Tally = new(layout.Tally)
		for _, id := range s.pieces {
			r.Tally.Add(id, false)
		}
	case c.List != nil:
		for _, id := range s.pieces {
			if id.Intent().Shard() == c.List.Shard && id > c.List.After {
				r.Pieces = append(r.Pieces, id)
			}
		}
		slices.Sort(r.Pieces)
	case c.Copy != nil:
		s.pieces = append(s.pieces, c.Copy.As)
	case c.Delete != nil:
		s.pieces = slices.DeleteFunc(s.pieces, func(id layout.PieceID) bool { return slices.Contains(c.Delete, id) })
	}
	return r
}
