package catalog

import (
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/motley/motley/dfs/placement"
)

func TestHistoryCountsJobsFadesAndIsBounded(t *testing.T) {
	b := newStore(t)
	c := must(open(t, b, filepath.Join(t.TempDir(), "db")))
	defer c.Close()
	now := time.Now()
	job := func(tasks ...[]placement.Read) bool {
		return must(Make(c, func(tx *Tx) (bool, error) { return tx.AddReads(tasks, now), nil }))
	}
	recurring := func() []placement.Group {
		return must(Get(c, func(tx *Tx) ([]placement.Group, error) { return tx.RecurringReads(now), nil }))
	}
	kept := func() int64 {
		return must(Get(c, func(tx *Tx) (int64, error) { return tx.number("SELECT sum(blocks) FROM read_groups"), nil }))
	}
	read := func(stripe int, bytes int64) placement.Read {
		return placement.Read{Stripe: placement.StripeID(stripe), Block: 1, Bytes: bytes}
	}

	pair := []placement.Read{read(2, 10), read(1, 300)}
	if job(pair, pair, []placement.Read{read(3, 1), read(3, 1)}) || recurring() != nil || kept() != 2 {
		t.Errorf("one job left %d reads, and the pattern %v", kept(), recurring())
	}
	if !job(pair, []placement.Read{read(1, 5), read(2, 5)}) {
		t.Error("a second job made no pattern")
	}
	if g := recurring(); len(g) != 1 || math.Abs(g[0].Runs-2) > 1e-6 || !slices.Equal(g[0].Reads, []placement.Read{read(1, 305), read(2, 15)}) {
		t.Errorf("got %+v", g)
	}

	flood := make([][]placement.Read, placement.MaxHistory/500+10)
	for i := range 500 * len(flood) {
		flood[i/500] = append(flood[i/500], read(10+i, 1))
	}
	if job(flood...); kept() > placement.MaxHistory || kept() < placement.MaxHistory-500 || len(recurring()) != 1 {
		t.Errorf("a flood left %d reads, and the pattern %v", kept(), recurring())
	}

	if now = now.Add(placement.HalfLife); recurring() != nil {
		t.Errorf("the pattern has not faded: %v", recurring())
	}
	if now = now.Add(3 * placement.HalfLife); job(pair) || kept() != 2 {
		t.Errorf("%d reads are not forgotten", kept())
	}
}
