package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/sdk/client"
)

func tokenCommand() *cobra.Command {
	var spec client.TokenSpec
	var lifetime time.Duration
	create := clusterCommand("create", "Create a token, and print it", func(ctx context.Context, s *session, _ []string) error {
		if !slices.Contains([]client.Role{api.Agent, api.Manager, api.Viewer, api.User, api.Admin}, spec.Role) {
			return usagef("give --role agent, manager, viewer, user or admin")
		}
		if lifetime < 0 {
			return usagef("--ttl cannot be negative")
		}
		spec.Seconds = int64(math.Ceil(lifetime.Seconds()))
		token, err := s.CreateToken(ctx, spec)
		if err == nil {
			_, err = fmt.Println(token.Text)
		}
		return err
	})
	create.Flags().StringVar((*string)(&spec.Role), "role", "", "`ROLE`: agent or manager (to join machines), viewer, user or admin")
	create.Flags().StringVar(&spec.Name, "name", "", "who it is for; tokens with one `NAME` own the same files and jobs")
	create.Flags().DurationVar(&lifetime, "ttl", 0, "expire after `DURATION` (default a day for an agent, an hour for a manager, else a year)")

	return group("token", "Manage who may use or join the cluster", create,
		listCommand("ls", "List tokens", func(ctx context.Context, s *session, _ []string) ([]client.Token, error) { return s.Tokens(ctx) },
			table("ID\tNAME\tROLE\tSTATE\tEXPIRES", func(t client.Token) []any {
				state := "valid"
				if t.Revoked {
					state = "revoked"
				} else if time.Now().After(t.Expires) {
					state = "expired"
				}
				return []any{t.ID, t.Name, t.Role, state, t.Expires}
			})),
		clusterCommand("revoke ID|NAME...", "Revoke a token, or all that have a name", forEach(func(ctx context.Context, s *session, which string) error {
			if token, err := auth.ParseToken(which); err == nil {
				which = token.ID()
			}
			revoked, err := s.RevokeToken(ctx, which)
			for _, t := range revoked {
				s.say("revoked the %s token %s of %s", t.Role, t.ID, t.Name)
			}
			return err
		})))
}
