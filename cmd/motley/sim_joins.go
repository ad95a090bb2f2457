package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/manager/sim"
	"github.com/motley/motley/sched"
)

// joinOptions is the command line of "motley sim joins".
type joinOptions struct {
	cluster, policy string
	storage         []string
	recurrence      []int
	shuffle         float64
	runs, seeds     int
	seed            uint64
	asJSON          bool
}

// A joinRow is one point of the curve.
type joinRow struct {
	Storage    layout.Policy `json:"storage"`
	Recurrence int           `json:"recurrence_percent"`
	sim.Comparison
	Seeds []sim.Comparison `json:"seeds"`
}

func simJoinsCommand() *cobra.Command {
	o := joinOptions{shuffle: 1, runs: 30, seeds: 1}
	cmd := &cobra.Command{
		Use:   "joins",
		Short: "Show what gathering blocks saves, as more and more joins recur",
		Long: fmt.Sprintf(`Run joins of two or three of %d tables, each of %d blocks placed at random, once
with blocks left where they lie and once with gathering. Some of the jobs are %d
joins that recur, and the others never come again.`, sim.JoinTables, sim.TableBlocks, sim.RecurringJoins),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.cluster, "cluster", "racks", "simulate the cluster in `FILE`, or a built-in one")
	f.StringVar(&o.policy, "policy", sched.DefaultPolicy, "schedule both sides by `POLICY`")
	f.StringSliceVar(&o.storage, "storage", []string{"replica-3", "rs-3-2"}, "store the tables under each `POLICY,...` in turn")
	f.IntSliceVar(&o.recurrence, "recurrence", []int{0, 25, 50, 75, 100}, "let each `PERCENT,...` of the jobs recur in turn")
	f.Var(countFlag{&o.runs, 200}, "runs", "submit jobs enough for `N` runs of each recurring join")
	f.Var(numberFlag{&o.shuffle}, "shuffle", "send `PERCENT` of a job's input to its reduces")
	f.Var(countFlag{&o.seeds, 1000}, "seeds", "take the mean of `N` seeds")
	f.Uint64Var(&o.seed, "seed", 1, "begin with seed `N`")
	f.BoolVar(&o.asJSON, "json", false, "print a JSON array")
	return cmd
}

func (o joinOptions) run(ctx context.Context) (err error) {
	if o.shuffle < 0 || o.shuffle > 100 || slices.ContainsFunc(o.recurrence, func(n int) bool { return n < 0 || n > 100 }) {
		return usagef("--recurrence and --shuffle must be from 0 to 100")
	}
	var base sim.Trial
	if base.Policy, err = sched.ParsePolicy(o.policy); err != nil {
		return usagef("--policy: %v", err)
	}
	if base.Cluster, err = readCluster(ctx, o.cluster); err != nil {
		return err
	}
	var rows []joinRow
	for _, storage := range o.storage {
		nodes := len(base.Cluster.Machines)
		if shape, err := layout.Policy(storage).Shape(nodes); err != nil {
			return usagef("--storage: %v", err)
		} else if shape.Width() > nodes {
			return usagef("--storage: %s needs %d nodes, and the cluster has %d", shape, shape.Width(), nodes)
		}
		for _, percent := range o.recurrence {
			rows = append(rows, joinRow{Storage: layout.Policy(storage), Recurrence: percent, Seeds: make([]sim.Comparison, o.seeds)})
		}
	}
	if err := o.simulate(ctx, base, rows); err != nil {
		return err
	}
	return printList(rows, o.asJSON, o.show)
}

func (o joinOptions) jobs() int { return o.runs * sim.RecurringJoins }

// simulate fills in the rows.
func (o joinOptions) simulate(ctx context.Context, trial sim.Trial, rows []joinRow) error {
	trials, ctx := errgroup.WithContext(ctx)
	trials.SetLimit(runtime.GOMAXPROCS(0))
	for _, row := range rows {
		trial.Workload = sim.Joins{Storage: row.Storage, Jobs: o.jobs(), Recurrence: float64(row.Recurrence) / 100, Shuffled: o.shuffle / 100}.Workload
		for i := range row.Seeds {
			trial := trial
			trial.Seed = o.seed + uint64(i)
			trials.Go(func() (err error) {
				row.Seeds[i], err = trial.CompareGathering(ctx)
				return err
			})
		}
	}
	err := trials.Wait()
	for i := range rows {
		rows[i].Comparison = sim.MeanComparison(rows[i].Seeds)
	}
	return err
}

func (o joinOptions) show(w io.Writer, rows []joinRow) {
	table("STORAGE\tRECURRING\tRANDOM\tGATHERED\tCHANGE\tBY SEED\tMOVED ACROSS\tMOVED IN RACK", func(r joinRow) []any {
		var changes []float64
		for _, seed := range r.Seeds {
			changes = append(changes, 100*seed.Change())
		}
		return []any{
			r.Storage, fmt.Sprint(r.Recurrence, "%"), size(r.RandomBytes), size(r.GatheredBytes), fmt.Sprintf("%+.0f%%", 100*r.Change()),
			fmt.Sprintf("%+.0f%% to %+.0f%%", slices.Min(changes), slices.Max(changes)), size(r.Moved.CrossRackBytes), size(r.Moved.InRackBytes),
		}
	})(w, rows)
	fmt.Fprintf(w, "\nRANDOM and GATHERED are all the bytes that cross racks in %s: input, shuffle and moves. Figures are means of %s.\n",
		count(o.jobs(), "job"), count(o.seeds, "seed"))
}
