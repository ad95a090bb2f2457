package builtin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/motley/motley/internal/record"
)

// A Task is what a reducer may need to know of the task that runs it.
type Task struct {
	Tags        []string // of the job's inputs
	Largest     int      // of those, whose records come last
	BufferBytes int
	Count       func(name string, n int64)
}

// Reduce gives put the result of r over sorted records.
func (r Name) Reduce(t Task, sorted record.Source, put func(record.Batch) error) error {
	switch r.kind() {
	case Identity:
		return record.Each(sorted, put)
	case Distinct:
		return distinct(sorted, put)
	case Join:
		return eachGroup(sorted, newJoiner(t), put)
	case Aggregate:
		return eachGroup(sorted, new(aggregator), put)
	case Top:
		return eachGroup(sorted, r.newTop(), put)
	case meanOfSums:
		return eachGroup(sorted, new(mean), put)
	default:
		return eachGroup(sorted, &folder{reducer: r}, put)
	}
}

// A group is the state of a reducer within one key.
type group interface {
	add(record.Record, *output) error

	// end gives the result, and makes the group ready for another key.
	end(key []byte, out *output)
}

// An output passes records on in batches. It keeps the first error.
type output struct {
	record.Batch
	put func(record.Batch) error
	err error
}

func (o *output) flushIfFull() {
	if len(o.Batch) >= record.BatchSize {
		o.flush()
	}
}

func (o *output) flush() {
	if o.err == nil {
		o.err = o.put(o.Batch)
	}
	o.Batch = o.Batch[:0]
}

func eachGroup(sorted record.Source, g group, put func(record.Batch) error) error {
	var key []byte
	out, started := &output{put: put}, false
	err := record.Each(sorted, func(b record.Batch) error {
		for rec := range b.All() {
			if !started || !bytes.Equal(rec.Key(), key) {
				if started {
					g.end(key, out)
				}
				key, started = append(key[:0], rec.Key()...), true
			}
			if err := g.add(rec, out); err != nil {
				return err
			}
		}
		out.flush()
		return out.err
	})
	if err == nil && started {
		g.end(key, out)
		out.flush()
	}
	return cmp.Or(err, out.err)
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

// A folder is the group of Sum, Count, Min and Max.
type folder struct {
	reducer Name
	total   accumulator
	digits  []byte
}

func (f *folder) add(rec record.Record, _ *output) error {
	if err := f.total.add(f.reducer, f.reducer.operand(rec)); err != nil {
		return f.reducer.badRecord(rec, err)
	}
	return nil
}

func (f *folder) end(key []byte, out *output) {
	f.digits = f.total.appendTo(f.digits[:0])
	out.Batch, f.total = out.AppendPair(key, f.digits), accumulator{}
}

var one = []byte("1")

// operand returns the text of the number that rec contributes.
func (r Name) operand(rec record.Record) []byte {
	if r == Count {
		return one
	}
	return rec.Value()
}

func (r Name) badRecord(rec record.Record, cause error) error {
	hint := ""
	switch numeric := errors.Is(cause, errNotNumber); {
	case numeric && len(rec.Rest()) == 0:
		hint = ", which is a key with no tab and value"
	case numeric && len(rec.Value()) == 0:
		hint = "; --skip-bad-records N leaves out empty values"
	case numeric && bytes.Contains(rec.Value(), tab):
		hint = "; --key-fields N makes more fields the key"
	}
	return fmt.Errorf("%s: %w in record %.200q%s", r, cause, rec.Line(), hint)
}

func emptyRow(rec record.Record) bool { return len(bytes.TrimSpace(rec.Line())) == 0 }
