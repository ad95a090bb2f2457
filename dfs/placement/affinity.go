package placement

import (
	"cmp"
	"slices"
)

// These keep the matrix sparse.
const (
	reach     = 4 // how many of the reads after it in its group a read is tied to
	strongest = 8 // how many entries of a row count towards a bond

	// faint is the part of a block's use below which a tie does not matter to it. So
	// a small file that every task reads does not make one family of them all.
	faint = 1.0 / 16
)

// An affinity is a sparse, symmetric matrix with a row for each block. An entry is
// the bytes that tasks have read of both blocks, and the diagonal all that they have
// read of one.
type affinity struct {
	ties   [][]tie // of each block, the strongest first
	bonded [][]tie // the first few of those and the diagonal, by block
}

type tie struct {
	block int
	bytes float64
}

func newAffinity(blocks int, groups []*group) affinity {
	use, pairs := make([]float64, blocks), map[[2]int]float64{}
	for _, g := range groups {
		for i, a := range g.reads {
			use[a.id] += g.runs * float64(a.bytes)
			for _, b := range g.reads[i+1 : min(i+1+reach, len(g.reads))] {
				pairs[[2]int{min(a.id, b.id), max(a.id, b.id)}] += g.runs * float64(min(a.bytes, b.bytes))
			}
		}
	}
	m := affinity{make([][]tie, blocks), make([][]tie, blocks)}
	for pair, bytes := range pairs {
		if a, b := pair[0], pair[1]; bytes >= faint*min(use[a], use[b]) {
			m.ties[a], m.ties[b] = append(m.ties[a], tie{b, bytes}), append(m.ties[b], tie{a, bytes})
		}
	}
	for block, row := range m.ties {
		slices.SortFunc(row, func(a, b tie) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), a.block-b.block) })
		m.bonded[block] = append(slices.Clone(m.closest(block)), tie{block, use[block]})
		slices.SortFunc(m.bonded[block], func(a, b tie) int { return a.block - b.block })
	}
	return m
}

func (m affinity) closest(block int) []tie { return m.ties[block][:min(len(m.ties[block]), strongest)] }

// edge stands for what lies beyond either end of an order.
const edge = -1

// bond returns the product of two rows, which is large for blocks that are read
// with each other or with the same others.
func (m affinity) bond(a, b int) (energy float64) {
	if a == edge || b == edge {
		return 0
	}
	for x, y := m.bonded[a], m.bonded[b]; len(x) > 0 && len(y) > 0; {
		switch {
		case x[0].block < y[0].block:
			x = x[1:]
		case x[0].block > y[0].block:
			y = y[1:]
		default:
			energy, x, y = energy+x[0].bytes*y[0].bytes, x[1:], y[1:]
		}
	}
	return energy
}

// families returns each set of blocks that ties connect, in bond-energy order.
func (m affinity) families() (families [][]int) {
	seen := make([]bool, len(m.ties))
	for first := range m.ties {
		if seen[first] || len(m.ties[first]) == 0 {
			continue
		}
		family := []int{first}
		seen[first] = true
		for i := 0; i < len(family); i++ {
			for _, t := range m.ties[family[i]] {
				if !seen[t.block] {
					family, seen[t.block] = append(family, t.block), true
				}
			}
		}
		families = append(families, m.order(family))
	}
	return families
}

// order is the bond energy algorithm: each block in turn goes where it adds most to
// the bonds between neighbours. Only the end, and the places beside its closest
// ties, are tried.
func (m affinity) order(blocks []int) (ordered []int) {
	next, previous := map[int]int{edge: edge}, map[int]int{edge: edge}
	for _, block := range blocks {
		gain := func(left int) float64 {
			return m.bond(left, block) + m.bond(block, next[left]) - m.bond(left, next[left])
		}
		after := previous[edge]
		most := gain(after)
		for _, t := range m.closest(block) {
			before, placed := previous[t.block]
			if !placed {
				continue
			}
			for _, left := range [...]int{t.block, before} {
				if energy := gain(left); energy > most {
					after, most = left, energy
				}
			}
		}
		next[block], previous[block] = next[after], after
		previous[next[after]], next[after] = block, block
	}
	for block := next[edge]; block != edge; block = next[block] {
		ordered = append(ordered, block)
	}
	return ordered
}

// cut divides an order into runs of at most limit bytes, or of one block. Each ends
// at the weakest bond that leaves it at least half full.
func (m affinity) cut(order []int, size func(block int) int64, limit int64) (runs [][]int) {
	for len(order) > 0 {
		fit, bytes := 1, size(order[0])
		for ; fit < len(order) && bytes+size(order[fit]) <= limit; fit++ {
			bytes += size(order[fit])
		}
		end := fit
		for i := fit - 1; fit < len(order) && 2*i >= fit; i-- {
			if m.bond(order[i-1], order[i]) < m.bond(order[end-1], order[end]) {
				end = i
			}
		}
		runs, order = append(runs, order[:end]), order[end:]
	}
	return runs
}
