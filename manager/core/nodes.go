package core

import (
	"slices"
	"time"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

const (
	// silenceLimit is how long a node, or one of its attempts, may go unheard of.
	silenceLimit = 15 * time.Second

	checkPeriod = time.Second
)

type node struct {
	id      wire.NodeID
	report  wire.Report
	heard   time.Time
	running []*attempt
}

func (c *Core) node(id wire.NodeID) *node {
	if i := slices.IndexFunc(c.nodes, func(n *node) bool { return n.id == id }); i >= 0 {
		return c.nodes[i]
	}
	return nil
}

// attempt returns the attempt of that name if it is running on n, which may be nil.
func (n *node) attempt(id plan.AttemptID) *attempt {
	if n != nil {
		if i := slices.IndexFunc(n.running, func(a *attempt) bool { return a.id == id }); i >= 0 {
			return n.running[i]
		}
	}
	return nil
}

func (n *node) headroom() sched.Headroom {
	free := sched.Capacity{Cores: n.report.Cores.Free, MemoryBytes: n.report.MemoryBytes.Free}
	return sched.Headroom{Capacity: free, Containers: n.report.Containers}
}

// hear takes a heartbeat. The first one adds the node.
func (c *Core) hear(id wire.NodeID, report wire.Report) {
	n := c.node(id)
	if n == nil {
		n = &node{id: id}
		c.nodes = append(c.nodes, n)
	}
	n.report, n.heard = report, c.now
	c.sched.SetNode(id, n.headroom())
	for _, p := range report.Running {
		if a := n.attempt(p.Attempt); a != nil {
			a.seen, a.fraction = c.now, p.Fraction
		} else {
			c.send(id, wire.Order{Kill: &p.Attempt})
		}
	}
}

// checkLiveness gives up on silent nodes, and on attempts whose order or result
// must have been lost.
func (c *Core) checkLiveness() {
	if c.now.Before(c.nextCheck) {
		return
	}
	// After a stall of our own, silence says nothing about anyone else.
	stalled := c.now.Sub(c.nextCheck) > checkPeriod
	c.nextCheck = c.now.Add(checkPeriod)
	for _, n := range slices.Clone(c.nodes) {
		if stalled {
			n.heard = c.now
		}
		for _, a := range slices.Clone(n.running) {
			if stalled {
				a.seen = c.now
			}
			if a.task.running == a && c.now.Sub(a.seen) > silenceLimit {
				c.lose(a, "the node stopped reporting the task")
			}
		}
		if c.now.Sub(n.heard) > silenceLimit {
			c.drop(n)
		}
	}
}

func (c *Core) lose(a *attempt, cause string) {
	c.kill(a)
	c.countLoss(a.task, a.node.id, wire.Result{Attempt: a.id, Cause: cause})
}

// drop forgets a dead node, and the outputs that only it had.
func (c *Core) drop(n *node) {
	for len(n.running) > 0 {
		c.lose(n.running[0], "the node stopped reporting")
	}
	for _, j := range c.jobs {
		for _, s := range j.stages[:len(j.stages)-1] {
			for i := range s.tasks {
				if t := &s.tasks[i]; t.output != nil && t.output.node == n.id {
					t.revoke()
				}
			}
		}
	}
	c.nodes = slices.DeleteFunc(c.nodes, func(other *node) bool { return other == n })
	c.sched.RemoveNode(n.id)
}
