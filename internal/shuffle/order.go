package shuffle

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/motley/motley/internal/record"
)

// An Order says how records with equal keys are sorted.
type Order uint8

const (
	// ByKey keeps records with equal keys in the order they came in.
	ByKey Order = iota
	// ByKeyAndValue sorts them by value.
	ByKeyAndValue
)

func (o Order) compare(a, b record.Record) int {
	c := bytes.Compare(a.Key(), b.Key())
	if c == 0 && o == ByKeyAndValue {
		return bytes.Compare(a.Rest(), b.Rest())
	}
	return c
}

// prefixBytes is how much of a string its prefix holds.
const prefixBytes = 7

// prefixOf returns a number that sorts as s does, as far as it can tell: the
// first bytes of s, then its length up to prefixBytes+1.
func prefixOf(s []byte) uint64 {
	if len(s) > prefixBytes {
		return binary.BigEndian.Uint64(s)&^0xff | (prefixBytes + 1)
	}
	if cap(s) >= 8 {
		return binary.BigEndian.Uint64(s[:8])&^(^uint64(0)>>(8*len(s))) | uint64(len(s))
	}
	var padded [8]byte
	copy(padded[:], s)
	return binary.BigEndian.Uint64(padded[:]) | uint64(len(s))
}

// isWhole reports whether prefix holds all of its string.
func isWhole(prefix uint64) bool { return prefix&0xff <= prefixBytes }

// commonPrefix returns the number of bytes with which a and b both start.
func commonPrefix(a, b []byte) int {
	n, i := min(len(a), len(b)), 0
	for ; i+8 <= n; i += 8 {
		if diff := le.Uint64(a[i:]) ^ le.Uint64(b[i:]); diff != 0 {
			return i + bits.TrailingZeros64(diff)/8
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}
