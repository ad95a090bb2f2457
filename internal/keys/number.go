package keys

import (
	"bytes"
	"encoding/binary"
	"strconv"
)

// The first byte of an encoded number.
const (
	negative = 1 + iota
	zero
	positive
)

// AppendNumber appends bytes that sort as the number with which text starts. As for
// sort -n, that is zero if it starts with none. Numbers of any length are exact.
func AppendNumber(dst, text []byte) []byte {
	text = bytes.TrimLeft(text, " \t")
	minus := len(text) > 0 && text[0] == '-'
	if minus || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	whole, text := leadingDigits(text)
	var fraction []byte
	if len(text) > 0 && text[0] == '.' {
		fraction, text = leadingDigits(text[1:])
	}
	whole = bytes.TrimLeft(whole, "0")
	exponent := len(whole)
	if len(whole) == 0 {
		significant := bytes.TrimLeft(fraction, "0")
		exponent, fraction = len(significant)-len(fraction), significant
	}
	if len(whole)+len(fraction) == 0 {
		return append(dst, zero)
	}
	if len(text) > 1 && text[0]|0x20 == 'e' {
		_, rest := leadingDigits(text[2:])
		if n, err := strconv.ParseInt(string(text[1:len(text)-len(rest)]), 10, 16); err == nil {
			exponent += int(n)
		}
	}
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(append(dst, positive), uint32(exponent+1<<30))
	digits := len(dst)
	dst = append(append(dst, whole...), fraction...)
	dst = append(dst[:digits+len(bytes.TrimRight(dst[digits:], "0"))], 0)
	if invert(dst[start:], minus); minus {
		dst[start] = negative
	}
	return dst
}

func leadingDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}
