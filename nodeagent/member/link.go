package member

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/retry"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/sysproc"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/nodeagent"
)

const (
	// joinPatience is how long a new node tries to reach its manager. A member
	// tries for ever.
	joinPatience = 10 * time.Second

	pingPeriod = 5 * time.Second
)

// stayConnected returns only when ctx ends, or the manager refuses the node.
func (m *member) stayConnected(ctx context.Context) error {
	for ctx.Err() == nil {
		patience, lastComplaint := retry.Ever, ""
		if !m.joined || m.SetUp {
			patience = joinPatience
		}
		err := retry.For(ctx, patience, func() (again bool, err error) {
			err = m.connect(ctx)
			refusal, refused := errors.AsType[*api.Error](err)
			// A member's port may be blocked only on the network that it is on today.
			again = !refused || refusal.Status == http.StatusTooManyRequests || refusal.Status >= http.StatusInternalServerError && m.joined && !m.SetUp
			if err != nil && again && ctx.Err() == nil && err.Error() != lastComplaint {
				lastComplaint = err.Error()
				m.Log.Warn("not connected; still trying", "error", err)
			}
			return again, err
		})
		if err != nil || m.SetUp {
			return err
		}
	}
	return nil
}

// greet says hello, and takes up the certificate and the terms in the answer.
func (m *member) greet(ctx context.Context) (api.Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	defer m.manager.Close() // after a sleep or a move, a kept connection would only hang
	header := http.Header{api.ProtocolHeader: {fmt.Sprintf(api.ProtocolFormat, api.OldestProtocol, api.Protocol)}, api.MarkHeader: {m.lastMark()}}
	if s := m.state.get(); len(s.Directory.Copies) > 0 && !slices.Contains(s.Directory.Copies, s.Address) {
		header.Set(api.BystanderHeader, "true")
	}
	welcome, err := api.Do(api.WithHeader(ctx, header), m.manager, api.SayHello, m.hello)
	if err != nil {
		return welcome, err
	}
	if welcome.Restored {
		m.setCopyAside()
	}
	m.certificate.Store(&tls.Certificate{Certificate: welcome.Chain, PrivateKey: m.identity.PrivateKey})
	for _, holder := range welcome.Revoked {
		m.gate.Revoke(holder)
	}
	m.gate.Open(peer.Terms{Key: welcome.TicketKey, Epoch: welcome.Epoch, Skew: time.Until(welcome.Now)})
	m.rescueGate.Open(peer.Terms{Key: welcome.TicketKey})
	return welcome, nil
}

// connect serves the manager over one connection. It returns nil when that ends.
// The manager then forgets what the node was doing, so the node drops it too.
func (m *member) connect(ctx context.Context) error {
	welcome, err := m.greet(ctx)
	if err != nil {
		return err
	}
	m.joined, m.hello.Name, m.hello.AnyName = true, welcome.Name, false
	err = m.state.save(func(s *state) {
		s.Name, s.Address, s.Rack, s.TicketKey = welcome.Name, welcome.Address, m.hello.Rack, welcome.TicketKey
		if named := m.manager.Managers(); len(named) > 0 {
			s.Managers = slices.Compact(append([]string{m.manager.Address()}, named...))
		}
	})
	if err == nil && welcome.Mark != "" {
		err = m.keepMark(welcome.Mark)
	}
	if m.SetUp {
		return err
	}
	if err != nil { // a member with a full disk must still serve what it has
		m.Log.Error("the node's settings were not saved", "error", err)
	}

	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	conn, err := m.dialBus(ctx, welcome, hangUp)
	if err != nil {
		return err
	}
	defer conn.Close()
	l := &link{member: m, conn: conn, epoch: welcome.Epoch}
	if err := l.serveChores(ctx); err != nil {
		return err
	}
	priority := sysproc.Low
	if m.Dedicated {
		priority = sysproc.Normal
	}
	agent, err := nodeagent.Start(ctx, conn, nodeagent.Config{
		ID: m.id, Offered: m.Offered, ScratchDir: m.path("scratch"), CacheDir: m.path("compiled"), Log: m.Log,
		Priority: priority, Epoch: welcome.Epoch, Cluster: l,
	})
	if err != nil {
		return err
	}
	defer agent.Close()
	m.Log.Info("connected", "node", m.id, "name", welcome.Name, "address", welcome.Address)
	m.renewCertificate(ctx, welcome)
	return nil
}

// renewCertificate keeps the data port's certificate fresh until ctx ends.
func (m *member) renewCertificate(ctx context.Context, last api.Welcome) {
	// The wall clock, unlike a timer, goes on while the machine sleeps.
	due := func() time.Time { return time.Now().Round(0).Add(last.RenewAt.Sub(last.Now)) }
	renewAt := due()
	service.Every(ctx, time.Second, func() {
		if time.Now().After(renewAt) {
			if welcome, err := m.greet(ctx); err == nil {
				last = welcome
				renewAt = due()
			}
		}
	})
}

func (m *member) dialBus(ctx context.Context, welcome api.Welcome, closed func()) (*nats.Conn, error) {
	raw, err := m.manager.Dial(ctx, api.BusProtocol)
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect("",
		nats.InProcessServer(dialed{raw}),
		nats.Token(welcome.BusPassword),
		nats.CustomInboxPrefix(wire.Inbox.Of(m.id)),
		nats.NoReconnect(),
		nats.Timeout(2*pingPeriod),
		nats.PingInterval(pingPeriod),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { m.Log.Warn("NATS client", "error", err) }),
		nats.ClosedHandler(func(*nats.Conn) { closed() }))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("connect to NATS: %w", err), raw.Close())
	}
	return conn, nil
}

// A dialed is a connection that NATS is to use as it is.
type dialed struct{ net.Conn }

func (d dialed) InProcessConn() (net.Conn, error) { return d.Conn, nil }

// A link is the node's side of one connection to the manager.
type link struct {
	*member
	conn  *nats.Conn
	epoch int64
}

func (l *link) Describe(r *wire.Report) {
	r.Space, r.Changed = *l.space.Load(), l.store.TakeChanged()
	r.Self = Self()
	r.Fetched, r.Moved = l.pieces.Meter.Traffic(), l.mover.Meter.Traffic()
}

func (l *link) Revoke(holder string) { l.gate.Revoke(holder) }

// ask makes a request of the manager.
func (l *link) ask(ctx context.Context, r wire.Request) (wire.Grant, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	grant, err := wire.Ask[wire.Grant](ctx, l.conn, wire.Requests.Of(l.id), r)
	if err == nil && grant.Error != "" {
		err = errors.New(grant.Error)
	}
	return grant, err
}
