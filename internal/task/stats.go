package task

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/motley/motley/internal/record"
)

const (
	maxCounters    = 1000
	maxCounterName = 200

	// A total of tasks names so many counters, and adds up any others under one more name.
	maxTotalCounters = 10_000
	otherCounters    = "(other counters)"

	// MaxSkips is how many skipped records and files are listed.
	MaxSkips = 1000
)

// Stats are the counters of an attempt, or the totals of several.
type Stats struct {
	InputRecords   int64 // lines or rows read from files
	InputBytes     int64
	EmittedRecords int64 // by the mapper or reducer, before any combiner
	OutputBytes    int64
	SpilledBytes   int64
	Counters       map[string]int64 // the user's own, and those of built-ins

	SkippedRecords, SkippedFiles int64  `cbor:",omitempty"`
	Skips                        []Skip `cbor:",omitempty"`

	Status string `cbor:",omitempty"` // the last that a guest reported
	HotKey HotKey // of a reduce; it is not added up
}

// A Skip is a record or file that was left out.
type Skip struct {
	Where string `json:"where"`
	Cause string `json:"cause"`
}

// A HotKey is a key, and about how many bytes its records have.
type HotKey struct {
	Key   string
	Bytes int64
}

// Add adds other to s.
func (s *Stats) Add(other Stats) {
	s.InputRecords += other.InputRecords
	s.InputBytes += other.InputBytes
	s.EmittedRecords += other.EmittedRecords
	s.OutputBytes += other.OutputBytes
	s.SpilledBytes += other.SpilledBytes
	s.SkippedRecords += other.SkippedRecords
	s.SkippedFiles += other.SkippedFiles
	s.list(other.Skips...)
	s.Status = cmp.Or(other.Status, s.Status)
	names := maps.Keys(other.Counters)
	if len(s.Counters)+len(other.Counters) > maxTotalCounters {
		names = slices.Values(slices.Sorted(names)) // so that the same ones always fit
	}
	for name := range names {
		n := other.Counters[name]
		if _, known := s.Counters[name]; !known && len(s.Counters) >= maxTotalCounters {
			name = otherCounters
		}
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

// list keeps the first few of what was skipped.
func (s *Stats) list(skips ...Skip) {
	s.Skips = append(s.Skips, skips[:min(len(skips), MaxSkips-len(s.Skips))]...)
}

// watchKeys finds the key with the most records in a sorted source. It looks only at
// the first of each batch, which costs nothing and is right to within a batch.
func watchKeys(sorted record.Source, hottest *HotKey) record.Source {
	var key []byte
	var run, last int64
	return record.SourceFunc(func() (record.Batch, error) {
		b, err := sorted.Next()
		if err != nil {
			return b, err
		}
		if first := b.First().Key(); !bytes.Equal(first, key) {
			key, run = append(key[:0], first...), 0
		} else if run += last; run > hottest.Bytes {
			*hottest = HotKey{fmt.Sprintf("%.200s", key), run}
		}
		last = int64(len(b))
		return b, nil
	})
}
