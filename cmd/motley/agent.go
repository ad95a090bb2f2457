package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/motley/motley/nodeagent"
	"github.com/motley/motley/nodeagent/member"
)

func agentCommand() *cobra.Command {
	config := member.Config{StorageBytes: math.MaxInt64, BackgroundBytes: 100 << 20}
	var join string
	verbose, format := false, textLog
	cmd := &cobra.Command{
		Use:   "agent --data DIR [--join TOKEN]",
		Short: "Offer this machine to a cluster",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if config.DataDir == "" {
				return usagef("give --data DIR, the folder in which the node keeps its key and its files")
			}
			if cores := config.Offered.Cores; !(cores >= 0 && cores <= 4096) || config.ScrubPeriod < time.Second {
				return usagef("--cpus must be from 0 to 4096, and --scrub-period at least 1s")
			}
			var err error
			if config.Join, err = readJoinToken(join); err != nil {
				return err
			}
			machine, err := nodeagent.Detect(cmd.Context())
			if err != nil {
				return fmt.Errorf("measure this machine: %w", err)
			}
			config.Offered.Cores = cmp.Or(config.Offered.Cores, machine.Cores)
			config.Offered.MemoryBytes = min(cmp.Or(config.Offered.MemoryBytes, machine.MemoryBytes), machine.MemoryBytes)
			config.Log = format.newLog(slog.LevelInfo, verbose)
			return member.Run(cmd.Context(), config)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&config.DataDir, "data", "", "keep the node's key, scratch files and, without --disk, its pieces in `DIR`")
	f.StringVar(&join, "join", "", "join by `TOKEN`, a file that holds one, or - for stdin; a restart needs none")
	f.StringVar(&config.Listen, "listen", "", "serve data on `HOST:PORT` (default the last one, or "+member.DefaultListen+")")
	f.StringVar(&config.Advertise, "advertise", "", "be reached at `HOST[:PORT]` (default the address that the manager sees)")
	f.StringVar(&config.Name, "name", "", "be called `NAME` (default the last one, or the host's)")
	f.StringVar(&config.Rack, "rack", "", "belong to `RACK`, whose nodes may fail together (default the last one)")
	f.Float64Var(&config.Offered.Cores, "cpus", 0, "offer `N` cores (default all)")
	f.Var(sizeFlag[int64]{&config.Offered.MemoryBytes, 1 << 20, math.MaxInt64}, "memory", "offer `SIZE` of memory (default all)")
	f.BoolVar(&config.Dedicated, "dedicated", false, "run tasks at normal CPU priority, and not below other programs")
	f.StringArrayVar(&config.Disks, "disk", nil, "keep pieces in `DIR`; repeatable (default the last ones)")
	f.Var(sizeFlag[int64]{&config.StorageBytes, 0, math.MaxInt64}, "storage", "keep at most `SIZE` of pieces; 0 for none")
	f.Lookup("storage").DefValue = "no limit"
	f.Var(sizeFlag[int64]{&config.ReserveBytes, 1, math.MaxInt64}, "reserve", "leave `SIZE` free on each disk (default 5% of it, up to 10GiB)")
	f.Var(sizeFlag[int64]{&config.BackgroundBytes, 1e6, math.MaxInt64}, "background-io", "repair and scrub at most `SIZE` a second")
	f.DurationVar(&config.ScrubPeriod, "scrub-period", 14*24*time.Hour, "read each piece once in `DURATION`, to find damage")
	addSetUpFlag(f, &config.SetUp)
	format.addFlag(f)
	f.BoolVarP(&verbose, "verbose", "v", false, "log more")
	return cmd
}
