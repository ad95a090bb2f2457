package catalog

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/core"
)

// Work, summary, plan.Job and core.Record are stored by their fields' names, so
// renaming one takes a migration.

// Work is what it takes to go on with a job.
type Work struct {
	Request   plan.Request
	SDKJob    plan.Module // if the job has yet to describe itself
	Overwrite bool
	Admin     bool // the role in which its output is published
}

type summary struct {
	Progress api.Progress
	Failure  *api.Failure
}

const jobColumns = "SELECT id, name, owner, pool, priority, state, submitted, ended, output, run, summary FROM jobs "

func (tx *Tx) readJob(r *row) (j api.Job) {
	r.scan(&j.ID, &j.Name, &j.Owner, &j.Pool, &j.Priority, &j.State, &j.Submitted, &j.Ended, &j.Output, &j.Run)
	s := decode[summary](tx, r)
	j.Progress, j.Failure = s.Progress, s.Failure
	return j
}

// decode reads a column that wire.Encode made, or that is empty.
func decode[T any](tx *Tx, r *row) (v T) {
	if data := column[[]byte](r); len(data) > 0 {
		tx.err = cmp.Or(tx.err, wire.Decode(data, &v))
	}
	return v
}

// Job returns a job, without the progress of one that is running.
func (tx *Tx) Job(id plan.JobID) (api.Job, bool) {
	return first(tx, tx.readJob, jobColumns+"WHERE id = ?", id)
}

// JobByKey returns the job that owner submitted with key.
func (tx *Tx) JobByKey(owner, key string) (api.Job, bool) {
	return first(tx, tx.readJob, jobColumns+"WHERE owner = ? AND key = ?", owner, key)
}

// Jobs returns a page of an owner's jobs, or of all, the newest first.
func (tx *Tx) Jobs(owner string, q api.JobsQuery) []api.Job {
	// Those that are running, or of one run, have indexes of their own.
	among := ""
	if q.State == api.Running {
		among = "id IN (SELECT job FROM work) AND "
	} else if q.Run != 0 {
		among = "run = ?4 AND run != 0 AND "
	}
	return collect(tx, tx.readJob, jobColumns+"WHERE "+among+`id < ?1 AND ?2 IN ('', owner) AND ?3 IN ('', state) AND ?4 IN (0, run)
		AND (?5 IN ('', CAST(id AS TEXT)) OR instr(lower(name || ' ' || owner || ' ' || pool), lower(?5))) ORDER BY id DESC LIMIT ?6`,
		cmp.Or(q.Before, math.MaxInt64), owner, q.State, q.Run, q.Search, q.Limit)
}

// RunningJobs returns the jobs that have not ended, the oldest first.
func (tx *Tx) RunningJobs() []api.Job {
	return collect(tx, tx.readJob, jobColumns+"WHERE id IN (SELECT job FROM work) ORDER BY id")
}

