package storage

import (
	"context"
	"time"

	"github.com/motley/motley/dfs/placement"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/manager/catalog"
)

// Learn notes which blocks the tasks of one job have read together.
func (k *Keeper) Learn(tx *catalog.Tx, tasks [][]placement.Read) {
	if tx.AddReads(tasks, time.Now()) && k.Gather {
		k.learnt.Store(true)
	}
}

// hasLearnt reports whether some group has recurred since it last did so.
func (k *Keeper) hasLearnt() bool {
	// Learn is called inside a change, which an empty one after it waits for.
	return k.learnt.Swap(false) && k.Catalog.Update(func(*catalog.Tx) error { return nil }) == nil
}

// A history is the groups that recur, and the stripes that they read.
type history struct {
	groups  []placement.Group
	stripes map[catalog.StripeID]catalog.Stripe
}

func (k *Keeper) history() (history, error) {
	return catalog.Get(k.Catalog, func(tx *catalog.Tx) (history, error) {
		h := history{tx.RecurringReads(time.Now()), map[catalog.StripeID]catalog.Stripe{}}
		for _, g := range h.groups {
			for _, r := range g.Reads {
				if h.has(r.Stripe) {
					continue
				}
				if s, exists := tx.Stripe(r.Stripe); exists {
					h.stripes[s.ID] = s
				}
			}
		}
		return h, nil
	})
}

func (h history) has(id catalog.StripeID) bool {
	_, has := h.stripes[id]
	return has
}

// plan needs a view that has counted every stripe.
func (h history) plan(v view) placement.Plan {
	stored := map[catalog.StripeID]placement.Stored{}
	for id, s := range h.stripes {
		if shape, recode := v.shapeOf(s); !recode {
			stored[id] = placement.Stored{Stripe: s.Stripe, Shape: shape}
		}
	}
	return v.Gather(h.groups, stored)
}

func (k *Keeper) gatherTasks(v view, h history) (tasks []task) {
	shifts := h.plan(v).Shifts
	for _, shift := range shifts[:min(len(shifts), roundSize)] {
		tasks = append(tasks, func(ctx context.Context, intent layout.IntentID) error {
			return k.apply(ctx, intent, h.stripes[shift.Stripe], shift.Moves...)
		})
	}
	return tasks
}

// PlanGathering returns the moves that the mover makes when it has nothing else to do.
func (k *Keeper) PlanGathering() (api.GatherPlan, error) {
	v := k.view()
	h, err := k.history()
	if err == nil && len(h.groups) > 0 {
		err = k.eachStripe(func(s catalog.Stripe) { v.Count(s.Stripe) })
	}
	if err != nil {
		return api.GatherPlan{}, err
	}
	p := h.plan(v)
	shown := api.GatherPlan{
		Enabled: k.Gather, Groups: p.Groups, Moves: []api.BlockMove{},
		Moving: p.Moving, Before: p.Before, After: p.After, Saving: p.Before.Less(p.After).Less(p.Moving),
	}
	name := func(id peer.ID) string {
		n, _ := k.Roster.Node(id)
		return n.Name
	}
	err = k.Catalog.View(func(tx *catalog.Tx) error {
		for _, shift := range p.Shifts {
			for _, m := range shift.Moves {
				if shown.Pieces++; shown.Pieces <= api.MaxBatch {
					s := h.stripes[shift.Stripe]
					file, _ := tx.EntryByID(s.File) // if it has just gone, so has its path
					shown.Moves = append(shown.Moves, api.BlockMove{
						Path: file.Path, Offset: s.Offset, Block: m.Block, Bytes: s.BlockSize(m.Block), From: name(m.Drop[0].Node.ID), To: name(m.To),
					})
				}
			}
		}
		return nil
	})
	return shown, err
}
