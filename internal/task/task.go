// Package task runs one attempt: it joins the task's input, guests, combiners
// and output into one pipeline, on the calling goroutine.
//
// It reaches guests and files only through a [Host], and its memory is bounded
// by the job's settings, whatever the input.
package task

import (
	"errors"
	"fmt"
	"io"

	"github.com/motley/motley/internal/arena"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/protocol"
	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/internal/shuffle"
)

// A Host gives an attempt all that lies outside it. The files that it creates
// are its own to close.
type Host interface {
	// RunGuest runs a guest to its end. Reading Stdin or writing Stdout may run
	// another.
	RunGuest(Guest) error

	OpenFile(input.Piece) (input.Handle, error)

	// OpenShuffle returns a partition of a stage's output, in task order.
	OpenShuffle(from plan.StageID, partition int) record.Source

	// The attempt's output is a part of the result, or a shuffle file.
	CreatePart() (io.Writer, error)
	CreateShuffle() (shuffle.File, error)

	CreateSpill() (shuffle.File, error)

	// Advance is told how far the task's split has been read.
	Advance(input.Position)

	// Reduced is told how much of a reducer's sorted input it has been given.
	Reduced(fraction float64)

	// Log takes what guests write to standard error.
	Log([]byte)
}

// A Result is what a successful attempt has to report.
type Result struct {
	Stats       Stats
	Digest      uint64 // of partitioned output
	Description plan.Description
}

type attempt struct {
	plan.Task
	Result
	host   Host
	mem    *arena.Arena
	guests uint64 // how many have been started
}

// Run runs t, with its large buffers in mem.
func Run(t plan.Task, host Host, mem *arena.Arena) (Result, error) {
	a := &attempt{Task: t, host: host, mem: mem}
	var err error
	switch t.Work.Kind {
	case plan.Describe:
		err = a.describe()
	case plan.Sample:
		err = a.sample()
	case plan.Map:
		err = a.withOutput(a.mapInto)
	case plan.Reduce:
		err = a.withOutput(a.reduceInto)
	default:
		err = fmt.Errorf("unknown kind of task %q", t.Work.Kind)
	}
	return a.Result, err
}

func (a *attempt) describe() error {
	err := a.runGuest(a.Work.Program, protocol.Describe, record.Batches(), func(b record.Batch, _ int) error {
		for r := range b.All() {
			value := string(r.Value())
			switch d := &a.Description; string(r.Key()) {
			case "combine":
				d.Combine = fmt.Sprintf("%.100s", value)
			case "reduce":
				d.Reduce = fmt.Sprintf("%.100s", value)
			case "sorted":
				d.Sorted = value == "true"
			case "sort-values":
				d.SortValues = value == "true"
			default:
				return fmt.Errorf("asks for %.100q, which this Motley does not know", r.Key())
			}
		}
		return nil
	})
	if errors.Is(err, protocol.ErrNotSDK) {
		return fmt.Errorf("%w; run a plain filter with --map or --reduce", err)
	}
	return err
}

// mapInto maps the task's split, and closes out.
func (a *attempt) mapInto(out record.Sink) error {
	out = a.withCombiners(out)
	mapper, keyFields := a.Work.Program, 0
	if !mapper.IsGuest() {
		keyFields = a.Work.KeyFields
	}
	data, _ := a.Input(plan.Data) // without one, the split is empty
	lines := input.NewReader(data.Split, a.host.OpenFile, keyFields)
	src := record.SourceFunc(func() (record.Batch, error) {
		b, err := lines.Next()
		a.host.Advance(lines.Position())
		return b, err
	})
	err := a.run(mapper, protocol.Map, src, out)
	a.Stats.InputBytes, a.Stats.InputRecords = lines.Position().Done, lines.Lines()
	if closeErr := lines.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return err
	}
	return out.Close()
}

// reduceInto sorts and reduces the task's partitions, and closes out.
func (a *attempt) reduceInto(out record.Sink) error {
	sorter := a.newSorter()
	in := a.withCombiners(sorter)
	for _, data := range a.Inputs {
		err := record.Each(a.host.OpenShuffle(data.From, data.Partition), func(b record.Batch) error {
			a.Stats.InputBytes += int64(len(b))
			return in.Put(b)
		})
		if err != nil {
			return err
		}
	}
	if err := in.Close(); err != nil {
		return err
	}
	a.Stats.SpilledBytes = sorter.Spilled()
	sorted, given := sorter.Sorted(), 0
	src := record.SourceFunc(func() (record.Batch, error) {
		b, err := sorted.Next()
		given += len(b)
		a.host.Reduced(float64(given) / float64(max(sorter.Size(), 1)))
		return b, err
	})
	if err := a.run(a.Work.Program, protocol.Reduce, src, out); err != nil {
		return err
	}
	return out.Close()
}

// sample maps the task's split, and writes bounds that divide its keys evenly.
func (a *attempt) sample() error {
	sorter := a.newSorter()
	if err := a.mapInto(sorter); err != nil {
		return err
	}
	bounds, err := shuffle.ChooseBounds(sorter.Sorted(), sorter.Size(), a.Work.Partitions)
	if err != nil {
		return err
	}
	return a.withShuffle(shuffle.ByHash(1, 0), func(out record.Sink) error {
		if err := out.Put(bounds); err != nil {
			return err
		}
		return out.Close()
	})
}

func (a *attempt) newSorter() *shuffle.Sorter {
	return shuffle.NewSorter(a.Work.Order, a.mem, a.Settings.BufferBytes, a.host.CreateSpill)
}

// run passes src through a mapper or reducer.
func (a *attempt) run(p plan.Program, phase protocol.Phase, src record.Source, out record.Sink) error {
	put := func(b record.Batch, count int) error {
		a.Stats.EmittedRecords += int64(count)
		return out.Put(b)
	}
	if p.IsGuest() {
		return a.runGuest(p, phase, src, put)
	}
	return p.Builtin.Reduce(src, counting(put))
}

func counting(put func(record.Batch, int) error) func(record.Batch) error {
	return func(b record.Batch) error { return put(b, int(b.Count())) }
}
