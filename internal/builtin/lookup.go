package builtin

import (
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/motley/motley/internal/record"
)

var le = binary.LittleEndian

// A tag is a key of up to inlineKey bytes with its length plus one in the last
// byte, or else a longer key's hash and length. An empty slot has hi == 0.
type tag struct{ lo, hi uint64 }

const (
	inlineKey = 15
	longMark  = 0xff << 56
)

func tagOf(key []byte, seed uint64) tag {
	if len(key) > inlineKey {
		return tag{xxh3.HashSeed(key, seed), longMark | uint64(len(key))}
	}
	var padded [inlineKey + 1]byte
	padded[inlineKey] = byte(copy(padded[:], key) + 1)
	return tag{le.Uint64(padded[:]), le.Uint64(padded[8:])}
}

func (k tag) hash(seed uint64) uint32 {
	hi, lo := bits.Mul64(k.lo^seed^0xa0761d6478bd642f, k.hi^0xe7037ed1a0b428db)
	return uint32((hi ^ lo) * 0x9e3779b97f4a7c15 >> 32)
}

// A lookup is a record on its way into the table. Lookups are made in groups,
// so that their cache misses overlap.
type lookup struct {
	tag
	units int64 // with scale, the value to add
	hash  uint32
	start uint32 // of the record in its batch, above the bits of the scale
}

const (
	scaleBits = 5
	maxOffset = 1 << (32 - scaleBits)

	// slow stands for the scale of a value that has not been read, or is not simply to be added.
	slow = 1<<scaleBits - 1
)

func (l *lookup) offset() uint32 { return l.start >> scaleBits }
func (l *lookup) scale() uint8   { return uint8(l.start & slow) }

const lookahead = 256

// prepare makes lookups of the first records of b, and returns where it stopped.
func (t *Table) prepare(b record.Batch) ([]lookup, int) {
	n, at := 0, 0
	for n < lookahead && at < min(len(b), maxOffset) {
		if t.reducer == Sum || t.reducer == Count {
			if n, at = t.prepareTallies(b, n, at); n == lookahead || at == len(b) {
				break
			}
		}
		// Records that are no tallies tend to come together.
		for range 16 {
			if n < lookahead && at < min(len(b), maxOffset) {
				at += t.prepareOne(b, at, &t.lookups[n])
				n++
			}
		}
	}
	return t.lookups[:n], at
}

// prepareOne makes a lookup of any record, and returns its size.
func (t *Table) prepareOne(b record.Batch, at int, l *lookup) int {
	rec := b[at:].First()
	if key := t.keyOf(rec); len(key) <= inlineKey && cap(key) > inlineKey {
		l.tag = shortTag((*[inlineKey + 1]byte)(key[:inlineKey+1]), uint32(len(key)))
	} else {
		l.tag = tagOf(key, t.seed)
	}
	l.hash, l.start = l.tag.hash(t.seed), uint32(at)<<scaleBits|slow
	if t.reducer == Sum {
		if value, small, err := parseDecimal(rec.Value()); small && err == nil {
			l.units, l.start = value.units, uint32(at)<<scaleBits|uint32(value.scale)
		}
	}
	return len(rec)
}

// shortTag is tagOf for a key that is the start of some bytes.
func shortTag(w *[inlineKey + 1]byte, keySize uint32) tag {
	mask := &inlineMasks[keySize]
	return tag{le.Uint64(w[:]) & mask.lo, le.Uint64(w[8:])&mask.hi | uint64(keySize+1)<<56}
}

// inlineMasks[n] keeps the first n bytes of a tag.
var inlineMasks = func() (masks [inlineKey + 1]tag) {
	for n := range masks {
		masks[n] = tag{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// prepareTallies is prepare for the commonest records: those that add one digit
// under a short key. It stops at any other.
func (t *Table) prepareTallies(b record.Batch, n, at int) (int, int) {
	const window = record.HeaderSize + inlineKey + len("\t0")
	counts, seed := t.reducer == Count, t.seed
	for ; uint(n) < lookahead && at+window <= min(len(b), maxOffset); n++ {
		w := (*[window]byte)(b[at : at+window])
		keySize, size := le.Uint32(w[:]), le.Uint32(w[4:])
		if keySize > inlineKey {
			break
		}
		digit := w[record.HeaderSize+keySize+1] - '0'
		if counts {
			digit = 1
		} else if digit > 9 || size != keySize+uint32(len("\t0")) {
			break
		}
		k, l := shortTag((*[inlineKey + 1]byte)(w[record.HeaderSize:]), keySize), &t.lookups[n]
		l.tag, l.units, l.hash, l.start = k, int64(digit), k.hash(seed), uint32(at)<<scaleBits
		at += record.HeaderSize + int(size)
	}
	return n, at
}

// touch loads the first slot of each lookup, in a loop so short that the
// processor runs on past each cache miss to the next.
//
//go:noinline
func touch(slots []slot, lookups []lookup) (sum uint64) {
	mask := uint32(len(slots) - 1)
	for i := range lookups {
		sum += slots[lookups[i].hash&mask].hi
	}
	return sum
}

// addHits adds each value whose key is in the first slot where it could be, and
// lists the other lookups in missed. A branch between the two would be mispredicted.
func addHits(slots []slot, lookups []lookup, missed *[lookahead]uint8) (misses int) {
	mask := uint32(len(slots) - 1)
	for i := range lookups {
		l := &lookups[i]
		s := &slots[l.hash&mask]
		obstacles := (s.lo ^ l.lo) | (s.hi ^ l.hi) | uint64(s.scale^l.scale()) | uint64(s.units+1<<62)>>63
		miss := int64(obstacles|-obstacles) >> 63 // all ones, or none
		s.units += l.units &^ miss
		missed[uint8(misses)] = uint8(i)
		misses -= int(miss)
	}
	return misses
}
