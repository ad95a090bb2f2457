package storage

import (
	"maps"
	"slices"
	"time"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/manager/catalog"
)

const (
	// UploadLease is how long an upload stays open without a word from its client.
	UploadLease = time.Hour

	forgetPeriod = time.Minute
)

// targets are the nodes that may have been written to under an intent.
type targets map[peer.ID]bool

func (k *Keeper) openIntent(id layout.IntentID) error {
	return k.Catalog.Update(func(tx *catalog.Tx) error {
		tx.PutIntent(catalog.Intent{ID: id})
		return nil
	})
}

func (k *Keeper) openIntents() ([]catalog.Intent, error) {
	return catalog.Get(k.Catalog, func(tx *catalog.Tx) ([]catalog.Intent, error) { return tx.OpenIntents(), nil })
}

// EndIntents ends some intents, so that their stray pieces are soon deleted.
func (k *Keeper) EndIntents(ids ...layout.IntentID) error {
	if len(ids) == 0 {
		return nil
	}
	return k.Catalog.Update(func(tx *catalog.Tx) error {
		for _, id := range ids {
			tx.EndIntent(id)
		}
		return nil
	})
}

// expectWrite has a node swept once an intent, which the catalog has, has ended.
func (k *Keeper) expectWrite(id layout.IntentID, node peer.ID) {
	k.locked(func() {
		if k.writes == nil {
			k.writes = map[layout.IntentID]targets{}
		}
		if k.writes[id] == nil {
			k.writes[id] = targets{}
		}
		k.writes[id][node] = true
	})
}

// inheritIntents takes over those that the last manager left open, under which any
// node may have been written to. It ends the ones of that manager's own moves.
func (k *Keeper) inheritIntents() error {
	open, err := k.openIntents()
	if err != nil {
		return err
	}
	var own []layout.IntentID
	members := k.Roster.Members()
	for _, i := range open {
		for _, n := range members {
			k.expectWrite(i.ID, n.ID)
		}
		if i.Owner == "" {
			own = append(own, i.ID)
		}
	}
	return k.EndIntents(own...)
}

// reviewIntents ends the uploads whose time is up, and sweeps after the intents that have ended.
func (k *Keeper) reviewIntents(started time.Time) error {
	// These are taken first, so that one which is not open has ended, and is not just new.
	var ended map[layout.IntentID]targets
	k.locked(func() { ended = maps.Clone(k.writes) })
	open, err := k.openIntents()
	if err != nil {
		return err
	}
	var expired []layout.IntentID
	for _, i := range open {
		delete(ended, i.ID)
		// While the manager was down, no client could renew its lease.
		if !i.Expires.IsZero() && time.Now().After(i.Expires) && time.Since(started) > UploadLease/2 {
			expired = append(expired, i.ID)
		}
	}
	var shards []catalog.Shard
	k.locked(func() {
		for id, nodes := range ended {
			for node := range nodes {
				shards = append(shards, catalog.Shard{Node: node, Name: id.Shard()})
			}
			delete(k.writes, id)
		}
	})
	k.Recheck(shards...)
	return k.EndIntents(expired...)
}

// noteSwept notes that some shards of a node have nothing left that was a stray at a time.
func (k *Keeper) noteSwept(node peer.ID, at time.Time, shards ...string) {
	// A disk that is out of order may come back with its strays.
	if n, _ := k.Roster.Node(node); slices.ContainsFunc(n.Report.Space.Disks, func(d layout.Disk) bool { return d.Problem != "" }) {
		return
	}
	k.locked(func() {
		if k.swept == nil {
			k.swept = map[peer.ID]*[layout.ShardCount]time.Time{}
		}
		if k.swept[node] == nil {
			k.swept[node] = new([layout.ShardCount]time.Time)
		}
		for _, name := range shards {
			i, _ := layout.ShardIndex(name)
			k.swept[node][i] = at
		}
	})
}

// sweptEverywhere returns, for each shard, the last time as of which every member has been swept.
func (k *Keeper) sweptEverywhere() (times [layout.ShardCount]time.Time) {
	members := k.Roster.Members()
	k.locked(func() {
		for rank, n := range members {
			swept := k.swept[n.ID]
			if swept == nil {
				clear(times[:])
				return
			}
			for i, at := range swept {
				if rank == 0 || at.Before(times[i]) {
					times[i] = at
				}
			}
		}
	})
	return times
}

// forgetIntents drops the intents of which no piece can be left. An intent is the decision
// on which its strays are deleted, so it stays until every member has been swept, at a
// time when it was spent and its last ticket had expired.
func (k *Keeper) forgetIntents(now time.Time) {
	swept := k.sweptEverywhere()
	_ = k.Catalog.Update(func(tx *catalog.Tx) error { // a catalog that fails stops the manager
		for i, shard := range layout.Shards() {
			tx.ForgetIntents(shard, now, swept[i].Add(-auth.TicketLifetime))
		}
		return nil
	})
}
