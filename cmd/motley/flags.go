package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/wasm"
)

// maxGuestText limits arguments and environment, which travel with every task.
const maxGuestText = 1 << 20

// runOptions is the command line of "motley run".
type runOptions struct {
	job                     string
	mapper, combine, reduce string
	inputs, sideFiles       []string
	output, scratch         string
	overwrite               bool
	cpus                    int
	quiet, verbose          bool

	request plan.Request // the parts that the command line gives as they are
}

func runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run [JOB] -i PATH [flags] [-- ARGUMENTS]",
		Short: "Run a map/reduce job on this machine",
		Long: `Run a map/reduce job on this machine.

JOB is an SDK job. A PROGRAM is a plain WASI filter or one of the built-ins:
identity, sum, count, min, max, distinct. Give a job or a filter as a .wasm file,
or as a folder of Go code, which is built. ARGUMENTS go to every guest.`,
		Example: `  motley run ./examples/wordcount -i book.txt
  motley run --map parse.wasm --reduce sum -i logs/ -o counts
  motley run ./examples/grep -i 'logs/*.gz' -- needle`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.complete(cmd, args); err != nil {
				return err
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			return run(ctx, o)
		},
	}
	o.define(cmd)
	return cmd
}

func (o *runOptions) define(cmd *cobra.Command) {
	r, s := &o.request, &o.request.Settings
	s.MemoryBytes, s.BufferBytes = 512<<20, 128<<20
	f := cmd.Flags()
	f.SortFlags = false
	f.StringArrayVarP(&o.inputs, "input", "i", nil, "file, folder or glob at `PATH`, or - for stdin; repeatable")
	f.StringVarP(&o.output, "output", "o", "", "write parts to the folder `PATH`, not to stdout")
	f.BoolVar(&o.overwrite, "overwrite", false, "replace an earlier job's output, once the new one is complete")
	f.StringVar(&o.mapper, "map", "", "map with `PROGRAM` (default identity)")
	f.StringVar(&o.combine, "combine", "", "shrink each map's output with `PROGRAM`")
	f.StringVar(&o.reduce, "reduce", "", "reduce with `PROGRAM`")
	f.BoolVar(&r.Sorted, "sorted", false, "one key order across all parts")
	f.BoolVar(&r.SortValues, "sort-values", false, "give the values of a key in byte order, not input order")
	f.Var(countFlag{&r.KeyFields, math.MaxInt32}, "key-fields", "take `N` tab-separated fields of a filter's output as the key (default 1)")
	f.Var(countFlag{&r.PartitionFields, math.MaxInt32}, "partition-fields", "send keys with the same first `N` fields to one reducer")
	f.Var(countFlag{&r.Reducers, plan.MaxReducers}, "reducers", "run `N` reducers (default from the data; 1 for a plain filter)")
	f.Var(sizeFlag[int64]{&r.SplitSize, 1, math.MaxInt64 / 2}, "split-size", "give each map `SIZE` of input (default from the data)")
	f.Var(countFlag{&r.Tasks, input.MaxSplits}, "tasks", "run `N` maps with no input, in place of -i")
	f.StringArrayVar(&s.Env, "env", nil, "set `KEY=VALUE` for guests; repeatable")
	f.StringArrayVar(&o.sideFiles, "file", nil, "let guests read the file or folder at `PATH`, by its last name; repeatable")
	f.Var(sizeFlag[int64]{&s.MemoryBytes, 64 << 10, wasm.MaxMemoryBytes}, "memory", "limit each guest's memory to `SIZE`")
	f.DurationVar(&s.Timeout, "timeout", 10*time.Minute, "fail a guest that goes `DURATION` without reading or writing")
	f.Uint64Var(&s.Seed, "seed", 0, "draw guests' random numbers from seed `N` (default a new one)")
	f.Var(sizeFlag[int]{&s.BufferBytes, 1 << 10, 4 << 30}, "buffer", "sort or aggregate `SIZE` in a task's memory before spilling")
	f.Var(countFlag{&o.cpus, 4096}, "cpus", "run at most `N` tasks at once (default one for each free core)")
	f.StringVar(&o.scratch, "scratch", "", "keep temporary files in `DIR` (default in the user's cache folder)")
	f.BoolVarP(&o.quiet, "quiet", "q", false, "print no progress or summary")
	f.BoolVarP(&o.verbose, "verbose", "v", false, "log the node's load and each attempt")
}

