package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/dfs/placement"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
)

const (
	movePeriod = 200 * time.Millisecond

	// A survey reads every stripe, so without a cause there is only one so often.
	surveyPeriod = 10 * time.Minute

	// longestUnrest is how long a survey may wait for the nodes to stop changing.
	longestUnrest = 15 * time.Second

	// A job that recurs is a cause too, but may keep the mover busy for only one part in so many.
	learningRest = 20

	// roundSize is the most stripes or files that one survey leads to work on.
	roundSize = 5000

	movesPerNode = 3
)

// Stir says that some stripes may no longer be as they should.
func (k *Keeper) Stir() { k.locked(func() { k.stirred = true }) }

// Stuck returns how many pieces of a draining node had nowhere to go.
func (k *Keeper) Stuck(node peer.ID) (pieces int) {
	k.locked(func() { pieces = k.stuck[node] })
	return pieces
}

// A standing is what a change in the nodes would call for a survey of.
type standing []placement.Node

func (v view) standing() standing {
	nodes := slices.Clone(v.nodes)
	for i, n := range nodes {
		nodes[i].UsedBytes, nodes[i].FreeBytes = 0, 0
		if n.FreeBytes > layout.MaxBlockSize {
			nodes[i].FreeBytes = layout.MaxBlockSize
		}
	}
	return nodes
}

// move is the one block mover. It works in rounds, each after a survey.
func (k *Keeper) move(ctx context.Context) {
	var surveyed, previous standing
	var next, rested time.Time
	pause, steady := time.Second, time.Now()
	service.Every(ctx, movePeriod, func() {
		v, started := k.view(), time.Now()
		// Nodes come and go in crowds, and a survey in the midst of that is soon out of date.
		current := v.standing()
		changing := !slices.Equal(current, previous)
		if previous = current; changing && started.Sub(steady) < longestUnrest {
			return
		}
		defer func() { steady = time.Now() }()
		var stirred bool
		k.locked(func() { stirred, k.stirred = k.stirred, false })
		if learnt := started.After(rested) && k.hasLearnt(); !learnt && !stirred && slices.Equal(current, surveyed) && started.Before(next) {
			return
		}
		surveyed = current
		worked, err := k.round(ctx, v)
		rested = time.Now().Add(learningRest * time.Since(started))
		if err != nil && ctx.Err() == nil {
			k.Log.Warn("some blocks were not moved; trying again soon", "error", err)
		}
		switch {
		case worked:
			next = time.Now()
		case err != nil:
			next, pause = time.Now().Add(pause), min(2*pause, surveyPeriod)
		default:
			next, pause = time.Now().Add(surveyPeriod), time.Second
		}
	})
}

// A task is work on one stripe or file, under a round's intent.
type task func(context.Context, layout.IntentID) error

func (k *Keeper) round(ctx context.Context, v view) (worked bool, err error) {
	tasks, err := k.survey(v)
	k.locked(func() { k.backlog.tasks = len(tasks) })
	defer k.locked(func() { k.backlog = backlog{} })
	if err != nil || len(tasks) == 0 {
		return false, err
	}
	intent := layout.NewIntentID()
	if err := k.openIntent(intent); err != nil {
		return false, err
	}
	var moves errgroup.Group
	moves.SetLimit(movesPerNode * max(v.holders, 1))
	var done atomic.Int64
	before, checked := v.standing(), time.Now()
	for _, do := range tasks {
		// What has gone wrong since the survey may be more urgent than the rest.
		if time.Since(checked) > time.Second {
			stirred := false
			k.locked(func() { stirred = k.stirred })
			if checked = time.Now(); stirred || ctx.Err() != nil || !slices.Equal(k.view().standing(), before) {
				break
			}
		}
		moves.Go(func() error {
			err := do(ctx, intent)
			k.locked(func() { k.backlog.tasks-- })
			if err == nil {
				done.Add(1)
			}
			return err
		})
	}
	err = moves.Wait()
	k.Log.Info("moved blocks", "stripes", done.Load())
	return done.Load() > 0, errors.Join(err, k.EndIntents(intent))
}

// eachStripe visits every stripe, a page to a transaction.
func (k *Keeper) eachStripe(visit func(catalog.Stripe)) error {
	for next := catalog.StripeID(0); ; {
		var page []catalog.Stripe
		err := k.Catalog.View(func(tx *catalog.Tx) error {
			for s := range tx.StripesFrom(next) {
				if page = append(page, s); len(page) == catalog.PageSize {
					break
				}
			}
			return nil
		})
		if err != nil || len(page) == 0 {
			return err
		}
		k.locked(func() { // for the placer
			for _, s := range page {
				visit(s)
			}
		})
		next = page[len(page)-1].ID + 1
	}
}

