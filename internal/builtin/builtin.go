// Package builtin holds the reducers that run in the host.
//
// Each has two halves. [Reducer.Reduce] gives the result from sorted records.
// A [Table] shrinks unsorted records beforehand, on both sides of the shuffle;
// it may leave any of them unmerged, so the result never depends on its size.
package builtin

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/motley/motley/internal/record"
)

// A Reducer names a built-in reducer.
type Reducer string

// The built-in reducers.
const (
	Identity Reducer = "identity"
	Sum      Reducer = "sum"
	Count    Reducer = "count"
	Min      Reducer = "min"
	Max      Reducer = "max"
	Distinct Reducer = "distinct"
)

// All lists the built-in reducers.
func All() []Reducer { return []Reducer{Identity, Sum, Count, Min, Max, Distinct} }

// Known reports whether r is a built-in reducer.
func (r Reducer) Known() bool { return slices.Contains(All(), r) }

// Aggregates reports whether a Table can shrink the input of r.
func (r Reducer) Aggregates() bool { return r != "" && r != Identity }

// AfterTable returns the reducer that completes the work of r's Table.
func (r Reducer) AfterTable() Reducer {
	if r == Count {
		return Sum
	}
	return r
}

// NeedsSortedValues reports whether Reduce needs each key's values in order.
func (r Reducer) NeedsSortedValues() bool { return r == Distinct }

// Reduce gives put the result of r over sorted records.
func (r Reducer) Reduce(sorted record.Source, put func(record.Batch) error) error {
	switch r {
	case Identity:
		return record.Each(sorted, put)
	case Distinct:
		return distinct(sorted, put)
	default:
		return r.fold(sorted, put)
	}
}

func distinct(sorted record.Source, put func(record.Batch) error) error {
	var out, last record.Batch
	return record.Each(sorted, func(b record.Batch) error {
		out = out[:0]
		previous := record.Record(last)
		for rec := range b.All() {
			if !bytes.Equal(rec, previous) {
				out = append(out, rec...)
			}
			previous = rec
		}
		last = append(last[:0], previous...)
		return put(out)
	})
}

func (r Reducer) fold(sorted record.Source, put func(record.Batch) error) error {
	var (
		out         record.Batch
		key, digits []byte
		acc         accumulator
	)
	endGroup := func() {
		if acc.started {
			digits = acc.appendTo(digits[:0])
			out = out.AppendPair(key, digits)
		}
	}
	err := record.Each(sorted, func(b record.Batch) error {
		out = out[:0]
		for rec := range b.All() {
			if !acc.started || !bytes.Equal(rec.Key(), key) {
				endGroup()
				key, acc = append(key[:0], rec.Key()...), accumulator{}
			}
			if err := acc.add(r, r.operand(rec)); err != nil {
				return r.badRecord(rec, err)
			}
		}
		return put(out)
	})
	if err != nil {
		return err
	}
	out = out[:0]
	endGroup()
	return put(out)
}

var one = []byte("1")

// operand returns the text of the number that rec contributes.
func (r Reducer) operand(rec record.Record) []byte {
	if r == Count {
		return one
	}
	return rec.Value()
}

func (r Reducer) badRecord(rec record.Record, cause error) error {
	return fmt.Errorf("%s: %w in record %.200q", r, cause, rec.Line())
}
