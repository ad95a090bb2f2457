package main

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/peer"
)

// A crowd is stand-ins that share a process, and so can hand each other pieces without a network.
type crowd struct {
	nodes    []*standIn
	byID     map[peer.ID]*standIn
	taskTime time.Duration
}

// gatherCrowd keeps so many stand-ins in a cluster until ctx ends.
func gatherCrowd(ctx context.Context, r *rig.Rig, size int, taskTime time.Duration) (*crowd, error) {
	invitation, err := r.CreateToken(ctx, api.TokenSpec{Role: api.Agent})
	if err != nil {
		return nil, err
	}
	token, _ := auth.ParseToken(invitation.Text) // which the manager has made
	c := &crowd{byID: map[peer.ID]*standIn{}, taskTime: taskTime}
	for i := range size {
		n, err := newStandIn(ctx, c, token, r.Dir, i)
		if err != nil {
			return nil, err
		}
		c.nodes, c.byID[n.id] = append(c.nodes, n), n
	}
	var joins errgroup.Group
	joins.SetLimit(8)
	for _, n := range c.nodes {
		joins.Go(func() error { return n.join(ctx) })
	}
	if err := joins.Wait(); err != nil {
		return nil, err
	}
	return c, c.awaitReady(ctx, r)
}

func (c *crowd) awaitReady(ctx context.Context, r *rig.Rig) error {
	return rig.Until(ctx, "every node is ready", func() bool {
		if slices.ContainsFunc(c.nodes, func(n *standIn) bool { return !n.connected() }) {
			return false // without troubling the manager
		}
		nodes, err := r.Nodes(ctx)
		return err == nil && !slices.ContainsFunc(nodes, func(n api.Node) bool { return n.State != "ready" })
	})
}
