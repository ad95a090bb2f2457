package roster

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/motley/motley/dfs/placement"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
)

func TestASilentNodeIsAwayAndThenGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authority, err := auth.OpenAuthority(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		r, start := New(authority, time.Hour, []catalog.Node{{ID: "n", Mode: api.Active}}), time.Now()
		expect := func(want placement.Presence) {
			t.Helper()
			if nodes, _ := r.Storage(); nodes[0].Presence != want {
				t.Errorf("after %v the presence is %d, not %d", time.Since(start), nodes[0].Presence, want)
			}
		}
		session, leave, _ := r.Connect(t.Context(), "n")
		r.Hear("n", new(wire.Report))
		expect(placement.Up)

		time.Sleep(2 * SilenceLimit) // on the test's own clock
		if r.CutOffSilent(time.Now()); session.Err() != nil {
			t.Error("the manager's own stall was held against the node")
		}
		r.CutOffSilent(start)
		if connected, _ := r.Hear("n", new(wire.Report)); connected {
			t.Error("a late report was heard")
		}
		leave(func() {})
		expect(placement.Away)
		time.Sleep(time.Hour)
		expect(placement.Gone)
	})
}
