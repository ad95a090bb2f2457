package keys

import (
	"bytes"
	"cmp"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestNumbersSortExactly(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	number := func() (string, *big.Rat) {
		text := pick("", "-", "+") + pick("0", "00", "1", "01", "9", "10", "99999999999999999999998", "99999999999999999999999") +
			pick("", ".", ".0", ".01", ".1", ".10", ".101") + pick("", "", "e1", "E-2")
		value, _ := new(big.Rat).SetString(text)
		return text, value
	}
	for range 20_000 {
		a, x := number()
		b, y := number()
		if got := bytes.Compare(AppendNumber(nil, []byte(a)), AppendNumber(nil, []byte(b))); got != x.Cmp(y) {
			t.Fatalf("%s and %s compare as %d", a, b, got)
		}
	}
}

func TestOrders(t *testing.T) {
	for _, c := range []struct {
		order  Order
		ranges string
		want   []string
	}{
		{Order{Reverse: true}, "", []string{"b", "a\x01", "a\x00\x00", "a\x00", "a", ""}},
		{Order{Numeric: true}, "", []string{"-1", "a", "a\t9", "a\t10", "b", "01", "1", "2kg"}},
		{Order{Separator: "::"}, "2,2nr 1,1", []string{"b::10", "a::9", "b::9::x", "a", "c::-1"}},
		{Order{Reverse: true}, "1.2,1.3 2n", []string{"azz", "cab\t1", "aab\t2", "b"}},
	} {
		c.order.Ranges, _ = ParseRanges(strings.Fields(c.ranges))
		for seed := range uint64(10) {
			got := slices.Clone(c.want)
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(got), func(i, j int) { got[i], got[j] = got[j], got[i] })
			slices.SortFunc(got, func(a, b string) int {
				return cmp.Compare(string(c.order.Append(nil, []byte(a))), string(c.order.Append(nil, []byte(b))))
			})
			if !slices.Equal(got, c.want) {
				t.Fatalf("%+v gives %q", c.order, got)
			}
		}
	}
}

func TestWrongRangesAreRefused(t *testing.T) {
	for _, text := range []string{"", "0", "1,", "1.0", "1f", "-k1", "1,2,3"} {
		if _, err := ParseRanges([]string{text}); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}
