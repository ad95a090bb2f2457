package placement

import (
	"slices"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

// maxEffort bounds the time of one plan, for which repairs may have to wait. The next
// plan passes quickly over what this one has gathered.
const maxEffort = 100 * MaxHistory

// A Stored is a stripe, and the shape that it should have.
type Stored struct {
	layout.Stripe
	Shape layout.Shape
}

// A Shift is moves within one stripe. They are safe only together, so all their new
// pieces must replace the old ones in one step.
type Shift struct {
	Stripe StripeID
	Moves  []Move
}

// A Plan brings together blocks that are read together.
type Plan struct {
	Groups int // that recur, and still exist
	Shifts []Shift
	Moving peer.Traffic

	// What the tasks in the history would fetch if they ran again.
	Before, After peer.Traffic
}

// Gather is dependency-aware placement (DAPM). It orders the blocks of recurring groups
// by their affinity, and cuts the order into runs for racks and those into runs for nodes.
// A run is moved where the scheduler would then fetch less, by more than the moves take.
// That changes where other tasks run, so the two alternate until the cost stops falling.
//
// Every stripe of the cluster must have been counted. Only settled ones move, and none
// ends up less evenly spread over racks. Blocks that are not in stored are left out.
func (s *Survey) Gather(history []Group, stored map[StripeID]Stored) Plan {
	return s.newDraft(history, stored).plan()
}

func (d *draft) plan() Plan {
	cost := d.cost()
	plan := Plan{Groups: len(d.groups), Before: peer.Traffic(d.fetches)}
	g := gatherer{d, make([]int64, len(d.nodes))}
	for runs, last := d.runs(), cost+1; cost < last; cost, last = d.cost(), cost {
		for _, r := range runs {
			if d.effort < maxEffort && d.fetchesFor(r) {
				g.gather(r)
			}
			d.steps = d.steps[:0]
		}
	}
	// Later moves may have taken the point out of earlier ones.
	for _, s := range d.stripes {
		d.takeBack(step{s, s.was})
	}
	d.cost()
	plan.Shifts, plan.Moving, plan.After = d.shifts(), peer.Traffic(d.moves), peer.Traffic(d.fetches)
	return plan
}

// A run is blocks that should share a rack, in parts that should share a node.
type run [][]*block

// runs returns those of each family, and then each group as one, since a family may
// not repay being gathered whole.
func (d *draft) runs() (runs []run) {
	var nodeBytes, rackBytes int64
	for _, rack := range d.racks {
		var bytes int64
		for _, node := range rack {
			share := d.hotBand.ceiling(d.nodes[node])
			nodeBytes, bytes = max(nodeBytes, share), bytes+share
		}
		rackBytes = max(rackBytes, bytes)
	}
	m, size := newAffinity(len(d.blocks), d.groups), func(id int) int64 { return d.blocks[id].size() }
	for _, family := range m.families() {
		for _, forRack := range m.cut(family, size, rackBytes) {
			var r run
			for _, forNode := range m.cut(forRack, size, nodeBytes) {
				part := make([]*block, len(forNode))
				for i, id := range forNode {
					part[i] = d.blocks[id]
				}
				r = append(r, part)
			}
			runs = append(runs, r)
		}
	}
	for _, g := range d.groups {
		if !slices.ContainsFunc(g.reads, func(r read) bool { return len(r.groups) > 1 }) {
			continue // it is a family
		}
		part := make([]*block, len(g.reads))
		for i, r := range g.reads {
			part[i] = r.block
		}
		runs = append(runs, run{part})
	}
	return runs
}

// fetchesFor reports whether any task that reads some of r has anything to fetch.
func (d *draft) fetchesFor(r run) bool {
	d.cost()
	return slices.ContainsFunc(slices.Concat(r...), func(b *block) bool {
		d.effort += len(b.groups)
		return slices.ContainsFunc(b.groups, func(g *group) bool { return g.fetched != traffic{} })
	})
}

// takeBack undoes a step out of turn, unless the draft is better with it.
func (d *draft) takeBack(s step) {
	if slices.Equal(s.stripe.now, s.before) {
		return
	}
	if cost := d.cost(); d.try(s.stripe, s.before) && d.cost() > cost {
		d.rewind(len(d.steps) - 1)
	}
}

// trim takes back those steps so far that do not repay their moves.
func (d *draft) trim() {
	for _, s := range slices.Backward(d.steps) {
		if d.effort < maxEffort {
			d.takeBack(s)
		}
	}
}

func (d *draft) shifts() (shifts []Shift) {
	for _, s := range d.stripes {
		shift := Shift{Stripe: s.id}
		for i, p := range s.Pieces {
			if s.now[i] != s.was[i] {
				shift.Moves = append(shift.Moves, Move{p.Block, d.nodes[s.now[i]].ID, []layout.Piece{p}})
			}
		}
		if shift.Moves != nil {
			shifts = append(shifts, shift)
		}
	}
	return shifts
}
