package placement

import (
	"cmp"
	"maps"
	"slices"
)

// racksTried is how many racks are weighed for each copy of a run.
const racksTried = 3

// A gatherer finds homes for runs.
type gatherer struct {
	*draft

	// given is the bytes for which each node has been made a home. A job's runs follow
	// one another, so going to the roomiest spreads its tasks evenly.
	given []int64
}

// gather finds r a home for one copy after another, and keeps as many as pay best.
func (g gatherer) gather(r run) {
	var copies int
	for _, b := range slices.Concat(r...) {
		copies = max(copies, b.stripe.Shape.Copies)
	}
	homes := make([][]int, len(r)) // of each part
	keptHomes, keptSteps, least := 0, 0, g.cost()
	for made := 1; made <= copies; made++ {
		nodes := g.bestHome(r, homes)
		if nodes == nil {
			break
		}
		cost := g.weigh(r, nodes, homes)
		g.settle(r, nodes, homes)
		for i, node := range nodes {
			homes[i] = append(homes[i], node)
		}
		if cost < least {
			keptHomes, keptSteps, least = made, len(g.steps), cost
		}
	}
	g.rewind(keptSteps)
	g.trim()
	for i, part := range r {
		for _, node := range homes[i][:keptHomes] {
			g.given[node] += sizeOf(part)
		}
	}
}

func sizeOf(blocks []*block) (bytes int64) {
	for _, b := range blocks {
		bytes += b.size()
	}
	return bytes
}

// settle brings each part of r to its node. That can hold only one block of a stripe,
// so the others come as far as its rack.
func (g gatherer) settle(r run, nodes []int, homes [][]int) {
	for i, part := range r {
		seated := map[*stripe]bool{}
		for _, b := range part {
			if b.isOn(nodes[i]) {
				seated[b.stripe] = true
			}
		}
		for _, b := range part {
			if seated[b.stripe] {
				g.bringToRack(b, g.rackOf[nodes[i]], homes[i])
			} else {
				g.bring(b, nodes[i], homes[i])
			}
			seated[b.stripe] = true
		}
	}
}

// weigh returns what the draft would cost with the moves of settle that pay.
func (g gatherer) weigh(r run, nodes []int, homes [][]int) int64 {
	defer g.rewind(len(g.steps))
	g.settle(r, nodes, homes)
	g.trim()
	return g.cost()
}

// bestHome returns a node for each part of r, all in one rack, or nil.
func (g gatherer) bestHome(r run, homes [][]int) (best []int) {
	held, inRack := make([]map[int]int64, len(r)), map[int]int64{}
	for i, part := range r {
		held[i] = map[int]int64{}
		for _, b := range part {
			for node := range b.holders {
				if !slices.Contains(homes[i], node) {
					held[i][node] += b.size()
					inRack[g.rackOf[node]] += b.size()
				}
			}
		}
	}
	racks := slices.SortedFunc(maps.Keys(inRack), func(a, b int) int { return cmp.Or(cmp.Compare(inRack[b], inRack[a]), a-b) })
	var least int64
	for _, rack := range racks[:min(len(racks), racksTried)] {
		nodes := g.nodesIn(rack, held, homes)
		if nodes == nil {
			continue
		}
		if cost := g.weigh(r, nodes, homes); best == nil || cmp.Or(cmp.Compare(cost, least), g.byRoom(nodes[0], best[0])) < 0 {
			best, least = nodes, cost
		}
	}
	return best
}

// nodesIn returns for each part the node in a rack that holds most of it, or nil if the
// rack has too few.
func (g gatherer) nodesIn(rack int, held []map[int]int64, homes [][]int) (nodes []int) {
	for i := range held {
		g.effort += len(g.racks[rack])
		free := slices.DeleteFunc(slices.Clone(g.racks[rack]), func(node int) bool { return slices.Contains(homes[i], node) })
		if len(free) == 0 {
			return nil
		}
		taken := func(node int) int { return slices.Index(nodes, node) }
		nodes = append(nodes, slices.MinFunc(free, func(a, b int) int {
			return cmp.Or(taken(a)-taken(b), cmp.Compare(held[i][b], held[i][a]), g.byRoom(a, b))
		}))
	}
	return nodes
}

func (g gatherer) byRoom(a, b int) int {
	return cmp.Compare(float64(g.given[a])/g.nodes[a].Speed, float64(g.given[b])/g.nodes[b].Speed)
}
