// Package record defines the one form in which records move: between host and
// guest, through the shuffle and to disk.
//
// A record is a line of bytes whose start is its key. If the line is longer
// than the key, a tab and the value follow. So "a" and "a\t" stay different,
// and printing a record is one copy.
package record

import (
	"encoding/binary"
	"errors"
	"iter"
)

const (
	// MaxSize is the length of the longest line.
	MaxSize = 64 << 20

	// HeaderSize is the length of the two sizes that precede a line.
	HeaderSize = 8

	// BatchSize is the length at which a batch is passed on: small enough to
	// stay in the processor's cache from one step to the next.
	BatchSize = 128 << 10
)

var (
	// ErrTooLong reports a line longer than MaxSize.
	ErrTooLong = errors.New("record is longer than the limit of 64MiB")

	errMalformed = errors.New("malformed batch of records")
)

var le = binary.LittleEndian

// A Record is the key's size and the line's size, as little-endian uint32s,
// and then the line.
type Record []byte

// Line returns the whole text of r.
func (r Record) Line() []byte { return r[HeaderSize:] }

// Key returns the start of the line.
func (r Record) Key() []byte { return r[HeaderSize : HeaderSize+int(le.Uint32(r))] }

// Rest returns what follows the key: nothing, or a tab and the value.
func (r Record) Rest() []byte { return r[HeaderSize+int(le.Uint32(r)):] }

// Value returns what follows the key's tab.
func (r Record) Value() []byte { return r[min(HeaderSize+int(le.Uint32(r))+1, len(r)):] }

// A Batch is a run of whole records.
type Batch []byte

// First returns the record at the start of b.
func (b Batch) First() Record { return Record(b[:HeaderSize+int(le.Uint32(b[4:]))]) }

// All yields the records of b.
func (b Batch) All() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for at := 0; at < len(b); {
			r := b[at:].First()
			if !yield(r) {
				return
			}
			at += len(r)
		}
	}
}

// Count returns the number of records in b.
func (b Batch) Count() int64 {
	var n int64
	for range b.All() {
		n++
	}
	return n
}

// Check counts the records of a batch from an untrusted source. The other
// methods may panic on a batch that it refuses.
func (b Batch) Check() (count int, err error) {
	at := 0
	for ; at+HeaderSize <= len(b); count++ {
		header := (*[HeaderSize]byte)(b[at : at+HeaderSize])
		keySize, size := le.Uint32(header[:]), le.Uint32(header[4:])
		if size > MaxSize {
			return 0, ErrTooLong
		}
		if keySize > size {
			return 0, errMalformed
		}
		at += HeaderSize + int(size)
	}
	if at != len(b) {
		return 0, errMalformed
	}
	return count, nil
}

// Append appends the record whose key is the first keySize bytes of line.
func (b Batch) Append(line []byte, keySize int) Batch {
	return append(b.appendHeader(keySize, len(line)), line...)
}

// AppendPair appends the record key<TAB>value.
func (b Batch) AppendPair(key, value []byte) Batch {
	b = append(b.appendHeader(len(key), len(key)+1+len(value)), key...)
	return append(append(b, '\t'), value...)
}

// AppendParts appends the record whose line is key and then each of rest.
func (b Batch) AppendParts(key []byte, rest ...[]byte) Batch {
	start := len(b)
	b = b.Append(key, len(key))
	for _, part := range rest {
		b = append(b, part...)
	}
	le.PutUint32(b[start+4:], uint32(len(b)-start-HeaderSize))
	return b
}

func (b Batch) appendHeader(keySize, size int) Batch {
	return le.AppendUint64(b, uint64(keySize)|uint64(size)<<32)
}
