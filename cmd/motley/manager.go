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
	"github.com/motley/motley/sched"
	"github.com/motley/motley/sdk/client"
)

func defaultManager() cluster.Config {
	return cluster.Config{
		BlockSize: layout.MaxBlockSize, RepairAfter: 10 * time.Minute, TrashTime: 24 * time.Hour, HistoryTime: catalog.DefaultHistoryTime,
		CertificateLifetime: 30 * 24 * time.Hour, CallRate: cluster.DefaultCallRate, Scheduling: sched.Default,
	}
}

func managerCommand() *cobra.Command {
	config, verbose, format := defaultManager(), false, textLog
	policy, gigabits, join, setUp := sched.DefaultPolicy, 1.0, "", false
	cmd := &cobra.Command{
		Use:   "manager --data DIR [--join TOKEN]",
		Short: "Run a cluster's manager; list, remove or restore managers",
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
			if config.Name != "" && api.CheckName(config.Name) != nil {
				return usagef("--name: %v", api.CheckName(config.Name))
			}
			if config.Join, err = readJoinToken(join); err != nil {
				return err
			}
			config.Log = format.newLog(slog.LevelInfo, verbose)
			if setUp {
				return cluster.SetUp(cmd.Context(), config)
			}
			config.Log.Info("scheduling", "policy", policy)
			return runManager(cmd.Context(), config)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&config.DataDir, "data", "", "keep the cluster's keys, log and catalog in `DIR`")
	f.StringVar(&join, "join", "", "become one of a cluster's managers by `TOKEN`, a file that holds one, or - for stdin")
	f.StringVar(&config.Name, "name", "", "at the first start, take `NAME` (default the host's)")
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
	f.Var(countFlag{&config.CallRate, math.MaxInt32}, "call-rate", "answer at most `N` calls a second for each token")
	f.StringVar(&policy, "scheduler", policy, "schedule by `POLICY`: db-fair, db-fair-published, fair, fws or fifo")
	f.Var(numberFlag{&gigabits}, "link-gbps", "expect a node's network to carry `N` gigabits a second")
	addSetUpFlag(f, &setUp)
	format.addFlag(f)
	f.BoolVarP(&verbose, "verbose", "v", false, "log each node's load and each attempt")
	cmd.AddCommand(listManagersCommand(), removeManagerCommand(), restoreCommand(), keyCommand())
	return cmd
}

func runManager(ctx context.Context, config cluster.Config) error {
	host, err := cluster.Start(ctx, config)
	if err != nil {
		return err
	}
	config.Log.Info("manager started", "name", host.State.Name, "addresses", host.Addresses)
	toJournal := os.Getenv("JOURNAL_STREAM") != "" // systemd's log is for more eyes than a secret is
	if server := host.Leading(); server != nil {
		// A service's output ends up in a log, so it gets a token only while there is need.
		token := "$(motley token create --role agent)"
		if server.Empty() && !toJournal || isTerminal(os.Stdout) {
			if join, err := server.CreateToken(api.TokenSpec{Role: api.Agent}); err == nil {
				token = join.Text
			}
		}
		fmt.Printf("To add a machine within a day, run this on it:\n\n  motley agent --data ~/motley-node --join %s\n\n", token)
		fmt.Printf("To use the cluster from here:\n\n  motley login %s\n\n", filepath.Join(config.DataDir, "admin.token"))
	}
	if host.SettingUp {
		key := host.Authority.RecoveryKey()
		if toJournal {
			key = "motley manager key --data " + config.DataDir
		}
		fmt.Printf("Keep the recovery key secret, and on another machine. It rebuilds this manager if its disk is lost:\n\n  %s\n\n", key)
	}
	return host.Wait()
}

func listManagersCommand() *cobra.Command {
	return listCommand("ls", "List managers", func(ctx context.Context, s *session, _ []string) ([]client.Manager, error) { return s.Managers(ctx) },
		table("NAME\tSTATE\tVERSION\tADDRESS", func(m client.Manager) []any { return []any{m.Name, m.State, cmp.Or(m.Version, "-"), m.Addresses[0]} }))
}

func removeManagerCommand() *cobra.Command {
	return clusterCommand("remove NAME", "Remove a manager that does not lead", func(ctx context.Context, s *session, args []string) error {
		return s.RemoveManager(ctx, args[0])
	})
}
