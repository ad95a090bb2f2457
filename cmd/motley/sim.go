package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/manager/sim"
	"github.com/motley/motley/sched"
)

// simOptions is the command line of "motley sim".
type simOptions struct {
	cluster, workload string
	gap               time.Duration
	policies          []string
	seed              uint64
	seeds             int
	asJSON            bool
	svgDir            string
}

// A simRow is how one policy did.
type simRow struct {
	Policy string `json:"policy"`
	sim.Summary
	Seeds []sim.Summary `json:"seeds"`
}

func simCommand() *cobra.Command {
	o := simOptions{seeds: 1}
	cmd := &cobra.Command{
		Use:   "sim [--cluster FILE] [--workload NAME|FILE] [--policy POLICY]...",
		Short: "Try scheduling policies, machines and pools in a simulator",
		Long: `Run a workload on a simulated cluster under the real scheduler, and compare
each policy with the first. A cluster file looks like this:

  link_gbps: 10
  nodes:
    - {rack: a, count: 8, cores: 16, load: 30%, load_deviation: 15%}
    - {rack: b, count: 4, cores: 8, memory: 32GiB, speed: 0.7}
  pools:
    - {name: etl, weight: 2, submits: 1}
    - {name: adhoc, min: 10, submits: 3}`,
		Example: `  motley sim --gap 5s --seeds 10
  motley sim --cluster ours.yaml --workload trace.tsv --svg pictures
  motley sim --policy db-fair --policy db-fair,no-backups`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q: a file follows --cluster or --workload", args[0])
			}
			return nil
		},
		DisableFlagsInUseLine: true,
		RunE:                  func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), cmd.Flags().Changed("gap")) },
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.cluster, "cluster", "paper", "simulate the cluster in `FILE`, or the built-in paper, idle or racks")
	f.StringVar(&o.workload, "workload", "paper", "run the SWIM trace in `FILE`, or the built-in paper or interactive")
	f.DurationVar(&o.gap, "gap", 25*time.Second, "submit a built-in workload's jobs `DURATION` apart, on average")
	f.StringArrayVar(&o.policies, "policy", []string{"fair", "fifo", "db-fair-published", sched.DefaultPolicy}, "schedule by `POLICY`; repeatable")
	f.Var(countFlag{&o.seeds, 1000}, "seeds", "take the mean of `N` runs")
	f.Uint64Var(&o.seed, "seed", 1, "begin with seed `N`")
	f.StringVar(&o.svgDir, "svg", "", "draw each policy's first run in `DIR`")
	f.BoolVar(&o.asJSON, "json", false, "print a JSON array")
	cmd.AddCommand(simJoinsCommand())
	return cmd
}

func (o simOptions) run(ctx context.Context, gapGiven bool) (err error) {
	if o.gap < 0 || o.gap > 24*time.Hour {
		return usagef("--gap must be from 0s to 24h")
	}
	policies := make([]sched.Policy, len(o.policies))
	for i, name := range o.policies {
		if policies[i], err = sched.ParsePolicy(name); err != nil {
			return usagef("--policy: %v; give each policy its own --policy", err)
		}
	}
	var trial sim.Trial
	if trial.Cluster, err = readCluster(ctx, o.cluster); err != nil {
		return err
	}
	var builtin bool
	if trial.Workload, builtin = sim.BuiltinWorkload(o.workload, o.gap.Seconds()); !builtin {
		if gapGiven {
			return usagef("--gap is for a built-in workload; a trace has its own times")
		}
		if trial.Workload, err = readFile(ctx, o.workload, "the built-in workloads are paper and interactive", sim.ReadSWIM); err != nil {
			return err
		}
	}
	if o.svgDir != "" {
		if err := os.MkdirAll(o.svgDir, 0o777); err != nil {
			return err
		}
	}
	results, err := o.simulate(ctx, trial, policies)
	if err != nil {
		return err
	}
	return errors.Join(printList(o.rows(results), o.asJSON, showSimRows), o.draw(results))
}

func readCluster(ctx context.Context, name string) (sim.Cluster, error) {
	if text, builtin := sim.BuiltinCluster(name); builtin {
		return sim.ReadCluster(text)
	}
	return readFile(ctx, name, "the built-in clusters are paper, idle and racks", sim.ReadCluster)
}

