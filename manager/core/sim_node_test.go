package core

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
)

const ampleMemory = 16 << 30

// A simNode does what an agent does, but its tasks only make digests.
type simNode struct {
	*world
	id           peer.ID
	slots        int
	cores, speed float64
	memory       int64

	downUntil, pausedUntil time.Time
	epoch                  int64 // of its connection, or 0
	runs                   []*simRun

	// These are on its disk.
	folders []plan.JobID
	files   []plan.AttemptID
}

type simRun struct {
	wire.Assignment
	started time.Time
	takes   time.Duration
}

func newSimNode(w *world, index int) *simNode {
	n := &simNode{world: w, id: peer.ID(fmt.Sprint("node-", index)), slots: 1 + w.IntN(4), speed: pick(w, 1, 1, 0.5, 2), memory: int64(1+w.IntN(8)) << 30}
	n.cores = float64(n.slots)
	w.after(w.upTo(time.Second), n.beat)
	return n
}

func (n *simNode) answers() bool { return !n.now.Before(n.downUntil) && !n.now.Before(n.pausedUntil) }

func (n *simNode) holdsAnything() bool { return len(n.runs)+len(n.folders)+len(n.files) > 0 }

// beat reports once a second, after connecting to a new manager if there is one.
func (n *simNode) beat() {
	n.after(time.Second, n.beat)
	if !n.answers() || !n.manager.up() {
		return
	}
	if n.epoch != n.manager.epoch {
		n.epoch, n.runs = n.manager.epoch, nil
	}
	report := &wire.Report{
		Containers: int(math.Ceil(n.cores)), Cores: wire.Resource[float64]{Offered: float64(n.slots), Free: n.cores},
		MemoryBytes: wire.Resource[int64]{Free: n.memory}, Jobs: slices.Clone(n.folders),
	}
	for _, r := range n.runs {
		report.Running = append(report.Running, wire.Progress{Attempt: r.Task.Attempt, Fraction: min(n.now.Sub(r.started).Seconds()/r.takes.Seconds(), 1)})
	}
	n.send(wire.Update{Report: report})
}

func (n *simNode) send(u wire.Update) {
	epoch := n.epoch
	n.post(func() { n.manager.hear(n.id, epoch, u) })
}

// crash takes the node down for a while, and perhaps its disk with it. The manager may not be told.
func (n *simNode) crash() {
	n.downUntil, n.epoch, n.runs = n.now.Add(n.upTo(2*silenceLimit)), 0, nil
	if n.chance(0.3) {
		n.folders, n.files = nil, nil
	}
	if n.log("%s crashes, and has %d files left", n.id, len(n.files)); n.chance(0.7) {
		n.post(func() { n.manager.step(Left{n.id}) })
	}
}

// pause stops the node for a while, after which it goes on as if nothing had happened.
func (n *simNode) pause() {
	n.log("%s pauses", n.id)
	n.pausedUntil = n.now.Add(n.upTo(2 * silenceLimit))
}

func (n *simNode) loseFile() {
	if len(n.files) > 0 {
		i := n.IntN(len(n.files))
		n.log("%s loses the output of %v", n.id, n.files[i])
		n.files = slices.Delete(n.files, i, i+1)
	}
}

func (n *simNode) changeLoad() {
	n.cores, n.memory = float64(n.slots)*max(1.3*n.Float64()-0.3, 0), int64(n.IntN(8))<<30
}

// whenAwake does something after a time, or after a pause if the node is then in one.
func (n *simNode) whenAwake(after time.Duration, do func()) {
	n.after(after, func() {
		if n.now.Before(n.pausedUntil) {
			n.whenAwake(n.pausedUntil.Sub(n.now), do)
		} else {
			do()
		}
	})
}

func (n *simNode) obey(o wire.Order) {
	n.whenAwake(0, func() {
		switch {
		case o.Epoch < n.epoch:
			n.seen[sawOldOrder] = true
		case o.Epoch > n.epoch: // it has no connection to that manager
		case o.Start != nil:
			n.admit(*o.Start)
		case o.Kill != nil:
			n.forget(*o.Kill)
		case o.Release != nil:
			n.folders = slices.DeleteFunc(n.folders, func(id plan.JobID) bool { return id == *o.Release })
			n.files = slices.DeleteFunc(n.files, func(id plan.AttemptID) bool { return id.Job == *o.Release })
		}
	})
}

