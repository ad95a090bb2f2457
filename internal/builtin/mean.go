package builtin

import (
	"bytes"
	"math/big"
	"strconv"

	"github.com/motley/motley/internal/record"
)

// meanPlaces is the most decimal places that a mean has beyond those of its values.
const meanPlaces = 6

// sums is Mean's partial. It gives records whose value is a sum, a tab and a count.
type sums struct {
	counted bool // it is given such records too
	total   decimal
	count   int64
}

func splitSum(rec record.Record) (sum []byte, count int64) {
	tab := bytes.LastIndexByte(rec.Value(), '\t')
	count, _ = strconv.ParseInt(string(rec.Value()[tab+1:]), 10, 64) // sums wrote it
	return rec.Value()[:tab], count
}

func (s *sums) add(rec record.Record, out *output) error {
	text, count := rec.Value(), int64(1)
	if s.counted {
		text, count = splitSum(rec)
	}
	d, small, err := parseDecimal(text)
	if err != nil {
		return Mean.badRecord(rec, err)
	}
	if !small {
		appendSum(out, rec.Key(), text, count)
		return nil
	}
	total, fits := Sum.merge(s.total, d)
	if !fits {
		s.end(rec.Key(), out)
		total = d
	}
	s.total, s.count = total, s.count+count
	return nil
}

func (s *sums) end(key []byte, out *output) {
	if s.count > 0 {
		appendSum(out, key, s.total.appendTo(nil), s.count)
	}
	s.total, s.count = decimal{}, 0
}

func (*sums) size() int { return 0 }

func appendSum(out *output, key, sum []byte, count int64) {
	out.Batch = out.AppendParts(key, tab, sum, strconv.AppendInt([]byte("\t"), count, 10))
}

var tab = []byte("\t")

// A mean is the group of meanOfSums.
type mean struct {
	total accumulator
	count int64
}

func (m *mean) add(rec record.Record, _ *output) error {
	sum, count := splitSum(rec)
	m.count += count
	return m.total.add(Sum, sum)
}

func (m *mean) end(key []byte, out *output) {
	exact := m.total.rat()
	text := []byte(exact.Quo(exact, big.NewRat(m.count, 1)).FloatString(int(m.total.scale) + meanPlaces))
	if text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte(".")); string(text) == "-0" {
		text = text[1:]
	}
	out.Batch, *m = out.AppendPair(key, text), mean{}
}
