package builtin

import (
	"bytes"
	"math/bits"

	"github.com/motley/motley/internal/arena"
	"github.com/motley/motley/internal/record"
)

// A Table is a sink that merges records with equal keys in a hash table of
// bounded size, and passes the partial results on whenever it fills.
type Table struct {
	reducer Name
	next    record.Sink
	mem     *arena.Arena
	seed    uint64
	reject  func(error) error

	slots    []slot // a power of two, at most half full
	maxSlots int
	used     int
	longKeys []byte // of fixed capacity

	seen   int // records since the table was last empty
	bypass int // records to pass straight on, because merging was not paying

	lookups [lookahead]lookup
	touched uint64 // keeps the loads that only warm the cache
	out     record.Batch
	digits  []byte
}

// A slot fills half a cache line.
type slot struct {
	tag
	units     int64
	keyOffset uint32 // in longKeys
	scale     uint8
}

const slotSize = 32

func newTable(r Name, c Combining, next record.Sink) *Table {
	t, bufferBytes := &Table{reducer: r, next: next, mem: c.Memory, seed: c.Seed, reject: c.Reject}, c.BufferBytes
	t.maxSlots = 1 << (bits.Len(uint(max(bufferBytes/2/slotSize, 2))) - 1)
	t.longKeys = arena.Make[byte](t.mem, bufferBytes/4)[:0]
	t.resize(min(t.maxSlots, 1<<13))
	return t
}

// Put merges the records of b.
func (t *Table) Put(b record.Batch) error {
	for len(b) > 0 {
		if t.bypass > 0 {
			return t.passAll(b)
		}
		lookups, size := t.prepare(b)
		t.seen += len(lookups)
		t.touched = touch(t.slots, lookups)
		var missed [lookahead]uint8
		for _, i := range missed[:addHits(t.slots, lookups, &missed)] {
			if err := t.add(b[lookups[i].offset():].First(), &lookups[i]); err != nil {
				return err
			}
		}
		b = b[size:]
	}
	return nil
}

// Close passes on what the table holds, and closes the next sink.
func (t *Table) Close() error {
	if err := t.empty(); err != nil {
		return err
	}
	if err := t.next.Put(t.out); err != nil {
		return err
	}
	return t.next.Close()
}

// keyOf returns the part of rec that must be equal for records to merge.
func (t *Table) keyOf(rec record.Record) []byte {
	if t.reducer == Distinct {
		return rec
	}
	return rec.Key()
}

// add merges any record into the table.
func (t *Table) add(rec record.Record, l *lookup) error {
	value := decimal{l.units, l.scale()}
	if value.scale == slow && t.reducer == Distinct {
		value = decimal{}
	} else if value.scale == slow {
		var small bool
		var err error
		if value, small, err = parseDecimal(t.reducer.operand(rec)); err != nil || !small {
			return t.pass(rec)
		}
	}
	key := t.keyOf(rec)
	s := t.find(l, key)
	if s.hi == 0 {
		return t.insert(s, rec, l.tag, value)
	}
	merged, ok := t.reducer.merge(decimal{s.units, s.scale}, value)
	if !ok {
		if err := t.emit(s); err != nil {
			return err
		}
		merged = value
	}
	s.units, s.scale = merged.units, merged.scale
	return nil
}

// find returns the slot of key, or the empty slot where it belongs.
func (t *Table) find(l *lookup, key []byte) *slot {
	mask := uint32(len(t.slots) - 1)
	for at := l.hash & mask; ; at = (at + 1) & mask {
		s := &t.slots[at]
		if s.hi == 0 || s.tag == l.tag && (s.hi < longMark || bytes.Equal(t.longKey(s), key)) {
			return s
		}
	}
}

func (t *Table) longKey(s *slot) []byte {
	return t.longKeys[s.keyOffset:][:s.hi&^longMark]
}

func (t *Table) insert(s *slot, rec record.Record, k tag, value decimal) error {
	keyOffset := len(t.longKeys)
	if key := t.keyOf(rec); len(key) > inlineKey {
		if len(key) > cap(t.longKeys)-keyOffset {
			if err := t.pass(rec); err != nil || len(key) > cap(t.longKeys)/2 {
				return err
			}
			return t.overflow()
		}
		t.longKeys = append(t.longKeys, key...)
	}
	*s = slot{k, value.units, uint32(keyOffset), value.scale}
	switch t.used++; {
	case t.used*2 < len(t.slots):
		return nil
	case len(t.slots) < t.maxSlots:
		t.resize(min(4*len(t.slots), t.maxSlots))
		return nil
	}
	return t.overflow()
}

func (t *Table) resize(size int) {
	old := t.slots
	t.slots = arena.Make[slot](t.mem, size)
	clear(t.slots)
	mask := uint32(size - 1)
	for _, s := range old {
		if s.hi != 0 {
			at := s.hash(t.seed) & mask
			for t.slots[at].hi != 0 {
				at = (at + 1) & mask
			}
			t.slots[at] = s
		}
	}
}

// overflow empties a full table. If it had merged almost nothing, it is left
// out for a while.
func (t *Table) overflow() error {
	if t.seen < t.used+t.used/8 {
		t.bypass = 16 * t.seen
	}
	if err := t.empty(); err != nil {
		return err
	}
	clear(t.slots)
	t.used, t.seen, t.longKeys = 0, 0, t.longKeys[:0]
	return nil
}

func (t *Table) empty() error {
	for i := range t.slots {
		if s := &t.slots[i]; s.hi != 0 {
			if err := t.emit(s); err != nil {
				return err
			}
		}
	}
	return nil
}

// emit passes on the partial result in s.
func (t *Table) emit(s *slot) error {
	var inline [inlineKey + 1]byte
	var key []byte
	if s.hi < longMark {
		le.PutUint64(inline[:], s.lo)
		le.PutUint64(inline[8:], s.hi)
		key = inline[:s.hi>>56-1]
	} else {
		key = t.longKey(s)
	}
	if t.reducer == Distinct {
		t.out = append(t.out, key...)
	} else {
		t.digits = decimal{s.units, s.scale}.appendTo(t.digits[:0])
		t.out = t.out.AppendPair(key, t.digits)
	}
	return t.flushIfFull()
}

func (t *Table) passAll(b record.Batch) error {
	for rec := range b.All() {
		t.bypass--
		if err := t.pass(rec); err != nil {
			return err
		}
	}
	return nil
}

// pass passes on rec as a partial result of its own.
func (t *Table) pass(rec record.Record) error {
	if t.reducer == Count {
		t.out = t.out.AppendPair(rec.Key(), one)
		return t.flushIfFull()
	}
	if t.reducer != Distinct {
		if emptyRow(rec) {
			return nil
		}
		if _, _, err := parseDecimal(rec.Value()); err != nil {
			return t.reject(t.reducer.badRecord(rec, err))
		}
	}
	t.out = append(t.out, rec...)
	return t.flushIfFull()
}

func (t *Table) flushIfFull() error {
	if len(t.out) < record.BatchSize {
		return nil
	}
	b := t.out
	t.out = t.out[:0]
	return t.next.Put(b)
}
