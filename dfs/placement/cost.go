package placement

import (
	"slices"

	"github.com/motley/motley/internal/peer"
)

// traffic is bytes that cross the network.
type traffic peer.Traffic

// cost goes by the time that they take. As in the scheduler, a way between racks
// gives half as much as one within a rack.
func (t traffic) cost() int64 { return t.InRackBytes + 2*t.CrossRackBytes }

func (t *traffic) add(other traffic, times int64) {
	t.InRackBytes += times * other.InRackBytes
	t.CrossRackBytes += times * other.CrossRackBytes
}

type group struct {
	reads []read
	runs  float64

	fetched  traffic // by all of those runs, under the draft
	outdated bool
}

type read struct {
	*block
	bytes int64
}

// A ledger keeps the cost of a draft, and works out again only what has changed.
type ledger struct {
	fetches, moves traffic
	outdated       []*group
	effort         int // spent so far, in reads and pieces looked at

	// Scratch space for fetching, which leaves the first two zero.
	onNode, inRack []int64
	holding        []int
}

func (l *ledger) outdate(groups ...*group) {
	l.effort += len(groups)
	for _, g := range groups {
		if !g.outdated {
			g.outdated, l.outdated = true, append(l.outdated, g)
		}
	}
}

// cost returns that of making the draft's moves, and then running its history again.
func (d *draft) cost() int64 {
	for _, g := range d.outdated {
		d.fetches.add(g.fetched, -1)
		g.fetched, g.outdated = d.fetching(g), false
		d.fetches.add(g.fetched, 1)
	}
	d.outdated = d.outdated[:0]
	return d.fetches.cost() + d.moves.cost()
}

// fetching predicts TASM. The scheduler gives a task to whichever node with at least
// half of its input has room first, so each of those is as likely. If there is none,
// any holder is.
func (d *draft) fetching(g *group) traffic {
	var bytes int64
	d.effort, d.holding = d.effort+len(g.reads), d.holding[:0]
	for _, r := range g.reads {
		bytes += r.bytes
		racks := make([]int, 0, 8)
		for node := range r.holders {
			if d.onNode[node] == 0 {
				d.holding = append(d.holding, node)
			}
			if d.onNode[node] += r.bytes; !slices.Contains(racks, d.rackOf[node]) {
				racks = append(racks, d.rackOf[node])
				d.inRack[d.rackOf[node]] += r.bytes
			}
		}
	}
	home := func(node int) bool { return 2*d.onNode[node] >= bytes }
	homeless := !slices.ContainsFunc(d.holding, home)
	var sum traffic
	var places float64
	for _, node := range d.holding {
		if near := d.inRack[d.rackOf[node]]; homeless || home(node) {
			sum.add(traffic{near - d.onNode[node], bytes - near}, 1)
			places++
		}
	}
	for _, node := range d.holding {
		d.onNode[node], d.inRack[d.rackOf[node]] = 0, 0
	}
	each := g.runs / max(places, 1)
	return traffic{int64(each * float64(sum.InRackBytes)), int64(each * float64(sum.CrossRackBytes))}
}

// copying returns what it takes to make a piece at its new node, from the nearest copy.
func (d *draft) copying(s *stripe, piece int) traffic {
	index := s.Pieces[piece].Block
	for i, from := range s.was {
		if s.Pieces[i].Block == index && d.rackOf[from] == d.rackOf[s.now[piece]] {
			return traffic{InRackBytes: s.BlockSize(index)}
		}
	}
	return traffic{CrossRackBytes: s.BlockSize(index)}
}
