package placement

import (
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

// A world is a cluster, its stripes and its history.
type world struct {
	nodes   []Node
	stored  map[StripeID]Stored
	history []Group
}

func (w *world) add(p *Placer, nodes []Node, policy layout.Policy) (blocks []Read) {
	s, shape := place(p, nodes, policy)
	id := StripeID(len(w.stored))
	w.stored[id] = Stored{s, shape}
	for block := range s.Data {
		blocks = append(blocks, Read{id, block, s.BlockSize(block)})
	}
	return blocks
}

// randomWorld has racks of unlike size, a node that joined late, and groups that overlap.
func randomWorld(r *rand.Rand) *world {
	speeds := make([]float64, 10+r.IntN(6))
	for i := range speeds {
		speeds[i] = float64(1 + r.IntN(3))
	}
	w := &world{nodes: cluster(1+r.IntN(5), speeds...), stored: map[StripeID]Stored{}}
	var placer Placer
	var blocks []Read
	for range 10 + r.IntN(60) {
		policies := []layout.Policy{"replica-1", "replica-2", "replica-3", "rs-3-2", "rs-6-3"}
		blocks = append(blocks, w.add(&placer, w.nodes[1:], policies[r.IntN(len(policies))])...)
	}
	for range 1 + r.IntN(len(blocks)/2) {
		g := Group{Runs: 1 + 20*r.Float64()}
		for _, i := range r.Perm(len(blocks))[:2+r.IntN(3)] {
			read := blocks[i]
			read.Bytes >>= r.IntN(2)
			g.Reads = append(g.Reads, read)
		}
		w.history = append(w.history, g)
	}
	return w
}

func (w *world) survey() *Survey {
	s := NewSurvey(new(Placer), w.nodes)
	for _, stored := range w.stored {
		s.Count(stored.Stripe)
	}
	return s
}

func (w *world) plan() Plan { return w.survey().Gather(w.history, w.stored) }

func (w *world) node(id peer.ID) *Node {
	return &w.nodes[slices.IndexFunc(w.nodes, func(n Node) bool { return n.ID == id })]
}

func (w *world) apply(shifts ...Shift) {
	for _, shift := range shifts {
		s := w.stored[shift.Stripe]
		s.Pieces = slices.Clone(s.Pieces)
		for _, m := range shift.Moves {
			s.Pieces[slices.Index(s.Pieces, m.Drop[0])] = layout.Piece{Block: m.Block, Node: peer.Peer{ID: m.To}}
		}
		w.stored[shift.Stripe] = s
	}
}

// rackLosses returns the most pieces that go with one rack, with two, and so on.
func (w *world) rackLosses(s Stored) (losses []int) {
	counts := slices.Sorted(maps.Values(NewSurvey(nil, w.nodes).rackCounts(s.Pieces)))
	for lost := 0; len(losses) < len(s.Pieces); losses = append(losses, lost) {
		if last := len(counts) - 1; last >= 0 {
			lost, counts = lost+counts[last], counts[:last]
		}
	}
	return losses
}

// fetches is the plain twin of the ledger.
func (w *world) fetches() (sum peer.Traffic) {
	for _, g := range w.history {
		var homes, holders []peer.Traffic
		for _, n := range w.nodes {
			var here int64
			var t peer.Traffic
			for _, r := range g.Reads {
				copies := filter(w.stored[r.Stripe].Pieces, func(p layout.Piece) bool { return p.Block == r.Block })
				switch {
				case holds(copies, n.ID):
					here += r.Bytes
				case NewSurvey(nil, w.nodes).rackCounts(copies)[n.Rack] > 0:
					t.InRackBytes += r.Bytes
				default:
					t.CrossRackBytes += r.Bytes
				}
			}
			if here >= t.InRackBytes+t.CrossRackBytes {
				homes = append(homes, t)
			} else if here > 0 {
				holders = append(holders, t)
			}
		}
		if homes == nil {
			homes = holders
		}
		for _, t := range homes {
			if each := g.Runs / float64(len(homes)); g.Runs >= Recurring {
				sum.InRackBytes += int64(each * float64(t.InRackBytes))
				sum.CrossRackBytes += int64(each * float64(t.CrossRackBytes))
			}
		}
	}
	return sum
}

func near(a, b peer.Traffic) bool {
	d := a.Less(b)
	return max(d.InRackBytes, -d.InRackBytes, d.CrossRackBytes, -d.CrossRackBytes) < 10_000
}

func TestGatheringNeverWeakensAStripe(t *testing.T) {
	var moves, swaps int
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		w := randomWorld(r)
		some := func() *Node { return &w.nodes[r.IntN(len(w.nodes))] }
		some().Presence, some().Leaving = Presence(r.IntN(3)), r.IntN(2) == 0
		some().UsedBytes, some().FreeBytes = 10<<50, r.Int64N(300<<20)
		w.stored[0].Pieces[0].Doubtful = true

		survey, arriving := w.survey(), map[peer.ID]int64{}
		for _, shift := range w.plan().Shifts {
			before := w.stored[shift.Stripe]
			w.apply(shift)
			after := w.stored[shift.Stripe]
			if !survey.Settled(before.Stripe, before.Shape) || before.Margin(survey.Readable) < before.Shape.Tolerance() {
				t.Fatalf("seed %d: a stripe was moved that is repair's to move", seed)
			}
			if !survey.Settled(after.Stripe, after.Shape) || w.rackLosses(after)[len(after.Pieces)-1] != len(after.Pieces) {
				t.Fatalf("seed %d: a piece is lost, or two share a node: %+v", seed, after.Pieces)
			}
			for i, lost := range w.rackLosses(after) {
				if lost > w.rackLosses(before)[i] {
					t.Fatalf("seed %d: racks hold %v pieces, not %v", seed, w.rackLosses(after), w.rackLosses(before))
				}
			}
			for _, m := range shift.Moves {
				arriving[m.To] += after.BlockSize(m.Block)
				if n := w.node(m.To); !n.Takes(arriving[m.To]) || n.nearlyFull() {
					t.Fatalf("seed %d: %+v was given %d bytes", seed, n, arriving[m.To])
				}
			}
			moves, swaps = moves+1, swaps+min(len(shift.Moves)-1, after.Parity, 1)
		}
	}
	if moves < 1000 || swaps < 100 {
		t.Errorf("only %d stripes were moved, %d of them coded ones by more than a piece", moves, swaps)
	}
}