func readFile[T any](ctx context.Context, path, otherwise string, read func(io.Reader) (T, error)) (value T, err error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, fmt.Errorf("%s: no such file; %s", path, otherwise)
	} else if err != nil {
		return value, err
	}
	defer f.Close()
	if value, err = read(readUntil(ctx, f)); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return value, err
}

// simulate returns a result for each policy and seed.
func (o simOptions) simulate(ctx context.Context, base sim.Trial, policies []sched.Policy) ([][]sim.Result, error) {
	results := make([][]sim.Result, len(policies))
	trials, ctx := errgroup.WithContext(ctx)
	trials.SetLimit(runtime.GOMAXPROCS(0))
	for p, policy := range policies {
		results[p] = make([]sim.Result, o.seeds)
		for i := range o.seeds {
			trial := base
			trial.Policy, trial.Seed, trial.Timeline = policy, o.seed+uint64(i), i == 0 && o.svgDir != ""
			trials.Go(func() (err error) {
				results[p][i], err = trial.Run(ctx)
				return err
			})
		}
	}
	return results, trials.Wait()
}

func (o simOptions) rows(results [][]sim.Result) (rows []simRow) {
	for p, runs := range results {
		row := simRow{Policy: o.policies[p], Summary: sim.Summarize(runs...)}
		for _, run := range runs {
			row.Seeds = append(row.Seeds, sim.Summarize(run))
		}
		rows = append(rows, row)
	}
	return rows
}

func showSimRows(w io.Writer, rows []simRow) {
	base := rows[0]
	beside := func(seconds, other float64) string {
		if other == 0 || math.Abs(seconds/other-1) < 0.005 {
			return fmt.Sprintf("%.1fs", seconds)
		}
		return fmt.Sprintf("%.1fs %+.0f%%", seconds, 100*(seconds/other-1))
	}
	times := func(t, other sim.Times) []any {
		return []any{beside(t.Mean, other.Mean), beside(t.P95, other.P95), beside(t.Slowest, other.Slowest)}
	}
	table("POLICY\tMEAN JOB\t95TH\tSLOWEST\tMAKESPAN\tOVER BOUND\tLOCAL\tBACKUPS\tPREEMPTED\tCROSS-RACK", func(r simRow) []any {
		return slices.Concat([]any{r.Policy}, times(r.Times, base.Times), []any{
			beside(r.Makespan, base.Makespan), fmt.Sprintf("%.1f%%", 100*(r.Makespan/r.Bound-1)), fmt.Sprintf("%.0f%%", 100*r.LocalShare),
			fmt.Sprintf("%.0f", r.Backups), fmt.Sprintf("%.0f", r.Preempted), size(int64(r.CrossRackBytes)),
		})
	})(w, rows)
	fmt.Fprintf(w, "\nThe work alone allows no makespan below %.1fs. Percentages are against %s; figures are means of %s of %s.\n",
		base.Bound, base.Policy, count(len(base.Seeds), "run"), count(base.Jobs, "job"))
	if len(base.Pools) > 0 {
		fmt.Fprintln(w, "\nPOOL\tPOLICY\tMEAN JOB\t95TH\tSLOWEST")
	}
	for _, pool := range slices.Sorted(maps.Keys(base.Pools)) {
		for _, r := range rows {
			printRow(w, append([]any{pool, r.Policy}, times(r.Pools[pool], base.Pools[pool])...)...)
		}
	}
}

// draw gives every policy's picture the same scale of time.
func (o simOptions) draw(results [][]sim.Result) error {
	if o.svgDir == "" {
		return nil
	}
	var end float64
	for _, runs := range results {
		end = max(end, runs[0].Makespan())
	}
	var err error
	for p := 0; p < len(results) && err == nil; p++ {
		var picture bytes.Buffer
		if err = results[p][0].WriteSVG(&picture, o.policies[p], end); err == nil {
			err = os.WriteFile(filepath.Join(o.svgDir, o.policies[p]+".svg"), picture.Bytes(), 0o666)
		}
	}
	return err
}
