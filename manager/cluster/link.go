package cluster

import (
	"cmp"
	"context"
	"crypto"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/version"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/manager/roster"
)

// hello takes in a new node, or the news of a known one.
func (s *Server) hello(ctx context.Context, c caller, h api.Hello) (api.Welcome, error) {
	host, port, err := net.SplitHostPort(h.Address)
	if c.node == "" || err != nil {
		return api.Welcome{}, api.Invalid("a node must show a client certificate, and give the address of its data port")
	}
	if err := cmp.Or(checkProtocol(c.header.Get(api.ProtocolHeader)), s.checkMark(h.Name, c.header.Get(api.MarkHeader))); err != nil {
		return api.Welcome{}, err
	}
	if _, member := s.roster.Node(c.node); member && c.header.Get(api.BystanderHeader) == "" {
		s.vouched.Store(true)
	}
	var key crypto.PublicKey
	for _, host := range s.hostsOf(c, host) {
		h.Address = net.JoinHostPort(host, port)
		if key, err = peer.KeyAt(ctx, h.Address); err == nil && peer.IDOf(key) != c.node {
			err = peer.ErrStranger
		}
		if err == nil {
			break
		}
	}
	if err != nil {
		blocked := fmt.Sprintf("the manager cannot reach its data port at %s (%v); open that port, or give it --advertise", h.Address, err)
		s.roster.SetBlocked(c.node, blocked)
		return api.Welcome{}, api.Unavailable("node %s: %s", h.Name, blocked)
	}
	node, err := s.register(c.node, h)
	if err != nil {
		return api.Welcome{}, err
	}
	s.roster.SetBlocked(c.node, "")
	chain, err := s.authority.Issue(key, s.CertificateLifetime, c.node.Host())
	standing := s.term.Standing()
	welcome := api.Welcome{
		Name: node.Name, Address: node.Address, Chain: chain, Now: time.Now(), RenewAt: time.Now().Add(s.CertificateLifetime / 3),
		Epoch: s.catalog.Epoch, TicketKey: s.roster.TicketKey(c.node), BusPassword: s.bus.Password(c.node), Revoked: s.sessions.Revoked(),
		Restored: standing.Unconfirmed,
	}
	if s.mayMark() {
		welcome.Mark = s.mark(standing.Position)
	}
	return welcome, err
}

// hostsOf returns where a node's data port may be, the likeliest first.
func (s *Server) hostsOf(c caller, advertised string) []string {
	seen, _, _ := net.SplitHostPort(c.address)
	own, _, _ := net.SplitHostPort(s.term.Addresses[0])
	switch {
	case advertised != "":
		return []string{advertised}
	case service.OwnAddresses()(c.address): // such as loopback, which means nothing to other machines
		return []string{own, seen}
	}
	return []string{seen}
}

func checkProtocol(header string) error {
	oldest, newest := 1, 1 // which sent no header
	_, _ = fmt.Sscanf(header, api.ProtocolFormat, &oldest, &newest)
	switch {
	case newest < api.OldestProtocol:
		return api.Conflict("this agent is too old for the manager, which is Motley %s and needs protocol %d or later, not %d; upgrade the agent", version.String(), api.OldestProtocol, newest)
	case oldest > api.Protocol:
		return api.Conflict("this agent is too new for the manager, which is Motley %s and speaks protocols up to %d, not %d; upgrade the managers first", version.String(), api.Protocol, oldest)
	}
	return nil
}

func (s *Server) register(id peer.ID, h api.Hello) (catalog.Node, error) {
	s.joining.Lock()
	defer s.joining.Unlock()
	members := s.roster.Members()
	taken := func(name string) bool {
		return slices.ContainsFunc(members, func(n roster.Node) bool { return n.Name == name && n.ID != id })
	}
	if taken(h.Name) && !h.AnyName {
		return catalog.Node{}, api.Conflict("another node is called %s; choose another --name, or remove that node", h.Name)
	}
	h.Name = api.FreeName(h.Name, taken)
	old, known := s.roster.Node(id)
	node := catalog.Node{ID: id, Machine: h.Machine, Mode: old.Mode, Speed: old.Speed}
	if !known {
		node.Mode, node.Speed = api.Active, 1
	}
	if node == old.Node {
		return node, nil
	}
	return node, s.putNode(node, nil)
}

