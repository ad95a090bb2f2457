package plan

import (
	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/tuple"
)

// An Operator is what a [Step] does to tuples.
type Operator string

// The first four run a program, and hold it to a contract.
const (
	// MapTuples makes one tuple of each: the fields that it keeps, then those that are printed.
	MapTuples Operator = "map"

	// SplitTuples makes any number.
	SplitTuples Operator = "split-map"

	// FilterTuples keeps the tuples whose lines are printed.
	FilterTuples Operator = "filter"

	// ReduceTuples makes one of each run of tuples with the same keys.
	ReduceTuples Operator = "reduce"

	// CheckTuples refuses a line that is not a tuple of Prints.
	CheckTuples Operator = "check"

	// AddKey makes a record for the shuffle: the Keys, and then the fields that it Reads.
	AddKey Operator = "add key"

	// DropKey leaves the value of each record.
	DropKey Operator = "drop key"
)

// A Step is one link of the chain that a task's tuples pass through. It names the
// fields of In.
type Step struct {
	Activity string
	Operator Operator

	Program   Program
	Args, Env []string

	In     tuple.Schema
	Keys   []string
	Reads  []string // what the program is given after the keys
	Keeps  []string
	Prints tuple.Schema
	Zeros  bool // AddKey makes a lone missing value 0
}

// Combines reports whether s is a reduce that a job's built-in gives exactly, with its combiner.
func (s Step) Combines() bool {
	return s.Program.Builtin == builtin.Count || s.Program.Builtin == builtin.Sum && s.In.Pick(s.Reads)[0].Type == tuple.Integer
}

// A Query is SQL over a task's sources, each of which is one table.
type Query struct {
	SQL        string
	Parameters map[string]string
	Texts      []string // the parameters that are text, whatever they look like
	Tables     []Table
}

// A Table is a relation as a query knows it.
type Table struct {
	Name   string
	Fields tuple.Schema
}

// A Batching says how to cut a relation into activations.
type Batching struct {
	Tuples int64 // the most in one, unless a group has more
	In     tuple.Schema
	Keys   []string // tuples that agree in these stay together
	Files  []string // the fields whose files an activation reads
}

// A Batch is the tuples from Start to End of one piece of a split.
type Batch struct {
	_          struct{} `cbor:",toarray"`
	Piece      int
	Start, End int64
	Tuples     int64
	Files      []string
}
