package placement

import (
	"cmp"
	"math"
	"slices"

	"github.com/motley/motley/internal/layout"
)

const (
	// imbalance is how far a node may be from its share before data is moved.
	imbalance = 0.2

	// slack leaves a nearly empty cluster in peace.
	slack = 4 << 20
)

// Count adds a stripe to the totals that Balance and Gather go by.
func (s *Survey) Count(stripe layout.Stripe) {
	s.lightest = 0
	for _, p := range stripe.Pieces {
		if i, ok := s.index[p.Node.ID]; ok && p.Block < stripe.Data {
			size := stripe.BlockSize(p.Block)
			s.dataBytes[i], s.allData, s.largestBlock = s.dataBytes[i]+size, s.allData+size, max(s.largestBlock, size)
		}
	}
}

// A band is the bytes that each node may have of some total: about its share by speed.
type band struct {
	perSpeed float64
	margin   int64
}

func (s *Survey) newBand(bytes, margin int64) band {
	return band{float64(bytes) / cmp.Or(s.allSpeed, 1), margin}
}

// dataBand is what keeps Gather and Balance from undoing each other's work. Gather takes
// no node out of it, and Balance moves a gathered stripe only for a node that is outside.
func (s *Survey) dataBand() band { return s.newBand(s.allData, slack+2*s.largestBlock) }

func (b band) floor(n Node) int64   { return int64((1-imbalance)*b.perSpeed*n.Speed) - b.margin }
func (b band) ceiling(n Node) int64 { return int64((1+imbalance)*b.perSpeed*n.Speed) + b.margin }

// Balance returns a move that would improve a settled stripe: one that spreads
// it over more racks, or else gives a node that is short of data its share. Each
// move lowers the sum of the squared loads, so that moving comes to an end.
// A stripe is gathered if a recurring group reads some of it.
func (s *Survey) Balance(stripe layout.Stripe, shape layout.Shape, gathered bool) (Move, bool) {
	if slices.ContainsFunc(stripe.Pieces, func(p layout.Piece) bool { return !s.Readable(p) }) {
		return Move{}, false
	}
	inRack := s.rackCounts(stripe.Pieces)
	for i, p := range stripe.Pieces {
		size, from := stripe.BlockSize(p.Block), s.index[p.Node.ID]
		crowd := inRack[s.nodes[from].Rack]
		maySpread := crowd > rackLimit(shape) && !s.oneRack
		if !maySpread && (p.Block >= shape.Data || !s.overloaded(from)) {
			continue // without looking at every node
		}
		others := slices.Delete(slices.Clone(stripe.Pieces), i, i+1)
		to := newOpening(s.nodes, shape, size, others, nil).best(func(node int) float64 { return -s.load(node, 1) })
		if to < 0 || to == from || s.nodes[to].nearlyFull() {
			continue
		}
		spreads := crowd > rackLimit(shape) && inRack[s.nodes[to].Rack]+1 < crowd
		crowds := s.nodes[to].Rack != s.nodes[from].Rack && inRack[s.nodes[to].Rack]+1 > max(rackLimit(shape), crowd)
		evens := !crowds && p.Block < shape.Data && s.load(to, size)*(1+imbalance) < s.load(from, 0)
		if share := s.dataBand(); gathered {
			evens = evens && (s.dataBytes[from] > share.ceiling(s.nodes[from]) || s.dataBytes[to] < share.floor(s.nodes[to]))
		}
		if !spreads && !evens {
			continue
		}
		if s.nodes[to].FreeBytes -= size; p.Block < shape.Data {
			s.dataBytes[from], s.dataBytes[to] = s.dataBytes[from]-size, s.dataBytes[to]+size
		}
		s.nodes[to].UsedBytes += size
		s.lightest = 0
		return Move{p.Block, s.nodes[to].ID, []layout.Piece{p}}, true
	}
	return Move{}, false
}

// load returns how long a node would take over its data and so many more bytes.
func (s *Survey) load(node int, more int64) float64 {
	if more > 0 {
		more += slack
	}
	return float64(s.dataBytes[node]+more) / s.nodes[node].Speed
}

// overloaded reports whether some other node may be so much less loaded as to take data from this one.
func (s *Survey) overloaded(node int) bool {
	if s.lightest == 0 {
		s.lightest = math.Inf(1)
		for i, n := range s.nodes {
			if n.Takes(0) && !n.nearlyFull() {
				s.lightest = min(s.lightest, s.load(i, 1))
			}
		}
	}
	return s.lightest*(1+imbalance) < s.load(node, 0)
}
