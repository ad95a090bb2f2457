package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/version"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/roster"
)

func (s *Server) status(ctx context.Context, c caller, _ api.None) (api.ClusterStatus, error) {
	nodes, nodesErr := s.listNodes(ctx, c, api.None{})
	jobs, jobsErr := catalog.Get(s.catalog, func(tx *catalog.Tx) ([]api.Job, error) { return tx.RunningJobs(), nil })
	status := api.ClusterStatus{Version: version.String(), Nodes: nodes.Nodes, Safety: s.safety(), Managers: s.term.Managers(), Copies: s.copier.Copies()}
	if standing := s.term.Standing(); standing.Unconfirmed {
		status.Restored = time.UnixMilli(standing.Era).UTC()
	}
	for _, job := range jobs {
		if owner := c.watches(); owner == "" || owner == job.Owner {
			status.Jobs = append(status.Jobs, s.present(c, job))
		}
	}
	status.Now = time.Now().UTC()
	return status, cmp.Or(nodesErr, jobsErr)
}

// expectsMembers reports whether the manager has just started, and some node has not come back yet.
func (s *Server) expectsMembers() bool {
	const patience = 15 * time.Second
	return time.Since(s.started) < patience &&
		slices.ContainsFunc(s.roster.Members(), func(n roster.Node) bool { return !n.Up && n.Since.Before(s.started.Add(time.Millisecond)) })
}

// safety is unknown while nodes are expected, since their data would seem lost.
func (s *Server) safety() api.Safety {
	if s.expectsMembers() {
		return api.Safety{}
	}
	return s.keeper.Safety()
}

// Empty reports whether no node has joined.
func (s *Server) Empty() bool { return len(s.roster.Members()) == 0 }
