package group

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/journal"
)

// A generation is a manager's part in one journal.
type generation struct {
	*Member
	number  int64
	lead    func(context.Context, *Term) error
	journal *journal.Store // or nil, if it stands by
	replica *catalog.Replica
	settled bool // the journal has been opened

	progressed time.Time // or complained
	nextFetch  time.Time
}

var errStalled = errors.New("elected, but unable to lead")

// stalled says now and then why the log cannot be used, and reports whether this manager is in the others' way.
func (g *generation) stalled(cause error) bool {
	if time.Since(g.progressed) < 3*stallTime {
		return false
	}
	g.progressed = time.Now()
	g.log.Warn("waiting for the log, which needs two managers, and all three when it is new", "error", cause)
	return g.journal.Leads()
}

func (g *generation) noteFit() {
	g.progressed = time.Now()
	g.locked(func() { g.fit = g.progressed })
}

func (g *generation) openStore(ctx context.Context, voters []catalog.Manager) (closeStore func(), err error) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var tunnels sync.WaitGroup
	var sharing *journal.Sharing
	if len(voters) > 1 {
		sharing = &journal.Sharing{Group: fmt.Sprint("generation-", g.number), Self: g.State.ID, Password: hex.EncodeToString(g.Authority.Secret("the log"))}
	}
	for _, voter := range voters {
		if voter.ID != g.State.ID && err == nil {
			var entrance net.Listener
			if entrance, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err == nil {
				sharing.Others = append(sharing.Others, entrance.Addr())
				tunnels.Go(func() { g.tunnel(ctx, entrance, voter.ID) })
			}
		}
	}
	if err == nil {
		g.journal, err = journal.OpenStore(g.log, g.logDir(g.number), sharing)
	}
	if err != nil {
		stop()
		return nil, err
	}
	if sharing != nil {
		g.locked(func() { g.store = g.journal })
	}
	return func() {
		g.locked(func() { g.store = nil })
		g.journal.Close()
		stop()
		tunnels.Wait()
	}, nil
}

func (g *generation) closeReplica() (err error) {
	if g.replica != nil {
		err, g.replica = g.replica.Close(), nil
	}
	return err
}

// step catches up with the others, and then leads for as long as this manager should.
func (g *generation) step(ctx context.Context) error {
	if g.removed() {
		return errRemoved
	}
	if ahead := g.ahead(func(r report) bool { return r.Generation > g.number }); ahead != nil {
		return g.fetch(ctx, ahead)
	}
	if g.journal == nil {
		if g.Source().CheckRoom() == nil {
			g.noteFit()
		}
		return nil
	}
	if err := g.journal.Err(); err != nil {
		return err
	}
	j, err := g.follow(ctx)
	if errors.Is(err, journal.ErrTrimmed) && !g.Alone() {
		mine := g.Standing().Position
		return g.fetch(ctx, g.ahead(func(r report) bool { return r.Position > mine }))
	}
	if err != nil || g.Standing().Generation != g.number {
		return err
	}
	if !g.journal.Leads() {
		g.noteFit()
		return nil
	}
	if err := g.closeReplica(); err != nil {
		return err
	}
	return g.serveTerm(ctx, j)
}

// follow applies the journal to the catalog, and returns it as it then was.
func (g *generation) follow(ctx context.Context) (j *journal.Journal, err error) {
	if g.replica == nil {
		if g.replica, err = catalog.OpenReplica(g.CatalogPath()); err != nil {
			return nil, err
		}
	}
	before, err := g.replica.Standing()
	if err != nil || before.Generation != g.number {
		return nil, errors.Join(err, g.noteSynced())
	}
	var origin *journal.Origin
	if !before.Begun {
		origin = &journal.Origin{Position: before.Position, Epoch: before.Epoch}
	}
	asking := ctx
	if !g.Alone() { // during an election there is no answer
		var cancel context.CancelFunc
		asking, cancel = context.WithTimeout(ctx, askTimeout)
		defer cancel()
	}
	if j, err = g.journal.Open(asking, origin); err != nil {
		return nil, err
	}
	if !g.settled {
		// Every voter must have been up, with the whole catalog, for the stream to be made.
		if g.settled = true; g.removeLogsBefore(g.number) != nil {
			g.log.Warn("an old log could not be removed")
		}
	}
	applied := false
	err = j.Replay(ctx, before.Position, func(at journal.Position, entry []byte) error {
		applied = true
		return g.replica.Apply(at, entry)
	})
	if applied || before.Position != g.Standing().Position {
		if err := g.noteSynced(); err != nil {
			return nil, err
		}
	}
	return j, err
}

// noteSynced syncs the catalog before the others hear how far it has come, since they trim by that.
func (g *generation) noteSynced() error {
	if err := g.replica.Sync(); err != nil {
		return err
	}
	standing, err := g.replica.Standing()
	if err == nil {
		g.note(standing)
	}
	return err
}

// fetch takes another manager's catalog in the place of this one's, if it can.
func (g *generation) fetch(ctx context.Context, from *other) error {
	if from == nil || time.Now().Before(g.nextFetch) {
		return nil
	}
	if err := g.closeReplica(); err != nil {
		return err
	}
	if err := g.fetchFrom(ctx, from.conn); err != nil {
		g.nextFetch = time.Now().Add(askTimeout)
		g.log.Warn("the catalog was not fetched; still trying", "manager", from.Name, "error", err)
	}
	return nil
}
