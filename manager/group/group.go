// Package group makes one manager, or three, into one that does not fail. It owns a
// manager's folder, keeps its catalog up with the journal, and says when it is to lead.
//
// JetStream does all consensus: the manager that leads is the one whose store leads the
// stream. Its membership never changes. Instead the journal's last entry names other
// voters, who start a new one from the catalog as it then is. That is a new generation.
package group

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/journal"
)

const (
	// voters is how many managers keep the journal, once there are that many. Two would fail
	// more often than one, so a second stands by.
	voters = 3

	// tick is how often a manager looks at what it should be doing.
	tick = 200 * time.Millisecond

	// stallTime is how long a manager may fail to follow the log before the others hear of it. After
	// three times that, it says so itself.
	stallTime = 5 * time.Second

	// askTimeout is how long another manager may take over a small question.
	askTimeout = 3 * time.Second
)

// A Member is this manager. It is safe for concurrent use.
type Member struct {
	*Folder
	Authority *auth.Authority
	Addresses []string
	Reached   atomic.Bool // by another manager, since this start

	log      *slog.Logger
	identity tls.Certificate // of the cluster's key, by which managers know each other

	mu       sync.Mutex
	standing catalog.Standing
	leads    bool
	fit      time.Time      // when it last kept up
	full     bool           // its disk
	store    *journal.Store // while it is shared
	others   map[string]*other
}

// Open makes the manager in a folder ready to run. With a token, a new one first joins its cluster.
func Open(ctx context.Context, log *slog.Logger, folder *Folder, addresses []string, join *auth.Token) (m *Member, err error) {
	m = &Member{Folder: folder, Addresses: addresses, log: log, others: map[string]*other{}}
	if join != nil {
		if err := m.join(ctx, *join); err != nil {
			return nil, err
		}
	}
	if m.Authority, err = folder.openAuthority(); err != nil {
		return nil, err
	}
	if m.identity, err = m.Authority.SelfSigned(); err != nil {
		return nil, err
	}
	switch {
	case m.has(catalogName):
	case len(m.State.Others) > 0:
		err = m.fetchFirst(ctx)
	case m.has(logPrefix + "-*"): // only the first generation's log can start from nothing
		err = m.explain(fmt.Errorf("%w: %s is missing", catalog.ErrDamaged, m.CatalogPath()))
	}
	if err != nil {
		return nil, err
	}
	if m.standing, err = catalog.StandingOf(m.CatalogPath()); len(m.standing.Managers) == 1 && len(m.State.Others) == 0 {
		m.State.ID = m.standing.Managers[0].ID // even if manager.json was lost
	}
	if err != nil {
		return nil, m.explain(err)
	}
	return m, nil
}

// Standing returns how far this manager's catalog had come a moment ago.
func (m *Member) Standing() catalog.Standing {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.standing
}

// Alone reports whether this manager keeps the journal by itself.
func (m *Member) Alone() bool {
	s := m.Standing()
	me, _ := s.Manager(m.State.ID)
	return len(s.Managers) == 0 || me.Votes && len(s.Voters()) == 1
}

var errRemoved = errors.New("this manager has been removed from its cluster; to join again, empty its data folder")

// Run takes part in each generation until ctx ends. Whenever this manager is to lead, it
// calls lead, which must return once its context ends.
func (m *Member) Run(ctx context.Context, lead func(context.Context, *Term) error) error {
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() { m.watchOthers(ctx) })
	for ctx.Err() == nil {
		switch err := m.serveGeneration(ctx, lead); {
		case err == nil || ctx.Err() != nil:
		case errors.Is(err, journal.ErrUnwritable) || errors.Is(err, catalog.ErrUnwritable) || errors.Is(err, syscall.ENOSPC):
			m.awaitRoom(ctx, err)
		default:
			return m.explain(err)
		}
	}
	return nil
}