// putNode records a node, if check allows. It is called with s.joining held.
func (s *Server) putNode(n catalog.Node, check func(*catalog.Tx) error) error {
	err := s.catalog.Update(func(tx *catalog.Tx) (err error) {
		if check != nil {
			err = check(tx)
		}
		tx.PutNode(n)
		return err
	})
	if err == nil {
		s.roster.Put(n)
		s.manager.Step(core.Described{Node: n.ID, Rack: n.Rack})
	}
	return err
}

// serveBus carries a member's NATS connection. When that ends, its tasks are
// given to others at once.
func (s *Server) serveBus(conn *tls.Conn) {
	certificates := conn.ConnectionState().PeerCertificates
	if len(certificates) == 0 {
		return
	}
	id := peer.IDOf(certificates[0].PublicKey)
	session, leave, err := s.roster.Connect(s.ctx, id)
	if err != nil {
		return
	}
	n, _ := s.roster.Node(id)
	s.Log.Info("node connected", "node", id, "name", n.Name, "address", n.Address)
	s.bus.Carry(session, conn)
	leave(func() {
		// Nodes have not left just because the manager is stopping.
		if s.ctx.Err() == nil {
			s.Log.Warn("node left", "node", id, "name", n.Name)
			s.manager.Step(core.Left{Node: id})
		}
	})
}

// screen drops the updates of a node that has left, and reads the storage in its reports.
func (s *Server) screen(id peer.ID, u *wire.Update) bool {
	if u.Result != nil && s.misreads(id, u.Result.Attempt.Job) {
		u.Result = &wire.Result{Attempt: u.Result.Attempt, Outcome: wire.Failed, NodeFault: true, Cause: "the node's agent is too old for workflows; upgrade it"}
	}
	if u.Report == nil {
		return true // the core ignores a result that it is not waiting for
	}
	connected, arrived := s.roster.Hear(id, u.Report)
	if session, up := s.roster.Session(id); arrived && up {
		go s.keeper.Watch(session, id)
		s.copier.Welcome()
		s.manager.Send(id, wire.Order{Revoked: s.sessions.Revoked()}) // any since its hello
	}
	for _, shard := range u.Report.Changed {
		s.keeper.Recheck(catalog.Shard{Node: id, Name: shard})
	}
	return connected
}

// misreads reports whether a job is a workflow's, and a node's agent so old that it would skip steps of its tasks.
func (s *Server) misreads(node peer.ID, job plan.JobID) bool {
	if j := s.running(job); j == nil || j.Run == 0 {
		return false
	}
	n, _ := s.roster.Node(node)
	return n.Report.Self.Clock.IsZero()
}

// grant gives a node tickets for what its work needs, and for nothing else.
func (s *Server) grant(node peer.ID, r wire.Request) (g wire.Grant) {
	recoded, allowed := s.keeper.Recoding(node, r.Intent)
	intent := r.Intent
	if j := s.running(r.Job); j != nil {
		s.manager.Inspect(func(c *core.Core) { allowed = c.Runs(node, r.Job) })
		recoded, intent = 0, j.work.Request.Settings.Intent.ID
	} else {
		r.Job = 0
	}
	pass := s.keeper.PassFor(string(node))
	err := s.catalog.View(func(tx *catalog.Tx) (err error) {
		foreign := func(part layout.Range) bool { return part.File != recoded && !tx.Reads(r.Job, part.File) }
		if !allowed || slices.ContainsFunc(r.Locate, foreign) || r.Place != nil && r.Place.Intent != intent {
			return errors.New("this node has no work that needs that")
		}
		if g.Stripes = s.keeper.Locate(tx, r.Locate, pass); r.Place != nil {
			g.Placement, err = s.keeper.Place(*r.Place, pass)
		}
		return err
	})
	if err != nil {
		return wire.Grant{Error: err.Error()}
	}
	for _, id := range r.Peers {
		holder, _ := s.roster.Peer(id, pass, auth.ReadShuffle, fmt.Sprint(r.Job))
		g.Peers = append(g.Peers, holder)
	}
	return g
}
