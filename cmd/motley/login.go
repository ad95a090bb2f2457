package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/manager/cluster"
	"github.com/motley/motley/sdk/client"
)

const (
	// tokenVariable names the environment variable that stands in for a login.
	tokenVariable = "MOTLEY_TOKEN"

	// configVariable names the one that moves the folder where a login is kept.
	configVariable = "MOTLEY_CONFIG"
)

// readSecret takes a secret, the name of a file that holds one, or - for stdin.
func readSecret(arg string) (string, error) {
	var source io.Reader = strings.NewReader(arg)
	if arg == "-" {
		source = os.Stdin
	} else if f, err := os.Open(arg); err == nil {
		defer f.Close()
		source = f
	} else if errors.Is(err, fs.ErrPermission) || strings.Contains(arg, "/") {
		return "", err
	}
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(source, 64<<10), unicode.BOMOverride(transform.Nop)))
	return string(text), err
}

func readToken(arg string) (auth.Token, error) {
	text, err := readSecret(arg)
	if err != nil {
		return auth.Token{}, err
	}
	return auth.ParseToken(text)
}

// readJoinToken returns nil if none was given.
func readJoinToken(arg string) (*auth.Token, error) {
	if arg == "" {
		return nil, nil
	}
	token, err := readToken(arg)
	if err != nil {
		return nil, fmt.Errorf("--join: %w", err)
	}
	return &token, nil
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
	for _, address := range knownManagers(token.Cluster) {
		if !slices.Contains(token.Addresses, address) {
			token.Addresses = append(token.Addresses, address)
		}
	}
	return token.Encode(), nil
}

// managersPath is where the addresses that a cluster last gave are kept, since a token has
// only the managers of its day. It is "" if the user has no such place.
func managersPath(of auth.Cluster) string {
	login, err := loginPath()
	if err != nil {
		return ""
	}
	return filepath.Join(filepath.Dir(login), "managers-"+url.PathEscape(string(of)))
}

func knownManagers(of auth.Cluster) []string {
	text, _ := os.ReadFile(managersPath(of)) // the token's own may do
	return strings.Fields(string(text))
}

// rememberManagers keeps the addresses if a token lacks any.
func rememberManagers(token auth.Token, addresses []string) {
	path := managersPath(token.Cluster)
	if path != "" && slices.ContainsFunc(addresses, func(a string) bool { return !slices.Contains(token.Addresses, a) }) && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = durable.WriteFile(path, []byte(strings.Join(addresses, "\n")+"\n"), 0o600) // the next command tries again
	}
}

func loginCommand() *cobra.Command {
	var at string
	cmd := &cobra.Command{
		Use:   "login TOKEN",
		Short: "Use a cluster from now on",
		Long:  "Use a cluster from now on. TOKEN may also be a file that holds one, or - for stdin.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			token, err := readToken(args[0])
			if err != nil {
				return err
			}
			if at != "" {
				token.Addresses = slices.Insert(token.Addresses, 0, withPort(at, cluster.DefaultListen))
			}
			return login(cmd.Context(), token)
		},
	}
	cmd.Flags().StringVar(&at, "at", "", "find a manager at `HOST[:PORT]`, if those in the token have moved")
	return cmd
}

// withPort gives a host that has no port that of a standard address.
func withPort(address, standard string) string {
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), strings.TrimPrefix(standard, ":"))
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
	rememberManagers(token, c.Addresses())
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
