package builtin

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/motley/motley/internal/record"
)

// An aggregator is Hadoop Streaming's "aggregate". Each key is a function's name, a colon
// and the key to print.
type aggregator struct {
	function string
	long     int64
	double   float64
	text     string
	counts   map[string]int64
}

const aggregateFunctions = "LongValueSum, LongValueMax, LongValueMin, DoubleValueSum, StringValueMax, StringValueMin, UniqValueCount or ValueHistogram"

func (a *aggregator) add(rec record.Record, _ *output) error {
	first := a.function == ""
	if first {
		function, _, _ := bytes.Cut(rec.Key(), []byte(":"))
		a.function = string(function)
	}
	if err := a.take(string(rec.Value()), first); err != nil || len(a.function) == len(rec.Key()) {
		if errors.As(err, new(*strconv.NumError)) {
			return Aggregate.badRecord(rec, errors.New("the value is not a number of that kind"))
		}
		return Aggregate.badRecord(rec, errors.New("the key does not start with "+aggregateFunctions+", and a colon"))
	}
	return nil
}

func (a *aggregator) take(value string, first bool) (err error) {
	n := int64(1)
	if strings.HasPrefix(a.function, "Long") {
		n, err = strconv.ParseInt(value, 10, 64)
	}
	switch a.function {
	case "LongValueSum":
		if sum := a.long + n; (sum > a.long) != (n > 0) {
			err = &strconv.NumError{Err: strconv.ErrRange}
		}
		a.long += n
	case "LongValueMax", "LongValueMin":
		if first || (n > a.long) == (a.function == "LongValueMax") {
			a.long = n
		}
	case "DoubleValueSum":
		var x float64
		x, err = strconv.ParseFloat(strings.TrimSpace(value), 64)
		a.double += x
	case "StringValueMax", "StringValueMin":
		if first || (value > a.text) == (a.function == "StringValueMax") {
			a.text = value
		}
	case "UniqValueCount", "ValueHistogram":
		if tab := strings.LastIndexByte(value, '\t'); tab >= 0 && a.function == "ValueHistogram" {
			n, err = strconv.ParseInt(value[tab+1:], 10, 64)
			value = value[:tab]
		}
		if first {
			a.counts = map[string]int64{}
		}
		a.counts[value] += n
	default:
		err = errors.ErrUnsupported
	}
	return err
}

func (a *aggregator) end(key []byte, out *output) {
	result := strconv.FormatInt(a.long, 10)
	switch a.function {
	case "DoubleValueSum":
		result = javaDouble(a.double)
	case "StringValueMax", "StringValueMin":
		result = a.text
	case "UniqValueCount":
		result = strconv.Itoa(len(a.counts))
	case "ValueHistogram":
		result = histogram(slices.Sorted(maps.Values(a.counts)))
	}
	out.Batch, *a = out.AppendPair(key[len(a.function)+len(":"):], []byte(result)), aggregator{}
}

// histogram gives how many counts there are, and their least, median, most, mean and deviation.
func histogram(counts []int64) string {
	n := float64(len(counts))
	var sum, squares float64
	for _, c := range counts {
		sum += float64(c)
	}
	for _, c := range counts {
		squares += float64(math.Pow(float64(c)-sum/n, 2))
	}
	return fmt.Sprintf("%d\t%d\t%d\t%d\t%s\t%s", len(counts), counts[0], counts[len(counts)/2], counts[len(counts)-1], javaDouble(sum/n), javaDouble(math.Sqrt(squares/n)))
}

// javaDouble prints as Java does: 2.0, 0.001, 1.0E7.
func javaDouble(x float64) string {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(x))
	}
	digits, exponent := strconv.FormatFloat(x, 'f', -1, 64), ""
	if size := math.Abs(x); size >= 1e7 || size < 1e-3 && size > 0 {
		digits, exponent, _ = strings.Cut(strconv.FormatFloat(x, 'E', -1, 64), "E")
		n, _ := strconv.Atoi(exponent)
		exponent = fmt.Sprint("E", n)
	}
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return digits + exponent
}
