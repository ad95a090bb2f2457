package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/keys"
)

// The most reducers and tagged inputs that a job may have.
const (
	MaxReducers = 10_000
	MaxSources  = 100
)

// A Request is a map/reduce job as a user asks for it. Sizes and counts that
// are zero are chosen from the data.
type Request struct {
	Settings             Settings
	Map, Combine, Reduce Program

	Sources []Source
	Files   []input.File
	Tasks   int   // of a map stage with no input
	Sample  int64 // how many records of each source to read, if not all

	OutputDir       string
	Compression     Compression
	OutputSeparator string

	SplitSize       int64
	Maps            int // that are wanted, in place of SplitSize
	Reducers        int
	KeyFields       int
	PartitionFields int
	HadoopHash      *keys.Order
	Sorted          bool
	SortValues      bool
	KeyOrder        keys.Order
}

// Check finds the faults that do not depend on an SDK job's description, or on the files.
func (r Request) Check() error {
	err := cmp.Or(r.Combine.Builtin.CheckReducer(true), r.Reduce.Builtin.CheckReducer(false))
	for i := range max(len(r.Sources), 1) {
		s := Work{Program: r.Map, Sources: r.Sources}.Source(i)
		format := s.Format
		if picked := s.Map.Builtin.Columns(); picked != nil {
			if format.Columns = picked; s.Format.Columns != nil {
				err = cmp.Or(err, errors.New("fields names the columns, so it cannot have --columns too"))
			}
		}
		err = cmp.Or(err, builtin.Mapping{Name: s.Map.Builtin, Template: s.Map.Usage.Template}.Check(), format.Check())
		if slices.ContainsFunc(r.Sources[:min(i, len(r.Sources))], func(other Source) bool { return other.Tag == s.Tag }) {
			err = cmp.Or(err, fmt.Errorf("two inputs have the tag %q", s.Tag))
		}
	}
	switch joins := r.Reduce.Builtin == builtin.Join; {
	case err != nil:
		return err
	case len(r.Sources) > MaxSources:
		return fmt.Errorf("a job may have at most %d tagged inputs", MaxSources)
	case joins && len(r.Sources) < 2:
		return errors.New("join needs two or more inputs, each after its own --tag NAME")
	case joins && (r.SortValues || r.Combine.Builtin.NeedsSortedValues()):
		return errors.New("join keeps the order of its inputs, so it cannot have sorted values or the combiner distinct")
	}
	return nil
}

// A Description is what an SDK job says of itself.
type Description struct {
	Combine, Reduce    string // a built-in, "guest" or nothing
	Sorted, SortValues bool
	Numeric, Reverse   bool
	PartitionFields    int
	Format             input.Kind
	Columns            []string
}

// DescribeJob returns the plan that asks an SDK job for its Description.
func DescribeJob(settings Settings, module Module) Job {
	settings.Modules = []Module{module}
	work := Work{Kind: Describe, Program: Program{Module: module, SDK: true}}
	return Job{settings, []Stage{{Tasks: 1, Work: work}}}
}

// UseSDKJob fills in what r leaves open from an SDK job's description.
func (r *Request) UseSDKJob(module Module, d Description) error {
	r.Map = Program{Module: module, SDK: true}
	r.Sorted, r.SortValues = r.Sorted || d.Sorted, r.SortValues || d.SortValues
	r.KeyOrder.Numeric, r.KeyOrder.Reverse = r.KeyOrder.Numeric || d.Numeric, r.KeyOrder.Reverse || d.Reverse
	r.PartitionFields = cmp.Or(r.PartitionFields, d.PartitionFields)
	program := func(name string) Program {
		if name == "guest" {
			return r.Map
		}
		return Program{Builtin: builtin.Name(name)}
	}
	// A job's combiner is written for its own reducer.
	if r.Reduce.IsZero() {
		r.Combine, r.Reduce = cmp.Or(r.Combine, program(d.Combine)), program(d.Reduce)
	}
	r.Sources = r.sources()
	for i := range r.Sources {
		s := &r.Sources[i]
		if !s.Map.IsZero() {
			continue
		}
		if s.Rows = d.Columns != nil; s.Rows && s.Format.Columns != nil && len(s.Format.Columns) != len(d.Columns) {
			return fmt.Errorf("reads the columns %q, so --columns must name as many, to stand for them", d.Columns)
		}
		s.Format = s.Format.Or(input.Format{Kind: d.Format, Columns: d.Columns})
	}
	return r.Check()
}

// sources returns a copy that has at least one.
func (r Request) sources() []Source {
	if len(r.Sources) == 0 {
		return []Source{{}}
	}
	return slices.Clone(r.Sources)
}
