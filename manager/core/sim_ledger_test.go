package core

import (
	"errors"
	"slices"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
)

// A ledger keeps its own account of one epoch, from what goes into the core and what
// comes out. Its complaints name the invariants of docs/design.md.
type ledger struct {
	*world
	accounts map[plan.JobID]*account // of the jobs that the core should have
	begun    map[plan.AttemptID]bool // and whether each has yet to end
	gone     map[peer.ID]bool        // the core has been told so, and nothing since
	futile   int                     // containers that were preempted and handed straight back
}

type account struct {
	*simJob
	tasks [][]entry // by stage
}

type entry struct {
	counts  *Record
	latest  uint64 // the records of the last attempt to count
	losses  int
	highest int // of its attempts' numbers
}

func newLedger(w *world) *ledger {
	return &ledger{world: w, accounts: map[plan.JobID]*account{}, begun: map[plan.AttemptID]bool{}, gone: map[peer.ID]bool{}}
}

func (a *account) entry(id plan.TaskID) *entry { return &a.tasks[id.Stage][id.Index] }

func (a *account) latest(id plan.TaskID) uint64 { return a.entry(id).latest }

// open starts the account of a job from the records that were synced.
func (l *ledger) open(j *simJob) {
	a := &account{simJob: j}
	for _, stage := range j.Plan.Stages {
		a.tasks = append(a.tasks, make([]entry, stage.Tasks))
	}
	for _, r := range j.History {
		l.enter(a, r)
	}
	l.accounts[j.Job] = a
}

func (l *ledger) account(id plan.JobID) *account {
	l.require(l.accounts[id] != nil, "invariant 2: job %d goes on after its end", id)
	return l.accounts[id]
}

// check checks one step.
func (l *ledger) check(c *Core, e Event, effects Effects) {
	var changed []*account
	switch e := e.(type) {
	case Submitted:
		changed = append(changed, l.account(e.Job))
	case Left:
		l.gone[e.Node] = true
	case Updated:
		l.gone[e.Node] = l.gone[e.Node] && e.Update.Report == nil
	}
	for _, r := range effects.Begun {
		l.begin(r.Attempt)
	}
	for _, r := range effects.Records {
		a := l.account(r.Attempt.Job)
		if l.close(a, r); !slices.Contains(changed, a) {
			changed = append(changed, a)
		}
	}
	for _, a := range changed {
		l.checkInputs(a)
	}
	for _, ending := range effects.Ended {
		l.checkEnding(l.account(ending.Job), ending)
		delete(l.accounts, ending.Job)
	}
	for _, a := range changed {
		if l.accounts[a.Job] != nil {
			l.checkState(c, a)
		}
	}
	l.checkOrders(c, effects)
	if _, woken := e.(Woken); woken {
		l.checkScheduler(c)
	}
}

func (l *ledger) begin(id plan.AttemptID) {
	_, made := l.made[id]
	e := l.account(id.Job).entry(id.TaskID)
	l.require(id.Number > e.highest && !made, "invariant 2: the name %v is used again", id)
	l.begun[id], e.highest = true, id.Number
}

// close takes a record that the core has just made.
func (l *ledger) close(a *account, r Record) {
	if !r.Revoked {
		l.require(l.begun[r.Attempt], "invariant 2: %v ends twice, or did not begin in this epoch", r.Attempt)
		l.begun[r.Attempt], l.seen[string(r.Outcome)] = false, true
	}
	if r.Revoked || r.Outcome == wire.Lost {
		a.entry(r.Attempt.TaskID).losses++
	}
	l.enter(a, r)
}

func (l *ledger) enter(a *account, r Record) {
	e := a.entry(r.Attempt.TaskID)
	switch e.highest = max(e.highest, r.Attempt.Number); {
	case r.Revoked:
		l.require(e.counts != nil && e.counts.Attempt == r.Attempt, "invariant 2: %v is revoked, but does not count", r.Attempt)
		e.counts = nil
	case r.Outcome == wire.Succeeded:
		l.require(e.counts == nil, "invariant 2: %v counts beside another attempt", r.Attempt)
		if e.latest != 0 && e.latest != r.Task.Digest {
			l.seen[sawOtherRecords] = true
		}
		e.counts, e.latest = &r, r.Task.Digest
	}
}

// checkInputs checks that all that counts was made from the latest records of its sources.
func (l *ledger) checkInputs(a *account) {
	for stage, entries := range a.tasks {
		want := a.input(plan.StageID(stage), a.latest)
		for _, e := range entries {
			if e.counts != nil && l.made[e.counts.Attempt].read != want {
				l.require(false, "invariant 3: %v counts, but read records that have been replaced", e.counts.Attempt)
			}
		}
	}
}

