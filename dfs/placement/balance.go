package placement

import (
	"slices"

	"github.com/motley/motley/internal/layout"
)

// imbalance is how far a node may be from its share before data is moved.
const imbalance = 0.2

// Count adds a stripe to the totals that Balance goes by.
func (s *Survey) Count(stripe layout.Stripe) {
	for _, p := range stripe.Pieces {
		if i, ok := s.index[p.Node.ID]; ok && p.Block < stripe.Data {
			s.dataBytes[i] += stripe.BlockSize(p.Block)
		}
	}
}

// Balance returns a move that would improve a settled stripe: one that spreads
// it over more racks, or else gives a node that is short of data its share. Each
// move lowers the sum of the squared loads, so that moving comes to an end.
func (s *Survey) Balance(stripe layout.Stripe, shape layout.Shape) (Move, bool) {
	if slices.ContainsFunc(stripe.Pieces, func(p layout.Piece) bool { return !s.Readable(p) }) {
		return Move{}, false
	}
	inRack := rackCounts(s.nodes, stripe.Pieces)
	for i, p := range stripe.Pieces {
		size, from := stripe.BlockSize(p.Block), s.index[p.Node.ID]
		crowd := inRack[s.nodes[from].Rack]
		if crowd <= rackLimit(shape) && p.Block >= shape.Data {
			continue
		}
		others := slices.Delete(slices.Clone(stripe.Pieces), i, i+1)
		to := s.leastLoaded(eligible(s.nodes, shape, size, others, nil))
		if to < 0 || to == from || s.nodes[to].nearlyFull() {
			continue
		}
		spreads := crowd > rackLimit(shape) && inRack[s.nodes[to].Rack]+1 < crowd
		crowds := s.nodes[to].Rack != s.nodes[from].Rack && inRack[s.nodes[to].Rack]+1 > max(rackLimit(shape), crowd)
		evens := !crowds && p.Block < shape.Data && s.load(to, size)*(1+imbalance) < s.load(from, 0)
		if !spreads && !evens {
			continue
		}
		if s.nodes[to].FreeBytes -= size; p.Block < shape.Data {
			s.dataBytes[from], s.dataBytes[to] = s.dataBytes[from]-size, s.dataBytes[to]+size
		}
		s.nodes[to].UsedBytes += size
		return Move{p.Block, s.nodes[to].ID, []layout.Piece{p}}, true
	}
	return Move{}, false
}

// load returns how long a node would take over its data and so many more bytes.
// A little is always added, so that a nearly empty cluster is left in peace.
func (s *Survey) load(node int, more int64) float64 {
	const slack = 4 << 20
	if more > 0 {
		more += slack
	}
	return float64(s.dataBytes[node]+more) / s.nodes[node].Speed
}

func (s *Survey) leastLoaded(candidates []Node) int {
	best := -1
	for _, n := range candidates {
		if i := s.index[n.ID]; best < 0 || s.load(i, 1) < s.load(best, 1) {
			best = i
		}
	}
	return best
}