// awaitRoom waits until the folder can be written to again.
func (m *Member) awaitRoom(ctx context.Context, cause error) {
	const enough = 4 << 20
	m.log.Error("stopped until the data folder has room", "error", cause)
	m.locked(func() { m.full = true })
	defer m.locked(func() { m.full = false })
	ctx, found := context.WithCancel(ctx)
	defer found()
	probe := filepath.Join(m.scratchDir(), "room")
	service.Every(ctx, time.Second, func() {
		if errors.Join(os.WriteFile(probe, make([]byte, enough), 0o600), os.Remove(probe)) == nil {
			found()
		}
	})
}

// Excuse says why no manager that this one knows of leads.
func (m *Member) Excuse() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.full:
		return "the manager cannot write to its data folder, whose disk may be full"
	case len(m.standing.Managers) < 2:
		return "the manager is starting"
	}
	return "no manager leads at the moment; of three, two must be running and in touch"
}

// explain adds to an error what an admin can do about it.
func (m *Member) explain(err error) error {
	switch {
	case !errors.Is(err, catalog.ErrDamaged) && !errors.Is(err, journal.ErrDamaged) && !errors.Is(err, journal.ErrTrimmed):
		return err
	case len(m.Standing().Voters()) > 1 || len(m.State.Others) > 1:
		return fmt.Errorf("%w; remove this manager with 'motley manager remove %s', and let it join again with an empty folder", err, m.State.Name)
	}
	return fmt.Errorf("%w; %s", err, RestoreAdvice)
}

// RestoreAdvice is for a manager that has no other to turn to.
const RestoreAdvice = "rebuild the manager in a new folder with 'motley manager restore'"

// serveGeneration returns nil once the catalog is in a later one, or the store must start again.
func (m *Member) serveGeneration(ctx context.Context, lead func(context.Context, *Term) error) error {
	began := m.Standing()
	me, known := began.Manager(m.State.ID)
	if !known && !m.Alone() {
		return errRemoved
	}
	g := &generation{Member: m, number: began.Generation, lead: lead, progressed: time.Now()}
	if me.Votes || m.Alone() {
		closeStore, err := g.openStore(ctx, began.Voters())
		if err != nil {
			return err
		}
		defer closeStore()
	} else {
		m.log.Info("standing by, until this is one of three managers that are up")
	}
	defer g.closeReplica() //nolint:errcheck // the journal still has whatever that loses
	ctx, stop := context.WithCancelCause(ctx)
	step := func() {
		if err := g.step(ctx); errors.Is(err, journal.ErrInterrupted) && !m.Alone() {
			if g.stalled(err) {
				stop(errStalled)
			}
		} else if err != nil {
			stop(err)
		}
		if m.Standing().Generation != g.number {
			stop(catalog.ErrRegrouped)
		}
	}
	step()
	service.Every(ctx, tick, step)
	if err := context.Cause(ctx); !errors.Is(err, catalog.ErrRegrouped) && !errors.Is(err, errStalled) {
		return err
	}
	return nil
}

// join asks to be a manager, unless this already is one.
func (m *Member) join(ctx context.Context, token auth.Token) error {
	if m.has(keyName) {
		authority, err := m.openAuthority()
		if err == nil && authority.Cluster() != token.Cluster {
			err = fmt.Errorf("the token is for another cluster than the one that %s belongs to; use a new --data folder", m.Dir)
		}
		return err
	}
	conn := api.NewConn(token)
	defer conn.Close()
	candidate := api.Candidate{ID: m.State.ID, Name: m.State.Name, AnyName: !m.named, Addresses: m.Addresses}
	admission, err := api.Insist(ctx, conn, api.JoinManagers, candidate, time.Minute)
	if err != nil {
		return fmt.Errorf("join: %w", err)
	}
	key, err := auth.ParseRecoveryKey(admission.RecoveryKey)
	if err != nil {
		return err
	}
	// Once it has the key, the folder must not be taken for that of a new, empty cluster.
	m.State.Name, m.State.Others, m.State.KeyShown = admission.Name, conn.Managers(), true
	if err := m.Save(); err != nil {
		return err
	}
	return key.Save(m.Path(keyName))
}