func TestAPlanRepaysItselfAsPredicted(t *testing.T) {
	for seed := range uint64(100) {
		w := randomWorld(rand.New(rand.NewPCG(seed, 2)))
		p, before := w.plan(), w.fetches()
		if !reflect.DeepEqual(p, w.plan()) {
			t.Fatalf("seed %d: the same facts gave another plan", seed)
		}
		w.apply(p.Shifts...)
		if !near(p.Before, before) || !near(p.After, w.fetches()) {
			t.Fatalf("seed %d: predicted %v and %v, not %v and %v", seed, p.Before, p.After, before, w.fetches())
		}
		if len(p.Shifts) > 0 && traffic(p.Before.Less(p.After).Less(p.Moving)).cost() <= 0 {
			t.Fatalf("seed %d: %v are moved to go from %v to %v", seed, p.Moving, p.Before, p.After)
		}
	}
}

// This is the order of the block mover: it gathers only when there is nothing to balance.
func TestGatheringAndBalancingComeToRest(t *testing.T) {
	for seed := range uint64(100) {
		w, gathered := randomWorld(rand.New(rand.NewPCG(seed, 3))), map[StripeID]bool{}
		for _, g := range w.history {
			for _, r := range g.Reads {
				gathered[r.Stripe] = gathered[r.Stripe] || g.Runs >= Recurring
			}
		}
		for round := 0; ; round++ {
			var shifts []Shift
			survey := w.survey()
			for id := range StripeID(len(w.stored)) {
				if move, ok := survey.Balance(w.stored[id].Stripe, w.stored[id].Shape, gathered[id]); ok {
					shifts = append(shifts, Shift{id, []Move{move}})
				}
			}
			if shifts == nil {
				shifts = w.plan().Shifts
			}
			if w.apply(shifts...); shifts == nil {
				break
			} else if round == 20 {
				t.Fatalf("seed %d: still moving %+v", seed, shifts)
			}
		}
	}
}

// joins returns so many pairs of blocks, each read together so many times.
func joins(policy layout.Policy, pairs int, runs float64) *world {
	w := &world{nodes: cluster(3, slices.Repeat([]float64{1}, 12)...), stored: map[StripeID]Stored{}}
	r, nodes := rand.New(rand.NewPCG(0, 4)), slices.Clone(w.nodes)
	scatter := func() []Read {
		r.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
		return w.add(new(Placer), nodes, policy)
	}
	for len(w.history) < pairs {
		left, right := scatter(), scatter()
		for i := range left {
			w.history = append(w.history, Group{[]Read{left[i], right[i]}, runs})
		}
	}
	return w
}

