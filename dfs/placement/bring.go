package placement

import (
	"slices"

	"github.com/motley/motley/internal/layout"
)

// bring gives a node a copy of b, if a safe way is found. Copies on the nodes in keep stay.
// A piece goes only to a rack that has fewer of its stripe, or else changes places with
// another, so the stripe is never spread less evenly.
func (d *draft) bring(b *block, to int, keep []int) {
	s := b.stripe
	if !s.movable || b.isOn(to) {
		return
	}
	crowd := func(node int) (pieces int) {
		for _, other := range s.now {
			if d.rackOf[other] == d.rackOf[node] {
				pieces++
			}
		}
		return pieces
	}
	// The copy in the same rack is the first to go, and then one from the fullest rack.
	piece := s.best(func(p layout.Piece, node int) int {
		switch {
		case p.Block != b.index || slices.Contains(keep, node):
			return 0
		case d.rackOf[node] == d.rackOf[to]:
			return len(s.now) + 1
		}
		return crowd(node)
	})
	if piece < 0 {
		return
	}
	from, nodes := s.now[piece], slices.Clone(s.now)
	// If the node or its rack has enough of the stripe, another block takes this one's place.
	if other := slices.Index(nodes, to); other >= 0 {
		nodes[other] = from
	} else if d.rackOf[from] != d.rackOf[to] && crowd(to) >= crowd(from) {
		other = s.best(func(p layout.Piece, node int) int {
			switch {
			case p.Block == b.index || d.rackOf[node] != d.rackOf[to]:
				return 0
			case s.hot[p.Block] != nil:
				return 1
			}
			return 2
		})
		if other < 0 {
			return
		}
		nodes[other] = from
	}
	nodes[piece] = to
	d.try(s, s.leastMoved(nodes))
}

// bringToRack is bring, to any node of a rack that holds nothing of the stripe.
func (d *draft) bringToRack(b *block, rack int, keep []int) {
	free := slices.IndexFunc(d.racks[rack], func(node int) bool { return !slices.Contains(b.stripe.now, node) })
	if free >= 0 && !slices.ContainsFunc(d.racks[rack], b.isOn) {
		d.bring(b, d.racks[rack][free], keep)
	}
}

// best returns the piece with the highest score, or -1 if none is above zero.
func (s *stripe) best(score func(p layout.Piece, node int) int) int {
	best, most := -1, 0
	for i, p := range s.Pieces {
		if n := score(p, s.now[i]); n > most {
			best, most = i, n
		}
	}
	return best
}

// leastMoved reorders nodes so that no replica goes to where another one was.
func (s *stripe) leastMoved(nodes []int) []int {
	for i, home := range s.was {
		if j := slices.Index(nodes, home); j >= 0 && s.Pieces[j].Block == s.Pieces[i].Block {
			nodes[i], nodes[j] = nodes[j], nodes[i]
		}
	}
	return nodes
}
