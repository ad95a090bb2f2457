package task

import (
	"bytes"
	"fmt"
	"strconv"
)

const (
	maxCounters    = 1000
	maxCounterName = 200
)

// Stats are the counters of an attempt, or the totals of several.
type Stats struct {
	InputRecords   int64 // lines read from files
	InputBytes     int64
	EmittedRecords int64 // by the mapper or reducer, before any combiner
	OutputBytes    int64
	SpilledBytes   int64
	Counters       map[string]int64 // the user's own
}

// Add adds other to s.
func (s *Stats) Add(other Stats) {
	s.InputRecords += other.InputRecords
	s.InputBytes += other.InputBytes
	s.EmittedRecords += other.EmittedRecords
	s.OutputBytes += other.OutputBytes
	s.SpilledBytes += other.SpilledBytes
	for name, n := range other.Counters {
		s.add(name, n)
	}
}

func (s *Stats) add(name string, n int64) {
	if s.Counters == nil {
		s.Counters = map[string]int64{}
	}
	s.Counters[name] += n
}

// count adds to a counter on a guest's word.
func (s *Stats) count(name string, n int64) error {
	if len(name) > maxCounterName {
		return fmt.Errorf("the name of counter %.50q is longer than the limit of %d bytes", name, maxCounterName)
	}
	if s.add(name, n); len(s.Counters) > maxCounters {
		return fmt.Errorf("uses more than the limit of %d counters", maxCounters)
	}
	return nil
}

// A reporter takes a guest's standard error. It counts the lines that read
// reporter:counter:GROUP,NAME,N, as Hadoop Streaming does, and logs the rest.
type reporter struct {
	stats *Stats
	log   func([]byte)
	line  []byte // the start of a line that may yet be a counter's
	plain bool   // the current line is not
}

var counterPrefix = []byte("reporter:counter:")

func (r *reporter) Write(p []byte) (int, error) {
	for text := range bytes.Lines(p) {
		ended := text[len(text)-1] == '\n'
		if r.plain {
			r.log(text)
			r.plain = !ended
			continue
		}
		r.line = append(r.line, text...)
		n := min(len(r.line), len(counterPrefix))
		if !bytes.Equal(r.line[:n], counterPrefix[:n]) || len(r.line) > 2*maxCounterName {
			r.log(r.line)
			r.line, r.plain = r.line[:0], !ended
		} else if ended {
			if err := r.Close(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

// Close ends the current line.
func (r *reporter) Close() error {
	line := r.line
	r.line = r.line[:0]
	report, isCounter := bytes.CutPrefix(bytes.TrimSpace(line), counterPrefix)
	fields := bytes.Split(report, []byte(","))
	n, err := strconv.ParseInt(string(bytes.TrimSpace(fields[len(fields)-1])), 10, 64)
	if isCounter && len(fields) == 3 && err == nil {
		return r.stats.count(string(fields[0])+"."+string(fields[1]), n)
	}
	r.log(line)
	return nil
}