func TestOnlyWhatRecursIsGathered(t *testing.T) {
	for _, policy := range []layout.Policy{"replica-1", "replica-3", "rs-3-2", "rs-6-3"} {
		if p := joins(policy, 120, 1).plan(); p.Shifts != nil {
			t.Errorf("%s: one run led to %d moves", policy, len(p.Shifts))
		}
		if p := joins(policy, 120, 10).plan(); traffic(p.After).cost() > traffic(p.Before).cost()/10 {
			t.Errorf("%s: ten runs take the fetches only from %v to %v", policy, p.Before, p.After)
		}
		w := joins(policy, 120, 10)
		for _, g := range w.history {
			g.Reads[0].Bytes, g.Reads[1].Bytes = 1<<20, 1<<20
		}
		if p := w.plan(); p.Shifts != nil {
			t.Errorf("%s: %v are moved for reads of a megabyte", policy, p.Moving)
		}
	}
}

func TestABlockThatEveryTaskReadsDoesNotDrawAllToItsNode(t *testing.T) {
	w := joins("replica-1", 240, 50)
	hub := w.history[0].Reads[0]
	for _, g := range w.history[1:] {
		g.Reads[0] = hub
	}
	w.apply(w.plan().Shifts...)
	home, joined := w.stored[hub.Stripe].Pieces[0].Node.ID, 0
	for _, g := range w.history {
		if holds(w.stored[g.Reads[1].Stripe].Pieces, home) {
			joined++
		}
	}
	if share := len(w.history) / len(w.nodes); joined < share || joined > 3*share/2 {
		t.Errorf("it has the blocks of %d tasks, and its share is %d", joined, share)
	}
}

func TestTheBlocksOfOneStripeShareARack(t *testing.T) {
	w := &world{nodes: cluster(2, 1, 1, 1, 1, 1, 1, 1, 1), stored: map[StripeID]Stored{}}
	w.history = []Group{{w.add(new(Placer), w.nodes, "rs-2-2"), 10}}
	if p := w.plan(); p.Before.CrossRackBytes == 0 || p.After.CrossRackBytes > 0 {
		t.Errorf("got %+v", p)
	}
}

func TestBondEnergyFindsAChainAndItsWeakestLink(t *testing.T) {
	chain := rand.New(rand.NewPCG(0, 5)).Perm(40)
	var groups []*group
	for i := range chain[1:] {
		groups = append(groups, &group{runs: 10, reads: []read{{&block{id: chain[i]}, 1}, {&block{id: chain[i+1]}, 1}}})
	}
	groups[19].runs = 2
	m := newAffinity(len(chain), groups)
	runs := m.cut(m.families()[0], func(int) int64 { return 1 }, 24)
	if runs[0][0] != chain[0] {
		slices.Reverse(chain)
	}
	if !reflect.DeepEqual(runs, [][]int{chain[:20], chain[20:]}) {
		t.Errorf("%v was cut into %v", chain, runs)
	}
}

// Effort is counted, not timed, so that a busy machine has no say.
func TestAFullHistoryTakesBoundedEffort(t *testing.T) {
	w, r := joins("replica-3", MaxHistory/8, 20), rand.New(rand.NewPCG(0, 6))
	for reads := 2 * len(w.history); reads < MaxHistory; {
		g := Group{Runs: 20}
		for _, i := range r.Perm(2000)[:500] {
			g.Reads, reads = append(g.Reads, w.history[i].Reads[0]), reads+1
		}
		w.history = append(w.history, g)
	}
	d := w.survey().newDraft(w.history, w.stored)
	if p := d.plan(); d.effort < maxEffort || d.effort > 2*maxEffort || p.Shifts == nil {
		t.Errorf("an effort of %d gave %d shifts", d.effort, len(p.Shifts))
	}
}

func TestHeatHalves(t *testing.T) {
	now := time.Unix(1e9, 0)
	h := Heat(0).Add(now).Add(now).Add(now.Add(HalfLife))
	if runs := h.Runs(now.Add(2 * HalfLife)); math.Abs(runs-1) > 1e-6 {
		t.Errorf("got %v", runs)
	}
}
