package shuffle

import (
	"bytes"
	"math/bits"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/motley/motley/internal/record"
)

// A Partitioner gives each key a partition, the same on every machine and in
// every run.
type Partitioner struct {
	count  int
	fields int
	hash   func(key []byte) uint32 // in place of ours

	// SortKey, if set, gives what stands for a key among the bounds.
	SortKey func(key []byte) []byte

	ranged   bool
	bounds   [][]byte // the lowest key of each partition but the first
	prefixes []uint64 // of the bounds, padded to a power of two
}

// ByHash spreads keys over count partitions by their first fields, or by the
// whole key if fields is 0.
func ByHash(count, fields int) Partitioner {
	return Partitioner{count: count, fields: fields}
}

// ByRemainder puts a key in the partition that is its hash modulo count.
func ByRemainder(count int, hash func(key []byte) uint32) Partitioner {
	return Partitioner{count: count, hash: hash}
}

// ByRange puts keys in order across count partitions, divided at the bounds
// that [ChooseBounds] wrote. With too few bounds the last partitions are empty.
func ByRange(count int, bounds record.Source) (Partitioner, error) {
	p := Partitioner{count: count, ranged: true}
	err := record.Each(bounds, func(b record.Batch) error {
		for r := range b.All() {
			p.bounds = append(p.bounds, bytes.Clone(r.Key()))
			p.prefixes = append(p.prefixes, prefixOf(r.Key()))
		}
		return nil
	})
	for size := 1 << bits.Len(uint(len(p.bounds))); len(p.prefixes) < size; {
		p.prefixes = append(p.prefixes, ^uint64(0))
	}
	return p, err
}

func (p *Partitioner) partition(key []byte) int {
	switch {
	case p.count == 1:
		return 0
	case p.SortKey != nil:
		return p.search(p.SortKey(key))
	case p.hash != nil:
		return int(p.hash(key) % uint32(p.count))
	case p.ranged:
		return p.search(key)
	case p.fields > 0:
		key = record.FirstFields(key, p.fields)
	}
	i, _ := bits.Mul64(xxh3.Hash(key), uint64(p.count))
	return int(i)
}

// search returns how many bounds are at or below key.
func (p *Partitioner) search(key []byte) int {
	// Random keys would mispredict every branch of an ordinary search.
	prefix, below := prefixOf(key), 0
	for step := len(p.prefixes) / 2; step > 0; step /= 2 {
		_, less := bits.Sub64(p.prefixes[below+step-1], prefix, 0)
		below += step & -int(less)
	}
	if p.prefixes[below] != prefix {
		return below
	}
	rest := p.bounds[below:]
	return below + sort.Search(len(rest), func(i int) bool { return bytes.Compare(rest[i], key) > 0 })
}

// maxBoundSize limits the memory that bounds take. Keys that agree for longer
// share a partition.
const maxBoundSize = 4 << 10

// ChooseBounds divides a sorted sample of totalBytes into at most count ranges
// of about equal size, and returns the bounds between them. A key that fills
// more than its share ends its range, and the rest is shared out again.
func ChooseBounds(sample record.Source, totalBytes int64, count int) (record.Batch, error) {
	var (
		bounds record.Batch
		last   []byte
		taken  int64 // by the current range
	)
	err := record.Each(sample, func(b record.Batch) error {
		for r := range b.All() {
			key := r.Key()
			key = key[:min(len(key), maxBoundSize)]
			if count > 1 && taken*int64(count) >= totalBytes && taken > 0 && !bytes.Equal(key, last) {
				bound := key[:commonPrefix(key, last)+1]
				bounds = bounds.Append(bound, len(bound))
				count, totalBytes, taken = count-1, totalBytes-taken, 0
			}
			last = append(last[:0], key...)
			taken += int64(len(r))
		}
		return nil
	})
	return bounds, err
}
