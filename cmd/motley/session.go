package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/sdk/client"
)

const storedPrefix = "dfs:"

func isStored(name string) bool { return strings.HasPrefix(name, storedPrefix) }

func errNoCluster(name string) error {
	return usagef("%s is in a cluster, and this command is for one machine; log in to the cluster, and leave out --local", name)
}

// storedPath returns the path in the cluster that name stands for.
func storedPath(name string) string {
	return "/" + strings.TrimLeft(strings.TrimPrefix(name, storedPrefix), "/")
}

// A session is a command's connection to the user's cluster.
type session struct {
	*client.Client
	token  auth.Token
	meter  *meter
	silent bool
}

func openSession(quiet bool) (*session, error) {
	token, err := configuredToken()
	if err != nil {
		return nil, err
	}
	if token == "" {
		return nil, errors.New("you are in no cluster: run 'motley login TOKEN', or set " + tokenVariable)
	}
	parsed, _ := auth.ParseToken(token) // which has been checked
	s := &session{token: parsed, meter: newMeter(quiet), silent: quiet}
	if s.Client, err = client.New(token); err == nil {
		s.Warn = s.warn
	}
	return s, err
}

func (s *session) close() {
	s.meter.remove()
	rememberManagers(s.token, s.Addresses())
	s.Close()
}

func (s *session) warn(err error) { s.meter.sayOnce("warning: " + err.Error()) }

// say tells the user what is going on, unless asked to be quiet.
func (s *session) say(format string, args ...any) {
	if !s.silent {
		s.meter.sayOnce(fmt.Sprintf(format, args...))
	}
}

// An action is what a command does in a session.
type action func(ctx context.Context, s *session, args []string) error

// commandWithArgs returns a command whose number of arguments follows from use:
// "NAME" is one, "[NAME]" may be left out, and "NAME..." is any number from one.
func commandWithArgs(use, short string) *cobra.Command {
	words := strings.Fields(use)[1:]
	least, most := len(words)-strings.Count(use, "["), len(words)
	if strings.Contains(use, "...") {
		most = math.MaxInt
	}
	cmd := &cobra.Command{Use: use, Short: short}
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s %s", cmd.Parent().CommandPath(), use)
		}
		return nil
	}
	return cmd
}

// clusterCommand returns a command that needs a cluster.
func clusterCommand(use, short string, act action) *cobra.Command {
	cmd := commandWithArgs(use, short)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		quiet, _ := cmd.Flags().GetBool("quiet") // if it has that flag
		s, err := openSession(quiet)
		if err != nil {
			return err
		}
		defer s.close()
		return act(cmd.Context(), s, args)
	}
	return cmd
}

// forEach makes an action of what is done for each argument.
func forEach(do func(ctx context.Context, s *session, arg string) error) action {
	return func(ctx context.Context, s *session, args []string) error {
		for _, arg := range args {
			if err := do(ctx, s, arg); err != nil {
				return err
			}
		}
		return nil
	}
}
