package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

const (
	// maxLosses is how often one task's attempt or output may be lost.
	maxLosses = 10

	// maxFetchFailures is how many failed reads condemn an output.
	maxFetchFailures = 2
)

type attempt struct {
	id       plan.AttemptID
	task     *taskState
	node     *node
	grant    sched.Grant[wire.NodeID, plan.JobID]
	seen     time.Time // when its node last said that it was running
	fraction float64
}

func (c *Core) start(t *taskState, grant sched.Grant[wire.NodeID, plan.JobID]) {
	s, j := t.stage, t.stage.job
	t.attempts++
	id := plan.AttemptID{TaskID: plan.TaskID{Job: j.id, Stage: s.id, Index: t.index}, Number: t.attempts}
	t.running = &attempt{id: id, task: t, node: c.node(grant.Node()), grant: grant, seen: c.now}
	t.running.node.running = append(t.running.node.running, t.running)
	if s.started.IsZero() {
		s.started = c.now
	}
	assignment := &wire.Assignment{Task: j.plan.Task(id), MemoryBytes: j.taskMemory}
	for _, source := range s.sources {
		assignment.Sources = append(assignment.Sources, wire.Source{Job: j.id, Stage: source.id, Version: source.version})
	}
	c.send(grant.Node(), wire.Order{Start: assignment})
}

// remove forgets a, so that any later word of it is ignored.
func (a *attempt) remove() {
	a.task.running = nil
	a.node.running = slices.DeleteFunc(a.node.running, func(other *attempt) bool { return other == a })
	a.grant.Release()
}

// kill stops a, and makes its task wait again.
func (c *Core) kill(a *attempt) {
	c.send(a.node.id, wire.Order{Kill: &a.id})
	a.remove()
	a.task.requeue()
}

func (c *Core) finish(node wire.NodeID, r wire.Result) {
	a := c.node(node).attempt(r.Attempt)
	if a == nil {
		return
	}
	a.remove()
	t, j := a.task, a.task.stage.job
	switch r.Outcome {
	case wire.Succeeded:
		c.commit(t, node, r)
	case wire.Declined:
		t.requeue()
	case wire.InputLost:
		t.requeue()
		c.suspect(t, node, r)
	case wire.Lost:
		t.requeue()
		c.countLoss(t, node, r)
	default:
		// A guest would only fail again: a retry has the same input and seed.
		c.end(j, j.failure(node, r))
	}
}

func (c *Core) commit(t *taskState, node wire.NodeID, r wire.Result) {
	s, j := t.stage, t.stage.job
	if t.used != nil && t.used.Digest != r.Task.Digest {
		c.restartConsumers(s)
	}
	t.output, t.used = &output{attempt: r.Attempt, node: node}, &r.Task
	s.done++
	s.ended = c.now
	j.logs.add(j, r)
	if s == j.last() {
		c.effects.Parts = append(c.effects.Parts, r.Attempt)
	}
	if !j.last().incomplete() {
		c.end(j, nil)
	}
}

// restartConsumers undoes all work that may have read an output of s which has
// now been replaced by a different one.
func (c *Core) restartConsumers(s *stage) {
	for _, consumer := range s.consumers {
		for i := range consumer.tasks {
			if t := &consumer.tasks[i]; t.running != nil {
				c.kill(t.running)
			} else if t.output != nil {
				t.revoke()
			}
		}
	}
}

// suspect notes that a reader could not read the output that it names. The loss
// counts against that output's task, not the reader.
func (c *Core) suspect(reader *taskState, node wire.NodeID, r wire.Result) {
	t := reader.stage.job.task(r.Missing.TaskID)
	if t == nil || t.output == nil || t.output.attempt != r.Missing {
		return
	}
	if t.output.fetchFailures++; t.output.fetchFailures == maxFetchFailures {
		t.revoke()
		c.countLoss(t, node, wire.Result{Attempt: r.Missing, Cause: r.Cause})
	}
}

// countLoss ends the job if t has now been lost too often.
func (c *Core) countLoss(t *taskState, node wire.NodeID, r wire.Result) {
	j := t.stage.job
	if t.losses++; t.losses >= maxLosses && c.job(j.id) == j {
		r.Cause = fmt.Sprintf("%s (the task was lost %d times)", r.Cause, t.losses)
		c.end(j, j.failure(node, r))
	}
}
