package sdktest

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/motley/motley/sdk"
)

// runBuiltin is the plain twin of the host's built-in reducers, which the
// engine's tests hold to it.
func runBuiltin(b sdk.Builtin, sorted []record) (out []record, err error) {
	switch b {
	case sdk.Identity:
		return sorted, nil
	case sdk.Distinct:
		return slices.Compact(sorted), nil
	case sdk.Sum, sdk.Min, sdk.Max:
		sorted = slices.DeleteFunc(sorted, func(r record) bool { return strings.TrimSpace(r.key+r.rest) == "" })
	case sdk.Count:
	default:
		return nil, fmt.Errorf("unknown built-in reducer %q", b)
	}
	var result number
	for i, rec := range sorted {
		n := number{big.NewRat(1, 1), 0}
		if b != sdk.Count {
			if n, err = parseNumber(rec.rest); err != nil {
				return nil, fmt.Errorf("%s: %w in record %q", b, err, rec.key+rec.rest)
			}
		}
		if i > 0 && rec.key == sorted[i-1].key {
			n = fold(b, result, n)
		}
		if result = n; i+1 == len(sorted) || sorted[i+1].key != rec.key {
			out = append(out, record{rec.key, "\t" + result.FloatString(result.decimals)})
		}
	}
	return out, nil
}

type number struct {
	*big.Rat
	decimals int
}

var numberSyntax = regexp.MustCompile(`^[-+]?(\d*)\.?(\d*)$`)

func parseNumber(text string) (number, error) {
	const maxDigits = 38
	m := numberSyntax.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil || m[1]+m[2] == "" || len(m[1]+m[2]) > maxDigits {
		return number{}, fmt.Errorf("the value is not an integer or decimal of up to %d digits", maxDigits)
	}
	n, _ := new(big.Rat).SetString(m[0]) // the pattern has checked it
	return number{n, len(m[2])}, nil
}

func fold(b sdk.Builtin, x, y number) number {
	order := y.Cmp(x.Rat)
	switch {
	case b == sdk.Sum || b == sdk.Count:
		return number{x.Add(x.Rat, y.Rat), max(x.decimals, y.decimals)}
	case b == sdk.Min && order < 0, b == sdk.Max && order > 0, order == 0 && y.decimals > x.decimals:
		return y
	}
	return x
}
