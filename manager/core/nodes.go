package core

import (
	"slices"
	"time"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

const (
	// silenceLimit is how long a node, or one of its attempts, may go unheard of.
	silenceLimit = 15 * time.Second

	checkPeriod = time.Second

	// A node is set aside for this long once it has caused maxStrikes failures
	// within it.
	strikePeriod = 5 * time.Minute
	maxStrikes   = 3
)

type node struct {
	id      peer.ID
	report  wire.Report
	heard   time.Time
	running []*attempt
	awaited bool // it should have files from before a restart, and has not reported since

	strikes    []time.Time
	asideUntil time.Time
}

func (c *Core) node(id peer.ID) *node { return c.nodeByID[id] }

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
	offered := sched.Capacity{Cores: n.report.Cores.Offered}
	return sched.Headroom{Capacity: free, Containers: n.report.Containers, Slots: offered.Slots(), Closed: n.report.Closed || n.aside()}
}

func (n *node) aside() bool { return n.heard.Before(n.asideUntil) }

// strike counts a failure against n, if any other node could take its work.
func (c *Core) strike(n *node) bool {
	if !slices.ContainsFunc(c.nodes, func(other *node) bool { return other != n && !other.headroom().Closed }) {
		return false
	}
	n.strikes = slices.DeleteFunc(append(n.strikes, c.now), func(at time.Time) bool { return c.now.Sub(at) > strikePeriod })
	if len(n.strikes) >= maxStrikes {
		n.asideUntil = c.now.Add(strikePeriod)
		c.sched.SetHeadroom(sched.NodeID(n.id), n.headroom())
	}
	return true
}

// expect returns the node of that name. A new one takes no tasks until it reports.
func (c *Core) expect(id peer.ID) *node {
	n := c.node(id)
	if n == nil {
		n = &node{id: id, heard: c.now, report: wire.Report{Closed: true}}
		c.nodes, c.nodeByID[id] = append(c.nodes, n), n
	}
	return n
}

// hear takes a heartbeat.
func (c *Core) hear(id peer.ID, report wire.Report) {
	n := c.expect(id)
	n.report, n.heard = report, c.now
	c.sched.SetHeadroom(sched.NodeID(id), n.headroom())
	if n.awaited {
		n.awaited = false
		c.checkKept(n)
	}
	for _, p := range report.Running {
		if a := n.attempt(p.Attempt); a != nil {
			a.seen, a.progress = c.now, p
			a.grant.Progress(p.Fraction)
		} else {
			c.send(id, wire.Order{Kill: &p.Attempt})
		}
	}
	for _, job := range report.Jobs {
		if c.job(job) == nil {
			c.send(id, wire.Order{Release: &job})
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
		var silent []*attempt
		for _, a := range n.running {
			if stalled {
				a.seen = c.now
			} else if c.now.Sub(a.seen) > silenceLimit {
				silent = append(silent, a)
			}
		}
		for _, a := range silent {
			if n.attempt(a.id) != nil { // unless an earlier loss has ended its job
				c.lose(a, "the node stopped reporting the task")
			}
		}
		if c.now.Sub(n.heard) > silenceLimit {
			c.drop(n)
		}
	}
}

func (c *Core) lose(a *attempt, cause string) { c.countLoss(a.task, c.kill(a, cause)) }

// drop forgets a dead node, and the outputs that cannot be read without it.
func (c *Core) drop(n *node) {
	for len(n.running) > 0 {
		c.lose(n.running[0], "the node was lost")
	}
	c.nodes = slices.DeleteFunc(c.nodes, func(other *node) bool { return other == n })
	delete(c.nodeByID, n.id)
	c.sched.SetDown(sched.NodeID(n.id))
	for _, j := range c.jobs {
		c.revokeIf(j, func(o *output) bool { return o.liesOn(n.id) || c.unreadable(o.Result) })
	}
}

// checkKept revokes the outputs that a node has come back without. Readers would find them
// missing too, but only one at a time.
func (c *Core) checkKept(n *node) {
	for _, j := range c.jobs {
		if j.nodes[n.id] && !slices.Contains(n.report.Jobs, j.id) {
			c.revokeIf(j, func(o *output) bool { return o.liesOn(n.id) })
		}
	}
}

func (c *Core) revokeIf(j *job, lost func(*output) bool) {
	for _, s := range j.stages {
		for i := range s.tasks {
			if t := &s.tasks[i]; t.output != nil && lost(t.output) {
				c.revoke(t)
			}
		}
	}
}

// liesOn reports whether o is a file on a node's own disk, and not a stored part.
func (o *output) liesOn(node peer.ID) bool { return !o.Part && o.Node == node }

// unreadable reports whether the live nodes have too few pieces of what an attempt has stored.
func (c *Core) unreadable(r wire.Result) bool {
	return slices.ContainsFunc(stripesOf(r), func(s layout.Stripe) bool {
		return s.Margin(func(p layout.Piece) bool { return c.node(p.Node.ID) != nil }) < 0
	})
}
