// Package sdk turns a Go program into a Motley job.
//
// A job is a main package that hands its functions to [Main]:
//
//	func main() {
//		sdk.Main(sdk.Job{Map: countWords, Reduce: sdk.Sum})
//	}
//
// Nothing here allocates per record. In return, every slice that a job is
// given is valid only until the call or loop step that received it ends.
//
// The package imports only the standard library. Package sdktest runs a job
// natively, for unit tests and debuggers.
package sdk

import (
	"fmt"
	"io"
	"os"
	"strconv"
)

// A Job holds the functions of one map/reduce program. An error from any of
// them fails the job.
type Job struct {
	// Map is called for each input line, without its line end.
	Map func(line []byte, out *Output) error

	// MapRow takes the place of Map in a job that has Columns.
	MapRow func(row *Row, out *Output) error

	// Columns are the fields of CSV or JSON Lines that MapRow wants.
	Columns []string

	// Format is the job's default for --format: "csv", "tsv", "jsonl" or "whole".
	// Without it, a job with Columns goes by each file's name.
	Format string

	// AfterMap, if set, is called once at the end of each map task.
	AfterMap func(out *Output) error

	// Combine, if set, shrinks map output before the shuffle. It sees any
	// share of a key's values, and Reduce sees what it emits. A built-in
	// Reduce combines by itself.
	Combine Reducer

	// Reduce is called once for each key. Without it, and without Sorted,
	// the job is map-only and keeps input order.
	Reduce Reducer

	// Sorted asks for one key order across all output parts.
	Sorted bool

	// SortValues asks for each key's values in byte order, not input order.
	SortValues bool

	// Numeric and Reverse change the order of keys, and of sorted values. Either
	// implies Sorted, unless the job has PartitionFields.
	Numeric, Reverse bool

	// PartitionFields, if set, sends keys to one reducer if they agree in so many
	// tab-separated fields.
	PartitionFields int
}

// A Reducer is a [Builtin] or a [ReduceFunc].
type Reducer interface {
	// name is what the job's description calls the reducer.
	name() string
}

// A ReduceFunc is called with each key, in byte order, and that key's values.
type ReduceFunc func(key []byte, values *Values, out *Output) error

func (ReduceFunc) name() string { return "guest" }

// A Builtin is a reducer that runs in the host, at native speed.
type Builtin string

// The built-in reducers. Sum, Min and Max are exact on integers and decimals.
const (
	Identity Builtin = "identity"
	Sum      Builtin = "sum"
	Count    Builtin = "count"
	Min      Builtin = "min"
	Max      Builtin = "max"
	Mean     Builtin = "mean"
	Distinct Builtin = "distinct"
)

// Top keeps the n records of each key whose last fields are the largest numbers.
func Top(n int) Builtin { return Builtin("top:" + strconv.Itoa(n)) }

func (b Builtin) name() string { return string(b) }

// Main runs the part of job that the host asks for, and exits if it fails.
// Standard output carries the job's records, so from here on whatever the
// program prints goes to standard error.
func Main(job Job) {
	stdout := os.Stdout
	os.Stdout = os.Stderr
	phase := os.Getenv("MOTLEY_PHASE")
	if phase == "" {
		fmt.Fprintln(os.Stderr, "This is a Motley SDK job, not a plain filter. Run it as: motley run JOB -i INPUT")
		os.Exit(2)
	}
	if err := job.Serve(phase, os.Stdin, stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Serve runs one phase of the guest protocol: describe, map, combine or
// reduce. Jobs call [Main] instead; Serve is for hosts, such as sdktest.
func (j Job) Serve(phase string, stdin io.Reader, stdout io.Writer) error {
	out := newOutput(stdout)
	in := &input{r: stdin, out: out}
	var err error
	switch phase {
	case "describe":
		err = j.describe(out)
	case "map":
		err = j.runMap(in, out)
	case "combine":
		err = runReduce(j.Combine, in, out)
	case "reduce":
		err = runReduce(j.Reduce, in, out)
	default:
		err = fmt.Errorf("unknown phase %q", phase)
	}
	if in.err != nil {
		return in.err
	}
	if err != nil {
		return err
	}
	return out.close()
}
