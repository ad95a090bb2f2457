package placement

import (
	"math"
	"slices"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

// An opening is the place for one more piece of a stripe.
type opening struct {
	nodes  []Node
	shape  layout.Shape
	size   int64
	held   []layout.Piece
	avoid  []peer.ID
	heldIn []string // the rack of each piece
}

func newOpening(nodes []Node, shape layout.Shape, size int64, held []layout.Piece, avoid []peer.ID) opening {
	o := opening{nodes: nodes, shape: shape, size: size, held: held, avoid: avoid}
	for i := 0; i < len(nodes) && len(o.heldIn) < len(held); i++ {
		if holds(held, nodes[i].ID) {
			o.heldIn = append(o.heldIn, nodes[i].Rack)
		}
	}
	return o
}

const barred = math.MaxInt

// penalty says how badly a node fits: first by rack, then by room.
func (o opening) penalty(n Node) int {
	if !n.Takes(o.size) || slices.Contains(o.avoid, n.ID) || holds(o.held, n.ID) {
		return barred
	}
	crowd := 1
	for _, rack := range o.heldIn {
		if rack == n.Rack {
			crowd++
		}
	}
	penalty := 2 * max(crowd-rackLimit(o.shape), 0)
	if n.nearlyFull() {
		penalty++
	}
	return penalty
}

func (o opening) fillable() bool {
	return slices.ContainsFunc(o.nodes, func(n Node) bool { return o.penalty(n) != barred })
}

// best returns the index of the node with the highest score of those that fit best, or -1.
func (o opening) best(score func(node int) float64) int {
	best, least, highest := -1, barred, math.Inf(1)
	for i := range o.nodes {
		s := score(i)
		if least == 0 && s <= highest {
			continue // which is how nearly all of a large cluster is passed over
		}
		if penalty := o.penalty(o.nodes[i]); penalty < least || penalty == least && s > highest {
			best, least, highest = i, penalty, s
		}
	}
	return best
}

func holds(pieces []layout.Piece, node peer.ID) bool {
	for i := range pieces {
		if pieces[i].Node.ID == node {
			return true
		}
	}
	return false
}

func rackLimit(shape layout.Shape) int { return max(shape.Tolerance(), 1) }
