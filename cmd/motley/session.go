package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/sdk/client"
)

const (
	// tokenVariable names the environment variable that stands in for a login.
	tokenVariable = "MOTLEY_TOKEN"

	// configVariable names the one that moves the folder where a login is kept.
	configVariable = "MOTLEY_CONFIG"

	storedPrefix = "dfs:"
)

func isStored(name string) bool { return strings.HasPrefix(name, storedPrefix) }

func errNoCluster(name string) error {
	return usagef("%s is in a cluster, and this command is for one machine; log in to the cluster, and leave out --local", name)
}

// storedPath returns the path in the cluster that name stands for.
func storedPath(name string) string {
	return "/" + strings.TrimLeft(strings.TrimPrefix(name, storedPrefix), "/")
}

// readToken takes a token, the name of a file that holds one, or - for stdin.
func readToken(arg string) (auth.Token, error) {
	var source io.Reader = strings.NewReader(arg)
	if arg == "-" {
		source = os.Stdin
	} else if f, err := os.Open(arg); err == nil {
		defer f.Close()
		source = f
	} else if errors.Is(err, fs.ErrPermission) || strings.Contains(arg, "/") {
		return auth.Token{}, err
	}
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(source, 64<<10), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return auth.Token{}, err
	}
	return auth.ParseToken(string(text))
}

func loginPath() (string, error) {
	if dir := os.Getenv(configVariable); dir != "" {
		return filepath.Abs(filepath.Join(dir, "token"))
	}
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "motley", "token"), err
}

// configuredToken returns "" if the user is in no cluster.
func configuredToken() (string, error) {
	source, where := os.Getenv(tokenVariable), tokenVariable
	if source == "" {
		source, _ = loginPath() // with no home there is no login
		if _, err := os.Stat(source); errors.Is(err, fs.ErrNotExist) || !filepath.IsAbs(source) {
			return "", nil
		}
		where = source
	}
	token, err := readToken(source)
	if err != nil {
		return "", fmt.Errorf("%s: %w", where, err)
	}
	return token.Encode(), nil
}

// A session is a command's connection to the user's cluster.
type session struct {
	*client.Client
	address string
	meter   *meter
	silent  bool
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
	s := &session{address: parsed.Addresses[0], meter: newMeter(quiet), silent: quiet}
	if s.Client, err = client.New(token); err == nil {
		s.Warn = s.warn
	}
	return s, err
}

func (s *session) close() {
	s.meter.remove()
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

func loginCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "login TOKEN",
		Short: "Use a cluster from now on",
		Long:  "Use a cluster from now on. TOKEN may also be a file that holds one, or - for stdin.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			token, err := readToken(args[0])
			if err != nil {
				return err
			}
			return login(cmd.Context(), token)
		},
	}
}

func login(ctx context.Context, token auth.Token) error {
	c, err := client.New(token.Encode())
	if err != nil {
		return err
	}
	me, err := c.WhoAmI(ctx)
	if err != nil {
		return err
	}
	path, err := loginPath()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = durable.WriteFile(path, []byte(token.Encode()+"\n"), 0o600)
	}
	if err == nil {
		fmt.Fprintf(os.Stderr, "logged in to the cluster at %s as %s (%s)\n", printable(token.Addresses[0]), me.Name, me.Role)
	}
	return err
}

func logoutCommand() *cobra.Command {
	return &cobra.Command{Use: "logout", Short: "Forget the token that login kept", Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		path, err := loginPath()
		if err != nil {
			return err
		}
		return os.RemoveAll(path)
	}}
}
