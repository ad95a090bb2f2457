package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/retry"
	managers "github.com/motley/motley/manager/group"
	"github.com/motley/motley/sdk/client"
)

// startPatience is how long a manager's service may take to answer.
const startPatience = time.Minute

func serviceCommand() *cobra.Command {
	return group("service", "Set up the systemd services of the Debian package", joinServiceCommand(), managerServiceCommand())
}

func joinServiceCommand() *cobra.Command {
	cmd := commandWithArgs("join [TOKEN]", "Join this machine to a cluster, and keep it joined across reboots")
	cmd.Long = cmd.Short + `.

TOKEN may be a file that holds one, or - to paste or pipe it, which keeps it out of
ps and sudo's log. To replace the flags later, run this again; that needs no token.`
	cmd.Example = "  sudo motley service join - --cpus 4 --disk /mnt/big"
	flags := keepFlags(cmd, agentCommand())
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		u, err := openUnit("agent")
		if err != nil {
			return err
		}
		var tokenArg string
		if len(args) > 0 {
			tokenArg = args[0]
		} else if !u.hasFlags() {
			return usagef("give the TOKEN to join by, or - to paste it")
		}
		token, err := askJoinToken(cmd.Context(), tokenArg)
		if err != nil {
			return err
		}
		for _, dir := range flags.values("disk") {
			if err := u.adopt(dir); err != nil {
				return fmt.Errorf("--disk: %w", err)
			}
		}
		return u.setUp(cmd.Context(), token, flags)
	}
	return cmd
}

func managerServiceCommand() *cobra.Command {
	var join string
	cmd := commandWithArgs("manager", "Make this machine a manager, and keep it one across reboots")
	cmd.Long = cmd.Short + `.

It starts a new cluster and prints its secrets, unless --join names one. To replace
the flags later, run this again; that needs no token.`
	cmd.Flags().StringVar(&join, "join", "", "become one of a cluster's managers by `TOKEN`, a file that holds one, or - to paste it")
	flags := keepFlags(cmd, managerCommand())
	cmd.RunE = func(*cobra.Command, []string) error {
		u, err := openUnit("manager")
		if err != nil {
			return err
		}
		token, err := askJoinToken(cmd.Context(), join)
		if err != nil {
			return err
		}
		founding := token == nil && !u.hasFlags()
		if err := u.setUp(cmd.Context(), token, flags); err != nil || !founding {
			return err
		}
		return printSecrets(cmd.Context(), u.dataDir())
	}
	return cmd
}

// askJoinToken is readJoinToken for a person, who would end a pasted token with Enter.
func askJoinToken(ctx context.Context, arg string) (*auth.Token, error) {
	if arg != "-" || !isTerminal(os.Stdin) {
		return readJoinToken(arg)
	}
	fmt.Fprint(os.Stderr, "Token: ")
	line, err := bufio.NewReader(readUntil(ctx, os.Stdin)).ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	token, err := auth.ParseToken(line)
	return &token, err
}

// printSecrets gives the admin what a manager's service keeps out of its log.
func printSecrets(ctx context.Context, dataDir string) error {
	key, err := managers.ReadKey(dataDir)
	if err != nil {
		return err
	}
	admin, err := readToken(filepath.Join(dataDir, "admin.token"))
	if errors.Is(err, fs.ErrNotExist) { // it joined a cluster earlier, and has never led
		return nil
	} else if err != nil {
		return err
	}
	fmt.Printf("Keep the recovery key secret, and on another machine. It rebuilds this manager if its disk is lost:\n\n  %s\n\n", key.RecoveryKey())
	fmt.Printf("To use the cluster as its admin, give this to 'motley login -':\n\n  %s\n\n", admin.Encode())

	c, err := client.New(admin.Encode())
	if err != nil {
		return err
	}
	var join client.NewToken
	err = retry.For(ctx, startPatience, func() (again bool, err error) {
		join, err = c.CreateToken(ctx, client.TokenSpec{Role: api.Agent})
		return true, err
	})
	if err != nil {
		return fmt.Errorf("the manager's service does not answer: %w", err)
	}
	fmt.Printf("To add a machine within a day, run 'sudo motley service join -' on it, and paste this:\n\n  %s\n", join.Text)
	return nil
}
