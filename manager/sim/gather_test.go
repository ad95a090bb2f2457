package sim

import (
	"testing"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/sched"
)

func compareJoins(t *testing.T, joins Joins) Comparison {
	t.Helper()
	trial := builtin("racks", 0)
	trial.Policy, trial.Workload, trial.Seed = sched.DBFair, joins.Workload, 101
	return must(trial.CompareGathering(t.Context()))
}

func TestGatheringSavesMostCrossRackBytes(t *testing.T) {
	for _, storage := range []layout.Policy{"replica-3", "rs-3-2"} {
		t.Run(string(storage), func(t *testing.T) {
			t.Parallel()
			if c := compareJoins(t, Joins{storage, 30 * RecurringJoins, 1, 0.01}); c.Change() > -0.6 || c.Moved.CrossRackBytes == 0 {
				t.Errorf("with recurring joins: %+v", c)
			}
			if c := compareJoins(t, Joins{storage, 50, 0, 0.01}); c.Change() != 0 || c.Moved != (peer.Traffic{}) {
				t.Errorf("with no pattern: %+v", c)
			}
		})
	}
}

// The last runs of joins that stop recurring are all cost and no gain.
func TestMovesAreCounted(t *testing.T) {
	trial := builtin("racks", 0)
	trial.Policy, trial.Workload = sched.DBFair, func(uint64) []Job {
		join := Job{Maps: 48, MapSeconds: 1, BlockBytes: blockBytes, Storage: "replica-1", Tables: []int{0, 1}}
		jobs := []Job{join, join}
		jobs[1].Submit = 1000
		return jobs
	}
	if c := must(trial.CompareGathering(t.Context())); c.Moved.CrossRackBytes == 0 || c.GatheredBytes-c.RandomBytes != c.Moved.CrossRackBytes {
		t.Errorf("got %+v", c)
	}
}
