package optimize

import (
	"math/big"
	"testing"
)

// plainLEB128 reads a number of any length. Its size is 0 if it does not end.
func plainLEB128(data []byte, signed bool) (n *big.Int, size int) {
	n = new(big.Int)
	for i, c := range data {
		group := int64(c & 0x7f)
		if signed && c&0xc0 == 0x40 {
			group -= 0x80
		}
		if n.Add(n, new(big.Int).Lsh(big.NewInt(group), uint(7*i))); c < 0x80 {
			return n, i + 1
		}
	}
	return n, 0
}

// A number that the reader takes is written again, so a wrong one would change the module.
func FuzzNumbersAreReadRightOrRefused(f *testing.F) {
	for _, data := range []string{"\x40", "\xc0\x00", "\xff\xff\xff\xff\x0f", "\xff\xff\xff\xff\x1f", "\x80", "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x02"} {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		check := func(signed bool, longest, bits int, read func(*reader) int64) {
			r := reader{data: data}
			got := big.NewInt(read(&r))
			want, size := plainLEB128(data, signed)
			if r.bad && 0 < size && size <= longest && want.BitLen() <= bits || !r.bad && (got.Cmp(want) != 0 || r.at != size) {
				t.Errorf("got %v in %d bytes, bad: %t; want %v in %d", got, r.at, r.bad, want, size)
			}
		}
		check(true, 10, 63, (*reader).signed)
		check(false, 5, 32, func(r *reader) int64 { return int64(r.unsigned()) })
	})
}

func FuzzInstructionsAreWrittenAsRead(f *testing.F) {
	f.Add([]byte("\x02\x40\x20\x00\x0e\x01\x00\x01\x0b\x42\x7f\x37\x03\x08\xfc\x0a\x00\x00\x44\x00\x00\x00\x00\x00\x00\xf0\x3f"))
	f.Fuzz(func(t *testing.T, code []byte) {
		for r := (reader{data: code}); !r.done(); {
			in := r.instruction()
			again := reader{data: in.appendTo(nil)}
			if got := again.instruction(); !r.bad && (got != in || again.bad || !again.done()) {
				t.Errorf("%+v is written as %x, which is %+v", in, again.data, got)
			}
		}
	})
}
