package catalog

import "time"

const (
	// DefaultHistoryTime is how long a job or run is remembered after its end.
	DefaultHistoryTime = 90 * 24 * time.Hour

	// RelationTime is how long a workflow's results are kept for reuse, after their last use.
	RelationTime = 7 * 24 * time.Hour
)

// Forget deletes some of the history that is older than keep, and reports whether there
// may be more. It looks before it writes, so as to log nothing on a quiet day.
func (tx *Tx) Forget(now time.Time, keep time.Duration) (more bool) {
	const (
		oldJobs = "(SELECT id FROM jobs WHERE ended BETWEEN 1 AND ?1 ORDER BY id LIMIT 100)"
		oldRuns = "(SELECT id FROM runs WHERE ended BETWEEN 1 AND ?1 ORDER BY id LIMIT 100)"
	)
	for _, old := range []struct {
		before time.Duration
		table  string
		rows   string
	}{
		{keep, "attempts", "job IN" + oldJobs},
		{keep, "replays", "job IN" + oldJobs},
		{keep, "jobs", "id IN" + oldJobs},
		{keep, "runs", "id IN" + oldRuns},
		{RelationTime, "memos", "used <= ?1"},
	} {
		if cutoff := now.Add(-old.before); tx.number("SELECT EXISTS (SELECT 1 FROM "+old.table+" WHERE "+old.rows+")", cutoff) != 0 {
			more = tx.exec("DELETE FROM "+old.table+" WHERE "+old.rows, cutoff) > 0 || more
		}
	}
	return more
}
