package group

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/retry"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/backup"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/journal"
)

// Managers need only their one port. Each shows the others that it has the cluster's key.
const (
	// Prefix starts the paths that a Member serves.
	Prefix = "/managers/"

	reportPath, catalogPath = Prefix + "report", Prefix + "catalog"

	// LogProtocol is the name under which TLS offers the journal's store.
	LogProtocol = "motley-log-1"
)

func (m *Member) isManager(state *tls.ConnectionState) bool {
	return len(state.PeerCertificates) > 0 && auth.Cluster(auth.Fingerprint(state.PeerCertificates[0].PublicKey)) == m.Authority.Cluster()
}

// ServeHTTP answers other managers.
func (m *Member) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case !m.isManager(r.TLS):
		api.Refuse(w, api.Unauthorized("this is only for the cluster's managers"))
	case r.URL.Path == reportPath:
		m.Reached.Store(true)
		_, _ = w.Write(wire.Encode(m.report())) // the caller may have gone
	case r.URL.Path == catalogPath:
		m.ServeBackup(w)
	default:
		http.NotFound(w, r)
	}
}

// ServeBackup answers with a new backup.
func (m *Member) ServeBackup(w http.ResponseWriter) {
	if err := m.Source().CheckRoom(); err != nil {
		api.Refuse(w, api.Conflict("%v", err))
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := m.Source().Write(w); err != nil {
		m.log.Error("no backup was made", "error", err)
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	}
}

// ServeLog leads another manager's connection to this one's store.
func (m *Member) ServeLog(ctx context.Context, conn *tls.Conn) {
	var store *journal.Store
	if m.locked(func() { store = m.store }); store == nil || !m.isManager(new(conn.ConnectionState())) {
		return
	}
	if inner, err := new(net.Dialer).DialContext(ctx, "tcp", store.Address().String()); err == nil {
		service.Splice(ctx, conn, inner)
	}
}

// tunnel leads the connections that this manager's store makes to another's, until ctx ends.
func (m *Member) tunnel(ctx context.Context, entrance net.Listener, id string) {
	var splices sync.WaitGroup
	defer splices.Wait()
	context.AfterFunc(ctx, func() { _ = entrance.Close() }) // which ends the loop
	for {
		inner, err := entrance.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // as when descriptors have run out
			time.Sleep(tick)
			continue
		}
		splices.Go(func() {
			defer inner.Close()
			to, _ := m.Standing().Manager(id)
			if outer, err := m.connect(to.Addresses).Only(id).Dial(ctx, LogProtocol); err == nil { // or else the store tries again
				service.Splice(ctx, inner, outer)
			}
		})
	}
}

// fetchFirst gets a manager that has none its catalog.
func (m *Member) fetchFirst(ctx context.Context) error {
	conn := m.connect(m.State.Others)
	defer conn.Close()
	err := retry.For(ctx, time.Minute, func() (again bool, err error) {
		err = m.fetchFrom(ctx, conn)
		if _, known := m.Standing().Manager(m.State.ID); err == nil && !known {
			// Only the leader is sure to know of a manager that has just joined.
			err = errors.Join(errRemoved, catalog.Remove(m.CatalogPath()))
			conn.Shun()
		}
		return true, err
	})
	if err != nil {
		return fmt.Errorf("%s has no catalog, and none could be fetched from another manager: %w", m.Dir, err)
	}
	return nil
}

// fetchFrom replaces the catalog, which must be closed.
func (m *Member) fetchFrom(ctx context.Context, conn *api.Conn) (err error) {
	answer, err := conn.Get(ctx, catalogPath)
	if err != nil {
		return err
	}
	defer answer.Close()
	path := filepath.Join(m.scratchDir(), rand.Text())
	defer func() { err = errors.Join(err, catalog.Remove(path)) }()
	fetched, err := backup.Unpack(answer, m.Authority.Key, path)
	if err != nil {
		return err
	}
	if fetched.Position < m.Standing().Position {
		return errors.New("it is older than this one")
	}
	standing, err := catalog.StandingOf(path)
	if err == nil {
		err = catalog.Install(path, m.CatalogPath())
	}
	if err == nil {
		m.note(standing)
		m.log.Info("catalog fetched", "from", conn.Address(), "position", standing.Position)
	}
	return err
}
