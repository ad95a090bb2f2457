// Package flow reads and checks the file that describes a workflow, and rewrites its
// graph where the declared fields allow. It touches no other file, and runs nothing.
package flow

import (
	"cmp"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/tuple"
)

// A Flow is a workflow that has been checked.
type Flow struct {
	Name       string
	Parameters map[string]string
	Activities []*Activity // each after those that it reads
	Outputs    []Output
}

// An Output is a relation that is published when every activity has succeeded.
type Output struct {
	Relation string
	Path     Path
	line     int
}

// An Operator is a kind of activity.
type Operator string

// The operators. Each but Read is also the key that introduces it.
const (
	Read     Operator = "read" // an input
	Job      Operator = "job"
	Map      Operator = Operator(plan.MapTuples)
	SplitMap Operator = Operator(plan.SplitTuples)
	Filter   Operator = Operator(plan.FilterTuples)
	Reduce   Operator = Operator(plan.ReduceTuples)
	SRQuery  Operator = "sr-query"
	MRQuery  Operator = "mr-query"
	Loop     Operator = "loop"
)

// RunsOnTuples reports whether o is one of the four that give tuples to a program.
func (o Operator) RunsOnTuples() bool {
	return o == Map || o == SplitMap || o == Filter || o == Reduce
}

// An Activity makes one relation from others.
type Activity struct {
	Name     string
	Operator Operator
	From     []string // the relations that are divided among its activations
	With     []string // those that each gets whole

	// Gives names its relation. That is Name, unless a filter has changed places with it.
	Gives  string
	Fields tuple.Schema // of that; or nil, if it is only lines
	In     tuple.Schema // of the first of From

	Program   Program // of an operator on tuples, or an SDK job
	SideFiles []Path
	Options   api.JobOptions

	By, Reads, Drops []string
	Adds             tuple.Schema
	Tuples           int // in an activation, or 0 to choose
	Partitions       int // or 0 to choose
	Static           bool

	// Streams says that it runs in the tasks of the activity before it, first tuple first.
	Streams bool
	Passed  []string // the maps that a filter has been moved ahead of

	Input *Input
	Job   *JobPrograms
	Query *plan.Query
	Loop  *Rounds

	line     int
	lines    map[string]int // of each of its keys
	rowLines []int
	counted  bool // a loop's condition reads its counters
}

// An Input is where the tuples of a Read come from. It has one of Paths, Files and Rows.
type Input struct {
	Paths  []Path
	Format input.Format
	Files  []Path // each of which is a tuple
	Rows   [][]string
}

// JobPrograms are those of a map/reduce job.
type JobPrograms struct {
	Map, Combine, Reduce Program
	Maps                 map[string]Program // of single relations
}

// Rounds are what a Loop repeats. Among them, the loop's name stands for the last Next.
type Rounds struct {
	Activities []*Activity
	Next       string
	Limit      int
	Until      *Condition
}

// A Condition compares a counter of an activity with a number.
type Condition struct {
	Activity, Counter, Comparison string
	Number                        int64
}

// Holds reports whether the condition is true of a counter's value.
func (c Condition) Holds(value int64) bool {
	sign := map[int]string{-1: "<", 0: "=", 1: ">"}[cmp.Compare(value, c.Number)]
	if c.Comparison == "!=" {
		return sign != "="
	}
	return strings.Contains(c.Comparison, sign)
}

// A Program is a built-in or a module, or else none.
type Program struct {
	Builtin  builtin.Name
	Module   Path
	Template string
}

func (p Program) String() string { return cmp.Or(string(p.Builtin), p.Module.Text) }

// A Path names a file, a folder or a glob, here or with dfs: or s3:.
type Path struct {
	Text  string
	Given bool // on the command line
}

// In returns p as seen from the working folder, for a workflow whose file is in dir.
func (p Path) In(dir string) string {
	if p.Given || p.Text == "-" || filepath.IsAbs(p.Text) || p.Stored() || strings.HasPrefix(p.Text, "s3://") {
		return p.Text
	}
	return filepath.Join(dir, p.Text)
}

