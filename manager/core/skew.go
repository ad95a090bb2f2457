package core

import (
	"cmp"
	"slices"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/plan"
)

// A partition is worth a report if it has some size, is several times the median one,
// and took much longer.
const (
	skewBytes, skewRatio, skewSlowdown = 8 << 20, 3, 2
	maxSkewed                          = 5
)

// skew returns the partitions that held up a job that has succeeded.
func (j *job) skew() *api.Skew {
	last := j.last()
	if j.plan.Stages[last.id].Work.Kind != plan.Reduce {
		return nil
	}
	var all []api.Partition
	for _, t := range last.tasks {
		stats := t.output.Task.Stats
		all = append(all, api.Partition{
			Index: t.index, Bytes: stats.InputBytes, Seconds: t.output.Ended.Sub(t.output.Started).Seconds(),
			HotKey: stats.HotKey.Key, HotKeyBytes: stats.HotKey.Bytes,
		})
	}
	slices.SortStableFunc(all, func(a, b api.Partition) int { return cmp.Compare(b.Bytes, a.Bytes) })
	median := all[len(all)/2]
	largest := slices.DeleteFunc(all[:min(len(all), maxSkewed)], func(p api.Partition) bool {
		return p.Bytes < max(skewBytes, skewRatio*median.Bytes) || p.Seconds < skewSlowdown*median.Seconds
	})
	if len(largest) == 0 {
		return nil
	}
	return &api.Skew{Median: median, Largest: largest}
}
