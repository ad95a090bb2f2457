// Package placement decides which nodes hold the pieces of a stripe, and what to
// move when that is no longer as it should be, or when blocks that lie apart are
// read together. It has no clock or I/O.
//
// It never puts two pieces of a stripe on one node, and where racks allow it
// keeps any one rack from holding more than the stripe can lose.
package placement

import (
	"slices"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

// A Node is a storage node as placement sees it.
type Node struct {
	ID   peer.ID
	Rack string

	// Speed is how fast the node works through data, in any unit.
	Speed float64

	UsedBytes, FreeBytes int64
	Presence             Presence
	Leaving              bool // it is being drained
}

// Presence says whether a node's pieces can be counted on.
type Presence uint8

const (
	// Gone is a node that has been down for too long to wait for.
	Gone Presence = iota
	// Away is a node that may only be restarting.
	Away
	// Up is a node that is connected.
	Up
)

// fillThreshold is how full a node may be before others are preferred.
const fillThreshold = 0.9

// Takes reports whether n can be given a piece of size bytes.
func (n Node) Takes(size int64) bool { return n.Presence == Up && !n.Leaving && n.FreeBytes > size }

func (n Node) nearlyFull() bool {
	return float64(n.UsedBytes) > fillThreshold*float64(n.UsedBytes+n.FreeBytes)
}

// A Placer spreads pieces by heterogeneity-aware data placement (HDPA). Tasks
// follow data blocks, so those go to nodes in the ratio of their speeds. Parity
// is rarely read, and goes in the inverse ratio. The zero Placer is ready.
type Placer struct {
	// How many bytes each node is owed, to keep to those ratios.
	dataCredit, parityCredit map[peer.ID]float64
}

// Place returns the pieces that v lacks, data first, as far as nodes allow.
func (p *Placer) Place(nodes []Node, v layout.Vacancy) (placed []layout.Piece) {
	held := slices.Clone(v.Held)
	for block := range v.Shape.Blocks() {
		for copies(held, block) < v.Shape.Copies {
			candidates := eligible(nodes, v.Shape, v.Shape.BlockSize(v.Size, block), held, v.Avoid)
			if len(candidates) == 0 {
				return placed
			}
			node := p.choose(nodes, candidates, block >= v.Shape.Data, v.Shape.BlockSize(v.Size, block))
			piece := layout.Piece{Block: block, Node: peer.Peer{ID: node}}
			held, placed = append(held, piece), append(placed, piece)
		}
	}
	return placed
}

func copies(pieces []layout.Piece, block int) (n int) {
	for _, p := range pieces {
		if p.Block == block {
			n++
		}
	}
	return n
}

// eligible returns the nodes that are best fitted to join those that hold a
// stripe: first by rack, then by room.
func eligible(nodes []Node, shape layout.Shape, size int64, held []layout.Piece, avoid []peer.ID) (best []Node) {
	inRack := rackCounts(nodes, held)
	least := 0
	for _, n := range nodes {
		if !n.Takes(size) || slices.Contains(avoid, n.ID) || holds(held, n.ID) {
			continue
		}
		penalty := 2 * max(inRack[n.Rack]+1-rackLimit(shape), 0)
		if n.nearlyFull() {
			penalty++
		}
		if len(best) == 0 || penalty < least {
			best, least = best[:0], penalty
		}
		if penalty == least {
			best = append(best, n)
		}
	}
	return best
}

func holds(pieces []layout.Piece, node peer.ID) bool {
	return slices.ContainsFunc(pieces, func(p layout.Piece) bool { return p.Node.ID == node })
}

func rackLimit(shape layout.Shape) int { return max(shape.Tolerance(), 1) }

func rackCounts(nodes []Node, pieces []layout.Piece) map[string]int {
	counts := map[string]int{}
	for _, n := range nodes {
		if holds(pieces, n.ID) {
			counts[n.Rack]++
		}
	}
	return counts
}

// choose shares size bytes of credit among nodes, and charges it to the
// candidate that is owed the most.
func (p *Placer) choose(nodes, candidates []Node, parity bool, size int64) peer.ID {
	if p.dataCredit == nil {
		p.dataCredit, p.parityCredit = map[peer.ID]float64{}, map[peer.ID]float64{}
	}
	credit, weight := p.dataCredit, func(n Node) float64 { return n.Speed }
	if parity {
		credit, weight = p.parityCredit, func(n Node) float64 { return 1 / n.Speed }
	}
	var total float64
	for _, n := range nodes {
		if n.Takes(size) {
			total += weight(n)
		}
	}
	// A debt that racks or width never let a node repay is forgiven, or it would
	// decide where the next file goes.
	limit := 4 * float64(size)
	for _, n := range nodes {
		if n.Takes(size) {
			credit[n.ID] = min(max(credit[n.ID], -limit), limit) + float64(size)*weight(n)/total
		}
	}
	best := candidates[0].ID
	for _, n := range candidates {
		if credit[n.ID] > credit[best] {
			best = n.ID
		}
	}
	credit[best] -= float64(size)
	return best
}
