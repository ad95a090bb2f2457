// Package builtin holds the mappers and reducers that run in the host.
//
// Most reducers have two halves. [Name.Reduce] gives the result from sorted records.
// A combiner shrinks unsorted records beforehand, on both sides of the shuffle;
// it may leave any of them unmerged, so the result never depends on its size.
package builtin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/motley/motley/internal/arena"
	"github.com/motley/motley/internal/record"
)

// A Name names a built-in. Some take an argument after a colon.
type Name string

// Identity is both a mapper and a reducer.
const Identity Name = "identity"

// The mappers.
const (
	Words   Name = "words"
	Grep    Name = "grep"
	Extract Name = "extract"
	Fields  Name = "fields"
)

// The reducers.
const (
	Sum       Name = "sum"
	Count     Name = "count"
	Min       Name = "min"
	Max       Name = "max"
	Mean      Name = "mean"
	Distinct  Name = "distinct"
	Top       Name = "top"
	Join      Name = "join"
	Aggregate Name = "aggregate" // Hadoop Streaming's

	meanOfSums Name = "mean of sums"
)

// How the built-ins are written.
const (
	Mappers  = "identity, words, grep:RE, extract:RE, fields:NAME,..."
	Reducers = "identity, sum, count, min, max, mean, distinct, top:N, join"
)

func (r Name) kind() Name {
	kind, _, _ := strings.Cut(string(r), ":")
	return Name(kind)
}

func (r Name) argument() string { return strings.TrimPrefix(string(r[len(r.kind()):]), ":") }

// Known reports whether r is meant as a built-in. Its argument may yet be wrong.
func (r Name) Known() bool { return r.maps() || r.reduces() }

func (r Name) maps() bool {
	return r == Identity || r == Words || r.kind() != r && slices.Contains([]Name{Grep, Extract, Fields}, r.kind())
}

func (r Name) reduces() bool {
	return slices.Contains([]Name{Identity, Sum, Count, Min, Max, Mean, Distinct, Join, Aggregate}, r) || r.kind() == Top && r != Top
}

// CheckReducer returns why r cannot reduce, or combine.
func (r Name) CheckReducer(combining bool) (err error) {
	switch {
	case r == "":
	case r.maps() && !r.reduces():
		err = fmt.Errorf("%s is a mapper: use --map", r.kind())
	case !r.reduces():
		err = fmt.Errorf("%.100q is not one of the built-in reducers %s", r, Reducers)
	case combining && (r == Mean || r == Join || r == Aggregate):
		err = fmt.Errorf("%s cannot be a combiner; as a reducer it needs none", r)
	case r.kind() == Top:
		_, _, err = r.parseTop()
	}
	return err
}

// Aggregates reports whether a combiner can shrink the input of r.
func (r Name) Aggregates() bool {
	return r.inTable() || r == Mean || r == meanOfSums || r.kind() == Top
}

func (r Name) inTable() bool { return slices.Contains([]Name{Sum, Count, Min, Max, Distinct}, r) }

// AfterCombiner returns the reducer that completes the work of r's combiner.
func (r Name) AfterCombiner() Name {
	switch r {
	case Count:
		return Sum
	case Mean:
		return meanOfSums
	}
	return r
}

// NeedsSortedValues reports whether Reduce needs each key's values in order.
func (r Name) NeedsSortedValues() bool { return r == Distinct }

// A Combining is what a combiner works with.
type Combining struct {
	// Combiners that feed each other need different seeds: a table empties in the order
	// of its hash, which is the worst order for filling another with that hash.
	Seed uint64

	Memory      *arena.Arena
	BufferBytes int

	// Reject is told of a record that the reducer would refuse, while its place in the
	// input is still known. If it returns nil, the record is left out.
	Reject func(error) error
}

// NewCombiner returns the combiner of a reducer that aggregates. It takes little more
// than BufferBytes.
func (r Name) NewCombiner(c Combining, next record.Sink) record.Sink {
	if r.inTable() {
		return newTable(r, c, next)
	}
	return newGroups(r, c, next)
}
