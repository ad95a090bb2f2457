package storage

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
)

const (
	fullStockPeriod = time.Hour
	stockRetryPause = 5 * time.Second

	// choreBatch is the most pieces that one chore names.
	choreBatch = 10_000
)

// A stock is how one node's pieces compare with the catalog.
type stock struct {
	taking sync.Mutex    // held while a shard is compared
	wake   chan struct{} // has a token if some shard has become due

	// These are guarded by the Keeper's mutex.
	due     map[string]bool // shards
	known   bool            // every shard has been compared in this session
	unknown map[string]int  // pieces, by shard
}

func newStock() *stock {
	return &stock{wake: make(chan struct{}, 1), due: map[string]bool{}, unknown: map[string]int{}}
}

// Watch takes stock of a node that has come up, and again as things change,
// until its session ends.
func (k *Keeper) Watch(session context.Context, node peer.ID) {
	s := newStock()
	k.locked(func() {
		if k.stocks == nil {
			k.stocks = map[peer.ID]*stock{}
		}
		k.stocks[node] = s
	})
	defer k.locked(func() { maps.DeleteFunc(k.stocks, func(_ peer.ID, other *stock) bool { return other == s }) })

	full := time.NewTicker(fullStockPeriod)
	defer full.Stop()
	k.compareTallies(session, s, node)
	for {
		wake, retry := s.wake, (<-chan time.Time)(nil)
		if !k.takeDueStock(session, s, node) {
			wake, retry = nil, time.After(stockRetryPause)
		}
		select {
		case <-session.Done():
			return
		case <-full.C:
			k.compareTallies(session, s, node)
		case <-wake:
		case <-retry:
		}
	}
}

// compareTallies makes due each shard that is not shown to be as the catalog says.
func (k *Keeper) compareTallies(ctx context.Context, s *stock, node peer.ID) {
	started := time.Now()
	// Nodes come all at once after a restart, and must leave readers for people.
	k.tallying.Lock()
	expected, readErr := catalog.Get(k.Catalog, func(tx *catalog.Tx) (layout.Tally, error) { return tx.Tally(node), nil })
	k.tallying.Unlock()
	receipt, err := k.ask(ctx, node, wire.Chore{Tally: true})
	var same, others []string
	for i, name := range layout.Shards() {
		if readErr == nil && err == nil && receipt.Tally != nil && receipt.Tally[i] == expected[i] {
			same = append(same, name)
		} else {
			others = append(others, name)
		}
	}
	k.noteSwept(node, started, same...)
	k.locked(func() {
		for _, name := range same {
			delete(s.unknown, name)
		}
		for _, name := range others {
			s.due[name] = true
		}
	})
}

// takeDueStock compares the shards that are due. Those that fail stay due.
func (k *Keeper) takeDueStock(session context.Context, s *stock, node peer.ID) (ok bool) {
	var due, failed map[string]bool
	k.locked(func() { due, s.due, failed = s.due, map[string]bool{}, map[string]bool{} })
	for name := range due {
		if err := k.takeStock(session, s, catalog.Shard{Node: node, Name: name}); session.Err() != nil {
			return false
		} else if err != nil {
			k.Log.Warn("stock not taken", "node", node, "shard", name, "error", err)
			failed[name] = true
		}
	}
	k.locked(func() {
		maps.Copy(s.due, failed)
		s.known = true
	})
	return len(failed) == 0
}

func (k *Keeper) locked(f func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	f()
}

// Recheck has stock taken of some shards soon.
func (k *Keeper) Recheck(shards ...catalog.Shard) {
	k.locked(func() {
		for _, shard := range shards {
			// A node that is down has all its shards compared when it comes up.
			s := k.stocks[shard.Node]
			if _, valid := layout.ShardIndex(shard.Name); s == nil || !valid {
				continue
			}
			s.due[shard.Name] = true
			select {
			case s.wake <- struct{}{}:
			default:
			}
		}
	})
}