func (n *simNode) forget(id plan.AttemptID) {
	n.runs = slices.DeleteFunc(n.runs, func(r *simRun) bool { return r.Task.Attempt == id })
}

func (n *simNode) keep(job plan.JobID) {
	if !slices.Contains(n.folders, job) {
		n.folders = append(n.folders, job)
	}
}

func (n *simNode) admit(as wire.Assignment) {
	id := as.Task.Attempt
	if slices.ContainsFunc(n.runs, func(r *simRun) bool { return r.Task.Attempt == id }) {
		return
	}
	r := &simRun{as, n.now, time.Duration(float64(n.job(id.Job).taskTime) * (0.8 + 0.4*n.Float64()) / n.speed)}
	if n.chance(n.faults.straggling) {
		r.takes *= 8
	}
	n.runs = append(n.runs, r)
	n.keep(id.Job)
	outputs, found := n.locate(as.Sources)
	if !found || as.MemoryBytes > n.memory {
		n.then(r, 100*time.Millisecond, func() { n.finish(r, wire.Result{Outcome: wire.Declined}) })
		return
	}
	reading := n.upTo(r.takes)
	n.then(r, reading, func() {
		result := n.work(as.Task, outputs)
		if result.Outcome == wire.Succeeded {
			n.then(r, r.takes-reading, func() { n.finish(r, result) })
		} else {
			n.finish(r, result)
		}
	})
}

// then goes on with a run after a time, unless it has been ended.
func (n *simNode) then(r *simRun, after time.Duration, do func()) {
	n.whenAwake(after, func() {
		if slices.Contains(n.runs, r) {
			do()
		}
	})
}

func (n *simNode) locate(sources []wire.Source) (outputs map[plan.StageID][]wire.Output, found bool) {
	outputs = map[plan.StageID][]wire.Output{}
	for _, source := range sources {
		if !n.manager.up() || n.manager.epoch != n.epoch {
			return nil, false
		}
		page := n.manager.core.Outputs(wire.OutputsQuery{Source: source})
		if outputs[source.Stage] = page.Outputs; page.Stale {
			return nil, false
		}
	}
	return outputs, true
}

// work reads a task's input from the nodes that have it, and runs its program.
func (n *simNode) work(t plan.Task, outputs map[plan.StageID][]wire.Output) wire.Result {
	if n.chance(n.faults.workerHit) {
		return pick(n.world, wire.Result{Outcome: wire.Lost, Cause: "killed"}, wire.Result{Outcome: wire.Failed, NodeFault: true, Cause: nodeFault})
	}
	j := n.job(t.Attempt.Job)
	var missing []plan.AttemptID
	read := j.input(t.Stage, func(source plan.TaskID) uint64 {
		o := outputs[source.Stage][source.Index]
		id := plan.AttemptID{TaskID: source, Number: o.Attempt}
		if holder := n.node(o.Node); !holder.answers() || !slices.Contains(holder.files, id) {
			missing = append(missing, id)
		}
		return n.made[id].records
	})
	if len(missing) > 0 {
		return wire.Result{Outcome: wire.InputLost, Missing: missing[0], Cause: "not there"}
	}
	result := j.run(t, read)
	if n.made[t.Attempt] = (product{read, result.Task.Digest}); t.Work.MakesPart() {
		result.Content = n.store()
	}
	return result
}

const nodeFault = "the disk is full"

// store puts a part on one or two of the nodes that are up.
func (n *simNode) store() *layout.Content {
	holders := slices.DeleteFunc(slices.Clone(n.nodes), func(other *simNode) bool { return !other.answers() })
	n.Shuffle(len(holders), func(i, j int) { holders[i], holders[j] = holders[j], holders[i] })
	stripe := layout.Stripe{Code: layout.Replicas(1).Code}
	for _, holder := range holders[:min(len(holders), 1+n.IntN(2))] {
		stripe.Pieces = append(stripe.Pieces, layout.Piece{Node: peer.Peer{ID: holder.id}})
	}
	return &layout.Content{Stripes: []layout.Stripe{stripe}}
}

func (n *simNode) finish(r *simRun, result wire.Result) {
	result.Attempt = r.Task.Attempt
	n.forget(result.Attempt)
	if n.keep(result.Attempt.Job); result.Outcome == wire.Succeeded && result.Content == nil {
		n.files = append(n.files, result.Attempt)
	}
	n.send(wire.Update{Result: &result})
}