// survey finds repairs, the most endangered first, and failing those, blocks to
// even out or gather. It also lists the files to recode, and takes the census.
func (k *Keeper) survey(v view) (tasks []task, err error) {
	type repair struct {
		stripe   catalog.StripeID
		margin   int
		degraded bool
	}
	var repairs []repair
	var found census
	endangered := risks{}
	keepWorst := func() {
		slices.SortStableFunc(repairs, func(a, b repair) int { return cmp.Compare(a.margin, b.margin) })
		repairs = repairs[:min(len(repairs), roundSize)]
	}
	recodes, stuck := map[layout.FileID]bool{}, map[peer.ID]int{}
	err = k.eachStripe(func(s catalog.Stripe) {
		v.Count(s.Stripe)
		shape, recode := v.shapeOf(s)
		margin := s.Margin(v.Readable)
		found.add(margin, shape)
		if recode && margin >= 0 && len(recodes) < roundSize {
			recodes[s.File] = true
		}
		settled, possible := v.Settled(s.Stripe, shape), false
		if !settled {
			_, possible = v.Repair(s.Stripe, shape)
		}
		if margin < shape.Tolerance() {
			endangered.add(s.File, margin, possible)
		}
		if settled {
			return
		}
		if !possible {
			for _, p := range s.Pieces {
				stuck[p.Node.ID]++
			}
		} else if repairs = append(repairs, repair{s.ID, margin, margin < shape.Tolerance()}); len(repairs) == 2*roundSize {
			keepWorst()
		}
	})
	k.locked(func() { k.stuck = stuck })
	if found.Surveyed = time.Now().UTC(); err == nil {
		k.locked(func() { k.census, k.risks = found, endangered })
	}
	keepWorst()
	for _, r := range repairs {
		do := func(ctx context.Context, intent layout.IntentID) error { return k.repair(ctx, intent, r.stripe) }
		if r.degraded {
			do = k.asRepair(do)
		}
		tasks = append(tasks, do)
	}
	k.locked(func() { k.toRecode = slices.Sorted(maps.Keys(recodes)) })
	if len(tasks) > 0 || err != nil {
		return tasks, err
	}
	return k.surveyBalance(v)
}

func (k *Keeper) surveyBalance(v view) (tasks []task, err error) {
	// A node that is away would come back to find its share given to others.
	if slices.ContainsFunc(v.nodes, func(n placement.Node) bool { return n.Presence == placement.Away }) {
		return nil, nil
	}
	var h history
	if k.Gather {
		if h, err = k.history(); err != nil {
			return nil, err
		}
	}
	err = k.eachStripe(func(s catalog.Stripe) {
		if shape, recode := v.shapeOf(s); !recode && len(tasks) < roundSize && v.Settled(s.Stripe, shape) {
			if move, better := v.Balance(s.Stripe, shape, h.has(s.ID)); better {
				tasks = append(tasks, func(ctx context.Context, intent layout.IntentID) error { return k.apply(ctx, intent, s, move) })
			}
		}
	})
	if len(tasks) > 0 || err != nil {
		return tasks, err
	}
	return k.gatherTasks(v, h), nil
}

// repair makes moves until a stripe needs or allows no more. Each is planned from
// the facts of the moment, since the survey may be long past.
func (k *Keeper) repair(ctx context.Context, intent layout.IntentID, id catalog.StripeID) error {
	for {
		var s catalog.Stripe
		var ok bool
		if err := k.Catalog.View(func(tx *catalog.Tx) error { s, ok = tx.Stripe(id); return nil }); err != nil || !ok {
			return err
		}
		v := k.view()
		shape, _ := v.shapeOf(s)
		var move placement.Move
		if k.locked(func() { move, ok = v.Repair(s.Stripe, shape) }); !ok {
			return nil
		}
		if err := k.apply(ctx, intent, s, move); err != nil {
			return err
		}
	}
}

// apply makes some moves in one stripe. Each node checks its new piece against the
// block's checksum before it answers, and only then do the old ones go, all at once.
func (k *Keeper) apply(ctx context.Context, intent layout.IntentID, s catalog.Stripe, moves ...placement.Move) error {
	var fresh, old []layout.Piece
	for _, move := range moves {
		if old = append(old, move.Drop...); move.To == "" {
			continue
		}
		k.expectWrite(intent, move.To)
		order := wire.Copy{Stripe: k.withTickets(s.Stripe, k.PassFor(string(move.To))), Block: move.Block, As: intent.NewPiece()}
		if _, err := k.ask(ctx, move.To, wire.Chore{Copy: &order}); err != nil {
			return fmt.Errorf("copy a block of file %d to node %s: %w", s.File, move.To, err)
		}
		fresh = append(fresh, layout.Piece{ID: order.As, Block: move.Block, Node: peer.Peer{ID: move.To}})
	}
	err := k.Catalog.Update(func(tx *catalog.Tx) error {
		if _, exists := tx.Stripe(s.ID); !exists {
			return nil
		}
		for _, p := range old {
			tx.DropPiece(p)
		}
		if s.Pieces = fresh; len(tx.AddPieces(s.ID, s.Stripe)) < len(fresh) {
			return errors.New("the node was removed meanwhile")
		}
		return nil
	})
	for _, p := range old {
		k.Recheck(catalog.Shard{Node: p.Node.ID, Name: p.ID.Intent().Shard()})
	}
	return err
}
