package builtin

import (
	"errors"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var decimalSyntax = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func FuzzDecimalsFoldExactly(f *testing.F) {
	for _, list := range []string{"12,-0.50, +.5,1e-5", "999999999999999999,.000000000000000001,9e18", "1.5.,1e,0x1,1e99", "-0,1.,00.10E+1"} {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		var values []*big.Rat
		folds, sum := map[Name]*accumulator{Sum: {}, Min: {}, Max: {}}, new(big.Rat)
		for text := range strings.SplitSeq(list, ",") {
			var err error
			for name, a := range folds {
				err = a.add(name, []byte(text))
			}
			switch text = strings.TrimSpace(text); {
			case errors.Is(err, errOverflow) && (len(text) > maxDigits || strings.ContainsAny(text, "eE")):
			case (err == nil) != decimalSyntax.MatchString(text):
				t.Fatalf("%q gives %v", text, err)
			case err == nil:
				value, _ := new(big.Rat).SetString(text)
				values, sum = append(values, value), sum.Add(sum, value)
			}
		}
		if values == nil {
			return
		}
		for name, want := range map[Name]*big.Rat{Sum: sum, Min: slices.MinFunc(values, (*big.Rat).Cmp), Max: slices.MaxFunc(values, (*big.Rat).Cmp)} {
			text := string(folds[name].appendTo(nil))
			if got, ok := new(big.Rat).SetString(text); !ok || got.Cmp(want) != 0 {
				t.Errorf("the %s is %s, not %s", name, text, want.RatString())
			}
		}
	})
}
