package storage

import (
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/dfs/placement"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
)

// A view is the cluster at one moment.
type view struct {
	*placement.Survey
	nodes      []placement.Node
	holders    int
	registered int
}

// view returns the cluster as the mover must see it: a node whose pieces have not
// been counted yet cannot be counted on.
func (k *Keeper) view() view {
	nodes, holders := k.Roster.Storage()
	nodes = slices.Clone(nodes)
	k.locked(func() {
		for i, n := range nodes {
			if s := k.stocks[n.ID]; n.Presence == placement.Up && (s == nil || !s.known) {
				nodes[i].Presence = placement.Away
			}
		}
	})
	return view{placement.NewSurvey(&k.placer, nodes), nodes, holders, k.Roster.Registered()}
}

// shapeOf returns the shape to keep a stripe in. If its policy needs other blocks,
// that is only until its file has been recoded.
func (v view) shapeOf(s catalog.Stripe) (shape layout.Shape, recode bool) {
	wanted, _ := s.Policy.Shape(v.registered) // it was checked when it was set
	switch wanted = wanted.For(s.Size); {
	case wanted.Code == s.Code:
		return wanted, false
	case s.Parity > 0:
		return layout.Shape{Code: s.Code, Copies: 1}, true
	}
	return layout.Replicas(wanted.Tolerance() + 1), true
}

// Health tells how safe each of some files is.
func (k *Keeper) Health(tx *catalog.Tx, files []catalog.Entry) (healths []api.Health) {
	nodes, holders := k.Roster.Storage()
	v := view{placement.NewSurvey(nil, nodes), nodes, holders, k.Roster.Registered()}
	for _, f := range files {
		wanted, _ := f.Policy.Shape(v.registered)
		h := api.Health{Path: f.Path, Policy: f.Policy, Survives: math.MaxInt, Intended: wanted.Tolerance(), State: "healthy"}
		degraded := false
		for s := range tx.Stripes(f.ID, 0) {
			shape, recode := v.shapeOf(s)
			margin := s.Margin(v.Readable)
			h.Survives, degraded = min(h.Survives, margin), degraded || margin < shape.Tolerance()
			if recode || !v.Settled(s.Stripe, shape) {
				h.State = "converting"
			}
		}
		switch {
		case f.Size == 0:
			h.Survives = h.Intended
		case h.Survives < 0:
			h.State = "unreadable"
		case degraded:
			h.State = "degraded"
		}
		healths = append(healths, h)
	}
	return healths
}

// Inspect counts some new files, and stirs the mover if any is not yet as it should be.
func (k *Keeper) Inspect(files []layout.FileID) {
	v := k.view()
	_ = k.Catalog.View(func(tx *catalog.Tx) error { // else the next survey finds them
		for _, file := range files {
			for s := range tx.Stripes(file, 0) {
				shape, recode := v.shapeOf(s)
				if recode || !v.Settled(s.Stripe, shape) {
					k.Stir()
					return nil
				}
				k.locked(func() { k.census.add(s.Margin(v.Readable), shape) })
			}
		}
		return nil
	})
}

// Verify has the nodes that are up read every piece of some files, and notes
// those that are bad.
func (k *Keeper) Verify(ctx context.Context, files []catalog.Entry) error {
	pieces := map[peer.ID][]layout.PieceID{}
	err := k.Catalog.View(func(tx *catalog.Tx) error {
		for _, f := range files {
			for s := range tx.Stripes(f.ID, 0) {
				for _, p := range s.Pieces {
					pieces[p.Node.ID] = append(pieces[p.Node.ID], p.ID)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	var nodes errgroup.Group
	for node, ids := range pieces {
		if _, up := k.Roster.Session(node); up {
			nodes.Go(func() error { return k.verifyOn(ctx, node, ids) })
		}
	}
	return nodes.Wait()
}

func (k *Keeper) verifyOn(ctx context.Context, node peer.ID, ids []layout.PieceID) error {
	var s *stock
	k.locked(func() { s = k.stocks[node] })
	shards := map[string]bool{}
	for batch := range slices.Chunk(ids, choreBatch) {
		receipt, err := k.ask(ctx, node, wire.Chore{Verify: batch})
		if err != nil || s == nil {
			return api.Unavailable("a node came or went during the check")
		}
		for _, id := range receipt.Bad {
			if id.Valid() {
				shards[id.Intent().Shard()] = true
			}
		}
	}
	for name := range shards {
		if err := k.takeStock(ctx, s, catalog.Shard{Node: node, Name: name}); err != nil {
			return err
		}
	}
	return nil
}
