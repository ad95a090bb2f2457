// Package task runs one attempt: it joins the task's input, guests, combiners
// and output into one pipeline, on the calling goroutine.
//
// It reaches guests and files only through a [Host], and its memory is bounded
// by the job's settings, whatever the input.
package task

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/motley/motley/internal/arena"
	"github.com/motley/motley/internal/builtin"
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

	// RunQuery runs SQL, whose time counts as a guest's does.
	RunQuery(run func() error) error

	OpenFile(input.Piece) (input.Handle, error)

	// OpenShuffle returns a partition of a stage's output, in task order.
	OpenShuffle(from plan.StageID, partition int) record.Source

	// The attempt's output is a part of the result, or a shuffle file.
	CreatePart() (io.Writer, error)
	CreateShuffle() (shuffle.File, error)

	CreateSpill() (shuffle.File, error)

	// KeepFile keeps a file that a guest has made beside the part, and returns it with its digest.
	KeepFile(number int, contents io.Reader) (input.File, error)

	// Advance is told how far the task's split has been read.
	Advance(input.Position)

	// Reduced is told how much of a reducer's sorted input it has been given.
	Reduced(fraction float64)

	// Log takes what guests write to standard error.
	Log([]byte)

	// Report takes a guest's word that it is alive, and its new status if it has one.
	Report(status string)
}

// A Result is what a successful attempt has to report.
type Result struct {
	Stats       Stats
	Digest      uint64 // of partitioned output
	Description plan.Description
	Findings    []input.Finding `cbor:",omitempty"`
	Batches     []plan.Batch    `cbor:",omitempty"`

	// Of a part of a relation: its digest, and the files that it names.
	Sum   string   `cbor:",omitempty"`
	Named []string `cbor:",omitempty"`
	Made  []Made   `cbor:",omitempty"`
}

type attempt struct {
	plan.Task
	Result
	host   Host
	mem    *arena.Arena
	guests uint64 // how many have been started

	fileBytes int64 // of its input

	reader  *input.Reader // of a map
	source  int           // that is being mapped
	tag     string        // of that
	named   *namedFiles
	omitted omissions
}

func newAttempt(t plan.Task, host Host, mem *arena.Arena, omitted omissions) *attempt {
	return &attempt{Task: t, host: host, mem: mem, omitted: omitted, fileBytes: t.Pieces().Size()}
}

// Run runs t, with its large buffers in mem.
func Run(t plan.Task, host Host, mem *arena.Arena) (Result, error) {
	a := newAttempt(t, host, mem, nil)
	err := a.work()
	if omitted := a.diagnose(err); len(omitted) > 0 {
		mem.Reset()
		a = newAttempt(t, host, mem, omitted)
		if err = a.work(); err != nil && a.Stats.SkippedRecords > t.Settings.SkipRecords && errors.As(err, new(guestError)) {
			err = TooManyBad(t.Settings, err.Error())
		}
	}
	return a.Result, err
}

func (a *attempt) work() error {
	switch a.Work.Kind {
	case plan.Describe:
		return a.describe()
	case plan.Survey:
		return a.survey()
	case plan.Divide:
		return a.divide()
	case plan.Copy:
		return a.copyFile()
	case plan.Sample:
		return a.sample()
	case plan.Map:
		return a.withOutput(a.mapInto)
	case plan.Reduce:
		return a.withOutput(a.reduceInto)
	}
	return fmt.Errorf("unknown kind of task %q", a.Work.Kind)
}

// split returns the task's files. Without any it is empty.
func (a *attempt) split() input.Split {
	data, _ := a.Input(plan.Data)
	return data.Split
}

// eachSource gives visit a reader for each source that the split has files of.
func (a *attempt) eachSource(visit func(*input.Reader, plan.Source) error) (err error) {
	r := input.NewReader(a.split(), a.host.OpenFile)
	if a.reader = r; len(a.omitted) > 0 {
		r.Omit = a.omit
	}
	for index := range r.Sources() {
		s := a.Work.Source(index)
		a.source = index
		r.Options, a.tag = input.Options{Format: s.Format, AllColumns: s.AllColumns, Fields: s.Rows, Limit: a.Work.Limit}, s.Tag
		if !s.Map.IsGuest() {
			r.KeyFields = a.Work.KeyFields
		}
		if err = visit(r, s); err != nil {
			break
		}
	}
	return cmp.Or(err, r.Close())
}

