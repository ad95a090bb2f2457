package keys

import (
	"bytes"
	"math/big"
	"regexp"
	"strings"
	"testing"
)

var leadingNumber = regexp.MustCompile(`^[ \t]*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?0*(\d+))?)`)

func plainNumber(t *testing.T, text string) *big.Rat {
	t.Helper()
	m := leadingNumber.FindStringSubmatch(text)
	if m == nil {
		return new(big.Rat)
	}
	if len(m[2]) > 4 {
		t.Skip("too large to write out")
	}
	value, _ := new(big.Rat).SetString(m[1])
	return value
}

func FuzzNumbersSortByValue(f *testing.F) {
	f.Add("-0.0", "kg")
	f.Add(" 1e3 m", "+1000.")
	f.Add("-.05E-2", "-99999999999999999999998")
	f.Fuzz(func(t *testing.T, a, b string) {
		if got := bytes.Compare(AppendNumber(nil, []byte(a)), AppendNumber(nil, []byte(b))); got != plainNumber(t, a).Cmp(plainNumber(t, b)) {
			t.Errorf("they compare as %d", got)
		}
	})
}

// If one key's form were the start of another's, what follows it could part equal keys.
func FuzzDifferentKeysNeverTie(f *testing.F) {
	f.Add("2,2nr 1.2,1.3", "::", true, false, "a::09", "a::9")
	f.Add("1.9,2.1r", "", false, true, "a\x00", "a")
	f.Fuzz(func(t *testing.T, ranges, separator string, numeric, reverse bool, a, b string) {
		parsed, err := ParseRanges(strings.Fields(ranges))
		if err != nil {
			return
		}
		order := Order{parsed, separator, numeric, reverse}
		x, y := order.Append(nil, []byte(a)), order.Append(nil, []byte(b))
		if (bytes.HasPrefix(x, y) || bytes.HasPrefix(y, x)) != (a == b) {
			t.Errorf("they become %q and %q", x, y)
		}
	})
}
