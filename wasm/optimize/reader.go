package optimize

import (
	"encoding/binary"
	"math"
)

// A reader walks through part of a module. Once it meets anything that it does
// not know, it is bad, and at its end.
type reader struct {
	data []byte
	at   int
	bad  bool
}

func (r *reader) done() bool { return r.at == len(r.data) }

func (r *reader) require(ok bool) {
	if !ok {
		r.at, r.bad = len(r.data), true
	}
}

func (r *reader) byte() byte {
	if r.require(!r.done()); r.bad {
		return 0
	}
	r.at++
	return r.data[r.at-1]
}

func (r *reader) bytes(n uint64) []byte {
	if r.require(n <= uint64(len(r.data)-r.at)); r.bad {
		return nil
	}
	r.at += int(n)
	return r.data[r.at-int(n) : r.at]
}

// sized reads a length, and then that many bytes.
func (r *reader) sized() []byte { return r.bytes(r.unsigned()) }

func appendSized(dst, content []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(content))), content...)
}

// unsigned reads a 32-bit LEB128 number.
func (r *reader) unsigned() uint64 {
	n, size := binary.Uvarint(r.data[r.at:])
	if r.require(size > 0 && n <= math.MaxUint32); r.bad {
		return 0
	}
	r.at += size
	return n
}

// signed reads a signed LEB128 number, which is not what binary.Varint reads.
func (r *reader) signed() (n int64) {
	for shift := 0; shift < 64; shift += 7 {
		c := r.byte()
		if c < 0x80 {
			r.require(shift < 63 || c == 0 || c == 0x7f) // the tenth byte holds only the sign
			return n | int64(int8(c<<1)>>1)<<shift
		}
		n |= int64(c&0x7f) << shift
	}
	r.require(false)
	return 0
}

func appendSigned(dst []byte, n int64) []byte {
	for ; n < -0x40 || n >= 0x40; n >>= 7 {
		dst = append(dst, byte(n)|0x80)
	}
	return append(dst, byte(n)&0x7f)
}
