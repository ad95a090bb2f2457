package sim

import (
	"slices"

	"github.com/motley/motley/dfs/placement"
	"github.com/motley/motley/internal/layout"
)

// A table is a stored file, with a block for each map.
type table []block

type block struct {
	stripe *stripe
	index  int
}

type stripe struct {
	placement.Stored
	id placement.StripeID // if it is in the warehouse
}

// A warehouse is the tables that outlive a job.
type warehouse struct {
	tables  map[int]table
	stripes []*stripe // by ID

	history []*join
	moving  int // pieces on their way
}

func (m *machine) forPlacement() placement.Node {
	return placement.Node{ID: m.id, Rack: m.Rack, Speed: m.Cores * m.Speed, FreeBytes: 1 << 60, Presence: placement.Up}
}

// tablesOf returns what a job reads, and stores whatever no job has read before.
func (s *simulation) tablesOf(j *job) (tables []table) {
	if j.BlockBytes > 0 && len(j.Tables) == 0 {
		return []table{s.store(j, func(v layout.Vacancy) []layout.Piece { return s.placer.Place(s.storage, v) })}
	}
	w := &s.warehouse
	for _, name := range j.Tables {
		if w.tables[name] == nil {
			w.tables[name] = s.store(j, s.scatter(name))
			for _, b := range w.tables[name] {
				if b.index == 0 {
					b.stripe.id, w.stripes = placement.StripeID(len(w.stripes)), append(w.stripes, b.stripe)
				}
			}
		}
		tables = append(tables, w.tables[name])
	}
	return tables
}

// scatter places a table at random, within the rules for nodes and racks. A Placer with
// no past has only those rules and the order of the nodes to go by.
func (s *simulation) scatter(name int) func(layout.Vacancy) []layout.Piece {
	r, nodes := layouts.random(s.seed, name), slices.Clone(s.storage)
	for i := range nodes {
		nodes[i].Speed = 1
	}
	return func(v layout.Vacancy) []layout.Piece {
		r.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
		return new(placement.Placer).Place(nodes, v)
	}
}

func (s *simulation) store(j *job, place func(layout.Vacancy) []layout.Piece) (t table) {
	shape, err := j.Storage.Shape(len(s.machines))
	if err != nil || shape.Width() > len(s.machines) {
		shape, _ = layout.Default.Shape(len(s.machines))
	}
	for size := j.BlockBytes * int64(shape.Data); len(t) < j.Maps; {
		written := layout.Stripe{Code: shape.Code, Size: size, Pieces: place(layout.Vacancy{Shape: shape, Size: size})}
		stored := &stripe{Stored: placement.Stored{Stripe: written, Shape: shape}}
		for index := range min(shape.Data, j.Maps-len(t)) {
			t = append(t, block{stored, index})
		}
	}
	return t
}

// holders returns the machines that are up and have b, and those from which it is
// rebuilt if there are none.
func (s *simulation) holders(b block) (holders, others []*machine) {
	for _, p := range b.stripe.Pieces {
		switch m := s.machineByID[p.Node.ID]; {
		case m.Down:
		case p.Block == b.index:
			holders = append(holders, m)
		case len(others) < b.stripe.Data:
			others = append(others, m)
		}
	}
	return holders, others
}

// read returns where m gets b from, which may be itself.
func (s *simulation) read(b block, m *machine) (from []source) {
	holders, needed := s.holders(b)
	if len(holders) > 0 {
		needed = []*machine{slices.MinFunc(holders, func(a, b *machine) int { return m.distance(a) - m.distance(b) })}
	}
	for _, holder := range needed {
		from = append(from, source{holder, float64(b.stripe.BlockSize(b.index))})
	}
	return from
}
