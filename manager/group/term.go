package group

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/version"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/journal"
)

// pulsePeriod is how often a leader with nothing to log makes sure that it still leads.
const pulsePeriod = 2 * time.Second

// A Term is the time for which a manager leads.
type Term struct {
	*Member
	ID      string
	Catalog *catalog.Catalog
	Shared  bool // other managers may take over

	noting sync.Mutex
}

var errDeposed = fmt.Errorf("%w: another manager has been elected", journal.ErrInterrupted)

func (g *generation) serveTerm(ctx context.Context, j *journal.Journal) (err error) {
	t := &Term{Member: g.Member, ID: rand.Text(), Shared: !g.Alone()}
	if t.Catalog, err = catalog.Open(ctx, g.CatalogPath(), j); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.Catalog.Close()) }()
	if t.Shared {
		t.Catalog.SetHooks(func(h *catalog.Hooks) { h.Held = g.held })
	}
	err = t.Change(func(tx *catalog.Tx) error {
		tx.BeginTerm(t.Catalog.Epoch, t.ID)
		tx.PutManager(catalog.Manager{ID: g.State.ID, Name: g.State.Name, Addresses: g.Addresses, Votes: true})
		return nil
	})
	if err != nil {
		return err
	}
	g.locked(func() { g.leads = true })
	defer g.locked(func() { g.leads = false })
	defer g.noteFit()

	leading, stop := context.WithCancelCause(ctx)
	var background sync.WaitGroup
	background.Go(func() { service.Every(leading, tick, func() { t.review(g.journal, stop) }) })
	background.Go(func() {
		select {
		case <-t.Catalog.Done():
			stop(t.Catalog.Err())
		case <-leading.Done():
		}
	})
	if t.Shared {
		g.log.Info("leading", "epoch", t.Catalog.Epoch)
		background.Go(func() { service.Every(leading, pulsePeriod, func() { _ = t.Confirm(leading) }) }) // a failure stops the catalog
	}
	if err := g.lead(leading, t); !errors.Is(err, catalog.ErrClosed) { // which has a cause of its own
		stop(err)
	}
	background.Wait()
	switch err = context.Cause(leading); {
	case errors.Is(err, catalog.ErrRegrouped):
		return nil // the next step finds the catalog in another generation
	case errors.Is(err, journal.ErrInterrupted) && t.Shared:
		g.log.Warn("no longer leading", "cause", err)
	}
	return err
}

// Confirm succeeds only if this manager still led when it was called. What it knows
// is then all that any has acknowledged.
func (t *Term) Confirm(ctx context.Context) error {
	if !t.Shared {
		return nil
	}
	select {
	case err := <-t.Catalog.Confirm():
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Change is Catalog.Update, for a change to the standing.
func (t *Term) Change(change func(*catalog.Tx) error) error {
	t.noting.Lock()
	defer t.noting.Unlock()
	standing, err := catalog.Make(t.Catalog, func(tx *catalog.Tx) (catalog.Standing, error) {
		err := change(tx)
		return tx.Standing(), err
	})
	// A new generation must wait until the change is synced in this catalog, and not just in the old journal.
	if err == nil && standing.Generation == t.Standing().Generation {
		t.note(standing)
	}
	return err
}

// review ends the term if it is over, and shares the journal as soon as enough managers are up.
func (t *Term) review(store *journal.Store, stop context.CancelCauseFunc) {
	if err := store.Err(); err != nil {
		stop(err)
	}
	if !store.Leads() {
		stop(errDeposed)
	}
	_ = t.Catalog.View(func(tx *catalog.Tx) error { // a failure stops the catalog
		position := tx.Standing().Position
		t.locked(func() { t.standing.Position = position })
		return nil
	})
	if !t.Shared && len(t.choose(t.Standing())) == voters {
		_ = t.Change(func(tx *catalog.Tx) error {
			if chosen := t.choose(tx.Standing()); len(chosen) == voters {
				tx.Regroup(chosen)
			}
			return nil
		})
	}
}

// choose returns the voters for a new generation, which cannot start without all of them.
func (t *Term) choose(s catalog.Standing) []catalog.Manager {
	me, _ := s.Manager(t.State.ID)
	chosen := []catalog.Manager{me}
	for _, voted := range []bool{true, false} {
		for _, m := range s.Managers {
			if r, up := t.reportOf(m.ID); up && r.Fit && m.Votes == voted && r.Generation == s.Generation && (voted || r.Version == version.String()) {
				chosen = append(chosen, m)
			}
		}
	}
	if len(chosen) < voters {
		return chosen[:1]
	}
	return chosen[:voters]
}

// Admit adds a manager, which stands by until it is needed and up.
func (t *Term) Admit(c api.Candidate) (api.Admission, error) {
	err := t.Change(func(tx *catalog.Tx) error {
		s := tx.Standing()
		if known, found := s.Manager(c.ID); found {
			c.Name = known.Name
			return nil
		}
		taken := func(name string) bool { _, found := s.Manager(name); return found }
		if taken(c.Name) && !c.AnyName {
			return api.Conflict("another manager is called %s; choose another --name, or remove that manager", c.Name)
		}
		c.Name = api.FreeName(c.Name, taken)
		tx.PutManager(catalog.Manager{ID: c.ID, Name: c.Name, Addresses: c.Addresses})
		return api.CheckName(c.Name)
	})
	if err != nil {
		return api.Admission{}, err
	}
	return api.Admission{Name: c.Name, RecoveryKey: t.Authority.RecoveryKey()}, nil
}

// Remove removes a manager. If it voted, one that stands by takes its place, or else the leader goes on alone.
func (t *Term) Remove(name string) error {
	return t.Change(func(tx *catalog.Tx) error {
		m, found := tx.Standing().Manager(name)
		switch {
		case !found:
			return api.NotFound("no manager is called %q", name)
		case m.ID == t.State.ID && t.Shared:
			return api.Conflict("manager %s leads; stop it, and remove it once another has taken over", m.Name)
		case m.ID == t.State.ID:
			return api.Conflict("manager %s is the only one that keeps the log", m.Name)
		}
		if tx.DropManager(m.ID); m.Votes {
			tx.Regroup(t.choose(tx.Standing()))
		}
		return nil
	})
}

// Managers describes the managers.
func (t *Term) Managers() (all []api.ManagerStatus) {
	standing := t.Standing()
	for _, m := range standing.Managers {
		r, up := t.reportOf(m.ID)
		status := api.ManagerStatus{Name: m.Name, State: api.Down, Votes: m.Votes, Version: r.Version, Addresses: m.Addresses}
		switch {
		case m.ID == t.State.ID:
			status.State, status.Version = api.Leading, version.String()
		case up && (!r.Fit || r.Generation != standing.Generation):
			status.State = api.Behind
		case up && m.Votes:
			status.State = api.Following
		case up:
			status.State = api.StandingBy
		}
		all = append(all, status)
	}
	return all
}
