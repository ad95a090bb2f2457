package shuffle

import (
	"io"

	"github.com/motley/motley/internal/arena"
	"github.com/motley/motley/internal/record"
)

// A Buffer sorts as many records as fit in a fixed amount of memory, and hands
// them over each time it fills.
type Buffer struct {
	index
	drain func(sorted record.Source) error
	out   record.Batch
	touch byte // keeps the loads that only warm the cache
}

// NewBuffer returns a Buffer of bufferBytes that gives its sorted records to
// drain.
func NewBuffer(order Order, mem *arena.Arena, bufferBytes int, drain func(sorted record.Source) error) *Buffer {
	maxRecords := bufferBytes / 4 / entrySize
	return &Buffer{
		index: index{
			order:   order,
			data:    arena.Make[byte](mem, bufferBytes/2)[:0],
			entries: arena.Make[entry](mem, maxRecords)[:0],
			spare:   arena.Make[entry](mem, maxRecords),
		},
		drain: drain,
	}
}

// Put adds the records of batch.
func (b *Buffer) Put(batch record.Batch) error {
	for len(batch) > 0 {
		n := b.take(batch)
		if n == 0 && len(b.entries) == 0 {
			// A record that the empty buffer cannot hold is sorted as it is.
			n = len(batch.First())
			if err := b.drain(record.Batches(batch[:n])); err != nil {
				return err
			}
		} else if n < len(batch) {
			if err := b.Flush(); err != nil {
				return err
			}
		}
		batch = batch[n:]
	}
	return nil
}

// take adds the leading records of batch that fit, and returns their length.
func (b *Buffer) take(batch record.Batch) int {
	entries, start, end := b.entries, len(b.data), len(b.data)
	for r := range batch.All() {
		if len(entries) == cap(entries) || end+len(r) > cap(b.data) {
			break
		}
		entries = append(entries, entry{prefixOf(r.Key()), uint32(end), uint32(len(r))})
		end += len(r)
	}
	b.entries, b.data = entries, append(b.data, batch[:end-start]...)
	return end - start
}

// Flush drains the buffer, if it holds anything.
func (b *Buffer) Flush() error {
	if len(b.entries) == 0 {
		return nil
	}
	err := b.drain(b.sorted())
	b.entries, b.data = b.entries[:0], b.data[:0]
	return err
}

// sorted returns the buffer's records in order, valid until it is next changed.
func (b *Buffer) sorted() record.Source {
	b.sort(b.entries, position{})
	rest := b.entries
	return record.SourceFunc(func() (record.Batch, error) {
		if len(rest) == 0 {
			return nil, io.EOF
		}
		n := b.prefetch(rest)
		out := b.out[:0]
		for _, e := range rest[:n] {
			out = append(out, b.record(e)...)
		}
		b.out, rest = out, rest[n:]
		return out, nil
	})
}

// prefetch loads the first batch's worth of entries into the cache, where the
// misses overlap, and returns how many that is.
func (b *Buffer) prefetch(entries []entry) int {
	n, touch := 0, byte(0)
	for size := 0; n < len(entries) && size < record.BatchSize; n++ {
		e := entries[n]
		touch += b.data[e.offset] + b.data[e.offset+e.size/2] + b.data[e.offset+e.size-1]
		size += int(e.size)
	}
	b.touch = touch
	return n
}
