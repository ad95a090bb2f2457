package builtin

import (
	"github.com/motley/motley/internal/record"
)

// groups is the combiner of the reducers whose state does not fit in a Table's slot.
type groups struct {
	Combining
	reducer Name
	next    record.Sink
	out     output

	byKey map[string]partial
	keys  []string // in order of arrival, so that a rerun writes the same
	size  int
}

// A partial is a group whose end gives records that reduce as those it was given would.
type partial interface {
	group
	size() int
}

// groupOverhead is about what a key costs in a map, with a small state.
const groupOverhead = 200

func newGroups(r Name, c Combining, next record.Sink) *groups {
	return &groups{Combining: c, reducer: r, next: next, out: output{put: next.Put}, byKey: map[string]partial{}}
}

func (g *groups) Put(b record.Batch) error {
	for rec := range b.All() {
		p := g.byKey[string(rec.Key())]
		if p == nil {
			p = g.start(string(rec.Key()))
		}
		before := p.size()
		if err := p.add(rec, &g.out); err != nil && !emptyRow(rec) {
			if err := g.Reject(err); err != nil {
				return err
			}
		}
		// Go's heap may be several times what is live in it.
		if g.size += p.size() - before; g.size > min(g.BufferBytes/4, 32<<20) {
			g.empty()
		}
		g.out.flushIfFull()
	}
	return g.out.err
}

func (g *groups) start(key string) (p partial) {
	if g.reducer.kind() == Top {
		p = g.reducer.newTop()
	} else {
		p = &sums{counted: g.reducer == meanOfSums}
	}
	g.byKey[key], g.keys, g.size = p, append(g.keys, key), g.size+len(key)+groupOverhead
	return p
}

func (g *groups) empty() {
	for _, key := range g.keys {
		g.byKey[key].end([]byte(key), &g.out)
		g.out.flushIfFull()
	}
	clear(g.byKey)
	g.keys, g.size = g.keys[:0], 0
}

func (g *groups) Close() error {
	g.empty()
	if g.out.flush(); g.out.err != nil {
		return g.out.err
	}
	return g.next.Close()
}