// read returns the next records of a map's input, and says how far that is.
func (a *attempt) read() (record.Batch, error) {
	b, err := a.reader.Next()
	a.host.Advance(a.reader.Position())
	return b, err
}

// mapInto maps the task's split, and closes out.
func (a *attempt) mapInto(out record.Sink) error {
	if a.Work.Tagged {
		out = record.Rewrite(out, func(b record.Batch, r record.Record) record.Batch {
			return b.AppendParts(r.Key(), []byte("\t"), []byte(a.tag), r.Rest())
		})
	}
	out = a.withCombiners(out)
	var err error
	if a.Work.Query != nil {
		err = a.emit(a.query, out)
	} else {
		err = a.eachSource(func(r *input.Reader, s plan.Source) error {
			r.Reject = a.skipRecord
			a.checkAtOnce(r, s)
			return a.run(s.Map, protocol.Map, record.SourceFunc(a.read), out)
		})
	}
	if a.reader == nil {
		return err
	}
	a.Stats.InputBytes, a.Stats.InputRecords = a.reader.Position().Done, a.reader.Count()
	for name, n := range a.reader.Counters {
		a.Stats.add(name, n)
	}
	if err != nil {
		return err
	}
	return out.Close()
}

// reduceInto sorts and reduces the task's partitions, and closes out.
func (a *attempt) reduceInto(out record.Sink) error {
	sorter := a.newSorter()
	in := a.withCombiners(a.Work.KeyOrder.Wrap(sorter, a.Work.Order == shuffle.ByKeyAndValue))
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
	unwrapped := a.Work.KeyOrder.Unwrap(record.SourceFunc(func() (record.Batch, error) {
		b, err := sorted.Next()
		given += len(b)
		a.host.Reduced(float64(given) / float64(max(sorter.Size(), 1)))
		return b, err
	}))
	src := watchKeys(unwrapped, &a.Stats.HotKey)
	if err := a.run(a.Work.Program, protocol.Reduce, src, out); err != nil {
		return err
	}
	return out.Close()
}

// sample maps the task's split, and writes bounds that divide its keys evenly.
func (a *attempt) sample() error {
	sorter := a.newSorter()
	if err := a.mapInto(a.Work.KeyOrder.Wrap(sorter, false)); err != nil {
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
	if a.Work.Steps == nil {
		return a.apply(p, phase, src, a.emitter(out))
	}
	return a.emit(func(put func(record.Batch) error) error {
		return a.apply(p, phase, src, func(b record.Batch, _ int) error { return put(b) })
	}, out)
}

// emit passes the records of produce through the task's steps.
func (a *attempt) emit(produce producer, out record.Sink) error {
	return a.through(a.Work.Steps, produce)(counting(a.emitter(out)))
}

func (a *attempt) emitter(out record.Sink) func(record.Batch, int) error {
	allowed := a.allowOutput() // a built-in join or a query can also give too much
	return func(b record.Batch, count int) error {
		if err := allowed.spend(len(b)); err != nil {
			return err
		}
		a.Stats.EmittedRecords += int64(count)
		return out.Put(b)
	}
}

func (a *attempt) apply(p plan.Program, phase protocol.Phase, src record.Source, put func(record.Batch, int) error) error {
	switch {
	case p.IsGuest() || p.Usage.OutputSeparator != "":
		return a.runGuest(p, phase, src, put)
	case phase == protocol.Map:
		return builtin.Mapping{Name: p.Builtin, Template: p.Usage.Template, KeyFields: a.Work.KeyFields, Count: a.Stats.add}.Map(src, counting(put))
	}
	t := builtin.Task{Largest: a.Work.Largest, BufferBytes: a.Settings.BufferBytes, Count: a.Stats.add}
	for _, s := range a.Work.Sources {
		t.Tags = append(t.Tags, s.Tag)
	}
	return p.Builtin.Reduce(t, src, counting(put))
}

func counting(put func(record.Batch, int) error) func(record.Batch) error {
	return func(b record.Batch) error { return put(b, int(b.Count())) }
}
