package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/durable"
	managers "github.com/motley/motley/manager/group"
	"github.com/motley/motley/nodeagent/member"
)

func backupCommand() *cobra.Command {
	cmd := clusterCommand("backup FILE", "Write an encrypted backup of the catalog, or with - print it", func(ctx context.Context, s *session, args []string) error {
		backup, err := s.Backup(ctx)
		if err != nil {
			return err
		}
		defer backup.Close()
		if args[0] == "-" {
			_, err = io.Copy(os.Stdout, backup)
			return err
		}
		if err := durable.Replace(args[0], 0o600, backup); err != nil {
			return fmt.Errorf("no backup was written to %s: %w", args[0], err)
		}
		s.say("wrote %s, which only the recovery key opens; the files' contents stay on the nodes", args[0])
		return nil
	})
	cmd.AddCommand(restoreCommand(), clusterCommand("confirm", "Let a restored cluster delete pieces again", func(ctx context.Context, s *session, _ []string) error {
		return s.ConfirmRestore(ctx)
	}))
	return cmd
}

func keyCommand() *cobra.Command {
	var dir string
	cmd := commandWithArgs("key", "Print the recovery key of the manager in a folder")
	cmd.RunE = func(*cobra.Command, []string) error {
		if dir == "" {
			return usagef("give --data DIR, the manager's folder")
		}
		key, err := managers.ReadKey(dir)
		if err == nil {
			_, err = fmt.Println(key.RecoveryKey())
		}
		return err
	}
	cmd.Flags().StringVar(&dir, "data", "", "read it from `DIR`")
	return cmd
}

func restoreCommand() *cobra.Command {
	var dir, keyArg string
	var nodes []string
	cmd := commandWithArgs("restore [FILE...]", "Rebuild a manager from the nodes' copies of its catalog, or from a backup")
	cmd.Long = cmd.Short + ".\nFILE is a backup or a catalog.db. Of all that it finds, it takes the newest."
	cmd.RunE = func(_ *cobra.Command, files []string) error {
		if dir == "" || keyArg == "" || len(files)+len(nodes) == 0 {
			return usagef("give a new folder as --data, the recovery key as --key, and any --node or a backup")
		}
		text, err := readSecret(keyArg)
		if err != nil {
			return fmt.Errorf("--key: %w", err)
		}
		key, err := auth.ParseRecoveryKey(text)
		if err != nil {
			return fmt.Errorf("--key: %w", err)
		}
		for i, node := range nodes {
			nodes[i] = withPort(node, member.DefaultListen)
		}
		return restore(cmd.Context(), dir, key, files, nodes)
	}
	cmd.Flags().StringVar(&dir, "data", "", "make `DIR` the manager's folder")
	cmd.Flags().StringVar(&keyArg, "key", "", "the recovery `KEY`, a file that holds it, or - for stdin")
	cmd.Flags().StringArrayVar(&nodes, "node", nil, "ask the node at `HOST[:PORT]`, which knows those that have copies; repeatable")
	return cmd
}

func restore(ctx context.Context, dir string, key auth.Key, files, nodes []string) error {
	search, err := managers.Restore(ctx, dir, key, files, nodes)
	if err != nil {
		return err
	}
	say := func(format string, args ...any) { fmt.Fprintln(os.Stderr, printable(fmt.Sprintf(format, args...))) }
	for _, missed := range search.Missed {
		say("warning: %v", missed)
	}
	found := search.Newest
	if found.Torn != nil {
		say("warning: %s: %v, so any later changes are missing", found.From, found.Torn)
	}
	say("Restored from %s, whose last change is of %s. Start the manager, and the nodes will find it:\n", found.From, found.Time.Local().Format(time.DateTime))
	say("  motley manager --data %s\n", dir)
	say("It deletes nothing until you have checked the files, as by 'motley fs fsck', and run 'motley backup confirm'.")
	return nil
}
