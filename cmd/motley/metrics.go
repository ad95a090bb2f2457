package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/manager/metrics"
	"github.com/motley/motley/sdk/client"
)

func metricsCommand() *cobra.Command {
	return group("metrics", "Set up Prometheus and Grafana", scrapeConfigCommand(),
		printCommand("rules", "Print alert rules for Prometheus", metrics.Rules),
		printCommand("grafana", "Print a dashboard for Grafana", metrics.Grafana))
}

func printCommand(use, short, text string) *cobra.Command {
	cmd := commandWithArgs(use, short)
	cmd.RunE = func(*cobra.Command, []string) error {
		_, err := fmt.Print(text)
		return err
	}
	return cmd
}

const scrapeConfig = `# This holds the viewer token %s, which expires on %s.
scrape_configs:
  - job_name: motley
    scheme: https
    scrape_interval: 15s
    static_configs:
      - targets: [%s]
    tls_config:
      ca_file: %q
      server_name: %s
    authorization:
      credentials: %s
`

func scrapeConfigCommand() *cobra.Command {
	var caFile string
	cmd := clusterCommand("scrape-config", "Print a Prometheus configuration, and write the CA file that it names", func(ctx context.Context, s *session, _ []string) error {
		path, err := filepath.Abs(caFile)
		if err != nil {
			return err
		}
		me, err := s.WhoAmI(ctx)
		if err != nil {
			return err
		}
		if me.Role == api.User {
			return errors.New("your token can run jobs and read your files, which Prometheus must not; run this as an admin, or with a viewer's token")
		}
		address, authority, err := s.Authority(ctx)
		if err != nil {
			return err
		}
		status, err := s.Status(ctx)
		if err != nil {
			return err
		}
		// A file suits every version of Prometheus, which runs as a user of its own.
		if err := durable.WriteFile(path, authority, 0o644); err != nil {
			return fmt.Errorf("--ca-file: %w", err)
		}
		s.say("wrote the cluster's CA to %s", path)
		token, err := s.viewerToken(ctx, me)
		if err == nil {
			_, err = fmt.Printf(scrapeConfig, token.ID, token.Expires.Format(time.DateOnly), targets(status.Managers, address), path, auth.ManagerName, token.Text)
		}
		return err
	})
	cmd.Flags().StringVar(&caFile, "ca-file", "motley-ca.pem", "write the CA's certificate to `FILE`, where Prometheus can read it")
	return cmd
}

// targets lists every manager, the one that was reached by the address that works from here.
func targets(managers []client.Manager, reached string) string {
	quoted := []string{strconv.Quote(reached)}
	for _, m := range managers {
		if len(managers) > 1 && !slices.Contains(m.Addresses, reached) {
			quoted = append(quoted, strconv.Quote(m.Addresses[0]))
		}
	}
	return strings.Join(quoted, ", ")
}

// viewerToken returns the caller's own token if that is a viewer's, and else a new one.
func (s *session) viewerToken(ctx context.Context, me client.Token) (client.NewToken, error) {
	if me.Role == api.Viewer {
		text, err := configuredToken()
		return client.NewToken{Token: me, Text: text}, err
	}
	// With a name, it would own the files of any user who has that name too.
	token, err := s.CreateToken(ctx, client.TokenSpec{Role: api.Viewer})
	if err == nil {
		s.say("created the token %s", token.Name)
	}
	return token, err
}
