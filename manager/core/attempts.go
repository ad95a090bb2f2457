package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

const (
	// maxLosses is how often one task's attempt or output may be lost.
	maxLosses = 10

	// maxFetchFailures is how many failed reads condemn an output.
	maxFetchFailures = 2

	// generationSize is how many attempt numbers a task has in each generation.
	generationSize = 1_000_000
)

type attempt struct {
	id       plan.AttemptID
	task     *taskState
	node     *node
	grant    *sched.Grant
	started  time.Time
	seen     time.Time // when its node last said that it was running
	progress wire.Progress
}

func (c *Core) start(grant *sched.Grant) {
	j, n := c.job(plan.JobID(grant.Job())), c.node(peer.ID(grant.Node()))
	s := j.stages[grant.Stage()]
	t := &s.tasks[grant.Task]
	t.attempts++
	id := plan.AttemptID{TaskID: plan.TaskID{Job: j.id, Stage: s.id, Index: t.index}, Number: j.generation*generationSize + t.attempts}
	a := &attempt{id: id, task: t, node: n, grant: grant, started: c.now, seen: c.now}
	t.running, n.running, j.nodes[n.id] = append(t.running, a), append(n.running, a), true
	c.touch(j)
	assignment := &wire.Assignment{Task: j.plan.Task(id), MemoryBytes: j.sched.TaskMemory}
	for _, source := range s.sources {
		assignment.Sources = append(assignment.Sources, wire.Source{Job: j.id, Stage: source.id, Version: source.version})
	}
	c.send(n.id, wire.Order{Start: assignment})
	c.effects.Begun = append(c.effects.Begun, a.describe(wire.Result{Attempt: id, Outcome: wire.Running}))
}

func (a *attempt) describe(result wire.Result) Record {
	return Record{
		Result: result, TaskName: a.task.stage.job.taskName(a.id.TaskID), Node: a.node.id,
		Local: a.grant.From == sched.OnNode, Backup: a.grant.Backup, Started: a.started,
	}
}

// close records the end of a, and forgets it, so that any later word of it is
// ignored. A task that is left with no attempt and no output waits again.
func (c *Core) close(a *attempt, result wire.Result) Record {
	t, j := a.task, a.task.stage.job
	isA := func(other *attempt) bool { return other == a }
	t.running, a.node.running = slices.DeleteFunc(t.running, isA), slices.DeleteFunc(a.node.running, isA)
	r := a.describe(result)
	r.Ended = c.now
	if r.Outcome == wire.Succeeded {
		r.Part = j.plan.Stages[a.id.Stage].Work.MakesPart()
		a.grant.Finish()
	} else if a.grant.Release(); len(t.running) == 0 && t.output == nil {
		t.stage.sched.Push(t.index)
	}
	c.touch(j)
	if r.Outcome != wire.Declined {
		c.record(t, r)
	}
	return r
}

func (c *Core) record(t *taskState, r Record) {
	t.apply(r)
	c.effects.Records = append(c.effects.Records, r)
}

// revoke makes a task that was done wait again.
func (c *Core) revoke(t *taskState) {
	c.record(t, Record{Result: wire.Result{Attempt: t.output.Attempt}, TaskName: t.stage.job.taskName(t.output.Attempt.TaskID), Revoked: true})
	t.stage.sched.Push(t.index)
	c.touch(t.stage.job)
}

func (c *Core) kill(a *attempt, cause string) Record { return c.stop(a, wire.Lost, cause) }

func (c *Core) stop(a *attempt, outcome wire.Outcome, cause string) Record {
	c.send(a.node.id, wire.Order{Kill: &a.id})
	return c.close(a, wire.Result{Attempt: a.id, Outcome: outcome, Cause: cause})
}

func (c *Core) finish(node peer.ID, result wire.Result) {
	a := c.node(node).attempt(result.Attempt)
	if a == nil {
		return
	}
	t, j, used := a.task, a.task.stage.job, a.task.used
	// What is the node's fault is a loss, unless there is no other node to try.
	if result.NodeFault && c.strike(a.node) {
		result.Outcome = wire.Lost
	}
	// The nodes that took a part may have died before its writer was done.
	if c.unreadable(result) {
		result = wire.Result{Attempt: result.Attempt, Outcome: wire.Lost, Cause: "the nodes that had its output were lost", Log: result.Log}
	}
	switch r := c.close(a, result); r.Outcome {
	case wire.Succeeded:
		if len(t.running) > 0 {
			c.stop(t.running[0], wire.Outrun, "another attempt finished first")
		}
		if used != nil && used.Task.Digest != result.Task.Digest {
			c.restartConsumers(t.stage)
		}
		c.endIfDecided(j)
	case wire.Declined:
	case wire.InputLost:
		c.suspect(j, r)
	case wire.Lost:
		c.countLoss(t, r)
	default:
		// A guest would only fail again: a retry has the same input and seed.
		j.failed = &a.id.TaskID
		c.end(j, r.failure())
	}
}

// restartConsumers undoes all work that may have read an output of s which has
// now been replaced by a different one.
func (c *Core) restartConsumers(s *stage) {
	for _, consumer := range s.consumers {
		for i := range consumer.tasks {
			t := &consumer.tasks[i]
			for len(t.running) > 0 {
				c.kill(t.running[0], "its input was replaced")
			}
			if t.output != nil {
				c.revoke(t)
			}
		}
	}
}

// suspect notes that a reader could not read the output that it names. The loss
// counts against that output's task, not the reader.
func (c *Core) suspect(j *job, reader Record) {
	t := j.task(reader.Missing.TaskID)
	if t == nil || t.output == nil || t.output.Attempt != reader.Missing {
		return
	}
	if t.output.fetchFailures++; t.output.fetchFailures == maxFetchFailures {
		lost := *t.output.Record
		lost.Cause = reader.Cause
		c.revoke(t)
		c.countLoss(t, lost)
	}
}

// countLoss ends the job if t has now been lost too often.
func (c *Core) countLoss(t *taskState, r Record) {
	if len(t.running) > 0 && t.running[0].started.Before(r.Started) {
		return // only a backup was
	}
	j := t.stage.job
	if t.losses++; t.losses >= maxLosses && c.job(j.id) == j {
		r.Cause = fmt.Sprintf("%s (the task was lost %d times)", r.Cause, t.losses)
		j.failed = &r.Attempt.TaskID
		c.end(j, r.failure())
	}
}
