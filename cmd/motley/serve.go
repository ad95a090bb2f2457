package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/cluster"
	"github.com/motley/motley/nodeagent"
	"github.com/motley/motley/nodeagent/member"
	"github.com/motley/motley/sched"
)

func defaultManager() cluster.Config {
	return cluster.Config{
		BlockSize: layout.MaxBlockSize, RepairAfter: 10 * time.Minute, TrashTime: 24 * time.Hour, HistoryTime: catalog.DefaultHistoryTime,
		CertificateLifetime: 30 * 24 * time.Hour, Scheduling: sched.Default,
	}
}

func managerCommand() *cobra.Command {
	config, verbose, format := defaultManager(), false, textLog
	policy, gigabits := sched.DefaultPolicy, 1.0
	cmd := &cobra.Command{
		Use:   "manager --data DIR",
		Short: "Run a cluster's manager",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if config.DataDir == "" {
				return usagef("give --data DIR, the folder in which the manager keeps its records")
			}
			if config.RepairAfter < 0 || config.TrashTime < 0 || config.HistoryTime < 0 || config.CertificateLifetime < 5*time.Second {
				return usagef("a time cannot be negative, and --certificate-lifetime must be at least 5s")
			}
			var err error
			if config.Scheduling.Policy, err = sched.ParsePolicy(policy); err != nil {
				return usagef("--scheduler: %v", err)
			}
			if config.Scheduling.Links = sched.Gigabits(gigabits); gigabits < 0.001 {
				return usagef("--link-gbps must be at least 0.001")
			}
			config.Log = format.newLog(slog.LevelInfo, verbose)
			config.Log.Info("scheduling", "policy", policy)
			return runManager(cmd.Context(), config)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&config.DataDir, "data", "", "keep the cluster's keys, log and catalog in `DIR`")
	f.StringVar(&config.Listen, "listen", "", "serve on `HOST:PORT` (default the last one, or "+cluster.DefaultListen+")")
	f.StringArrayVar(&config.Advertise, "advertise", nil, "put `HOST[:PORT]` in tokens; repeatable (default this machine's addresses)")
	f.StringVar(&config.Dashboard.Host, "dashboard-host", "", "show browsers that ask for `NAME` your own certificate")
	f.StringVar(&config.Dashboard.CertificateFile, "dashboard-cert", "", "read that certificate and its chain from the PEM `FILE`")
	f.StringVar(&config.Dashboard.KeyFile, "dashboard-key", "", "read its key from the PEM `FILE`")
	f.Var(sizeFlag[int64]{&config.BlockSize, layout.MinCodedSize, layout.MaxBlockSize}, "block-size", "cut new files into blocks of at most `SIZE`")
	f.DurationVar(&config.RepairAfter, "repair-after", config.RepairAfter, "replace the pieces of a node that has been down for `DURATION`")
	f.BoolVar(&config.NoGather, "no-gather", false, "do not move together the blocks that jobs read together")
	f.DurationVar(&config.TrashTime, "trash", config.TrashTime, "keep removed files for `DURATION`")
	f.DurationVar(&config.HistoryTime, "history", config.HistoryTime, "remember jobs and runs for `DURATION` after they end")
	f.DurationVar(&config.CertificateLifetime, "certificate-lifetime", config.CertificateLifetime, "issue certificates for `DURATION`; they renew themselves")
	f.StringVar(&policy, "scheduler", policy, "schedule by `POLICY`: db-fair, db-fair-published, fair, fws or fifo")
	f.Var(numberFlag{&gigabits}, "link-gbps", "expect a node's network to carry `N` gigabits a second")
	format.addFlag(f)
	f.BoolVarP(&verbose, "verbose", "v", false, "log each node's load and each attempt")
	return cmd
}

func runManager(ctx context.Context, config cluster.Config) error {
	server, err := cluster.Start(ctx, config)
	if err != nil {
		return err
	}
	config.Log.Info("manager started", "addresses", server.Addresses)
	// A service's output ends up in a log, so it gets a token only while there is need.
	token := "$(motley token create --role agent)"
	if server.Empty() || isTerminal(os.Stdout) {
		if join, err := server.CreateToken(api.TokenSpec{Role: api.Agent}); err == nil {
			token = join.Text
		}
	}
	fmt.Printf("To add a machine within a day, run this on it:\n\n  motley agent --data ~/motley-node --join %s\n\n", token)
	fmt.Printf("To use the cluster from here:\n\n  motley login %s\n\n", filepath.Join(config.DataDir, "admin.token"))
	return server.Wait()
}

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
			if join != "" {
				token, err := readToken(join)
				if err != nil {
					return fmt.Errorf("--join: %w", err)
				}
				config.Join = &token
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
	f.StringArrayVar(&config.Disks, "disk", nil, "keep pieces in `DIR`; repeatable (default the last ones)")
	f.Var(sizeFlag[int64]{&config.StorageBytes, 0, math.MaxInt64}, "storage", "keep at most `SIZE` of pieces; 0 for none")
	f.Lookup("storage").DefValue = "no limit"
	f.Var(sizeFlag[int64]{&config.ReserveBytes, 1, math.MaxInt64}, "reserve", "leave `SIZE` free on each disk (default 5% of it, up to 10GiB)")
	f.Var(sizeFlag[int64]{&config.BackgroundBytes, 1e6, math.MaxInt64}, "background-io", "repair and scrub at most `SIZE` a second")
	f.DurationVar(&config.ScrubPeriod, "scrub-period", 14*24*time.Hour, "read each piece once in `DURATION`, to find damage")
	format.addFlag(f)
	f.BoolVarP(&verbose, "verbose", "v", false, "log more")
	return cmd
}
