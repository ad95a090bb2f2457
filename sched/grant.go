package sched

import "slices"

// A Grant is one container, held for an attempt of a task.
type Grant struct {
	Task   int
	From   Locality
	Backup bool // the task has another attempt running

	stage  *Stage
	node   *node
	source *node  // that holds its block, if any does
	twin   *Grant // the task's other attempt
	index  int    // among the job's grants

	size, fetch          float64
	started, coreSeconds float64 // the time then, and the node's clock

	fraction, workAtFraction float64 // as of its last progress
}

// Node returns where the container is.
func (g *Grant) Node() NodeID { return g.node.id }

// Job returns who holds the container.
func (g *Grant) Job() JobID { return g.stage.job.ID }

// Stage returns the index of the task's stage.
func (g *Grant) Stage() int { return slices.Index(g.stage.job.stages, g.stage) }

func (s *Scheduler) grant(o offer) *Grant {
	j, n := o.stage.job, o.node
	g := &Grant{
		Task: o.task, From: o.from, Backup: o.original != nil,
		stage: o.stage, node: n, source: o.stage.input(o.task).source(n), twin: o.original, index: len(j.grants),
		size: o.stage.size(o.task), fetch: o.fetch, started: s.now, coreSeconds: n.clock(s.now),
	}
	if g.Backup {
		g.twin.twin, j.stragglers = g, j.stragglers[1:]
	} else {
		o.stage.queue.take(o.task)
	}
	if j.Static {
		o.stage.play(n)
	}
	for _, other := range s.overtaken {
		other.overtakenSince = min(other.overtakenSince, s.now)
	}
	if s.Policy.has(grantWindow) {
		s.window.add(j.pool)
	}
	j.dropClaim()
	n.linkFree = max(n.linkFree, s.now+o.fetch)
	j.grants, n.grants = append(j.grants, g), append(n.grants, g)
	g.count(1)
	return g
}

// Progress says how much of the attempt is done.
func (g *Grant) Progress(fraction float64) {
	if fraction > g.fraction {
		g.fraction, g.workAtFraction = min(fraction, 1), g.work()
	}
}

// Finish gives the container back after a success.
func (g *Grant) Finish() {
	g.stage.learn(g)
	g.Release()
}

// Release gives the container back.
func (g *Grant) Release() {
	j, n := g.stage.job, g.node
	j.spent += g.work()
	j.pool.equal.serve(g.work())
	if g.twin != nil {
		g.twin.twin = nil
	}
	last := j.grants[len(j.grants)-1]
	j.grants[g.index], last.index = last, g.index
	j.grants = j.grants[:len(j.grants)-1]
	is := func(other *Grant) bool { return other == g }
	j.stragglers, n.grants = slices.DeleteFunc(j.stragglers, is), slices.DeleteFunc(n.grants, is)
	g.count(-1)
}

// count adds g to every total that it is part of, or takes it away.
func (g *Grant) count(sign int) {
	j := g.stage.job
	s := j.pool.s
	j.pool.accrue()
	j.pool.running += sign
	g.stage.running += sign
	g.stage.runningSize += float64(sign) * g.size
	g.node.usedMemory += int64(sign) * j.TaskMemory
	if g.source != nil {
		g.source.serving += sign
	}
	if g.Backup {
		s.backups += sign
	}
	s.seatNode(g.node)
	j.update()
}

// work returns what the attempt has had of its node so far.
func (g *Grant) work() float64 {
	return (g.node.clock(g.stage.job.pool.s.now) - g.coreSeconds) * g.node.speed.exact
}
