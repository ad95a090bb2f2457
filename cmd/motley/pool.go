package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/motley/motley/sdk/client"
)

func poolCommand() *cobra.Command {
	return group("pool", "Watch and set how users and teams share the cluster", poolSetCommand(),
		listCommand("ls", "List the pools that have settings or jobs", func(ctx context.Context, s *session, _ []string) ([]client.Pool, error) { return s.Pools(ctx) },
			table("NAME\tWEIGHT\tMIN\tMAX\tMAX JOBS\tORDER\tJOBS\tQUEUED\tSHARE\tRUNNING\tWAITING", func(p client.Pool) []any {
				return []any{p.Name, p.Weight, p.Min, limit(p.Max), limit(p.MaxJobs), p.Order, p.Jobs, p.QueuedJobs, fmt.Sprintf("%.1f", p.Share), p.Running, p.Waiting}
			})),
		listCommand("show NAME...", "Show a pool", findEach("", func(ctx context.Context, s *session, name string) ([]client.Pool, error) {
			pools, err := s.Pools(ctx)
			if i := slices.IndexFunc(pools, func(p client.Pool) bool { return p.Name == name }); i >= 0 {
				return pools[i : i+1], nil
			}
			return nil, cmp.Or(err, fmt.Errorf("no pool called %q has settings or jobs", name))
		}), details(showPool)),
		clusterCommand("rm NAME...", "Forget a pool's settings; its jobs go on", forEach(func(ctx context.Context, s *session, name string) error {
			return s.RemovePool(ctx, name)
		})))
}

func poolSetCommand() *cobra.Command {
	var given client.PoolSettings
	var f *pflag.FlagSet
	cmd := clusterCommand("set NAME", "Create a pool, or change some of its settings", forEach(func(ctx context.Context, s *session, name string) error {
		return s.SetPool(ctx, client.PoolChange{
			Name: name, Weight: ifChanged(f, "weight", given.Weight), Order: ifChanged(f, "order", given.Order), Users: ifChanged(f, "users", given.Users),
			Min: ifChanged(f, "min", given.Min), Max: ifChanged(f, "max", given.Max), MaxJobs: ifChanged(f, "max-jobs", given.MaxJobs),
		})
	}))
	cmd.Example = "  motley pool set etl --weight 2 --min 10 --users ann,bob\n  motley pool set ann --max 4"
	f = cmd.Flags()
	f.SortFlags = false
	given.Weight = 1
	f.Var(numberFlag{&given.Weight}, "weight", "give it `N` times the share of a pool of weight 1")
	f.Var(limitFlag{&given.Min}, "min", "give it `N` containers first, when it wants them")
	f.Var(limitFlag{&given.Max}, "max", "give it at most `N` containers; 0 for no limit")
	f.Var(limitFlag{&given.MaxJobs}, "max-jobs", "run at most `N` of its jobs at once; 0 for no limit")
	f.StringVar(&given.Order, "order", "", "serve its jobs in the `ORDER` finish, fair or fifo; '' for the scheduler's own")
	f.StringSliceVar(&given.Users, "users", nil, "let only `NAME,NAME` submit to it; '' for the default")
	return cmd
}

func ifChanged[T any](flags *pflag.FlagSet, name string, value T) *T {
	if flags.Changed(name) {
		return &value
	}
	return nil
}

func limit(n int) any {
	if n == 0 {
		return "none"
	}
	return n
}

func showPool(w io.Writer, p client.Pool) {
	printRow(w, "name", p.Name)
	printRow(w, "weight", p.Weight)
	printRow(w, "minimum", p.Min)
	printRow(w, "maximum", limit(p.Max))
	printRow(w, "job limit", limit(p.MaxJobs))
	printRow(w, "order", p.Order)
	printRow(w, "users", cmp.Or(strings.Join(p.Users, ", "), "the user of this name; if there is none, everyone"))
	printRow(w, "jobs", fmt.Sprintf("%d running, %d queued", p.Jobs, p.QueuedJobs))
	printRow(w, "tasks", fmt.Sprintf("%d running, %d waiting", p.Running, p.Waiting))
	printRow(w, "fair share", fmt.Sprintf("%.1f containers", p.Share))
}
