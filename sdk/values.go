package sdk

import (
	"fmt"
	"iter"
	"strconv"
)

// Values streams the values of one key, so a key may have more of them than
// fit in memory. They can be read once; those left unread are skipped.
type Values struct {
	in    *input
	key   []byte
	first bool // the next record is the one that carried the key
	err   error
}

// All yields each value. A record that has none yields an empty one.
func (v *Values) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for {
			value, ok := v.Next()
			if !ok || !yield(value) {
				return
			}
		}
	}
}

// Ints yields each value as an integer. A value that is not one ends the
// loop and fails the job.
func (v *Values) Ints() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for value := range v.All() {
			var n int64
			if len(value) == 1 && value[0]-'0' <= 9 {
				n = int64(value[0] - '0')
			} else if n = v.parseInt(value); v.err != nil {
				return
			}
			if !yield(n) {
				return
			}
		}
	}
}

func (v *Values) parseInt(value []byte) int64 {
	n, err := strconv.ParseInt(string(value), 10, 64)
	if err != nil {
		v.err = fmt.Errorf("value %.200q is not a 64-bit integer", value)
	}
	return n
}

// Next returns the key's next value, or false after the last.
func (v *Values) Next() ([]byte, bool) {
	in := v.in
	if len(in.batch) == 0 && !in.fill() {
		return nil, false
	}
	start, end := headerSize, headerSize+int(le.Uint32(in.batch[4:]))
	if keySize := le.Uint32(in.batch); keySize != sameKey {
		if !v.first {
			return nil, false
		}
		v.first = false
		start += int(keySize)
	}
	value := in.batch[min(start+len("\t"), end):end:end]
	in.batch = in.batch[end:]
	return value, true
}

// nextKey moves to the next key, and reports whether there is one.
func (v *Values) nextKey() bool {
	for _, more := v.Next(); more; _, more = v.Next() {
		continue
	}
	batch := v.in.batch
	if len(batch) == 0 {
		return false
	}
	// The key is copied because its values may outlast the batch.
	v.key = append(v.key[:0], batch[headerSize:headerSize+le.Uint32(batch)]...)
	v.first = true
	return true
}
