package sdktest

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/motley/motley/sdk"
)

// runBuiltin is the plain twin of the host's built-in reducers, which the
// engine's tests hold to it.
func runBuiltin(b sdk.Builtin, sorted []record) (out []record, err error) {
	if n, isTop := strings.CutPrefix(string(b), "top:"); isTop {
		return top(n, slices.DeleteFunc(sorted, record.blank))
	}
	switch b {
	case sdk.Identity:
		return sorted, nil
	case sdk.Distinct:
		return slices.Compact(sorted), nil
	case sdk.Sum, sdk.Min, sdk.Max, sdk.Mean:
		sorted = slices.DeleteFunc(sorted, record.blank)
	case sdk.Count:
	default:
		return nil, fmt.Errorf("unknown built-in reducer %q", b)
	}
	var result number
	var count int64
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
		if result, count = n, count+1; i+1 == len(sorted) || sorted[i+1].key != rec.key {
			text := result.FloatString(result.decimals)
			if b == sdk.Mean {
				text = result.Quo(result.Rat, big.NewRat(count, 1)).FloatString(result.decimals + 6)
				text = regexp.MustCompile(`^-0$`).ReplaceAllString(strings.TrimSuffix(strings.TrimRight(text, "0"), "."), "0")
			}
			out, count = append(out, record{rec.key, "\t" + text}), 0
		}
	}
	return out, nil
}

func (r record) blank() bool { return strings.TrimSpace(r.key+r.rest) == "" }

func top(count string, records []record) (out []record, _ error) {
	n, err := strconv.Atoi(count)
	ranks := map[record]number{}
	for _, rec := range records {
		if err == nil {
			ranks[rec], err = parseNumber(rec.rest[strings.LastIndexByte(rec.rest, '\t')+1:])
		}
	}
	if err != nil {
		return nil, fmt.Errorf("top: %w", err)
	}
	slices.SortFunc(records, func(a, b record) int {
		return cmp.Or(strings.Compare(a.key, b.key), ranks[b].Cmp(ranks[a].Rat), strings.Compare(a.rest, b.rest))
	})
	for i, rec := range records {
		if i < n || records[i-n].key != rec.key {
			out = append(out, rec)
		}
	}
	return out, nil
}

type number struct {
	*big.Rat
	decimals int
}

var numberSyntax = regexp.MustCompile(`^[-+]?(\d*)\.?(\d*)(?:[eE]([-+]?\d{1,3}))?$`)

func parseNumber(text string) (number, error) {
	const maxDigits = 38
	m := numberSyntax.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil || m[1]+m[2] == "" || len(m[1]+m[2]) > maxDigits {
		return number{}, fmt.Errorf("the value is not an integer or decimal of up to %d digits", maxDigits)
	}
	n, _ := new(big.Rat).SetString(m[0]) // the pattern has checked it
	exponent, _ := strconv.Atoi(m[3])    // 0 if there is none
	return number{n, max(len(m[2])-exponent, 0)}, nil
}

func fold(b sdk.Builtin, x, y number) number {
	order := y.Cmp(x.Rat)
	switch {
	case b == sdk.Sum || b == sdk.Count || b == sdk.Mean:
		return number{x.Add(x.Rat, y.Rat), max(x.decimals, y.decimals)}
	case b == sdk.Min && order < 0, b == sdk.Max && order > 0, order == 0 && y.decimals > x.decimals:
		return y
	}
	return x
}