// checkState compares the core's view of a running job with the account.
func (l *ledger) checkState(c *Core, a *account) {
	progress, running := c.Progress(a.Job)
	l.require(running, "invariant 2: job %d has gone with no ending", a.Job)
	for stage, entries := range a.tasks {
		done := 0
		for i, e := range entries {
			if e.counts != nil {
				done++
			}
			if t := &c.job(a.Job).stages[stage].tasks[i]; t.losses > e.losses {
				l.require(false, "invariant 4: task %d.%d.%d is charged with %d losses, and has had %d", a.Job, stage, i, t.losses, e.losses)
			} else if len(t.running) > 2 || e.counts != nil && len(t.running) > 0 {
				l.require(false, "invariant 2: task %d.%d.%d has %d attempts that it does not need", a.Job, stage, i, len(t.running))
			}
		}
		shown := progress.Stages[stage]
		l.require(shown.Done == done && shown.InputRecords == int64(done), "invariant 2: %d tasks count, and %d with %d records are shown", done, shown.Done, shown.InputRecords)
	}
}

func (l *ledger) checkEnding(a *account, e Ending) {
	switch {
	case e.Err == nil:
		l.checkResult(a, e)
	case errors.Is(e.Err, ErrCancelled):
		l.seen[sawCancellation] = true
		l.require(a.cancelled, "job %d was cancelled by nobody", a.Job)
	case e.Failed == nil:
		l.seen[sawTooManyBad] = true
		l.require(a.tooManyBad(), "invariant 4: job %d failed for no task: %v", a.Job, e.Err)
	default:
		doomed, lostTooOften := a.doomed != nil && *a.doomed == *e.Failed, a.entry(*e.Failed).losses >= maxLosses
		_, failure := Outcome(e.Err)
		noOtherNode := failure.Cause == nodeFault && !l.anotherNodeWorks(peer.ID(failure.Node))
		l.require(doomed || lostTooOften || noOtherNode, "invariant 4: job %d failed through no fault of its own: %v", a.Job, e.Err)
	}
}

func (l *ledger) anotherNodeWorks(than peer.ID) bool {
	return slices.ContainsFunc(l.manager.core.nodes, func(n *node) bool { return n.id != than && !n.headroom().Closed })
}

func (l *ledger) checkResult(a *account, e Ending) {
	l.require(a.doomed == nil && !a.tooManyBad(), "invariant 1: job %d succeeded, and would have failed without faults", a.Job)
	parts := a.tasks[len(a.tasks)-1]
	l.require(len(e.Results) == len(parts), "invariant 2: job %d has %d of its %d parts", a.Job, len(e.Results), len(parts))
	for i, r := range e.Results {
		l.require(parts[i].counts != nil && parts[i].counts.Attempt == r.Attempt, "invariant 2: the part of %v does not count", r.Attempt)
		l.require(a.unsteady || r.Task.Digest == a.faultless(r.Attempt.TaskID), "invariant 1: %v gave another result than it would without faults", r.Attempt)
		readable := slices.ContainsFunc(r.Content.Stripes[0].Pieces, func(p layout.Piece) bool { return !l.gone[p.Node.ID] })
		l.require(readable, "invariant 2: the part of %v is only on nodes that have left", r.Attempt)
	}
}

func (l *ledger) checkOrders(c *Core, effects Effects) {
	l.require(effects.Wake.After(l.now), "the core asks to be woken in the past")
	for _, o := range effects.Orders {
		if o.Release != nil {
			l.require(l.accounts[*o.Release] == nil, "invariant 4: the files of job %d are released while it runs", *o.Release)
		}
		if o.Start == nil {
			continue
		}
		id := o.Start.Task.Attempt
		for _, source := range o.Start.Sources {
			l.require(!c.Outputs(wire.OutputsQuery{Source: source}).Stale, "invariant 3: %v starts without all its input", id)
		}
		if slices.ContainsFunc(effects.Records, func(r Record) bool { return r.Outcome == wire.Preempted && r.Attempt.Job == id.Job }) {
			l.futile++
			l.require(l.futile < 20, "containers keep being preempted and handed straight back")
		}
	}
}

// checkScheduler checks that the scheduler's sums have not drifted.
func (l *ledger) checkScheduler(c *Core) {
	unaccounted := 0
	for _, p := range c.Pools() {
		unaccounted += p.Running
		l.require(p.Share >= 0 && p.Share < 1e6, "a pool's share is %v", p.Share)
	}
	for _, n := range c.nodes {
		unaccounted -= len(n.running)
		speed, _ := c.Speed(n.id)
		l.require(speed > 0.01 && speed < 100, "a node's speed is %v", speed)
	}
	l.require(unaccounted == 0, "the pools have %d more tasks running than the nodes", unaccounted)
}
