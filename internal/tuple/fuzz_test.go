package tuple

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func FuzzValuesSurviveALine(f *testing.F) {
	f.Add([]byte("a\tb\\"), []byte(`\t`+"\r\n"))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		line := AppendLine(nil, [][]byte{a, b})
		fields := Split(nil, line)
		if bytes.ContainsAny(line, "\r\n") || len(fields) != 2 || !bytes.Equal(Unescape(fields[0]), a) || !bytes.Equal(Unescape(fields[1]), b) {
			t.Errorf("they became %q", line)
		}
	})
}

// value returns what a field of type t stands for, by the standard library's rules.
func value(t Type, field string) (_ any, valid bool) {
	text := strings.TrimSpace(field)
	switch {
	case !t.Numeric():
		return string(Unescape([]byte(field))), true
	case text == "":
		return nil, true
	case t == Integer:
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil && strings.Trim(text, "0123456789+-.eE") == ""
}

func FuzzEqualValuesAreOneKey(f *testing.F) {
	f.Add("007", " +7 ")
	f.Add("-0.0", "0e5")
	f.Add(`\x`, `\\x`)
	f.Add("9223372036854775808", "1e999")
	f.Add("1e1_0", "1")
	f.Add("0x1p4", "1")
	f.Add("0.3333333333333333", "0."+strings.Repeat("3", 400))
	f.Fuzz(func(t *testing.T, a, b string) {
		if strings.ContainsAny(a+b, "\t\r\n") {
			t.Skip("not two fields of a line")
		}
		for _, kind := range []Type{String, Integer, Float} {
			x, xValid := value(kind, a)
			y, yValid := value(kind, b)
			fields := [][]byte{[]byte(a), []byte(b)}
			_, err := Schema{{"a", kind}, {"b", kind}}.Check(fields)
			if (err == nil) != (xValid && yValid) {
				t.Errorf("as %ss they give %v", kind, err)
			} else if err == nil && slices.Equal(kind.Canonical(fields[0]), kind.Canonical(fields[1])) != (x == y) {
				t.Errorf("as %ss they are the keys %q and %q", kind, kind.Canonical(fields[0]), kind.Canonical(fields[1]))
			}
		}
	})
}
