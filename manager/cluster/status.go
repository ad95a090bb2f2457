package cluster

import (
	"cmp"
	"context"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/version"
	"github.com/motley/motley/manager/catalog"
)

func (s *Server) status(ctx context.Context, c caller, _ api.None) (api.ClusterStatus, error) {
	nodes, nodesErr := s.listNodes(ctx, c, api.None{})
	jobs, jobsErr := catalog.Get(s.catalog, func(tx *catalog.Tx) ([]api.Job, error) { return tx.RunningJobs(), nil })
	status := api.ClusterStatus{Version: version.String(), Nodes: nodes.Nodes, Safety: s.keeper.Safety()}
	for _, job := range jobs {
		if owner := c.watches(); owner == "" || owner == job.Owner {
			status.Jobs = append(status.Jobs, s.present(c, job))
		}
	}
	status.Now = time.Now().UTC()
	return status, cmp.Or(nodesErr, jobsErr)
}
