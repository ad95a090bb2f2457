package keys

import (
	"bytes"
	"cmp"

	"github.com/motley/motley/internal/record"
)

// An Order sorts keys by some ranges, and then field by field. The zero Order is that
// of bytes. Different keys never tie, so equal ones stay together.
type Order struct {
	Ranges    []Range `cbor:",omitempty"`
	Separator string  `cbor:",omitempty"` // of fields, if it is not a tab

	// These are for the ranges that say neither, and for what they leave tied.
	Numeric bool `cbor:",omitempty"`
	Reverse bool `cbor:",omitempty"`
}

// IsZero reports whether o is the order of bytes.
func (o Order) IsZero() bool { return o.Ranges == nil && !o.Numeric && !o.Reverse }

var tab = []byte("\t")

// Append appends bytes that sort as key does under o. They are no prefix of another key's.
func (o Order) Append(dst, key []byte) []byte {
	separator := tab
	if o.Separator != "" {
		separator = []byte(o.Separator)
	}
	for _, r := range o.Ranges {
		if !r.Numeric && !r.Reverse {
			r.Numeric, r.Reverse = o.Numeric, o.Reverse
		}
		start := len(dst)
		if part := r.of(key, separator); r.Numeric {
			dst = AppendNumber(dst, part)
		} else {
			dst = appendText(dst, part)
		}
		invert(dst[start:], r.Reverse)
	}
	return o.appendFields(dst, key, separator)
}

func (o Order) appendFields(dst, text, separator []byte) []byte {
	start := len(dst)
	if o.Numeric {
		for field := range bytes.SplitSeq(text, separator) {
			dst = appendText(AppendNumber(dst, field), field)
		}
		dst = append(dst, 0) // before any number
	} else {
		dst = appendText(dst, text)
	}
	invert(dst[start:], o.Reverse)
	return dst
}

// appendText ends text with two zeros, and follows any zero in it with a one.
func appendText(dst, text []byte) []byte {
	for {
		before, after, found := bytes.Cut(text, []byte{0})
		if dst = append(append(dst, before...), 0); !found {
			return append(dst, 0)
		}
		dst, text = append(dst, 1), after
	}
}

func invert(b []byte, wanted bool) {
	if wanted {
		for i := range b {
			b[i] = ^b[i]
		}
	}
}

// Wrap returns a sink that gives next each record as the value of one whose key sorts
// as it does. With values set, the record's value is ordered too.
func (o Order) Wrap(next record.Sink, values bool) record.Sink {
	if o.IsZero() {
		return next
	}
	var key []byte
	return record.Rewrite(next, func(out record.Batch, r record.Record) record.Batch {
		if key = o.Append(key[:0], r.Key()); values {
			key = o.appendFields(key, r.Rest(), tab)
		}
		return out.AppendPair(key, r)
	})
}

// Unwrap undoes Wrap.
func (o Order) Unwrap(src record.Source) record.Source {
	if o.IsZero() {
		return src
	}
	var out record.Batch
	return record.SourceFunc(func() (record.Batch, error) {
		b, err := src.Next()
		out = out[:0]
		for r := range b.All() {
			out = append(out, r.Value()...)
		}
		return out, err
	})
}

// HadoopHash returns the hash by which Hadoop partitions a key: that of its
// KeyFieldBasedPartitioner if o has ranges, and else its default one.
func (o Order) HadoopHash(key []byte) uint32 {
	var hash int32
	add := func(part []byte) {
		for _, c := range part {
			hash = 31*hash + int32(int8(c))
		}
	}
	if o.Ranges == nil {
		hash = 1
		add(key)
	}
	for _, r := range o.Ranges {
		add(r.of(key, []byte(cmp.Or(o.Separator, "\t"))))
	}
	return uint32(hash) &^ (1 << 31)
}