// Key tells p from a path that has the same text, but starts from another folder.
func (p Path) Key() string {
	if p.In("folder") != (Path{Text: p.Text}).In("folder") {
		return "-p " + p.Text
	}
	return p.Text
}

// Base returns the name by which a guest sees a side file.
func (p Path) Base() string { return filepath.Base(strings.TrimPrefix(p.Text, "dfs:")) }

// StoredPath returns the path in the cluster that a stored p stands for.
func (p Path) StoredPath() string { return path.Clean("/" + strings.TrimPrefix(p.Text, "dfs:")) }

// Stored reports whether p is in a cluster.
func (p Path) Stored() bool { return strings.HasPrefix(p.Text, "dfs:") }

// All yields every activity, and after each loop those within it.
func (f *Flow) All() iter.Seq[*Activity] {
	return func(yield func(*Activity) bool) {
		for _, a := range f.Activities {
			for _, one := range append([]*Activity{a}, a.body()...) {
				if !yield(one) {
					return
				}
			}
		}
	}
}

func (a *Activity) body() []*Activity {
	if a.Loop == nil {
		return nil
	}
	return a.Loop.Activities
}

// Needs returns the relations that must be complete before a starts.
func (a *Activity) Needs() []string {
	needs := slices.Concat(a.From, a.With)
	for _, inner := range a.body() {
		for _, name := range inner.Needs() {
			if name != a.Name && !slices.ContainsFunc(a.body(), func(other *Activity) bool { return other.Gives == name }) {
				needs = append(needs, name)
			}
		}
	}
	return needs
}

// Programs returns all that a runs.
func (a *Activity) Programs() []Program {
	programs := []Program{a.Program}
	if j := a.Job; j != nil {
		programs = append(programs, j.Map)
		for _, name := range a.From {
			programs = append(programs, j.Maps[name])
		}
		programs = append(programs, j.Combine, j.Reduce)
	}
	return slices.DeleteFunc(programs, func(p Program) bool { return p == Program{} })
}

// Request returns the request of a Job, which lacks its files and its modules' contents.
// formats has that of each relation that it reads.
func (a *Activity) Request(formats []input.Format, module func(Path) plan.Module) plan.Request {
	program := func(p Program) plan.Program {
		made := plan.Program{Builtin: p.Builtin, Usage: plan.Usage{Template: p.Template}}
		if p.Module.Text != "" {
			made.Module = module(p.Module)
		}
		return made
	}
	r := a.Options.Request()
	r.Combine, r.Reduce, r.Map = program(a.Job.Combine), program(a.Job.Reduce), program(a.Job.Map)
	for i, name := range a.From {
		source := plan.Source{Format: formats[i], Map: program(a.Job.Maps[name])}
		if len(a.From) > 1 {
			source.Tag = name
		}
		r.Sources = append(r.Sources, source)
	}
	return r
}

// Format returns how the files of a's relation are read.
func (a *Activity) Format() input.Format {
	switch {
	case a.Fields != nil:
		return input.Format{Kind: input.Tuples, Names: a.Fields.Names()}
	case a.Input != nil:
		return a.Input.Format
	}
	return input.Format{}
}

// A Chain is activities that run in the same tasks, each on what the one before gives.
type Chain []*Activity

// Last returns the activity whose relation is kept.
func (c Chain) Last() *Activity { return c[len(c)-1] }

// Chains groups activities that are in order.
func Chains(activities []*Activity) (chains []Chain) {
	for _, a := range activities {
		if !a.Streams {
			chains = append(chains, Chain{a})
			continue
		}
		i := slices.IndexFunc(chains, func(c Chain) bool { return c.Last().Gives == a.From[0] })
		chains[i] = append(chains[i], a)
	}
	return chains
}

// Needs returns the relations that must be complete before c starts.
func (c Chain) Needs() []string {
	needs := c[0].Needs()
	for _, a := range c[1:] {
		needs = append(needs, a.With...)
	}
	return needs
}
