package task

import (
	"bytes"
	"math"
	"strconv"

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/internal/tuple"
)

// A fold is a built-in reduce as SQL has it: on floats, and without the missing values. It
// has no combiner, so that the order of adding is that of the input under any plan.
type fold struct {
	step plan.Step

	key, extreme []byte
	started      bool
	count        int64
	sum, lost    float64 // what rounding has taken from sum
	out          record.Batch
}

func (f *fold) run(sorted producer, put func(record.Batch) error) error {
	err := sorted(func(b record.Batch) error {
		f.out = f.out[:0]
		for r := range b.All() {
			if !f.started || !bytes.Equal(r.Key(), f.key) {
				f.end()
				*f = fold{step: f.step, key: append(f.key[:0], r.Key()...), extreme: f.extreme[:0], started: true, out: f.out}
			}
			f.add(r.Value())
		}
		return put(f.out)
	})
	if f.out = f.out[:0]; err != nil {
		return err
	}
	f.end()
	return put(f.out)
}

// add takes a field that has been checked.
func (f *fold) add(value []byte) {
	if len(value) == 0 {
		return
	}
	f.count++
	if name := f.step.Program.Builtin; name == builtin.Min || name == builtin.Max {
		if f.count == 1 || (f.step.In[len(f.step.In)-1].Type.Compare(value, f.extreme) < 0) == (name == builtin.Min) {
			f.extreme = append(f.extreme[:0], value...)
		}
		return
	}
	x, _ := strconv.ParseFloat(string(value), 64)
	large, small := f.sum, x
	if math.Abs(x) > math.Abs(f.sum) {
		large, small = x, f.sum
	}
	f.sum += x
	f.lost += large - f.sum + small
}

func (f *fold) end() {
	value := f.extreme
	switch name := f.step.Program.Builtin; {
	case !f.started:
		return
	case name == builtin.Sum:
		value = tuple.AppendFloat(value, f.sum+f.lost)
	case name == builtin.Mean && f.count > 0:
		value = tuple.AppendFloat(value, (f.sum+f.lost)/float64(f.count))
	}
	f.out = f.out.AppendPair(f.key, value)
}
