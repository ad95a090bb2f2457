// Motley runs WebAssembly map/reduce jobs.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/motley/motley/manager/cluster"
	"github.com/motley/motley/nodeagent/worker"
)

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	os.Exit(execute(context.Background(), os.Args[1:], os.Stderr))
}

func execute(ctx context.Context, args []string, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "motley",
		Short:         "Motley runs WebAssembly map/reduce jobs, on one machine or a cluster",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(runCommand(), initCommand(), streamingCommand(), flowCommand(), sqlCommand(), lineageCommand(), dashboardCommand(), fsCommand(), jobCommand(), nodeCommand(), poolCommand(), tokenCommand(),
		loginCommand(), logoutCommand(), managerCommand(), backupCommand(), agentCommand(), devCommand(), simCommand())
	root.AddCommand(topCommand(), doctorCommand(), metricsCommand(), serviceCommand(), versionCommand())
	addCompletions(root)
	root.AddCommand(&cobra.Command{
		Use:    worker.Command,
		Hidden: true,
		RunE:   func(cmd *cobra.Command, _ []string) error { return worker.Serve(cmd.Context()) },
	}, &cobra.Command{
		Use:    cluster.QueryCommand,
		Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return cluster.ServeQuery(cmd.Context(), os.Stdin, os.Stdout)
		},
	})
	// Whatever cobra refuses, it refuses before this hook.
	accepted := false
	stop := func() {}
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if accepted = true; cmd.Name() != worker.Command {
			ctx, stop = interruptible(ctx)
			cmd.SetContext(ctx)
		}
	}
	root.SetArgs(args)

	cmd, err := root.ExecuteContextC(ctx)
	defer stop()
	switch {
	case err == nil, stdoutClosed(err): // the reader, such as head, has all that it wants
		return exitDone
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	}
	printError(stderr, err)
	if _, wrong := errors.AsType[usageError](err); wrong || !accepted {
		fmt.Fprintf(stderr, "See '%s --help'.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailed
}

func stdoutClosed(err error) bool {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	return ok && pathErr.Path == os.Stdout.Name() && errors.Is(pathErr, syscall.EPIPE)
}

// group returns a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

// interruptible returns a context that ends at the first signal to stop. A
// second signal then kills the process in the usual way.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	stops := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		stops = append(stops, syscall.SIGHUP)
	}
	// Catching SIGPIPE turns a closed pipe into an error, after which we clean up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, stops...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// await returns the result of f, unless ctx ends first. It is for steps that
// can block for ever, such as reading a terminal, just before the process exits.
func await(ctx context.Context, f func() error) error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// readUntil returns what r holds, but does not block once ctx has ended.
func readUntil(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	go func() {
		in.CloseWithError(await(ctx, func() error {
			_, err := io.Copy(in, r)
			return err
		}))
	}()
	return out
}
