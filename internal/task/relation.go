package task

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/query"
	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/internal/tuple"
)

// maxListBytes keeps the batches or names of files that a task reports within one message.
const maxListBytes = 4 << 20

var errLongList = errors.New("one task has met more than the limit of 4 MiB of file names and activations; use fewer files, or more tuples in each activation")

// A nameList gathers the different files that some tuples name.
type nameList struct {
	places []int
	names  []string
	seen   map[string]bool
	size   int
}

func (l *nameList) add(fields [][]byte) error {
	for _, place := range l.places {
		if name := tuple.Unescape(fields[place]); len(name) > 0 && !l.seen[string(name)] {
			l.names = append(l.names, string(name))
			l.seen[string(name)], l.size = true, l.size+len(name)
		}
	}
	if l.size > maxListBytes {
		return errLongList
	}
	return nil
}

// A namingSink reports the files that a part's tuples name.
type namingSink struct {
	record.Sink
	attempt *attempt
	list    nameList
	fields  [][]byte
}

func (a *attempt) withNaming(out record.Sink) record.Sink {
	schema := a.Work.Fields
	if schema.Files() == nil {
		return out
	}
	return &namingSink{Sink: out, attempt: a, list: nameList{places: schema.Places(schema.Files()), seen: map[string]bool{}}}
}

func (s *namingSink) Put(b record.Batch) error {
	for r := range b.All() {
		s.fields = tuple.Split(s.fields, r.Line())
		if err := s.list.add(s.fields); err != nil {
			return err
		}
	}
	return s.Sink.Put(b)
}

func (s *namingSink) Close() error {
	a := s.attempt
	for _, name := range s.list.names {
		if made, isNew := a.files().made(name); isNew {
			a.Made = append(a.Made, made)
		} else {
			a.Named = append(a.Named, name)
		}
	}
	return s.Sink.Close()
}

// divide cuts the task's tuples into batches.
func (a *attempt) divide() error {
	const batchOverhead = 30
	spec := a.Work.Batching
	keys, list := spec.In.Places(spec.Keys), nameList{places: spec.In.Places(spec.Files), seen: map[string]bool{}}
	var fields [][]byte
	var key, last []byte
	var open *plan.Batch
	return a.eachSource(func(*input.Reader, plan.Source) error {
		return record.Each(record.SourceFunc(a.read), func(b record.Batch) error {
			at := a.reader.Position()
			for r := range b.All() {
				fields = tuple.Split(fields, r.Line())
				key, last = tuple.AppendPicked(last[:0], fields, keys), key
				if open == nil || open.Piece != at.Piece || open.Tuples >= spec.Tuples && (len(keys) == 0 || !bytes.Equal(key, last)) {
					a.Batches = append(a.Batches, plan.Batch{Piece: at.Piece, Start: at.Start})
					open, list.names, list.size = &a.Batches[len(a.Batches)-1], nil, list.size+batchOverhead
					clear(list.seen)
				}
				if err := list.add(fields); err != nil {
					return err
				}
				at.Start += int64(len(r.Line()) + len("\n"))
				open.End, open.Tuples, open.Files = at.Start, open.Tuples+1, list.names
			}
			return nil
		})
	})
}

// query runs the task's SQL over its sources.
func (a *attempt) query(put func(record.Batch) error) error {
	fill := func(load query.Loader) error {
		return a.eachSource(func(*input.Reader, plan.Source) error {
			return load(a.source, record.SourceFunc(func() (record.Batch, error) {
				a.host.Report("")
				return a.read()
			}))
		})
	}
	return a.host.RunQuery(func() error {
		return query.Run(*a.Work.Query, a.Settings.MemoryBytes, a.derive(forGuest, 0), fill, func(b record.Batch) error {
			a.host.Report("")
			return put(b)
		})
	})
}

// copyFile makes a part of the task's one file, as it is.
func (a *attempt) copyFile() error {
	p := a.split()[0]
	part, err := a.host.CreatePart()
	if err != nil || p.Size == 0 {
		return err
	}
	src, err := a.host.OpenFile(p)
	if err != nil {
		return err
	}
	a.Stats.InputBytes = p.Size
	a.Stats.OutputBytes, err = io.CopyBuffer(struct{ io.Writer }{part}, io.NewSectionReader(src, 0, p.Size), make([]byte, textWriteSize))
	return cmp.Or(err, src.Close())
}
