package cluster

import (
	"iter"
	"maps"
	"slices"

	"github.com/motley/motley/dfs/placement"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/sched"
)

// A shelf tells the planner about stored files.
type shelf struct{ tx *catalog.Tx }

func (s shelf) Head(f input.File) ([]byte, error) {
	e, _ := s.tx.EntryByID(f.Stored) // which is pinned
	return e.Head, nil
}

func (s shelf) BlockEnds(f input.File) (ends []int64) {
	for stripe := range s.tx.Stripes(f.Stored, 0) {
		for block := range stripe.Data {
			ends = append(ends, stripe.BlockOffset(block)+stripe.BlockSize(block))
		}
	}
	return ends
}

// reads yields each block that a split covers, with its stripe.
func (s shelf) reads(split input.Split) iter.Seq2[catalog.Stripe, placement.Read] {
	return func(yield func(catalog.Stripe, placement.Read) bool) {
		for _, piece := range split {
			for stripe := range s.tx.Stripes(piece.Stored, piece.Start) {
				if stripe.Offset >= piece.End {
					break
				}
				for block := range stripe.Data {
					start := stripe.BlockOffset(block)
					bytes := min(start+stripe.BlockSize(block), piece.End) - max(start, piece.Start)
					if bytes > 0 && !yield(stripe, placement.Read{Stripe: stripe.ID, Block: block, Bytes: bytes}) {
						return
					}
				}
			}
		}
	}
}

// locate returns how much of a split each node holds.
func (s shelf) locate(split input.Split) sched.Input {
	in, held := sched.Input{Bytes: split.Size()}, map[peer.ID]int64{}
	for stripe, r := range s.reads(split) {
		in.Width = max(in.Width, stripe.Data)
		for _, p := range stripe.Pieces {
			if p.Block == r.Block && !p.Doubtful {
				held[p.Node.ID] += r.Bytes
			}
		}
	}
	for _, node := range slices.Sorted(maps.Keys(held)) {
		in.Holders = append(in.Holders, sched.Holding{Node: sched.NodeID(node), Bytes: held[node]})
	}
	return in
}
