package shuffle

import (
	"fmt"

	"github.com/motley/motley/internal/arena"
	"github.com/motley/motley/internal/record"
)

// maxFanIn is the most runs that are merged at once.
const maxFanIn = 128

// A Sorter is a sink that sorts any number of records, stably. What its buffer
// cannot hold goes to one spill file as sorted runs.
type Sorter struct {
	buffer     *Buffer
	mergeBytes int
	newSpill   func() (File, error)
	spill      File
	out        *appender
	runs       []run
	putBytes   int64
}

// A run is a sorted part of the spill file.
type run struct {
	chunks  []extent
	largest int // the memory it takes to read the run
}

// NewSorter returns a Sorter that sorts in bufferBytes, and calls newSpill at
// most once.
func NewSorter(order Order, mem *arena.Arena, bufferBytes int, newSpill func() (File, error)) *Sorter {
	s := &Sorter{mergeBytes: bufferBytes / 4, newSpill: newSpill}
	s.buffer = NewBuffer(order, mem, bufferBytes, func(sorted record.Source) error {
		r, err := s.writeRun(sorted)
		s.runs = append(s.runs, r)
		return err
	})
	return s
}

// Put adds the records of b.
func (s *Sorter) Put(b record.Batch) error {
	s.putBytes += int64(len(b))
	return s.buffer.Put(b)
}

// Close merges runs until those that are left can be merged at once.
func (s *Sorter) Close() error {
	for s.fanIn(s.runs) < len(s.runs) {
		// Only neighbours are merged, which keeps equal keys in order.
		var merged []run
		for rest := s.runs; len(rest) > 0; {
			n := s.fanIn(rest)
			r, err := s.writeRun(merge(s.buffer.order, s.open(rest[:n])))
			if err != nil {
				return err
			}
			merged, rest = append(merged, r), rest[n:]
		}
		s.runs = merged
	}
	return nil
}

// Sorted returns the records of a closed Sorter.
func (s *Sorter) Sorted() record.Source {
	return merge(s.buffer.order, append(s.open(s.runs), s.buffer.sorted()))
}

// Size returns the length of all the records that were added.
func (s *Sorter) Size() int64 { return s.putBytes }

// Spilled returns how many bytes were written to the spill file.
func (s *Sorter) Spilled() int64 {
	if s.out == nil {
		return 0
	}
	return s.out.end
}

// fanIn returns how many of the first runs can be read together.
func (s *Sorter) fanIn(runs []run) int {
	memory := 0
	for n, r := range runs {
		if memory += r.largest; n == maxFanIn || n >= 2 && memory > s.mergeBytes {
			return n
		}
	}
	return len(runs)
}

func (s *Sorter) open(runs []run) []record.Source {
	var sources []record.Source
	for _, r := range runs {
		sources = append(sources, &chunkReader{file: s.spill, chunks: r.chunks})
	}
	return sources
}

func (s *Sorter) writeRun(sorted record.Source) (r run, err error) {
	if s.spill == nil {
		if s.spill, err = s.newSpill(); err != nil {
			return r, fmt.Errorf("spill: %w", err)
		}
		s.out = newAppender(s.spill, 0)
	}
	err = record.Each(sorted, func(b record.Batch) error {
		e, err := s.out.add(b)
		r.chunks, r.largest = append(r.chunks, e), max(r.largest, len(b))
		return err
	})
	if err == nil {
		err = s.out.Flush()
	}
	if err != nil {
		return r, fmt.Errorf("spill: %w", err)
	}
	return r, nil
}
