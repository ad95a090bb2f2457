package tuple

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
	"strings"
)

// Split returns the fields of a line, still escaped, in place of those in dst.
func Split(dst [][]byte, line []byte) [][]byte {
	for dst = dst[:0]; ; {
		tab := bytes.IndexByte(line, '\t')
		if tab < 0 {
			return append(dst, line)
		}
		dst, line = append(dst, line[:tab]), line[tab+1:]
	}
}

// AppendPicked appends the line that has the fields at some places.
func AppendPicked(dst []byte, fields [][]byte, places []int) []byte {
	for i, place := range places {
		if i > 0 {
			dst = append(dst, '\t')
		}
		dst = append(dst, fields[place]...)
	}
	return dst
}

var escapes = [256]byte{'\t': 't', '\n': 'n', '\r': 'r', '\\': '\\'}

// AppendLine appends the line that has these values.
func AppendLine(dst []byte, values [][]byte) []byte {
	for i, value := range values {
		if i > 0 {
			dst = append(dst, '\t')
		}
		dst = AppendEscaped(dst, value)
	}
	return dst
}

// AppendEscaped appends a value as a field.
func AppendEscaped(dst, value []byte) []byte {
	from := 0
	for i, c := range value {
		if escape := escapes[c]; escape != 0 {
			dst, from = append(append(dst, value[from:i]...), '\\', escape), i+1
		}
	}
	return append(dst, value[from:]...)
}

var unescaper = strings.NewReplacer(`\t`, "\t", `\n`, "\n", `\r`, "\r", `\\`, `\`)

// Unescape returns the value of a field. Any other backslash stands for itself.
func Unescape(field []byte) []byte {
	if bytes.IndexByte(field, '\\') < 0 {
		return field
	}
	return []byte(unescaper.Replace(string(field)))
}

// AppendFloat appends the shortest text that reads as x, with no exponent unless it is extreme.
func AppendFloat(dst []byte, x float64) []byte {
	format := byte('f')
	if size := math.Abs(x); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'e'
	}
	return strconv.AppendFloat(dst, x+0, format, -1, 64) // adding zero drops the sign of -0
}

// Canonical returns the one spelling of a checked field, so that 7 and 007 are one key.
func (t Type) Canonical(field []byte) []byte {
	switch {
	case len(field) == 0 || t == Integer && (field[0] > '0' || string(field) == "0"):
	case t == Integer:
		n, _ := strconv.ParseInt(string(field), 10, 64)
		return strconv.AppendInt(nil, n, 10)
	case t == Float:
		x, _ := strconv.ParseFloat(string(field), 64)
		return AppendFloat(nil, x)
	case bytes.IndexByte(field, '\\') >= 0:
		return AppendEscaped(nil, Unescape(field))
	}
	return field
}

// Compare orders two checked numbers.
func (t Type) Compare(a, b []byte) int {
	if t == Integer {
		m, _ := strconv.ParseInt(string(a), 10, 64)
		n, _ := strconv.ParseInt(string(b), 10, 64)
		return cmp.Compare(m, n)
	}
	x, _ := strconv.ParseFloat(string(a), 64)
	y, _ := strconv.ParseFloat(string(b), 64)
	return cmp.Compare(x, y)
}
