package placement

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

func cluster(racks int, speeds ...float64) (nodes []Node) {
	for i, speed := range speeds {
		nodes = append(nodes, Node{ID: peer.ID(fmt.Sprint(i)), Rack: fmt.Sprint(i % racks), Speed: speed, FreeBytes: 1 << 50, Presence: Up})
	}
	return nodes
}

func place(p *Placer, nodes []Node, policy layout.Policy) (layout.Stripe, layout.Shape) {
	shape, _ := policy.Shape(len(nodes))
	s := layout.Stripe{Code: shape.Code, Size: int64(shape.Data) << 26}
	s.Pieces = p.Place(nodes, layout.Vacancy{Shape: shape, Size: s.Size})
	return s, shape
}

func TestDataFollowsSpeedAndParityAvoidsIt(t *testing.T) {
	var p Placer
	nodes := cluster(1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2)
	data, parity := map[bool]float64{}, map[bool]float64{}
	for range 300 {
		s, _ := place(&p, nodes, "rs-3-2")
		for _, piece := range s.Pieces {
			fast := slices.IndexFunc(nodes, func(n Node) bool { return n.ID == piece.Node.ID }) >= 6
			if piece.Block < s.Data {
				data[fast]++
			} else {
				parity[fast]++
			}
		}
	}
	if math.Abs(data[true]/data[false]-2) > 0.1 || math.Abs(parity[false]/parity[true]-2) > 0.1 {
		t.Errorf("by whether the node is fast: data %v, parity %v", data, parity)
	}
}

func TestANearlyFullNodeIsALastResort(t *testing.T) {
	nodes := cluster(1, 9, 1, 1)
	nodes[0].UsedBytes = 10 * nodes[0].FreeBytes
	if two, _ := place(new(Placer), nodes, "replica-2"); holds(two.Pieces, "0") {
		t.Error("it was chosen over emptier ones")
	}
	if three, _ := place(new(Placer), nodes, "replica-3"); len(three.Pieces) != 3 {
		t.Error("it was not used at need")
	}
}

// Each case starts from stripes on a small cluster, which then grows and is damaged.
func TestMovesEndWithEveryStripeSafe(t *testing.T) {
	for seed := range uint64(200) {
		r, policy := rand.New(rand.NewPCG(seed, 0)), []layout.Policy{"replica-3", "rs-3-2"}[seed%2]
		nodes := cluster(4, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3)
		var placer Placer
		var shape layout.Shape
		stripes := make([]layout.Stripe, 20)
		for i := range stripes {
			stripes[i], shape = place(&placer, nodes[:5+r.IntN(3)], policy)
			stripes[i].Pieces[r.IntN(shape.Width())].Doubtful = r.IntN(2) == 0
		}
		nodes[r.IntN(5)].Presence, nodes[r.IntN(5)].Leaving = Gone, true

		for round, moved := 0, true; moved; round++ {
			survey := NewSurvey(&placer, nodes)
			for _, s := range stripes {
				survey.Count(s)
			}
			moved = false
			for i := range stripes {
				s := &stripes[i]
				move, ok := survey.Repair(*s, shape)
				if survey.Settled(*s, shape) {
					move, ok = survey.Balance(*s, shape, false)
				}
				if !ok {
					continue
				}
				before := min(s.Margin(survey.Readable), shape.Tolerance())
				s.Pieces, moved = slices.DeleteFunc(s.Pieces, func(p layout.Piece) bool { return slices.Contains(move.Drop, p) }), true
				if holds(s.Pieces, move.To) || round > 100 {
					t.Fatalf("seed %d: two pieces share a node, or the moves do not end", seed)
				} else if move.To != "" {
					s.Pieces = append(s.Pieces, layout.Piece{Block: move.Block, Node: peer.Peer{ID: move.To}})
				}
				if s.Margin(survey.Readable) < before {
					t.Fatalf("seed %d: %+v made a stripe less safe", seed, move)
				}
			}
		}
		for _, s := range stripes {
			if !NewSurvey(&placer, nodes).Settled(s, shape) || slices.Max(slices.Collect(maps.Values(NewSurvey(nil, nodes).rackCounts(s.Pieces)))) > shape.Tolerance() {
				t.Fatalf("seed %d: ended with %+v", seed, s.Pieces)
			}
		}
	}
}

func TestANodeThatIsAwayIsWaitedFor(t *testing.T) {
	var placer Placer
	nodes := cluster(1, 1, 1, 1, 1)
	s, shape := place(&placer, nodes[:3], "replica-3")
	nodes[0].Presence = Away
	if move, ok := NewSurvey(&placer, nodes).Repair(s, shape); ok {
		t.Errorf("got %+v", move)
	}
}
