package group

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/version"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/journal"
)

const askPeriod = 500 * time.Millisecond

// A report is what a manager tells the others of itself. Nothing that must be agreed depends on it.
type report struct {
	catalog.Standing
	Leads   bool
	Fit     bool // it keeps up with the log, or if it stands by, has room to
	Version string
}

// An other is another manager.
type other struct {
	catalog.Manager
	conn *api.Conn
	stop context.CancelFunc

	// These are guarded by the Member's mutex.
	last report
	up   bool
}

func (m *Member) locked(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

func (m *Member) note(standing catalog.Standing) { m.locked(func() { m.standing = standing }) }

func (m *Member) report() report {
	m.mu.Lock()
	defer m.mu.Unlock()
	return report{m.standing, m.leads, m.leads || time.Since(m.fit) < stallTime, version.String()}
}

func (m *Member) connect(addresses []string) *api.Conn {
	return api.NewConn(auth.Token{Cluster: m.Authority.Cluster(), Addresses: addresses}, m.identity)
}

// watchOthers keeps asking each manager that the catalog names how it stands.
func (m *Member) watchOthers(ctx context.Context) {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	remembered := m.State
	review := func() {
		standing := m.Standing()
		m.locked(func() {
			for id, o := range m.others {
				if now, _ := standing.Manager(id); !slices.Equal(now.Addresses, o.Addresses) {
					o.stop()
					delete(m.others, id)
				}
			}
			for _, manager := range standing.Managers {
				if manager.ID != m.State.ID && m.others[manager.ID] == nil {
					watching, stop := context.WithCancel(ctx)
					o := &other{Manager: manager, conn: m.connect(manager.Addresses).Only(manager.ID), stop: stop}
					m.others[manager.ID] = o
					watchers.Go(func() { m.watch(watching, o) })
				}
			}
		})
		standing.Managers = slices.DeleteFunc(slices.Clone(standing.Managers), func(o catalog.Manager) bool { return o.ID == m.State.ID })
		if others := standing.Addresses(); !slices.Equal(others, remembered.Others) {
			remembered.Others = others
			if err := m.save(remembered); err != nil {
				m.log.Warn("the other managers' addresses were not saved", "error", err)
			}
		}
	}
	review()
	service.Every(ctx, tick, review)
}

func (m *Member) watch(ctx context.Context, o *other) {
	defer o.conn.Close()
	first := true
	ask := func() {
		r, err := askReport(ctx, o.conn)
		changed := first
		m.locked(func() {
			if changed, o.up = changed || o.up != (err == nil), err == nil; o.up {
				o.last = r
			}
		})
		if first = false; err != nil {
			o.conn.Close()
		}
		if changed && err == nil {
			m.log.Info("manager up", "manager", o.Name)
		} else if changed && ctx.Err() == nil {
			m.log.Warn("manager down", "manager", o.Name, "error", err)
		}
	}
	ask()
	service.Every(ctx, askPeriod, ask)
}

func askReport(ctx context.Context, conn *api.Conn) (r report, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answer, err := conn.Get(ctx, reportPath)
	if err != nil {
		return r, err
	}
	defer answer.Close()
	data, err := io.ReadAll(answer)
	if err == nil {
		err = wire.Decode(data, &r)
	}
	return r, err
}

// reportOf returns another manager's last report, and whether it still answers.
func (m *Member) reportOf(id string) (r report, up bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if o := m.others[id]; o != nil {
		return o.last, o.up
	}
	return r, false
}

// ahead returns the furthest of the others that are up and whose report is wanted, or nil.
func (m *Member) ahead(wanted func(report) bool) (furthest *other) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, o := range m.others {
		if o.up && o.last.Era == m.standing.Era && wanted(o.last) && (furthest == nil || o.last.Position > furthest.last.Position) {
			furthest = o
		}
	}
	return furthest
}

// Leader returns the addresses of another manager that says that it leads, if there is one.
func (m *Member) Leader() []string {
	if o := m.ahead(func(r report) bool { return r.Leads }); o != nil {
		return o.Addresses
	}
	return nil
}

// removed reports whether a manager that knows more than this one does not know this one.
func (m *Member) removed() bool {
	mine := m.Standing().Position
	return m.ahead(func(r report) bool {
		_, known := r.Manager(m.State.ID)
		return !known && r.Position > mine
	}) != nil
}

// held returns how far the best of the other voters has synced its catalog.
func (m *Member) held() (position journal.Position) {
	standing := m.Standing()
	for _, voter := range standing.Voters() {
		if r, _ := m.reportOf(voter.ID); r.Generation == standing.Generation && !r.Leads { // a leader syncs later
			position = max(position, r.Position)
		}
	}
	return position
}