// complete takes the arguments, and checks what no one flag can.
func (o *runOptions) complete(cmd *cobra.Command, args []string) error {
	s := &o.request.Settings
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, s.Args = args[:dash], args[dash:]
	}
	if len(args) > 1 {
		return usagef("unexpected argument %q: give each input its own -i, quote a glob, and put a guest's arguments after --", args[1])
	}
	if len(args) == 1 {
		o.job = args[0]
	}
	if !cmd.Flags().Changed("seed") {
		s.Seed = rand.Uint64()
	}
	for _, pair := range s.Env {
		if strings.Index(pair, "=") < 1 {
			return usagef("--env %q is not KEY=VALUE", pair)
		}
	}
	for _, name := range []string{"output", "map", "combine", "reduce", "scratch"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return usagef("--%s is empty", name)
		}
	}
	return o.check()
}

func (o *runOptions) check() error {
	r := o.request
	shuffles := o.reduce != "" || r.Sorted || r.SortValues || r.Reducers > 0 || r.PartitionFields > 0
	switch mapper := builtin.Reducer(o.mapper); {
	case o.job == "" && o.mapper == "" && !shuffles:
		return usagef("nothing to run: name a job, or give --map or --reduce")
	case o.job != "" && o.mapper != "":
		return usagef("a job has its own mapper, so it cannot have --map too")
	case mapper.Aggregates() && mapper.Known():
		return usagef("%s is a reducer: use --reduce %[1]s", mapper)
	case o.job == "" && o.combine != "" && !shuffles:
		return usagef("--combine needs --reduce")
	case len(o.inputs) == 0 && r.Tasks == 0:
		return usagef("no input: give -i PATH, or -i - for stdin")
	case len(o.inputs) > 0 && r.Tasks > 0:
		return usagef("--tasks is for a job with no input, so it cannot have -i too")
	case r.Sorted && r.PartitionFields > 0:
		return usagef("--sorted divides whole keys by range, so it cannot have --partition-fields too")
	case o.overwrite && o.output == "":
		return usagef("--overwrite needs -o")
	case r.Settings.Timeout <= 0:
		return usagef("--timeout must be more than zero")
	case len(strings.Join(r.Settings.Args, " "))+len(strings.Join(r.Settings.Env, " ")) > maxGuestText:
		return usagef("arguments and --env come to more than the limit of %s; use --file", humanize.IBytes(maxGuestText))
	}
	return nil
}

// A sizeFlag is a number of bytes, such as 512MiB or 1GB.
type sizeFlag[T int | int64] struct {
	value       *T
	least, most uint64
}

func (sizeFlag[T]) Type() string { return "size" }

func (f sizeFlag[T]) String() string {
	if *f.value == 0 {
		return "0" // which pflag does not show as a default
	}
	return strings.ReplaceAll(humanize.IBytes(uint64(*f.value)), " ", "")
}

func (f sizeFlag[T]) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	switch {
	case err != nil:
		return errors.New("not a size such as 512MiB or 1GB")
	case size < f.least:
		return fmt.Errorf("the least is %s", humanize.IBytes(f.least))
	case size > f.most:
		return fmt.Errorf("the most is %s", humanize.IBytes(f.most))
	}
	*f.value = T(size)
	return nil
}

// A countFlag is a positive number, or zero until it is set.
type countFlag struct {
	value *int
	most  int
}

func (countFlag) Type() string { return "int" }

func (f countFlag) String() string { return strconv.Itoa(*f.value) }

func (f countFlag) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > f.most {
		return fmt.Errorf("not a whole number from 1 to %d", f.most)
	}
	*f.value = n
	return nil
}
