package task

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/internal/tuple"
)

// A producer gives put all of its records.
type producer func(put func(record.Batch) error) error

// through returns what steps make of the records of produce.
func (a *attempt) through(steps []plan.Step, produce producer) producer {
	for _, step := range steps {
		before := produce
		produce = func(put func(record.Batch) error) error {
			if step.Program.Builtin != "" {
				return (&fold{step: step}).run(before, put)
			} else if !step.Program.IsGuest() {
				return before(a.rewriter(step, put))
			}
			src, stop := pull(before)
			defer stop()
			return a.operate(step, src, put)
		}
	}
	return produce
}

var errStopped = errors.New("the next step has stopped")

// pull runs produce as a coroutine, since a guest asks for its input.
func pull(produce producer) (_ record.Source, stop func()) {
	var err error
	next, stop := iter.Pull(func(yield func(record.Batch) bool) {
		err = produce(func(b record.Batch) error {
			if len(b) > 0 && !yield(b) {
				return errStopped
			}
			return nil
		})
	})
	return record.SourceFunc(func() (record.Batch, error) {
		if b, ok := next(); ok {
			return b, nil
		}
		return nil, cmp.Or(err, io.EOF)
	}), stop
}

// rewriter returns a step that needs no guest.
func (a *attempt) rewriter(step plan.Step, put func(record.Batch) error) func(record.Batch) error {
	var rewrite func(record.Batch, record.Record) (record.Batch, error)
	switch step.Operator {
	case plan.CheckTuples:
		c := checker{schema: step.Prints}
		rewrite = func(out record.Batch, r record.Record) (record.Batch, error) {
			line, err := c.check(r.Line())
			if err != nil {
				return out, a.reject(fmt.Errorf("%s: the line %.200q is no tuple: %w", step.Activity, r.Line(), err))
			}
			return out.Append(line, 0), nil
		}
	case plan.AddKey:
		rewrite = keyAdder(step)
	default:
		rewrite = dropKey
	}
	var out record.Batch
	return func(b record.Batch) (err error) {
		out = out[:0]
		for r := range b.All() {
			if out, err = rewrite(out, r); err != nil {
				return err
			}
		}
		return put(out)
	}
}

//nolint:unparam // its siblings can fail
func dropKey(out record.Batch, r record.Record) (record.Batch, error) {
	return out.Append(r.Value(), 0), nil
}

func keyAdder(step plan.Step) func(record.Batch, record.Record) (record.Batch, error) {
	keys, reads := step.In.Places(step.Keys), step.In.Places(step.Reads)
	var fields [][]byte
	var line []byte
	return func(out record.Batch, r record.Record) (record.Batch, error) {
		fields = tuple.Split(fields, r.Line())
		for _, place := range keys {
			fields[place] = step.In[place].Type.Canonical(fields[place])
		}
		line = tuple.AppendPicked(line[:0], fields, keys)
		keySize := len(line)
		if len(reads) > 0 {
			line = tuple.AppendPicked(append(line, '\t'), fields, reads)
		}
		if step.Zeros && len(line) == keySize+len("\t") {
			line = append(line, '0')
		}
		if len(line) > record.MaxSize {
			return out, record.ErrTooLong
		}
		return out.Append(line, keySize), nil
	}
}

// checkAtOnce has a reader check its rows, if they go straight to a step that does. Only the
// reader can tell where a bad one lies.
func (a *attempt) checkAtOnce(r *input.Reader, s plan.Source) {
	if steps := a.Work.Steps; len(steps) > 0 && steps[0].Operator == plan.CheckTuples && s.Map.Builtin == builtin.Identity && s.Format.Columns != nil {
		c := checker{schema: steps[0].Prints}
		r.Check = func(line []byte) error {
			if _, err := c.check(line); err != nil {
				return fmt.Errorf("in the row with the values %.200q, %w; skip-bad-records would leave it out", c.fields, err)
			}
			return nil
		}
	}
}

// A checker holds lines to a schema.
type checker struct {
	schema tuple.Schema
	fields [][]byte // of the last line
}

// check returns a line as a relation keeps it.
func (c *checker) check(line []byte) ([]byte, error) {
	if bytes.IndexByte(line, '\r') >= 0 { // which would end the line when it is read again
		line = bytes.ReplaceAll(bytes.TrimSuffix(line, []byte("\r")), []byte("\r"), []byte(`\r`))
	}
	c.fields = tuple.Split(c.fields, line)
	trimmed, err := c.schema.Check(c.fields)
	if trimmed {
		line = bytes.Join(c.fields, []byte("\t"))
	}
	return line, err
}
