// Motley-bench times Motley beside Spark, Hadoop and DuckDB on generated input, and
// checks that their outputs agree. docs/benchmarks.md gives the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/toolchain"
)

type bench struct {
	checkout, dir                     string
	duckDBPath, sparkJars, hadoopJars string
	size                              int64
	seed                              uint64
	rounds, cpus                      int
	policies                          []string
	nodes, files, tasks               int
	duration                          time.Duration
	jobRate                           float64
	out                               io.Writer
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := command().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func command() *cobra.Command {
	var b bench
	var size string
	cmd := &cobra.Command{
		Use:          "motley-bench [flags] [wordcount|sort|grep|small|csv|jsonl|tfidf|pagerank|streaming-c|streaming-rust|distinct|wide|cluster|flows|scheduling|dashboard|scale|soak]...",
		Short:        "Time Motley beside its peers; by default, on every workload but the last four",
		Args:         cobra.OnlyValidArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, names []string) error {
			bytes, err := humanize.ParseBytes(size)
			if err != nil || b.rounds < 1 {
				return errors.New("--size must be a size such as 1GB, and --rounds at least 1")
			}
			if b.duration < time.Second || b.jobRate <= 0 {
				return errors.New("--duration must be at least 1s, and --job-rate above 0")
			}
			b.size, b.out = int64(bytes), cmd.OutOrStdout()
			return b.run(cmd.Context(), names)
		},
	}
	for _, w := range workloads {
		cmd.ValidArgs = append(cmd.ValidArgs, w.name)
	}
	cmd.ValidArgs = append(cmd.ValidArgs, "cluster", "flows", "scheduling", "dashboard", "scale", "soak")
	f := cmd.Flags()
	f.StringVar(&size, "size", "1GB", "size of each input")
	f.Uint64Var(&b.seed, "seed", 1, "seed of the inputs")
	f.IntVar(&b.rounds, "rounds", 5, "timed rounds, after one that warms up")
	f.IntVar(&b.cpus, "cpus", runtime.GOMAXPROCS(0), "cores for each contender")
	f.StringArrayVar(&b.policies, "policy", loadedPolicies, "for scheduling, a policy to compare with the first")
	f.IntVar(&b.nodes, "nodes", 1000, "for scale, how many stand-ins join")
	f.IntVar(&b.files, "files", 1_000_000, "for scale, how many files they hold")
	f.IntVar(&b.tasks, "tasks", 100_000, "for scale, how many maps each job has")
	f.DurationVar(&b.duration, "duration", time.Hour, "for soak, how long it lasts")
	f.Float64Var(&b.jobRate, "job-rate", 1, "for soak, the most jobs a second")
	f.StringVar(&b.duckDBPath, "duckdb", "", "the duckdb program; without it DuckDB is left out")
	f.StringVar(&b.sparkJars, "spark-jars", "", "Spark's jars folder; without it Spark is left out")
	f.StringVar(&b.hadoopJars, "hadoop-jars", "", "a folder of Hadoop's client and streaming jars; without it Hadoop is left out")
	f.StringVar(&b.dir, "dir", "/var/tmp/motley-bench", "folder for inputs, which are kept, and outputs")
	f.StringVar(&b.checkout, "checkout", ".", "the Motley checkout to build and time")
	return cmd
}

func (b *bench) run(ctx context.Context, names []string) (err error) {
	for _, path := range []*string{&b.dir, &b.sparkJars, &b.hadoopJars} {
		if *path != "" {
			if *path, err = filepath.Abs(*path); err != nil {
				return err
			}
		}
	}
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	for name, apart := range map[string]func(context.Context) error{"scheduling": b.compareSchedulers, "dashboard": b.timeDashboard, "scale": b.scale, "soak": b.soak} {
		if slices.Contains(names, name) {
			if err := apart(ctx); err != nil || len(names) == 1 {
				return err
			}
		}
	}
	fmt.Fprintln(b.out, "| Workload | Input | Contender | Median | Range | Time over Motley's | Peak memory | Output lines |")
	fmt.Fprintln(b.out, "|---|---|---|---|---|---|---|---|")
	for _, w := range workloads {
		if len(names) == 0 || slices.Contains(names, w.name) {
			if err := b.compare(ctx, w); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
	}
	if len(names) == 0 || slices.Contains(names, "cluster") {
		err = b.compareCluster(ctx)
	}
	if err == nil && (len(names) == 0 || slices.Contains(names, "flows")) {
		err = b.compareFlows(ctx)
	}
	return err
}

// compare prints a row for each contender, and fails if their outputs differ.
func (b *bench) compare(ctx context.Context, w workload) error {
	size := cmp.Or(w.size, b.size)
	input, err := w.input.file(b.dir, size, b.seed)
	if err != nil {
		return err
	}
	if info, err := os.Stat(input); err == nil && w.input.lines > 0 {
		size = info.Size()
	}
	var baseline measurement
	enter := func(c contender) error {
		m, err := b.measure(ctx, c, w, input)
		if err != nil {
			return err
		}
		if baseline.times == nil {
			baseline = m
		}
		if !m.output.agrees(baseline.output) {
			return fmt.Errorf("the output of %s (%d lines) differs from Motley's (%d lines)", c.name, m.output.lines, baseline.output.lines)
		}
		_, err = fmt.Fprintf(b.out, "| %s | %s | %s | %.2f s | %.2f-%.2f s | %.2fx | %s | %s |\n",
			w.name, humanize.Bytes(uint64(size)), c.name, m.median().Seconds(), m.times[0].Seconds(), m.times[len(m.times)-1].Seconds(),
			m.median().Seconds()/baseline.median().Seconds(), humanize.IBytes(uint64(m.peakMemory)), humanize.Comma(m.output.lines))
		return err
	}

	commands, err := b.commands(ctx, w)
	for i := 0; i < len(commands) && err == nil; i++ {
		err = enter(commands[i])
	}
	if err != nil || b.sparkJars == "" || w.spark == nil {
		return err
	}
	spark, err := b.startSpark(ctx)
	if err != nil {
		return err
	}
	for i := 0; i < len(w.spark) && err == nil; i++ {
		err = enter(spark.contender(w.spark[i]))
	}
	return errors.Join(err, spark.stop())
}

// commands returns the contenders that are timed as whole commands, Motley first.
func (b *bench) commands(ctx context.Context, w workload) (all []contender, _ error) {
	if w.filters != "" {
		return b.streaming(ctx, w)
	}
	if w.flowInput != "" {
		c, err := b.flow(ctx, w)
		return []contender{c}, err
	}
	for _, example := range append([]string{w.example}, w.others...) {
		c, err := b.motley(ctx, "Motley"+strings.Replace(strings.TrimPrefix(example, w.example), "-", ", ", 1), example, w)
		if _, missing := errors.AsType[*toolchain.MissingError](err); missing {
			fmt.Fprintf(os.Stderr, "%s is left out: %v\n", example, err)
		} else if all = append(all, c); err != nil {
			return nil, err
		}
	}
	if b.duckDBPath != "" && w.duckDB != "" {
		all = append(all, b.duckDB(w))
	}
	return all, nil
}
