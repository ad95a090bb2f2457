package shuffle

import (
	"errors"
	"io"

	"github.com/motley/motley/internal/record"
)

// merge returns the records of sorted sources in order. Of equal records,
// those of an earlier source come first.
func merge(order Order, sources []record.Source) record.Source {
	if len(sources) == 1 {
		return sources[0]
	}
	m := &merger{order: order, cursors: make([]cursor, len(sources))}
	for i, src := range sources {
		m.cursors[i].src = src
	}
	return m
}

// A merger is a tournament. Each inner node holds the loser of its match, so
// that replacing the winner takes one comparison for each level.
type merger struct {
	order   Order
	cursors []cursor
	losers  []int
	winner  int
	out     record.Batch
}

// A cursor stands at the first record of batch, or at the end if there is none.
type cursor struct {
	src    record.Source
	batch  record.Batch
	prefix uint64
}

// atEnd sorts after every prefix.
const atEnd = ^uint64(0)

func (c *cursor) skip(n int) (err error) {
	if c.batch = c.batch[n:]; len(c.batch) == 0 {
		if c.batch, err = c.src.Next(); errors.Is(err, io.EOF) {
			c.prefix = atEnd
			return nil
		} else if err != nil {
			return err
		}
	}
	c.prefix = prefixOf(c.batch.First().Key())
	return nil
}

func (m *merger) Next() (record.Batch, error) {
	if m.losers == nil {
		if err := m.start(); err != nil {
			return nil, err
		}
	}
	m.out = m.out[:0]
	for len(m.out) < record.BatchSize && m.cursors[m.winner].prefix != atEnd {
		c := &m.cursors[m.winner]
		r := c.batch.First()
		m.out = append(m.out, r...)
		if err := c.skip(len(r)); err != nil {
			return nil, err
		}
		for node := (len(m.cursors) + m.winner) / 2; node > 0; node /= 2 {
			if m.beats(m.losers[node], m.winner) {
				m.losers[node], m.winner = m.winner, m.losers[node]
			}
		}
	}
	if len(m.out) == 0 {
		return nil, io.EOF
	}
	return m.out, nil
}

func (m *merger) start() error {
	for i := range m.cursors {
		if err := m.cursors[i].skip(0); err != nil {
			return err
		}
	}
	m.losers = make([]int, len(m.cursors))
	m.winner = m.play(1)
	return nil
}

// play fills in the losers below node and returns the winner there.
func (m *merger) play(node int) int {
	if node >= len(m.cursors) {
		return node - len(m.cursors)
	}
	winner, loser := m.play(2*node), m.play(2*node+1)
	if m.beats(loser, winner) {
		winner, loser = loser, winner
	}
	m.losers[node] = loser
	return winner
}

func (m *merger) beats(i, j int) bool {
	a, b := &m.cursors[i], &m.cursors[j]
	if a.prefix != b.prefix || a.prefix == atEnd {
		return a.prefix < b.prefix
	}
	if c := m.order.compare(a.batch.First(), b.batch.First()); c != 0 {
		return c < 0
	}
	return i < j
}
