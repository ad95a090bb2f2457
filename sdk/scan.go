package sdk

import (
	"bytes"
	"iter"
	"math/bits"
)

// The scanners test eight bytes at a time. Each test leaves 0x80 in the bytes
// that pass it.
const (
	ones  = 0x0101010101010101
	highs = 0x80 * ones
	lows  = 0x7f * ones
)

// zeroBytes marks the bytes of x that are zero.
func zeroBytes(x uint64) uint64 {
	return ^((x&lows + lows) | x) & highs
}

// spaceBits has bit i set if byte i of x is ASCII white space.
func spaceBits(x uint64) uint64 {
	low := x & lows
	tabToReturn := (low + (0x80-'\t')*ones) &^ (low + (0x80-'\r'-1)*ones)
	notBlank := low ^ ' '*ones + lows
	marks := (tabToReturn | ^notBlank) &^ x & highs
	return marks * 0x0002040810204081 >> 56 // gathers the marks into one byte
}

// Words yields the words of text: the runs of bytes between ASCII white space
// (space, tab, LF, VT, FF and CR).
func Words(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for at := 0; at < len(text); {
			starts, ends, endsAt, next := findWords(text, at)
			for ; ends != 0; starts, ends = starts&(starts-1), ends&(ends-1) {
				if !yield(slice(text, at+bits.TrailingZeros64(starts), endsAt+bits.TrailingZeros64(ends))) {
					return
				}
			}
			at = next
		}
	}
}

// findWords finds the next few words from text[at], which is not inside one.
// They start at the set bits of starts, counted from at, and end at those of
// ends, counted from endsAt. The search goes on from next.
func findWords(text []byte, at int) (starts, ends uint64, endsAt, next int) {
	w := slice(text, at, len(text))
	if !canOverread(w, 64) {
		return findOneWord(text, at)
	}
	spaces := spaceBits(load(w, 0)) | spaceBits(load(w, 8))<<8 |
		spaceBits(load(w, 16))<<16 | spaceBits(load(w, 24))<<24 |
		spaceBits(load(w, 32))<<32 | spaceBits(load(w, 40))<<40 |
		spaceBits(load(w, 48))<<48 | spaceBits(load(w, 56))<<56
	spaces |= ^uint64(0) << uint(len(w))
	if spaces == 0 {
		return findOneWord(text, at)
	}
	afterSpace := spaces<<1 | 1
	return afterSpace &^ spaces, spaces &^ afterSpace, at, at + bits.Len64(spaces)
}

// findOneWord is findWords for a long word, and for text at the edge of memory.
func findOneWord(text []byte, at int) (starts, ends uint64, endsAt, next int) {
	end := at
	for end+8 <= len(text) && spaceBits(load(text, end)) == 0 {
		end += 8
	}
	for end < len(text) && spaceBits(uint64(text[end])) == 0 {
		end++
	}
	if end == at {
		return 0, 0, at, at + 1
	}
	return 1, 1, end, end + 1
}

// Fields yields the index and text of each field of line, where sep separates
// fields. Empty fields count, so n separators make n+1 fields. Quotes have no
// meaning.
func Fields(line []byte, sep byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for i, at := 0, 0; at <= len(line); i++ {
			end := fieldEnd(line, at, sep)
			if !yield(i, line[at:end:end]) {
				return
			}
			at = end + 1
		}
	}
}

// Field returns the field of line with index n, counting from 0 as [Fields]
// does, and whether line has that many.
func Field(line []byte, sep byte, n int) ([]byte, bool) {
	for i, field := range Fields(line, sep) {
		if i == n {
			return field, true
		}
	}
	return nil, false
}

// fieldEnd returns the place of the first sep from line[at], or len(line).
func fieldEnd(line []byte, at int, sep byte) int {
	for seps := uint64(sep) * ones; at+8 <= len(line); at += 8 {
		if found := zeroBytes(load(line, at) ^ seps); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(line) && line[at] != sep {
		at++
	}
	return at
}

// Contains is [bytes.Contains], made several times faster for WebAssembly. It
// compares only where the first and last bytes of needle both match.
func Contains(text, needle []byte) bool {
	const step = 16
	last := len(needle) - 1
	final := len(text) - last - step // where the last step starts
	if last < 0 || final < 0 {
		return bytes.Contains(text, needle)
	}
	head, tail := uint64(needle[0])*ones, uint64(needle[last])*ones
	for at, misses := 0, 0; ; at = min(at+step, final) {
		low := (load(text, at) ^ head) | (load(text, at+last) ^ tail)
		high := (load(text, at+8) ^ head) | (load(text, at+8+last) ^ tail)
		if zeroBytes(low)|zeroBytes(high) != 0 {
			if bytes.Contains(text[at:at+step+last], needle) {
				return true
			}
			// Repetitive text would make the comparisons quadratic.
			if misses++; misses*len(needle) > len(text) {
				return bytes.Contains(text[at:], needle)
			}
		}
		if at == final {
			return false
		}
	}
}
