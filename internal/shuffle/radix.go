package shuffle

import (
	"math/bits"

	"github.com/motley/motley/internal/record"
)

// An index sorts the records in data by moving only their entries. It sorts on
// a few bytes held in the entry, and goes back to data only where those tie.
type index struct {
	order   Order
	data    record.Batch
	entries []entry
	spare   []entry
}

type entry struct {
	prefix       uint64 // of the sort key, from some position
	offset, size uint32 // of the record
}

const entrySize = 16

// A position is a place in the sort key.
type position struct {
	inValue bool
	depth   int
}

func (x *index) record(e entry) record.Record {
	return record.Record(x.data[e.offset : e.offset+e.size])
}

func (x *index) suffix(e entry, at position) []byte {
	if at.inValue {
		return x.record(e).Rest()[at.depth:]
	}
	return x.record(e).Key()[at.depth:]
}

// sort stably sorts entries that agree before at and hold their prefixes from there.
func (x *index) sort(entries []entry, at position) {
	sortByPrefix(entries, x.spare)
	for len(entries) > 1 {
		n := 1
		for n < len(entries) && entries[n].prefix == entries[0].prefix {
			n++
		}
		if n > 1 {
			x.breakTie(entries[:n], at)
		}
		entries = entries[n:]
	}
}

func (x *index) breakTie(tied []entry, at position) {
	switch {
	case !isWhole(tied[0].prefix):
		at.depth += prefixBytes
	case x.order == ByKeyAndValue && !at.inValue:
		at = position{inValue: true}
	default:
		return
	}
	// Skipping what they all share keeps long keys from deepening the recursion.
	shared := x.suffix(tied[0], at)
	for i := 1; i < len(tied) && len(shared) > 0; i++ {
		shared = shared[:commonPrefix(shared, x.suffix(tied[i], at))]
	}
	at.depth += len(shared)
	for i := range tied {
		tied[i].prefix = prefixOf(x.suffix(tied[i], at))
	}
	x.sort(tied, at)
}

// Runs up to smallRun long are sorted by insertion.
const smallRun = 24

// sortByPrefix is a stable radix sort that starts from the highest bits in
// which the prefixes differ.
func sortByPrefix(entries, spare []entry) {
	switch {
	case len(entries) <= smallRun:
		insertionSort(entries)
	case len(entries) <= 1<<8:
		var counts [1 << 8]uint32
		distribute(entries, spare, counts[:])
	default:
		var counts [1 << 12]uint32
		distribute(entries, spare, counts[:min(len(counts), 1<<bits.Len(uint(len(entries))))])
	}
}

// distribute sorts entries into len(counts) buckets, a power of two, and then
// sorts each bucket.
func distribute(entries, spare []entry, counts []uint32) {
	low, high := entries[0].prefix, entries[0].prefix
	for _, e := range entries {
		low, high = min(low, e.prefix), max(high, e.prefix)
	}
	if low == high {
		return
	}
	shift := uint(max(0, bits.Len64(high-low)-bits.Len(uint(len(counts)-1)))) % 64
	for _, e := range entries {
		counts[(e.prefix-low)>>shift]++
	}
	var next uint32
	for i, n := range counts {
		counts[i], next = next, next+n
	}
	for _, e := range entries {
		slot := &counts[(e.prefix-low)>>shift]
		spare[*slot] = e
		*slot++
	}
	copy(entries, spare)
	var start uint32
	for _, end := range counts {
		if end-start > 1 {
			sortByPrefix(entries[start:end], spare)
		}
		start = end
	}
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}
