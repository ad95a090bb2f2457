package main

import (
	"cmp"
	"math"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/wasm"
)

// runOptions is the command line of "motley run".
type runOptions struct {
	job             string
	common          inputOptions // and all there are, if none has a tag
	tagged          []inputOptions
	combine, reduce program
	sideFiles       []sideFile
	output, scratch string
	overwrite       bool
	cpus            int
	quiet, verbose  bool

	local, detach bool
	name, pool    string
	priority      api.Priority
	timeout       time.Duration
	seed          uint64

	api.JobOptions
}

func runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run [JOB] -i PATH [flags] [-- ARGUMENTS]",
		Short: "Run a map/reduce job",
		Long: `Run a map/reduce job: on the cluster if you are logged in to one, else here.

JOB is an SDK job. A PROGRAM is a plain WASI filter or a built-in. Give a job or
a filter as a .wasm file, or as a folder of source code, which is built.
ARGUMENTS go to every guest. A PATH may start with dfs:/ or s3://.

Built-in mappers:  ` + builtin.Mappers + `
Built-in reducers: ` + builtin.Reducers,
		Example: `  motley run ./examples/wordcount -i book.txt
  motley run --map parse.wasm --reduce sum -i logs/ -o counts
  motley run ./examples/grep -i 'logs/*.gz' -- needle
  motley run --map fields:city,price --reduce mean -i sales.csv`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.complete(cmd, args); err != nil {
				return err
			}
			return run(cmd.Context(), o)
		},
	}
	o.define(cmd)
	return cmd
}

func (o *runOptions) define(cmd *cobra.Command) {
	o.MemoryBytes, o.BufferBytes = api.DefaultMemoryBytes, api.DefaultBufferBytes
	f := cmd.Flags()
	f.SortFlags = false
	o.defineInputs(f)
	f.StringVarP(&o.output, "output", "o", "", "write parts to the folder `PATH`, not to stdout")
	f.BoolVar(&o.overwrite, "overwrite", false, "replace an earlier job's output, once the new one is complete")
	f.StringVar(&o.Compress, "compress", "", "compress the parts with `METHOD` gzip or zstd")
	f.StringVar(&o.combine.name, "combine", "", "shrink each map's output with `PROGRAM`")
	f.StringVar(&o.reduce.name, "reduce", "", "reduce with `PROGRAM`")
	f.BoolVar(&o.Sorted, "sorted", false, "one key order across all parts")
	f.BoolVar(&o.SortValues, "sort-values", false, "give the values of a key in byte order, not input order")
	f.BoolVar(&o.Numeric, "numeric", false, "order keys, and sorted values, as numbers")
	f.BoolVar(&o.Reverse, "reverse", false, "put the largest first")
	f.StringArrayVar(&o.SortKeys, "sort-key", nil, "order keys first by `FIELDS` such as 2,2nr, as sort -k does; repeatable")
	f.Var(countFlag{&o.KeyFields, math.MaxInt32}, "key-fields", "take `N` tab-separated fields of a filter's output as the key (default 1)")
	f.Var(countFlag{&o.PartitionFields, math.MaxInt32}, "partition-fields", "send keys with the same first `N` fields to one reducer")
	f.Var(countFlag{&o.Reducers, plan.MaxReducers}, "reducers", "run `N` reducers (default from the data; 1 for a plain filter)")
	f.Var(sizeFlag[int64]{&o.SplitSize, 1, math.MaxInt64 / 2}, "split-size", "give each map `SIZE` of input (default from the data)")
	f.Var(countFlag{&o.Tasks, input.MaxSplits}, "tasks", "run `N` maps with no input, in place of -i")
	f.Var(countFlag{&o.Sample, math.MaxInt32}, "sample", "read only the first `N` records of each input, as a trial")
	f.Var(limitFlag{&o.SkipBadRecords}, "skip-bad-records", "leave out up to `N` records that are malformed, refused or crash the mapper")
	f.BoolVar(&o.SkipBadFiles, "skip-bad-files", false, "leave out files that are damaged or unreadable")
	f.StringArrayVar(&o.Env, "env", nil, "set `KEY=VALUE` for guests; repeatable")
	f.Func("file", "let guests read the file or folder at `PATH`, by its last name; repeatable", func(path string) error {
		o.sideFiles = append(o.sideFiles, sideFile{path: path})
		return nil
	})
	f.Var(sizeFlag[int64]{&o.MemoryBytes, 64 << 10, wasm.MaxMemoryBytes}, "memory", "limit each guest's memory to `SIZE`")
	f.Var(sizeFlag[int64]{&o.TempBytes, 64 << 10, 1e15}, "tmp", "limit each guest's /tmp to `SIZE` (default 1GiB)")
	f.Var(sizeFlag[int64]{&o.MaxOutputBytes, 1 << 10, 1e15}, "max-output", "limit what each task emits to `SIZE` (default 16GiB and 100 times its input)")
	f.DurationVar(&o.timeout, "timeout", api.DefaultTimeout, "fail a guest that goes `DURATION` without reading or writing")
	f.Uint64Var(&o.seed, "seed", 0, "draw guests' random numbers from seed `N` (default a new one)")
	f.Var(sizeFlag[int]{&o.BufferBytes, 1 << 10, 4 << 30}, "buffer", "sort or aggregate `SIZE` in a task's memory before spilling")
	f.StringVar(&o.name, "name", "", "call the job `NAME` (default its program's)")
	o.definePlace(f)
}

