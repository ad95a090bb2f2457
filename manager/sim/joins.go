package sim

import (
	"fmt"
	"slices"

	"github.com/motley/motley/internal/layout"
)

// The warehouse that Joins reads.
const (
	JoinTables     = 30
	TableBlocks    = 96
	RecurringJoins = 8
)

// Joins is a workload of joins of two or three tables that are partitioned alike, so that
// each map reads one block of each. The tables are drawn at random, and so some recurring
// joins share one.
type Joins struct {
	Storage    layout.Policy
	Jobs       int     // at most a few thousand, as there are only so many different joins
	Recurrence float64 // the part of the jobs that are recurring joins; the others never come again
	Shuffled   float64 // the part of its input that a job sends to its reduces
}

// Workload returns the jobs for a seed.
func (w Joins) Workload(seed uint64) []Job {
	const gap, mapSeconds, reduces, reduceSeconds = 60, 20, 4, 5
	r, drawn := arrivals.random(seed), map[string]bool{}
	fresh := func() []int {
		for {
			tables := slices.Sorted(slices.Values(r.Perm(JoinTables)[:2+r.IntN(2)]))
			if key := fmt.Sprint(tables); !drawn[key] {
				drawn[key] = true
				return tables
			}
		}
	}
	var recurring [RecurringJoins][]int
	for i := range recurring {
		recurring[i] = fresh()
	}
	jobs, now := make([]Job, w.Jobs), 0.0
	for i, turn := range r.Perm(w.Jobs) {
		tables := recurring[turn%RecurringJoins]
		if float64(turn) >= w.Recurrence*float64(w.Jobs) {
			tables = fresh()
		}
		jobs[i] = Job{
			Name: fmt.Sprint(i+1, " join of ", tables), Submit: now, Tables: tables, Storage: w.Storage, BlockBytes: blockBytes,
			Maps: TableBlocks, MapSeconds: mapSeconds, Reduces: reduces, ReduceSeconds: reduceSeconds,
			ShuffleBytes: int64(w.Shuffled * float64(len(tables)) * TableBlocks * blockBytes),
		}
		now += gap * r.ExpFloat64()
	}
	return jobs
}
