package catalog

import (
	"cmp"
	"math"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
)

// Timeline returns a page of a job's attempts, from the last to end. Their nodes are IDs.
func (tx *Tx) Timeline(job plan.JobID, before int64) (page api.Timeline) {
	read := func(r *row) (s api.Span) {
		r.scan(&page.Earlier, &s.Task, &s.Node, &s.Outcome, &s.Local, &s.Backup, &s.Started, &s.Ended, &s.Retry)
		s.Job = job
		return s
	}
	const retry = ", NOT backup AND EXISTS (SELECT 1 FROM attempts e INDEXED BY attempts_by_task WHERE e.job = a.job AND e.task = a.task AND e.started < a.started AND NOT e.backup) "
	if before == 0 {
		page.Spans = collect(tx, read, "SELECT 0, task, node, 'running', local, backup, started, 0"+retry+"FROM live_attempts a WHERE job = ? LIMIT ?", job, PageSize)
	}
	ended := collect(tx, read, "SELECT id, task, node, outcome, local, backup, started, ended"+retry+"FROM attempts a INDEXED BY attempts_by_job WHERE job = ? AND id < ? ORDER BY id DESC LIMIT ?",
		job, cmp.Or(before, math.MaxInt64), PageSize)
	if page.Spans = append(page.Spans, ended...); len(ended) < PageSize {
		page.Earlier = 0
	}
	return page
}

// TasksOn returns an owner's attempts that are running on a node. An empty owner stands for all.
func (tx *Tx) TasksOn(node peer.ID, owner string) []api.Span {
	return collect(tx, func(r *row) (s api.Span) {
		r.scan(&s.Job, &s.JobName, &s.Owner, &s.Task, &s.Outcome, &s.Local, &s.Backup, &s.Started)
		return s
	}, "SELECT job, name, owner, task, 'running', local, backup, started FROM live_attempts CROSS JOIN jobs ON id = job WHERE node = ? AND ? IN ('', owner) ORDER BY started LIMIT ?",
		node, owner, PageSize)
}

// HoldingsOn sums up, by file, some of the pieces on a node that reader may read. An empty reader stands for all.
func (tx *Tx) HoldingsOn(node peer.ID, reader string) []api.Holding {
	const lookedAt, listed = 2000, 20
	return collect(tx, func(r *row) (h api.Holding) {
		r.scan(&h.Path, &h.Replicas, &h.Data, &h.Parity, &h.Bytes, &h.Unsound)
		return h
	}, `SELECT path, sum(parity = 0), sum(parity > 0 AND block < data), sum(parity > 0 AND block >= data), sum(p.size) AS bytes, sum(state != 'ok') AS unsound
		FROM (SELECT * FROM pieces WHERE node = ? LIMIT ?) p CROSS JOIN stripes s ON s.id = stripe CROSS JOIN entries e ON e.id = file
		WHERE trash = 0 AND (shared OR ? IN ('', owner)) GROUP BY file ORDER BY unsound DESC, bytes DESC, path LIMIT ?`, node, lookedAt, reader, listed)
}