// definePlace defines the flags that a workflow has too.
func (o *runOptions) definePlace(f *pflag.FlagSet) {
	f.Var(countFlag{&o.cpus, 4096}, "cpus", "run at most `N` tasks at once on this machine (default one for each free core)")
	f.StringVar(&o.scratch, "scratch", "", "keep temporary files in `DIR` (default in the user's cache folder)")
	f.BoolVar(&o.local, "local", false, "run on this machine, even if you are logged in to a cluster")
	f.BoolVar(&o.detach, "detach", false, "print the ID that a cluster gives it, and do not wait")
	f.StringVar(&o.pool, "pool", "", "run in the cluster's pool `NAME` (default your own)")
	f.Func("priority", "have the `PRIORITY` very-low, low, normal, high or very-high in that pool", func(text string) (err error) {
		o.priority, err = api.ParsePriority(text)
		return err
	})
	f.BoolVarP(&o.quiet, "quiet", "q", false, "print no progress or summary")
	f.BoolVarP(&o.verbose, "verbose", "v", false, "log the node's load and each attempt")
}

// complete takes the arguments, and checks what no one flag can.
func (o *runOptions) complete(cmd *cobra.Command, args []string) error {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, o.Args = args[:dash], args[dash:]
	}
	if len(args) > 1 {
		return usagef("unexpected argument %q: give each input its own -i, quote a glob, and put a guest's arguments after --", args[1])
	}
	if len(args) == 1 {
		o.job = args[0]
	}
	if o.TimeoutSeconds = o.timeout.Seconds(); cmd.Flags().Changed("seed") {
		o.Seed = &o.seed
	}
	for _, name := range []string{"output", "compress", "combine", "reduce", "scratch", "pool"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return usagef("--%s is empty", name)
		}
	}
	return o.check()
}

func (o *runOptions) check() error {
	if err := o.Check(); err != nil {
		return usageError{err}
	}
	shuffles := o.reduce.name != "" || o.Sorted || o.SortValues || o.Reducers > 0 || o.PartitionFields > 0 || o.Numeric || o.Reverse || o.SortKeys != nil
	hasWork := func(in inputOptions) bool {
		return in.mapper.name != "" || in.format.Kind != "" || in.format.Columns != nil
	}
	switch {
	case o.job == "" && !shuffles && o.Sample == 0 && !slices.ContainsFunc(o.inputs(), hasWork):
		return usagef("nothing to run: name a job, or give --map or --reduce")
	case o.job != "" && o.common.mapper.name != "":
		return usagef("%s is taken for a job, which has its own mapper, so it cannot have --map too; give each input its own -i", o.job)
	case o.job == "" && o.combine.name != "" && !shuffles:
		return usagef("--combine needs --reduce")
	case o.Compress != "" && o.output == "" && isTerminal(os.Stdout):
		return usagef("--compress needs -o, or stdout that is not a terminal")
	case o.overwrite && o.output == "":
		return usagef("--overwrite needs -o")
	case o.timeout <= 0:
		return usagef("--timeout must be more than zero")
	case o.detach && !isStored(o.output):
		return usagef("--detach needs -o dfs:/PATH, since nothing would be here to take the output")
	}
	for _, r := range o.Request().KeyOrder.Ranges {
		if fields := max(o.KeyFields, 1); o.job == "" && o.Streaming == nil && max(r.From, r.To) > fields {
			return usagef("--sort-key orders keys, and these have %s; give --key-fields, or sort a reducer's results in a second job", count(fields, "field"))
		}
	}
	if err := cmp.Or(o.checkInputs(), o.outline().Check()); err != nil {
		return usageError{err}
	}
	return nil
}
