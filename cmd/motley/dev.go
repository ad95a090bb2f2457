package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/sysproc"
	"github.com/motley/motley/manager/cluster"
	"github.com/motley/motley/nodeagent"
	"github.com/motley/motley/sched"
	"github.com/motley/motley/sdk/client"
)

func devCommand() *cobra.Command {
	nodes, dir := 5, ""
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Divide this machine into a trial cluster of unlike nodes",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			home, err := openHome("")
			if err != nil {
				return err
			}
			defer home.close()
			return runDev(cmd.Context(), cmp.Or(dir, home.scratch.Path), nodes)
		},
	}
	cmd.Flags().Var(countFlag{&nodes, 32}, "nodes", "start `N` agents")
	cmd.Flags().StringVar(&dir, "data", "", "keep the cluster in `DIR` (default a folder that goes when it stops)")
	return cmd
}

func runDev(ctx context.Context, dir string, nodes int) error {
	machine, err := nodeagent.Detect(ctx)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	config := defaultManager()
	config.DataDir, config.Listen, config.Log = filepath.Join(dir, "manager"), "127.0.0.1:0", newLog(slog.LevelWarn, false)
	config.RepairAfter = 30 * time.Second // so that a trial can show it
	server, err := cluster.Start(ctx, config)
	if err != nil {
		return err
	}
	join, err := server.Leading().CreateToken(api.TokenSpec{Role: api.Agent})
	var agents sync.WaitGroup
	for i := 0; i < nodes && err == nil; i++ {
		agents.Go(func() { runDevAgent(ctx, dir, i, devShare(machine, i, nodes), join.Text) })
	}
	if err == nil {
		err = announceDev(ctx, filepath.Join(config.DataDir, "admin.token"), nodes)
	}
	if err != nil {
		stop(err)
	}
	err = server.Wait()
	stop(nil)
	agents.Wait()
	return err
}

// devShare makes the nodes of three sizes. Each has room for at least one task.
func devShare(machine sched.Capacity, node, nodes int) sched.Capacity {
	weight := func(i int) float64 { return float64(3 - i%3) }
	var total float64
	for i := range nodes {
		total += weight(i)
	}
	share := weight(node) / total
	return sched.Capacity{Cores: math.Ceil(machine.Cores*share*10) / 10, MemoryBytes: max(int64(float64(machine.MemoryBytes)*share), 3<<30)}
}

func runDevAgent(ctx context.Context, dir string, node int, share sched.Capacity, token string) {
	name := fmt.Sprint("node-", node+1)
	self, err := os.Executable()
	var log bytes.Buffer
	if err == nil {
		cmd := exec.CommandContext(ctx, self, "agent", "--data", filepath.Join(dir, name), "--join", "-", "--listen", "127.0.0.1:0",
			"--name", name, "--rack", fmt.Sprint("rack-", node/2+1), "--cpus", fmt.Sprint(share.Cores), "--memory", fmt.Sprint(share.MemoryBytes))
		cmd.Stdin, cmd.Stderr = strings.NewReader(token), &log
		err = sysproc.Run(cmd)
	}
	if err != nil && ctx.Err() == nil {
		fmt.Fprintf(os.Stderr, "%s has stopped (%v)\n%s", name, err, printable(log.String()))
	}
}

func announceDev(ctx context.Context, tokenPath string, nodes int) error {
	token, err := readToken(tokenPath)
	if err != nil {
		return err
	}
	c, err := client.New(token.Encode())
	if err != nil {
		return err
	}
	defer c.Close()
	waiting, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err = poll(waiting, func() (bool, error) {
		all, err := c.Nodes(waiting)
		return len(slices.DeleteFunc(all, func(n client.Node) bool { return n.State == "down" })) >= nodes, err
	})
	if err != nil {
		return fmt.Errorf("wait for the nodes to join: %w", err)
	}
	_, err = fmt.Printf(`A cluster of %s is running, until you press Ctrl-C. In another terminal:

  export %s=%s
  motley node ls
  motley fs put README.md dfs:/
  motley run ./examples/wordcount -i dfs:/README.md

`, count(nodes, "node"), tokenVariable, token.Encode())
	return err
}
