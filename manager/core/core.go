// Package core is the manager's state machine: which tasks are done, which may
// run, and where. An event and the time go in; orders, ended jobs and the next
// time to wake come out. It has no clock, goroutine or I/O.
//
// It promises that exactly one attempt of each task counts, and that every
// attempt that counts read outputs equal to those that count. Events may come
// late, twice or not at all.
package core

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

// An Event is something that has happened.
type Event interface{ apply(*Core) }

type (
	// Submitted brings a new job.
	Submitted struct {
		Job  plan.JobID
		Plan plan.Job

		Pool     string
		Priority sched.Priority
		Prelude  bool // to the real plan, which will come under the same ID
		Static   bool // its tasks are dealt to nodes ahead

		// Inputs says where each task's input is, for stages that read stored files.
		Inputs map[plan.StageID][]sched.Input

		// A job that is submitted again, as after a restart, brings the records
		// that it has made so far and a higher Generation.
		History    []Record
		Generation int
	}

	// Cancelled ends a job, if it is still running.
	Cancelled struct{ Job plan.JobID }

	// PoolSet changes how a pool shares the cluster.
	PoolSet struct {
		Name     string
		Settings sched.PoolSettings
	}

	// Described says where a node is and, after a restart, how fast it had proved.
	Described struct {
		Node  peer.ID
		Rack  string
		Speed float64 // or 0
	}

	// Updated brings a message from a node.
	Updated struct {
		Node   peer.ID
		Update wire.Update
	}

	// Left says that a node has lost its connection.
	Left struct{ Node peer.ID }

	// Woken comes when the time in Effects.Wake has.
	Woken struct{}
)

// ErrCancelled ends a job that was cancelled.
var ErrCancelled = errors.New("the job was cancelled")

// Effects are what the core's caller must now do.
type Effects struct {
	Orders  []Order
	Records []Record // to persist, in order and all or none
	Begun   []Record // of the attempts that have just started
	Ended   []Ending
	Wake    time.Time // when to send Woken, if nothing else has happened
}

// A Record is the end of an attempt, or else says that its output no longer counts.
type Record struct {
	wire.Result
	Revoked bool

	TaskName       string
	Node           peer.ID
	Local, Backup  bool
	Started, Ended time.Time
	Part           bool // it succeeded, and made a part of the job's result

	// Kept says that an earlier job did the task. A part of its is safe in a file; any
	// other output is gone, but the next must be the same, or else its readers run again.
	Kept bool `cbor:",omitempty"`
}

// holders returns the nodes that have the output of an attempt.
func (r Record) holders() (nodes []peer.ID) {
	if r.Outcome == wire.Succeeded && !r.Part && !r.Kept {
		return []peer.ID{r.Node}
	}
	for _, s := range stripesOf(r.Result) {
		for _, p := range s.Pieces {
			nodes = append(nodes, p.Node.ID)
		}
	}
	return nodes
}

// stripesOf returns those of all that an attempt has stored.
func stripesOf(r wire.Result) (all []layout.Stripe) {
	if r.Content != nil {
		all = append(all, r.Content.Stripes...)
	}
	for _, made := range r.Made {
		all = append(all, made.Stripes...)
	}
	return all
}

// An Order is a message for a node.
type Order struct {
	Node peer.ID
	wire.Order
}

// A Core holds the running jobs and the live nodes.
type Core struct {
	// Only the slices are walked, so that the same events always have the same effects.
	jobs     []*job
	nodes    []*node
	jobByID  map[plan.JobID]*job
	nodeByID map[peer.ID]*node

	sched   *sched.Scheduler
	changed []*job // since the scheduler was last told what they have to start

	now       time.Time
	nextCheck time.Time
	effects   Effects
}

// New returns a Core with no jobs and no nodes.
func New(config sched.Config) *Core {
	return &Core{jobByID: map[plan.JobID]*job{}, nodeByID: map[peer.ID]*node{}, sched: sched.New(config)}
}

