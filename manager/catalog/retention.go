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
		// Only the first few are looked at, so that this takes no longer as history grows.
		oldJobs = "(SELECT id FROM (SELECT id, ended FROM jobs WHERE ended > 0 ORDER BY id LIMIT 100) WHERE ended <= ?1)"
		oldRuns = "(SELECT id FROM (SELECT id, ended FROM runs WHERE ended > 0 ORDER BY id LIMIT 100) WHERE ended <= ?1)"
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
	const oldRelations = " WHERE relation != x'' AND ended <= ?"
	if cutoff := now.Add(-RelationTime); tx.number("SELECT EXISTS (SELECT 1 FROM activities"+oldRelations+")", cutoff) != 0 {
		tx.exec("UPDATE activities SET relation = x''"+oldRelations, cutoff)
	}
	return more
}
