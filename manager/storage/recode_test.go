package storage

import (
	"testing"

	"github.com/motley/motley/erasure"
	"github.com/motley/motley/internal/layout"
)

// Repair, draining and recoding are tested on real nodes, through the motley command.
func TestAWriterCannotClaimWhatItDidNotWrite(t *testing.T) {
	intent := layout.NewIntentID()
	for name, spoil := range map[string]func(*layout.Stripe){
		"":                 func(*layout.Stripe) {},
		"another's piece":  func(s *layout.Stripe) { s.Pieces[0].ID = layout.NewIntentID().NewPiece() },
		"a path as an ID":  func(s *layout.Stripe) { s.Pieces[0].ID = layout.PieceID(intent) + "/../../../../abc" },
		"too few blocks":   func(s *layout.Stripe) { s.Pieces[1].Block = 0 },
		"no such block":    func(s *layout.Stripe) { s.Pieces[1].Block = 3 },
		"no data blocks":   func(s *layout.Stripe) { s.Code = erasure.Code{Parity: 3} },
		"a gap":            func(s *layout.Stripe) { s.Offset = 1 },
		"another size":     func(s *layout.Stripe) { s.Size++ },
		"too few checksum": func(s *layout.Stripe) { s.Checksums = nil },
	} {
		s := layout.Stripe{Code: erasure.Code{Data: 2, Parity: 1}, Size: 100, Checksums: make([]uint32, 3), Pieces: []layout.Piece{{ID: intent.NewPiece()}, {ID: intent.NewPiece(), Block: 2}}}
		spoil(&s)
		if err := CheckContent(layout.Content{Size: 100, Digest: layout.EmptyDigest, Stripes: []layout.Stripe{s}}, intent); (err == nil) != (name == "") {
			t.Errorf("%q gave %v", name, err)
		}
	}
}
