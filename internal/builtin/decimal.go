package builtin

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
)

const (
	// maxDigits limits a value, not a total, so that whether a job overflows
	// does not depend on the order in which values meet.
	maxDigits = 38

	// smallDigits is how many digits always fit in an int64.
	smallDigits = 18
)

var (
	errNotNumber = errors.New("the value is not an integer or decimal")
	errOverflow  = errors.New("overflow: the value has more than 38 digits")
)

// A decimal is units / 10^scale. It prints with scale digits after the point.
type decimal struct {
	units int64
	scale uint8
}

// parseDecimal reads text such as "12", "-0.50", " +.5" or "1e-5". If the number is
// valid but not small, only the scale is set.
func parseDecimal(text []byte) (d decimal, small bool, err error) {
	if len(text) > 0 && (text[0]-'0' > 9 || text[len(text)-1]-'0' > 9) {
		text = bytes.TrimSpace(text)
	}
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	digits, point := 0, -1
	for i, c := range text {
		switch {
		case '0' <= c && c <= '9':
			d.units = d.units*10 + int64(c-'0')
			digits++
		case c == '.' && point < 0:
			point = digits
		case c|0x20 == 'e' && digits > 0:
			d, small, err = parseExponent(text[:i], text[i+1:])
			if negative {
				d.units = -d.units
			}
			return d, small, err
		default:
			return d, false, errNotNumber
		}
	}
	switch {
	case digits == 0:
		return d, false, errNotNumber
	case digits > maxDigits:
		return d, false, errOverflow
	case point >= 0:
		d.scale = uint8(digits - point)
	}
	if negative {
		d.units = -d.units
	}
	return d, digits <= smallDigits, nil
}

// parseExponent reads a number as if it had been written out.
func parseExponent(mantissa, exponent []byte) (decimal, bool, error) {
	shift, err := strconv.Atoi(string(exponent))
	if err != nil {
		return decimal{}, false, errNotNumber
	} else if max(shift, -shift) > maxDigits || shift == math.MinInt {
		return decimal{}, false, errOverflow
	}
	whole, fraction, _ := strings.Cut(string(mantissa), ".")
	digits := strings.Repeat("0", max(-shift-len(whole), 0)) + whole + fraction + strings.Repeat("0", max(shift-len(fraction), 0))
	point := max(len(whole)+shift, 0)
	return parseDecimal([]byte(digits[:point] + "." + digits[point:]))
}

func (d decimal) appendTo(dst []byte) []byte {
	if d.scale == 0 {
		return strconv.AppendInt(dst, d.units, 10)
	}
	magnitude := uint64(d.units)
	if d.units < 0 {
		dst, magnitude = append(dst, '-'), -magnitude
	}
	unit := uint64(powerOfTen(d.scale))
	dst = strconv.AppendUint(dst, magnitude/unit, 10)
	// Adding unit supplies the fraction's leading zeros, and a digit to replace.
	point := len(dst)
	dst = strconv.AppendUint(dst, unit+magnitude%unit, 10)
	dst[point] = '.'
	return dst
}

func powerOfTen(n uint8) int64 { return int64(math.Pow10(int(n))) }

// rescale returns the units of d at a scale that is no smaller, if they fit.
func (d decimal) rescale(scale uint8) (units int64, ok bool) {
	if d.scale == scale {
		return d.units, true
	}
	factor := powerOfTen(scale - d.scale)
	units = d.units * factor
	return units, units/factor == d.units
}

// merge combines two small numbers as r does, if the result is small too.
func (r Name) merge(a, b decimal) (decimal, bool) {
	scale := max(a.scale, b.scale)
	x, xFits := a.rescale(scale)
	y, yFits := b.rescale(scale)
	if r == Min || r == Max {
		if r.prefers(cmp.Compare(y, x), b.scale, a.scale) {
			a = b
		}
		return a, xFits && yFits
	}
	sum := x + y
	return decimal{sum, scale}, xFits && yFits && (sum > x) == (y > 0)
}

// prefers reports whether Min or Max takes a challenger that compares so with
// the holder. Of equal numbers the more precise wins, whichever came first.
func (r Name) prefers(comparison int, challengerScale, holderScale uint8) bool {
	if comparison == 0 {
		return challengerScale > holderScale
	}
	return (comparison < 0) == (r == Min)
}

// An accumulator folds numbers exactly, in an int64 for as long as it can.
type accumulator struct {
	started bool
	decimal
	large *big.Rat // if set, the value in place of units
}

func (a *accumulator) add(r Name, text []byte) error {
	d, small, err := parseDecimal(text)
	if err != nil {
		return err
	}
	next := accumulator{started: true, decimal: d}
	if !small {
		next.large, _ = new(big.Rat).SetString(string(bytes.TrimSpace(text))) // parseDecimal has checked it
	}
	if !a.started {
		*a = next
		return nil
	}
	if small && a.large == nil {
		if merged, ok := r.merge(a.decimal, d); ok {
			a.decimal = merged
			return nil
		}
	}
	x, y := a.rat(), next.rat()
	if r != Min && r != Max {
		a.large, a.scale = x.Add(x, y), max(a.scale, d.scale)
	} else if r.prefers(y.Cmp(x), d.scale, a.scale) {
		*a = next
	}
	return nil
}

func (a *accumulator) rat() *big.Rat {
	if a.large != nil {
		return a.large
	}
	return big.NewRat(a.units, powerOfTen(a.scale))
}

func (a *accumulator) appendTo(dst []byte) []byte {
	if a.large != nil {
		return append(dst, a.large.FloatString(int(a.scale))...)
	}
	return a.decimal.appendTo(dst)
}
