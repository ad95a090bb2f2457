package catalog

import (
	"cmp"
	"encoding/json"
	"math"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/internal/wire"
)

// A Blob is a value that the catalog keeps for another package, by its fields' names.
type Blob []byte

// NewBlob encodes v.
func NewBlob(v any) Blob { return wire.Encode(v) }

// Decode reports whether b holds a value, which it puts in v.
func (b Blob) Decode(v any) bool { return len(b) > 0 && wire.Decode(b, v) == nil }

func readBlob(r *row) Blob { return column[[]byte](r) }

// toJSON is for the maps that users' queries take apart.
func toJSON[V string | int64](m map[string]V) string {
	if len(m) == 0 {
		return "{}"
	}
	text, _ := json.Marshal(m) // which cannot fail on these
	return string(text)
}

const runColumns = "SELECT id, name, owner, state, submitted, ended, parameters, failure FROM runs "

func (tx *Tx) readRun(r *row) (run api.Run) {
	r.scan(&run.ID, &run.Name, &run.Owner, &run.State, &run.Submitted, &run.Ended)
	tx.err = cmp.Or(tx.err, json.Unmarshal(column[[]byte](r), &run.Parameters))
	run.Failure = decode[*api.Failure](tx, r)
	return run
}

// AddRun adds a run that has yet to do its work.
func (tx *Tx) AddRun(r api.Run, key, process string, work Blob) api.RunID {
	id := tx.insert("INSERT INTO runs (key, name, owner, state, submitted, parameters, process, plan) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		key, r.Name, r.Owner, r.State, r.Submitted, toJSON(r.Parameters), process, wire.Encode(r.Plan))
	tx.exec("INSERT INTO run_work VALUES (?, ?)", id, []byte(work))
	return api.RunID(id)
}

// PinForRun keeps a file from being deleted until a run ends.
func (tx *Tx) PinForRun(run api.RunID, file layout.FileID) {
	tx.exec("INSERT OR IGNORE INTO run_pins VALUES (?, ?)", run, file)
}

// Run returns a run with its plan, and with the activities that have changed since a serial or are running.
func (tx *Tx) Run(id api.RunID, after int64) (api.Run, bool) {
	run, found := first(tx, tx.readRun, runColumns+"WHERE id = ?", id)
	run.Plan, _ = first(tx, func(r *row) []api.Planned { return decode[[]api.Planned](tx, r) }, "SELECT plan FROM runs WHERE id = ?", id)
	run.Activities = collect(tx, tx.readActivity, activityColumns+"WHERE run = ? AND (serial > ? OR state = 'running') ORDER BY serial", id, after)
	return run, found
}

// RunByKey returns the run that owner submitted with key.
func (tx *Tx) RunByKey(owner, key string) (api.Run, bool) {
	return first(tx, tx.readRun, runColumns+"WHERE owner = ? AND key = ?", owner, key)
}

// Runs returns a page of an owner's runs, or of all, the newest first.
func (tx *Tx) Runs(owner string, before api.RunID) []api.Run {
	return collect(tx, tx.readRun, runColumns+"WHERE id < ? AND ? IN ('', owner) ORDER BY id DESC LIMIT ?", cmp.Or(before, math.MaxInt64), owner, PageSize)
}

// RunningRuns returns those that have not ended.
func (tx *Tx) RunningRuns() []api.Run {
	return collect(tx, tx.readRun, runColumns+"WHERE id IN (SELECT run FROM run_work) ORDER BY id")
}

// RunWork returns that of a run that has not ended.
func (tx *Tx) RunWork(id api.RunID) Blob {
	work, _ := first(tx, readBlob, "SELECT work FROM run_work WHERE run = ?", id)
	return work
}

// StopRun notes that a run is to be cancelled.
func (tx *Tx) StopRun(id api.RunID) { tx.exec("UPDATE runs SET stopping = 1 WHERE id = ?", id) }

// Stopping reports whether a run is to be cancelled.
func (tx *Tx) Stopping(id api.RunID) bool {
	return tx.number("SELECT stopping FROM runs WHERE id = ?", id) != 0
}

// EndRun records how a run ended, and lets go of all that it held.
func (tx *Tx) EndRun(id api.RunID, state api.JobState, failure *api.Failure, now time.Time) {
	tx.exec("UPDATE runs SET state = ?, ended = ?, cause = ?, failure = ? WHERE id = ?", state, now, causeOf(failure), wire.Encode(failure), id)
	tx.exec("UPDATE activities SET state = 'cancelled', ended = ? WHERE run = ? AND state = 'running'", now, id)
	tx.exec("DELETE FROM run_work WHERE run = ?", id)
}

func causeOf(f *api.Failure) string { return cmp.Or(f, &api.Failure{}).Cause }

// An Activity is one round of one, with what only a run's driver reads.
type Activity struct {
	api.Activity
	Run              api.RunID
	Operator, Gives  string
	Recipe, Relation Blob
}

type details struct {
	Counters map[string]int64
	Skipped  int64
	Skips    []task.Skip
}

const activityColumns = "SELECT serial, name, round, state, reason, started, ended, streams_into, tuples, bytes, activations, kept, details FROM activities "

func (tx *Tx) readActivity(r *row) (a api.Activity) {
	r.scan(&a.Serial, &a.Name, &a.Round, &a.State, &a.Reason, &a.Started, &a.Ended, &a.Into, &a.Tuples, &a.Bytes, &a.Activations, &a.Kept)
	d := decode[details](tx, r)
	a.Counters, a.Skipped, a.Skips = d.Counters, d.Skipped, d.Skips
	return a
}

// PutActivity adds or changes an activity. After a restart a run reuses its own work,
// which still counts as done by it.
func (tx *Tx) PutActivity(a Activity) {
	if a.State == api.Reused && tx.number("SELECT count(*) FROM activities WHERE run = ? AND name = ? AND round = ? AND state = 'succeeded'", a.Run, a.Name, a.Round) > 0 {
		return
	}
	tx.exec("INSERT OR REPLACE INTO activities VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		a.Run, a.Name, a.Round, a.Operator, a.Gives, a.State, a.Reason, a.Started, a.Ended, a.Into, a.Tuples, a.Bytes, a.Activations, a.Kept,
		wire.Encode(details{a.Counters, a.Skipped, a.Skips}), []byte(a.Recipe), []byte(a.Relation))
}

// LastRecipe returns that of an activity in the last earlier run of the same workflow that started it.
func (tx *Tx) LastRecipe(run api.Run, name string, round int) (recipe Blob, in api.RunID, state api.JobState) {
	for r := range tx.rows(`SELECT recipe, run, a.state FROM runs r CROSS JOIN activities a ON a.run = r.id
		WHERE owner = ? AND r.name = ? AND id < ? AND a.name = ? AND round = ? ORDER BY id DESC LIMIT 1`, run.Owner, run.Name, run.ID, name, round) {
		recipe = readBlob(r)
		r.scan(&in, &state)
	}
	return recipe, in, state
}

// Relation returns what a run has completed under a name, in a round or else the last.
func (tx *Tx) Relation(q api.RelationQuery) (Blob, bool) {
	return first(tx, readBlob, "SELECT relation FROM activities WHERE run = ?1 AND gives = ?2 AND ?3 IN (0, round) AND state IN ('succeeded', 'reused') ORDER BY round DESC LIMIT 1",
		q.Run, q.Name, q.Round)
}

// RunningJobsOf returns the job that each of a run's activities is waiting for.
func (tx *Tx) RunningJobsOf(run api.RunID) map[string]plan.JobID {
	jobs := map[string]plan.JobID{}
	for r := range tx.rows("SELECT activity, id FROM work CROSS JOIN jobs ON id = job WHERE run = ?", run) {
		activity := column[string](r)
		jobs[activity] = column[plan.JobID](r)
	}
	return jobs
}

// Memo returns what has been made under a key, and by which run.
func (tx *Tx) Memo(owner, key string) (value Blob, by api.RunID) {
	for r := range tx.rows("SELECT value, run FROM memos WHERE owner = ? AND key = ?", owner, key) {
		value, by = readBlob(r), column[api.RunID](r)
	}
	return value, by
}

// PutMemo adds or replaces a memo.
func (tx *Tx) PutMemo(run api.Run, key string, value Blob, now time.Time) {
	tx.exec("INSERT OR REPLACE INTO memos VALUES (?, ?, ?, ?, ?)", run.Owner, key, run.ID, now, []byte(value))
}

// UseMemo keeps a memo for longer.
func (tx *Tx) UseMemo(owner, key string, now time.Time) {
	tx.exec("UPDATE memos SET used = ? WHERE owner = ? AND key = ?", now, owner, key)
}
