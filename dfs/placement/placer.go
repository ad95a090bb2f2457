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
func (n *Node) Takes(size int64) bool { return n.Presence == Up && !n.Leaving && n.FreeBytes > size }

func (n *Node) nearlyFull() bool {
	return float64(n.UsedBytes) > fillThreshold*float64(n.UsedBytes+n.FreeBytes)
}

// A Placer spreads pieces by heterogeneity-aware data placement (HDPA). Tasks
// follow data blocks, so those go to nodes in the ratio of their speeds. Parity
// is rarely read, and goes in the inverse ratio. The zero Placer is ready.
type Placer struct {
	accounts map[peer.ID]*account
	lined    []*account // in the order of the last choice's nodes, which spares the next a lookup for each
}

// An account is how many bytes a node is owed, to keep to those ratios.
type account struct {
	node         peer.ID
	data, parity float64
}

// Place returns the pieces that v lacks, data first, as far as nodes allow.
func (p *Placer) Place(nodes []Node, v layout.Vacancy) (placed []layout.Piece) {
	held := slices.Clone(v.Held)
	for block := range v.Shape.Blocks() {
		for copies(held, block) < v.Shape.Copies {
			node, found := p.choose(newOpening(nodes, v.Shape, v.Shape.BlockSize(v.Size, block), held, v.Avoid), block >= v.Shape.Data)
			if !found {
				return placed
			}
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

// accountsOf returns the account of each node.
func (p *Placer) accountsOf(nodes []Node) []*account {
	if len(p.lined) != len(nodes) {
		p.lined = make([]*account, len(nodes))
	}
	for i, a := range p.lined {
		if id := nodes[i].ID; a == nil || a.node != id {
			if p.accounts == nil {
				p.accounts = map[peer.ID]*account{}
			}
			if p.accounts[id] == nil {
				p.accounts[id] = &account{node: id}
			}
			p.lined[i] = p.accounts[id]
		}
	}
	return p.lined
}

// choose shares a piece's bytes of credit among the nodes, and charges it to the one
// that is owed the most of those that fit best.
func (p *Placer) choose(o opening, parity bool) (_ peer.ID, found bool) {
	if !o.fillable() {
		return "", false
	}
	nodes, size, accounts := o.nodes, float64(o.size), p.accountsOf(o.nodes)
	stake := func(i int) (credit *float64, weight float64) {
		if parity {
			return &accounts[i].parity, 1 / nodes[i].Speed
		}
		return &accounts[i].data, nodes[i].Speed
	}
	var total float64
	for i := range nodes {
		if _, weight := stake(i); nodes[i].Takes(o.size) {
			total += weight
		}
	}
	// A debt that racks or width never let a node repay is forgiven, or it would
	// decide where the next file goes.
	limit := 4 * size
	for i := range nodes {
		if credit, weight := stake(i); nodes[i].Takes(o.size) {
			*credit = min(max(*credit, -limit), limit) + size*weight/total
		}
	}
	best := o.best(func(i int) float64 {
		credit, _ := stake(i)
		return *credit
	})
	credit, _ := stake(best)
	*credit -= size
	return nodes[best].ID, true
}
