package main

import (
	"testing"

	"github.com/motley/motley/sdk/client"
)

func (c testCluster) awaitSafety(healthy, degraded, unreadable int64, survives int) {
	c.t.Helper()
	c.until("the stripes are counted as they are", func() bool {
		s := must(c.Safety(c.t.Context()))
		return s == client.Safety{Surveyed: s.Surveyed, Healthy: healthy, Degraded: degraded, Unreadable: unreadable, Survives: survives}
	})
}

func TestSafetyFollowsTheNodes(t *testing.T) {
	c := newCluster(t, "ab")
	c.put("/twice", "replica-2", randomBytes(2*blockSize))
	c.awaitSafety(2, 0, 0, 1)
	c.Kill("a")
	c.awaitSafety(0, 2, 0, 0)
	c.Kill("b")
	c.awaitSafety(0, 0, 2, -1)
	c.run("fs rm --purge dfs:/twice")
	c.awaitSafety(0, 0, 0, 0)
}

func TestANodeTellsItsOwnLoadFromOthers(t *testing.T) {
	c := newCluster(t, "a", fixedSlots...)
	idle := must(c.Nodes(t.Context()))[0]
	if idle.OwnMemoryBytes == 0 || idle.MachineCores < 1 || idle.MachineMemoryBytes < idle.OwnMemoryBytes+idle.OthersMemoryBytes {
		t.Errorf("an idle node reports %+v", idle)
	}
	writeGuests(c.Dir, "filter", "sleep")
	c.detach("--map sleep.wasm --tasks 1 -o dfs:/out")
	c.until("its worker counts as its own", func() bool {
		n := must(c.Nodes(t.Context()))[0]
		return n.Running == 1 && n.OwnCores > 0 && n.OwnMemoryBytes > idle.OwnMemoryBytes+5<<20
	})
}

func TestRemovingANodeNamesTheFilesThatItWouldLose(t *testing.T) {
	c := newCluster(t, "abc")
	c.put("/coded", "rs-2-1", randomBytes(2*blockSize))
	c.put("/thrice", "replica-3", randomBytes(10))
	c.run("node remove --force a")
	c.refuses("node remove --force b", "1 file would be lost for good, such as /coded;")
	c.run("node remove --lose-files b")
	c.expect("/thrice", randomBytes(10))
}
