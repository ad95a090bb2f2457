package tuple

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func random(r *rand.Rand, alphabet string, most int) (text []byte) {
	for range r.IntN(most) {
		text = append(text, alphabet[r.IntN(len(alphabet))])
	}
	return text
}

func TestValuesSurviveALine(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		values := [][]byte{random(r, "\\\t\n\rtnx\xff", 6), random(r, "\\\tt", 6)}
		line := AppendLine(nil, values)
		if bytes.ContainsAny(line, "\r\n") || !slices.EqualFunc(Split(nil, line), values, func(field, value []byte) bool { return bytes.Equal(Unescape(field), value) }) {
			t.Fatalf("%q became %q", values, line)
		}
	}
}

func TestNumbersAreThoseOfStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for i := range 50_000 {
		text := random(r, []string{"0019-+.eE", "0123456789"}[i%2], []int{7, 22}[i%2])
		n, intErr := strconv.ParseInt(string(text), 10, 64)
		x, floatErr := strconv.ParseFloat(string(text), 64)
		if len(text) > 0 && (Integer.isNumber(text) != (intErr == nil) || Float.isNumber(text) != (floatErr == nil)) {
			t.Fatalf("%q is misjudged", text)
		}
		if intErr == nil && string(Integer.Canonical(text)) != strconv.FormatInt(n, 10) || floatErr == nil && !bytes.Equal(Float.Canonical(text), AppendFloat(nil, x)) {
			t.Fatalf("%q is not made canonical", text)
		}
	}
	if got := Float.Canonical([]byte("-0.0")); string(got) != "0" {
		t.Errorf("minus zero is the key %q", got)
	}
}