// Unknown returns how many pieces a node has that the cluster has no record of.
func (k *Keeper) Unknown(node peer.ID) (pieces int) {
	k.locked(func() {
		if s := k.stocks[node]; s != nil {
			for _, n := range s.unknown {
				pieces += n
			}
		}
	})
	return pieces
}

func (k *Keeper) takeStock(ctx context.Context, s *stock, shard catalog.Shard) error {
	s.taking.Lock()
	defer s.taking.Unlock()
	started := time.Now()
	// The catalog is read first: whatever it has then was synced before the node lists.
	expected, err := catalog.Get(k.Catalog, func(tx *catalog.Tx) (map[layout.PieceID]catalog.PieceState, error) { return tx.Pieces(shard), nil })
	if err != nil {
		return err
	}
	found, err := k.list(ctx, shard)
	if err != nil {
		return err
	}
	changes := map[layout.PieceID]catalog.PieceState{}
	for id, was := range expected {
		now, there := found[id]
		if delete(found, id); !there {
			now = catalog.Missing
		}
		if now != was && was != catalog.Damaged {
			changes[id] = now
		}
	}
	if err := k.noteStates(shard.Node, changes); err != nil {
		return err
	}
	unknown, spared, err := k.deleteStrays(ctx, shard, slices.Collect(maps.Keys(found)))
	k.locked(func() { s.unknown[shard.Name] = unknown })
	if err == nil && !spared {
		k.noteSwept(shard.Node, started, shard.Name)
	}
	return err
}

func (k *Keeper) list(ctx context.Context, shard catalog.Shard) (map[layout.PieceID]catalog.PieceState, error) {
	found := map[layout.PieceID]catalog.PieceState{}
	for listing := (wire.Listing{Shard: shard.Name}); ; {
		page, err := k.ask(ctx, shard.Node, wire.Chore{List: &listing})
		if err != nil {
			return nil, err
		}
		for _, id := range page.Pieces {
			if id.Valid() {
				found[id], listing.After = catalog.Sound, id
			}
		}
		if !page.More {
			for _, id := range page.Bad {
				if found[id] != "" {
					found[id] = catalog.Damaged
				}
			}
			return found, nil
		}
	}
}

func (k *Keeper) noteStates(node peer.ID, states map[layout.PieceID]catalog.PieceState) error {
	if len(states) == 0 {
		return nil
	}
	defer k.Stir()
	return k.Catalog.Update(func(tx *catalog.Tx) error {
		for id, state := range states {
			tx.SetPieceState(node, id, state)
		}
		return nil
	})
}

// deleteStrays deletes those of some pieces that can never be part of a file, and
// counts those that the cluster has no record of. A restored manager spares them all
// until an admin confirms it.
func (k *Keeper) deleteStrays(ctx context.Context, shard catalog.Shard, ids []layout.PieceID) (unknown int, spared bool, err error) {
	if len(ids) == 0 {
		return 0, false, nil
	}
	var strays []layout.PieceID
	err = k.Catalog.View(func(tx *catalog.Tx) error {
		expected := tx.Pieces(shard)
		spared = tx.Unconfirmed()
		for _, id := range ids {
			switch intent, known := tx.Intent(id.Intent()); {
			case !known:
				unknown++
			case intent.Ended && !spared && expected[id] == "" && id.Intent().Shard() == shard.Name:
				strays = append(strays, id)
			}
		}
		return nil
	})
	if len(strays) > 0 && !k.MayDelete(ctx) {
		k.Log.Debug("deletion put off", "node", shard.Node, "pieces", len(strays))
		time.AfterFunc(stockRetryPause, func() { k.Recheck(shard) })
		return unknown, true, err
	}
	for batch := range slices.Chunk(strays, choreBatch) {
		if err == nil {
			_, err = k.ask(ctx, shard.Node, wire.Chore{Delete: batch})
		}
	}
	return unknown, spared, err
}
