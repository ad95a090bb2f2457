package sim

import (
	"context"
	"slices"

	"github.com/motley/motley/dfs/placement"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

// A join is the history of the jobs that have read some tables together.
type join struct {
	tables []int
	reads  [][]placement.Read // of each map
	heat   placement.Heat
}

// remember adds a job that has ended to the history.
func (s *simulation) remember(j *job) {
	if len(j.Tables) < 2 {
		return
	}
	w := &s.warehouse
	i := slices.IndexFunc(w.history, func(past *join) bool { return slices.Equal(past.tables, j.Tables) })
	if i < 0 {
		reads := make([][]placement.Read, j.Maps)
		for _, t := range j.tables {
			for task, b := range t[:j.Maps] {
				reads[task] = append(reads[task], placement.Read{Stripe: b.stripe.id, Block: b.index, Bytes: j.BlockBytes})
			}
		}
		i, w.history = len(w.history), append(w.history, &join{tables: j.Tables, reads: reads})
	}
	w.history[i].heat = w.history[i].heat.Add(s.clock())
}

// gather stands in for the block mover, which plans whenever it has nothing to do.
func (s *simulation) gather() {
	w := &s.warehouse
	if w.moving > 0 {
		return
	}
	nodes := slices.Clone(s.storage)
	for i, m := range s.machines {
		if m.Down {
			nodes[i].Presence = placement.Gone
		}
	}
	survey, stored := placement.NewSurvey(&s.placer, nodes), map[placement.StripeID]placement.Stored{}
	for _, stripe := range w.stripes {
		survey.Count(stripe.Stripe)
		stored[stripe.id] = stripe.Stored
	}
	var history []placement.Group
	for _, past := range w.history {
		runs := past.heat.Runs(s.clock())
		for _, reads := range past.reads {
			history = append(history, placement.Group{Reads: reads, Runs: runs})
		}
	}
	for _, shift := range survey.Gather(history, stored).Shifts {
		s.shift(w.stripes[shift.Stripe], shift.Moves)
	}
}

// shift copies pieces over the links that tasks use, and switches once all have arrived.
func (s *simulation) shift(stripe *stripe, moves []placement.Move) {
	w, left := &s.warehouse, len(moves)
	w.moving += left
	arrived := func() {
		if left--; left == 0 {
			for _, move := range moves {
				stripe.Pieces[slices.Index(stripe.Pieces, move.Drop[0])] = layout.Piece{Block: move.Block, Node: peer.Peer{ID: move.To}}
			}
		}
		if w.moving--; w.moving == 0 {
			s.gather()
		}
	}
	for _, move := range moves {
		to := s.machineByID[move.To]
		from := s.read(block{stripe, move.Block}, to)
		if bytes := int64(from[0].bytes); from[0].machine.Rack == to.Rack {
			s.result.Moved.InRackBytes += bytes
		} else {
			s.result.Moved.CrossRackBytes += bytes
		}
		s.startFetch(to, from, arrived)
	}
}

// A Comparison is the bytes that cross racks in one trial, without gathering and with it.
type Comparison struct {
	RandomBytes   int64        `json:"random_bytes"`
	GatheredBytes int64        `json:"gathered_bytes"` // with those of the moves
	Moved         peer.Traffic `json:"moved"`
}

// CompareGathering runs the trial both ways. Each meets the same jobs, and starts from the same layout.
func (t Trial) CompareGathering(ctx context.Context) (Comparison, error) {
	t.Gather = false
	random, err := t.Run(ctx)
	if err != nil {
		return Comparison{}, err
	}
	t.Gather = true
	gathered, err := t.Run(ctx)
	return Comparison{int64(random.CrossRackBytes), int64(gathered.CrossRackBytes), gathered.Moved}, err
}

// Change returns the part by which gathering changed the bytes. A saving is negative.
func (c Comparison) Change() float64 {
	return float64(c.GatheredBytes-c.RandomBytes) / float64(max(c.RandomBytes, 1))
}

// MeanComparison sums up trials that differ only in their seeds.
func MeanComparison(all []Comparison) (mean Comparison) {
	n := int64(len(all))
	for _, c := range all {
		mean.RandomBytes += c.RandomBytes / n
		mean.GatheredBytes += c.GatheredBytes / n
		mean.Moved.InRackBytes += c.Moved.InRackBytes / n
		mean.Moved.CrossRackBytes += c.Moved.CrossRackBytes / n
	}
	return mean
}