// Step applies an event that happened at now.
func (c *Core) Step(now time.Time, e Event) Effects {
	c.now, c.effects = now, Effects{}
	c.sched.Advance(now)
	e.apply(c)
	c.checkLiveness()
	c.dispatch()
	if c.effects.Wake = c.sched.Wake(); c.nextCheck.Before(c.effects.Wake) {
		c.effects.Wake = c.nextCheck
	}
	return c.effects
}

func (e Submitted) apply(c *Core) {
	if c.job(e.Job) != nil {
		return
	}
	j := newJob(e, c.sched)
	c.jobs, c.jobByID[j.id] = append(c.jobs, j), j
	c.touch(j)
	// A node that has some of its work is dropped if it stays silent.
	for _, r := range e.History {
		for _, holder := range r.holders() {
			if j.nodes[holder] = true; c.node(holder) == nil {
				c.expect(holder).awaited = true
			}
		}
	}
	c.endIfDecided(j)
}

func (e Cancelled) apply(c *Core) {
	if j := c.job(e.Job); j != nil {
		c.end(j, ErrCancelled)
	}
}

func (e PoolSet) apply(c *Core) { c.sched.SetPool(e.Name, e.Settings) }

func (e Described) apply(c *Core) {
	if c.sched.SetRack(sched.NodeID(e.Node), e.Rack); e.Speed > 0 {
		c.sched.SetSpeed(sched.NodeID(e.Node), e.Speed)
	}
}

func (e Updated) apply(c *Core) {
	if report := e.Update.Report; report != nil {
		c.hear(e.Node, *report)
	}
	if result := e.Update.Result; result != nil {
		c.finish(e.Node, *result)
	}
}

func (e Left) apply(c *Core) {
	if n := c.node(e.Node); n != nil {
		c.drop(n)
	}
}

func (Woken) apply(*Core) {}

func (c *Core) job(id plan.JobID) *job { return c.jobByID[id] }

func (c *Core) send(node peer.ID, o wire.Order) {
	c.effects.Orders = append(c.effects.Orders, Order{node, o})
}

// touch notes that j may have other tasks to start than it had.
func (c *Core) touch(j *job) {
	if !j.changed {
		j.changed, c.changed = true, append(c.changed, j)
	}
}

// dispatch starts every task that has its inputs and can have a container.
func (c *Core) dispatch() {
	c.offerChanged()
	for _, grant := range c.sched.Review() {
		n := c.node(peer.ID(grant.Node()))
		a := n.running[slices.IndexFunc(n.running, func(a *attempt) bool { return a.grant == grant })]
		c.stop(a, wire.Preempted, "another pool needed the container")
	}
	for {
		c.offerChanged()
		grant := c.sched.Next()
		if grant == nil {
			return
		}
		c.start(grant)
	}
}

func (c *Core) offerChanged() {
	for _, j := range c.changed {
		if j.changed = false; c.job(j.id) == j {
			j.sched.Offer(j.ready)
		}
	}
	clear(c.changed)
	c.changed = c.changed[:0]
}

// endIfDecided ends a job if the attempts that count are enough to settle its fate.
func (c *Core) endIfDecided(j *job) {
	if failure := j.tooManyBad(); failure != nil {
		c.end(j, failure)
	} else if !j.last().incomplete() {
		c.end(j, nil)
	}
}

// end removes a job, with its result or with err.
func (c *Core) end(j *job, err error) {
	for _, id := range slices.Sorted(maps.Keys(j.nodes)) {
		n := c.node(id)
		if n == nil {
			continue
		}
		for _, a := range slices.Clone(n.running) {
			if a.id.Job == j.id {
				c.kill(a, "the job ended")
			}
		}
		c.send(n.id, wire.Order{Release: &j.id})
	}
	c.jobs = slices.DeleteFunc(c.jobs, func(other *job) bool { return other == j })
	delete(c.jobByID, j.id)
	j.sched.Remove()
	c.effects.Ended = append(c.effects.Ended, j.ending(err))
}
