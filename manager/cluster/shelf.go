package cluster

import (
	"maps"
	"slices"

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

// locate returns how much of a split each node holds.
func (s shelf) locate(split input.Split) sched.Input {
	in, held := sched.Input{Bytes: split.Size()}, map[peer.ID]int64{}
	for _, piece := range split {
		for stripe := range s.tx.Stripes(piece.Stored, piece.Start) {
			if stripe.Offset >= piece.End {
				break
			}
			in.Width = max(in.Width, stripe.Data)
			for _, p := range stripe.Pieces {
				if start := stripe.BlockOffset(p.Block); p.Block < stripe.Data && !p.Doubtful {
					held[p.Node.ID] += max(min(start+stripe.BlockSize(p.Block), piece.End)-max(start, piece.Start), 0)
				}
			}
		}
	}
	for _, node := range slices.Sorted(maps.Keys(held)) {
		if held[node] > 0 {
			in.Holders = append(in.Holders, sched.Holding{Node: sched.NodeID(node), Bytes: held[node]})
		}
	}
	return in
}
