package storage

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/bus"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/roster"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func newKeeper(t *testing.T, members ...peer.ID) *Keeper {
	log := slog.New(slog.DiscardHandler)
	b := must(bus.Start(log))
	t.Cleanup(b.Close)
	k := &Keeper{
		MayDelete: func(context.Context) bool { return true },
		Catalog:   must(catalog.Open(t.Context(), filepath.Join(t.TempDir(), "db"), nil)),
		Roster:    roster.New(must(auth.OpenAuthority(t.TempDir())), time.Hour, nil),
		Conn:      must(b.Connect()), Log: log,
	}
	t.Cleanup(func() { k.Conn.Close(); check(k.Catalog.Close()) })
	for _, id := range members {
		k.Roster.Put(catalog.Node{ID: id, Mode: api.Active})
	}
	return k
}

// A fakeNode answers the chores of stock-taking.
type fakeNode struct {
	id      peer.ID
	noTally bool

	mu       sync.Mutex
	pieces   []layout.PieceID
	listings int
}

func (n *fakeNode) do(c wire.Chore) (r wire.Receipt) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if c.Tally && !n.noTally {
		r.Tally = new(layout.Tally)
		for _, id := range n.pieces {
			r.Tally.Add(id, false)
		}
	}
	if c.List != nil {
		n.listings++
		r.Pieces = slices.DeleteFunc(slices.Clone(n.pieces), func(id layout.PieceID) bool { return id.Intent().Shard() != c.List.Shard })
	}
	n.pieces = slices.DeleteFunc(n.pieces, func(id layout.PieceID) bool { return slices.Contains(c.Delete, id) })
	return r
}

// arrive has stock taken of the node once, and returns how many listings that took and what is left.
func (n *fakeNode) arrive(t *testing.T, k *Keeper, disks ...layout.Disk) (listings, pieces int) {
	chores := must(k.Conn.Subscribe(wire.Chores.Of(n.id), func(msg *nats.Msg) {
		check(msg.Respond(wire.Marshal(n.do(must(wire.Unmarshal[wire.Chore](msg.Data))))))
	}))
	defer func() { check(chores.Unsubscribe()) }()
	session, leave, err := k.Roster.Connect(t.Context(), n.id)
	check(err)
	defer leave(func() {})
	k.Roster.Hear(n.id, &wire.Report{Space: layout.Space{Disks: disks}})
	s := newStock()
	if k.compareTallies(session, s, n.id); !k.takeDueStock(session, s, n.id) {
		t.Fatal("stock was not taken")
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.listings, len(n.pieces)
}

func endedIntent(k *Keeper) layout.IntentID {
	id := layout.NewIntentID()
	check(k.openIntent(id))
	check(k.EndIntents(id))
	return id
}

func TestOnlyTheShardsThatDifferAreListed(t *testing.T) {
	k := newKeeper(t, "new", "old")
	for n, want := range map[*fakeNode]int{{id: "new"}: 1, {id: "old", noTally: true}: layout.ShardCount} {
		n.pieces = []layout.PieceID{endedIntent(k).NewPiece()}
		if listings, strays := n.arrive(t, k); listings != want || strays != 0 {
			t.Errorf("the %s agent was asked for %d listings, and has %d strays left", n.id, listings, strays)
		}
	}
}

func TestOnlyTheNodesThatWereWrittenToAreSwept(t *testing.T) {
	k, id := newKeeper(t), layout.NewIntentID()
	k.stocks = map[peer.ID]*stock{"written": newStock(), "other": newStock()}
	check(k.openIntent(id))
	k.expectWrite(id, "written")
	if check(k.reviewIntents(time.Now())); len(k.stocks["written"].due) > 0 {
		t.Error("a sweep is due while the intent is open")
	}
	check(k.EndIntents(id))
	if check(k.reviewIntents(time.Now())); !k.stocks["written"].due[id.Shard()] || len(k.stocks["other"].due) > 0 || len(k.writes) > 0 {
		t.Errorf("due: %v and %v; still expected: %v", k.stocks["written"].due, k.stocks["other"].due, k.writes)
	}
}

func TestAnIntentIsKeptUntilEveryMemberHasBeenSwept(t *testing.T) {
	k := newKeeper(t, "near", "away")
	old := endedIntent(k)
	k.forgetIntents(time.Now().Add(-2 * auth.TicketLifetime))
	recent := endedIntent(k)
	expect := func(when string, id layout.IntentID, want bool) {
		t.Helper()
		k.forgetIntents(time.Now())
		kept := must(catalog.Get(k.Catalog, func(tx *catalog.Tx) (bool, error) { _, kept := tx.Intent(id); return kept, nil }))
		if kept != want {
			t.Errorf("%s: kept is %v", when, kept)
		}
	}
	(&fakeNode{id: "near"}).arrive(t, k)
	expect("with a member away", old, true)
	(&fakeNode{id: "away"}).arrive(t, k, layout.Disk{Problem: "not mounted"})
	expect("with a disk away", old, true)
	if _, strays := (&fakeNode{id: "away", pieces: []layout.PieceID{old.NewPiece()}}).arrive(t, k); strays != 0 {
		t.Error("the stray was left")
	}
	expect("with all swept", old, false)
	expect("while its tickets may be good", recent, true)
}
