package catalog

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

func TestAnIntentOutlastsItsPieces(t *testing.T) {
	c := must(Open(t.Context(), filepath.Join(t.TempDir(), "db"), nil))
	defer c.Close()
	err := c.Update(func(tx *Tx) error {
		id, now := layout.NewIntentID(), time.Unix(1, 0)
		expect := func(when string, sweptAgo time.Duration, want bool) {
			now = now.Add(time.Hour)
			tx.ForgetIntents(id.Shard(), now, now.Add(-sweptAgo))
			if _, kept := tx.Intent(id); kept != want {
				t.Errorf("%s: kept is %v", when, kept)
			}
		}
		tx.PutIntent(Intent{ID: id})
		expect("new", 0, true)
		expect("open, with no pieces", 0, true)

		tx.PutNode(Node{ID: "n", Mode: api.Active})
		file := tx.AddEntry(Entry{File: api.File{Path: "/f", Expires: now}})
		stripe := layout.Stripe{Code: layout.Replicas(1).Code, Size: 1, Pieces: []layout.Piece{{ID: id.NewPiece(), Node: peer.Peer{ID: "n"}}}}
		err := tx.AddStripes(file, []layout.Stripe{stripe})
		tx.EndIntent(id)
		expect("just ended", 0, true)
		expect("ended, with a piece", 0, true)

		tx.DeleteExpired(now)
		expect("just spent", 0, true)
		expect("spent after the last sweep", 2*time.Hour, true)
		expect("spent before it", 0, false)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
