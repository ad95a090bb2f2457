package storage

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
)

const (
	stockPeriod     = 100 * time.Millisecond
	fullStockPeriod = time.Hour

	// choreBatch is the most pieces that one chore names.
	choreBatch = 10_000
)

// A stock is how one node's pieces compare with the catalog.
type stock struct {
	taking sync.Mutex // held while a shard is compared

	// These are guarded by the Keeper's mutex.
	due     map[string]bool // shards
	known   bool            // every shard has been compared in this session
	unknown map[string]int  // pieces, by shard
}

// Watch takes stock of a node that has come up, and again as things change,
// until its session ends.
func (k *Keeper) Watch(session context.Context, node peer.ID) {
	s := &stock{due: map[string]bool{}, unknown: map[string]int{}}
	k.locked(func() {
		if k.stocks == nil {
			k.stocks = map[peer.ID]*stock{}
		}
		k.stocks[node] = s
	})
	defer k.locked(func() { maps.DeleteFunc(k.stocks, func(_ peer.ID, other *stock) bool { return other == s }) })

	var lastFull, lastFailure time.Time
	service.Every(session, stockPeriod, func() {
		if time.Since(lastFailure) < 5*time.Second {
			return
		}
		var due []string
		k.locked(func() {
			if due = slices.Collect(maps.Keys(s.due)); time.Since(lastFull) > fullStockPeriod {
				due, lastFull = layout.Shards(), time.Now()
			}
			clear(s.due)
		})
		for _, name := range due {
			if err := k.takeStock(session, s, catalog.Shard{Node: node, Name: name}); err != nil && session.Err() == nil {
				k.Log.Warn("stock not taken", "node", node, "shard", name, "error", err)
				k.Recheck(catalog.Shard{Node: node, Name: name})
				lastFailure = time.Now()
			}
		}
		k.locked(func() { s.known = true })
	})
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
			if s := k.stocks[shard.Node]; s != nil && len(shard.Name) == layout.ShardLength {
				s.due[shard.Name] = true
			}
		}
	})
}

// Sweep has the stray pieces of an intent that has ended deleted soon.
func (k *Keeper) Sweep(id layout.IntentID) {
	k.locked(func() {
		for _, s := range k.stocks {
			s.due[id.Shard()] = true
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
	unknown, err := k.deleteStrays(ctx, shard, slices.Collect(maps.Keys(found)))
	k.locked(func() { s.unknown[shard.Name] = unknown })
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
// counts those that the cluster has no record of.
func (k *Keeper) deleteStrays(ctx context.Context, shard catalog.Shard, ids []layout.PieceID) (unknown int, err error) {
	if len(ids) == 0 {
		return 0, nil
	}
	var strays []layout.PieceID
	err = k.Catalog.View(func(tx *catalog.Tx) error {
		expected := tx.Pieces(shard)
		for _, id := range ids {
			switch intent, known := tx.Intent(id.Intent()); {
			case !known:
				unknown++
			case intent.Ended && expected[id] == "" && id.Intent().Shard() == shard.Name:
				strays = append(strays, id)
			}
		}
		return nil
	})
	for batch := range slices.Chunk(strays, choreBatch) {
		if err == nil {
			_, err = k.ask(ctx, shard.Node, wire.Chore{Delete: batch})
		}
	}
	return unknown, err
}
