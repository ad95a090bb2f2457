package placement

import (
	"slices"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

// A Move is one step towards the shape that a stripe should have. The pieces in
// Drop go only once the new one, if there is one, is verified.
type Move struct {
	Block int
	To    peer.ID // gets a new piece of Block, unless it is empty
	Drop  []layout.Piece
}

// A Survey finds what the stripes of a cluster need. A piece that is Doubtful
// must here be one that is missing or damaged.
type Survey struct {
	placer *Placer
	nodes  []Node
	index  map[peer.ID]int

	allSpeed float64 // of the nodes that are to hold data
	oneRack  bool

	// Of the stripes that have been counted.
	dataBytes             []int64 // on each node
	allData, largestBlock int64
	lightest              float64 // no node that could take more has a lower load; 0 until it is known
}

// NewSurvey starts a survey of a cluster.
func NewSurvey(placer *Placer, nodes []Node) *Survey {
	s := &Survey{placer: placer, nodes: slices.Clone(nodes), index: map[peer.ID]int{}, dataBytes: make([]int64, len(nodes))}
	s.oneRack = !slices.ContainsFunc(nodes, func(n Node) bool { return n.Rack != nodes[0].Rack })
	for i, n := range nodes {
		if s.index[n.ID] = i; n.Presence != Gone && !n.Leaving {
			s.allSpeed += n.Speed
		}
	}
	return s
}

func (s *Survey) node(p layout.Piece) Node {
	if i, ok := s.index[p.Node.ID]; ok {
		return s.nodes[i]
	}
	return Node{}
}

func (s *Survey) rackCounts(pieces []layout.Piece) map[string]int {
	counts := map[string]int{}
	for _, p := range pieces {
		if i, ok := s.index[p.Node.ID]; ok {
			counts[s.nodes[i].Rack]++
		}
	}
	return counts
}

// Readable reports whether p can be read now.
func (s *Survey) Readable(p layout.Piece) bool { return !p.Doubtful && s.node(p).Presence == Up }

// staying reports whether p is in no need of replacement.
func (s *Survey) staying(p layout.Piece) bool {
	n := s.node(p)
	return !p.Doubtful && n.Presence != Gone && !n.Leaving
}

func filter(pieces []layout.Piece, keep func(layout.Piece) bool) (kept []layout.Piece) {
	for _, p := range pieces {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	return kept
}

// Settled reports whether a stripe has exactly the pieces that it should.
func (s *Survey) Settled(stripe layout.Stripe, shape layout.Shape) bool {
	for block := range shape.Blocks() {
		if copies(stripe.Pieces, block) != shape.Copies {
			return false
		}
	}
	return !slices.ContainsFunc(stripe.Pieces, func(p layout.Piece) bool { return !s.staying(p) })
}

// Repair returns the next move for a stripe that is not settled, if one can be made.
func (s *Survey) Repair(stripe layout.Stripe, shape layout.Shape) (Move, bool) {
	if stripe.Margin(s.Readable) < 0 {
		return Move{}, false
	}
	staying := filter(stripe.Pieces, s.staying)
	for block := range shape.Blocks() {
		if copies(staying, block) < shape.Copies {
			if move, ok := s.replace(stripe, shape, block, staying); ok {
				return move, true
			}
		}
	}
	for block := range shape.Blocks() {
		if drop := s.surplus(stripe, shape, block); len(drop) > 0 {
			return Move{Block: block, Drop: drop}, true
		}
	}
	return Move{}, false
}

func (s *Survey) replace(stripe layout.Stripe, shape layout.Shape, block int, staying []layout.Piece) (Move, bool) {
	// A node with a bad piece of this block can take its replacement.
	var avoid []peer.ID
	for _, p := range stripe.Pieces {
		if p.Block != block || !p.Doubtful {
			avoid = append(avoid, p.Node.ID)
		}
	}
	size := stripe.BlockSize(block)
	to, found := s.placer.choose(newOpening(s.nodes, shape, size, staying, avoid), block >= shape.Data)
	if !found {
		return Move{}, false
	}
	s.nodes[s.index[to]].FreeBytes -= size
	return Move{block, to, filter(stripe.Pieces, func(p layout.Piece) bool { return p.Node.ID == to })}, true
}

// surplus returns the pieces of a block that can go, because enough others are
// readable and staying.
func (s *Survey) surplus(stripe layout.Stripe, shape layout.Shape, block int) []layout.Piece {
	kept := filter(stripe.Pieces, func(p layout.Piece) bool { return p.Block == block && s.staying(p) && s.Readable(p) })
	if len(kept) < shape.Copies {
		return nil
	}
	for len(kept) > shape.Copies {
		i := s.mostCrowded(kept)
		kept = slices.Delete(kept, i, i+1)
	}
	return filter(stripe.Pieces, func(p layout.Piece) bool { return p.Block == block && !slices.Contains(kept, p) })
}

// mostCrowded returns which of pieces shares its rack with the most others.
func (s *Survey) mostCrowded(pieces []layout.Piece) (worst int) {
	inRack := s.rackCounts(pieces)
	for i, p := range pieces {
		if inRack[s.node(p).Rack] > inRack[s.node(pieces[worst]).Rack] {
			worst = i
		}
	}
	return worst
}
