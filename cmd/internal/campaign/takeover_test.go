package campaign

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/motley/motley/cmd/internal/nstest"
	"github.com/motley/motley/cmd/internal/rig"
)

// A leader that nodes and clients can still reach must give them up by itself.
func TestALeaderThatIsCutOffIsReplaced(t *testing.T) {
	if !nstest.Enter(t) {
		return
	}
	ctx, managers := t.Context(), []string{rig.Manager, "second", "third"}
	m := newMachines(t, buildMotley(t), slices.Concat(managers, agents))
	c := start(t, m.launcher, managers)
	for round, from := range [][]string{managers, append(slices.Clone(m.names), clients)} {
		leader := must(c.Leader(ctx))
		var links []link
		for _, other := range from {
			if other != leader {
				links = append(links, link{leader, other}, link{other, leader})
			}
		}
		before := fmt.Sprint("/before-", round)
		must(0, c.MakeFolder(ctx, before))
		must(0, m.cut(ctx, links, 1))
		cut := time.Now()
		must(0, c.Move(ctx, before, fmt.Sprint("/after-", round)))
		must(0, c.Await(ctx, "ready", agents...))
		t.Logf("%s after the leader was cut off from %v, another had the nodes", time.Since(cut), from)
		if must(c.Leader(ctx)) == leader {
			t.Error("it still leads")
		}
		must(0, m.cut(ctx, links, -1))
		must(0, c.AwaitManagers(ctx))
	}
}