// AddJob adds a running job, which keeps the files that it reads from being deleted.
func (tx *Tx) AddJob(j api.Job, key string, w Work, reads []layout.FileID) plan.JobID {
	id := tx.insert("INSERT INTO jobs (key, name, owner, pool, priority, state, submitted, output) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		key, j.Name, j.Owner, j.Pool, j.Priority, j.State, j.Submitted, j.Output)
	tx.exec("INSERT INTO work (job, request) VALUES (?, ?)", id, wire.Encode(w))
	for _, file := range reads {
		tx.exec("INSERT OR IGNORE INTO pins VALUES (?, ?)", id, file)
	}
	return plan.JobID(id)
}

// An Origin says what a job is a part of.
type Origin struct {
	Run      api.RunID
	Activity string
	Round    int
	Process  string // on one machine, the scratch folder of its command
}

// Name returns what to call a job of a workflow.
func (o Origin) Name(workflow string, p plan.Job) string {
	name := workflow + ": " + o.Activity
	if o.Round > 0 {
		name += fmt.Sprint(", round ", o.Round)
	}
	if kind := p.Stages[len(p.Stages)-1].Work.Kind; kind != plan.Map && kind != plan.Reduce {
		name += fmt.Sprintf(" (%s)", kind)
	}
	return name
}

// SetOrigin records a job's origin.
func (tx *Tx) SetOrigin(job plan.JobID, o Origin) {
	tx.exec("UPDATE jobs SET run = ?, activity = ?, round = ?, process = ? WHERE id = ?", o.Run, o.Activity, o.Round, o.Process, job)
}

// Processes returns those that running jobs and runs belong to.
func (tx *Tx) Processes() []string {
	return collect(tx, column[string], "SELECT process FROM work CROSS JOIN jobs ON id = job UNION SELECT process FROM run_work CROSS JOIN runs ON id = run")
}

// Abandon fails the jobs and runs of a process that has died.
func (tx *Tx) Abandon(process string, now time.Time) {
	failure := &api.Failure{Cause: "its process was killed"}
	for _, id := range collect(tx, column[plan.JobID], "SELECT id FROM work CROSS JOIN jobs ON id = job WHERE process = ?", process) {
		tx.EndJob(api.Job{ID: id, State: api.Failed, Failure: failure}, now)
	}
	for _, id := range collect(tx, column[api.RunID], "SELECT id FROM run_work CROSS JOIN runs ON id = run WHERE process = ?", process) {
		tx.EndRun(id, api.Failed, failure, now)
	}
}

// Reads reports whether a running job reads a file.
func (tx *Tx) Reads(job plan.JobID, file layout.FileID) bool {
	return tx.number("SELECT count(*) FROM pins WHERE job = ? AND file = ?", job, file) > 0
}

// Work returns a running job's work, and its plan, which may have no stages yet.
func (tx *Tx) Work(job plan.JobID) (w Work, p plan.Job) {
	for r := range tx.rows("SELECT request, plan FROM work WHERE job = ?", job) {
		w, p = decode[Work](tx, r), decode[plan.Job](tx, r)
	}
	return w, p
}

// SetPlan records a job's plan.
func (tx *Tx) SetPlan(job plan.JobID, p plan.Job) {
	tx.exec("UPDATE work SET plan = ? WHERE job = ?", wire.Encode(p), job)
}

// AddAttempt keeps what people may want to know of an attempt: that it has begun, how it
// ended, or that it no longer counts.
func (tx *Tx) AddAttempt(job plan.JobID, r core.Record) {
	switch stats := r.Task.Stats; {
	case r.Revoked:
		tx.exec("UPDATE attempts SET revoked = 1 WHERE job = ? AND task = ?", job, r.TaskName)
	case r.Outcome == wire.Running:
		tx.exec("INSERT OR REPLACE INTO live_attempts VALUES (?, ?, ?, ?, ?, ?)", job, r.TaskName, r.Backup, r.Node, r.Local, r.Started)
	default:
		tx.exec("DELETE FROM live_attempts WHERE job = ? AND task = ? AND (node = ? OR ? = 'succeeded')", job, r.TaskName, r.Node, r.Outcome)
		tx.exec(`INSERT INTO attempts (job, task, node, outcome, local, backup, started, ended, cause, stderr,
			input_records, input_bytes, emitted_records, output_bytes, spilled_bytes, counters) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			job, r.TaskName, r.Node, r.Outcome, r.Local, r.Backup, r.Started, r.Ended, r.Cause, r.Log,
			stats.InputRecords, stats.InputBytes, stats.EmittedRecords, stats.OutputBytes, stats.SpilledBytes, toJSON(stats.Counters))
	}
}

// DropLiveAttempts forgets the attempts that an earlier manager had begun.
func (tx *Tx) DropLiveAttempts() { tx.exec("DELETE FROM live_attempts") }

// AddRecord keeps what a restart needs to know of one.
func (tx *Tx) AddRecord(r core.Record) {
	r.Log = ""
	tx.exec("INSERT INTO records (job, record) VALUES (?, ?)", r.Attempt.Job, wire.Encode(r))
}

// Records returns those of a running job, in order.
func (tx *Tx) Records(job plan.JobID) []core.Record {
	return collect(tx, func(r *row) core.Record { return decode[core.Record](tx, r) }, "SELECT record FROM records WHERE job = ? ORDER BY id", job)
}

// CountRecords returns how many records a running job has.
func (tx *Tx) CountRecords(job plan.JobID) int {
	return int(tx.number("SELECT count(*) FROM records WHERE job = ?", job))
}

// NotableAttempts returns a page of the attempts that printed something or did not succeed.
func (tx *Tx) NotableAttempts(q api.LogsQuery) []api.Attempt {
	return collect(tx, func(r *row) (a api.Attempt) {
		r.scan(&a.Serial, &a.Task, &a.Node, &a.Outcome, &a.Cause, &a.Stderr)
		return a
	}, `SELECT a.id, task, coalesce(name, node), outcome, cause, stderr FROM attempts a INDEXED BY notable_attempts LEFT JOIN nodes n ON n.id = a.node
		WHERE job = ? AND a.id > ? AND (stderr != '' OR outcome != 'succeeded') ORDER BY a.id LIMIT ?`, q.ID, q.After, q.Limit)
}

// EndJob records how a job ended, and lets go of all that it held.
func (tx *Tx) EndJob(j api.Job, now time.Time) {
	tx.exec("UPDATE jobs SET state = ?, ended = ?, cause = ?, summary = ? WHERE id = ?", j.State, now, causeOf(j.Failure), wire.Encode(summary{j.Progress, j.Failure}), j.ID)
	tx.exec("DELETE FROM work WHERE job = ?", j.ID)
}

// ReplayTime is how long a failed task can be replayed.
const ReplayTime = 7 * 24 * time.Hour

// AddReplay keeps the plan that replays a job's failed task, and drops old ones.
func (tx *Tx) AddReplay(job plan.JobID, p plan.Job, now time.Time) {
	tx.exec("DELETE FROM replays WHERE (SELECT ended FROM jobs WHERE id = job) < ?", now.Add(-ReplayTime))
	tx.exec("INSERT INTO replays VALUES (?, ?)", job, wire.Encode(p))
}

// Replay returns that plan, as wire.Encode made it.
func (tx *Tx) Replay(job plan.JobID) ([]byte, bool) {
	return first(tx, column[[]byte], "SELECT plan FROM replays WHERE job = ?", job)
}
