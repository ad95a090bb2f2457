// Package roster knows which nodes a cluster has and how they are now, and gives
// out the tickets that open their data ports.
package roster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
)

// SilenceLimit is how long a connected node may go without a report.
const SilenceLimit = 15 * time.Second

// A Node is a member as it is now.
type Node struct {
	catalog.Node
	Up      bool      // it is connected, and has reported
	Since   time.Time // when that last changed, or the manager started
	Blocked string    // why its data port could not be reached, if it could not
	Report  wire.Report
	Skew    time.Duration // by which its clock is ahead, less the time that its report took

	session *session
}

// A session is one connection of a node.
type session struct {
	ctx    context.Context
	hangUp context.CancelFunc
	ended  chan struct{}
	heard  time.Time
}

// A Roster is safe for concurrent use.
type Roster struct {
	authority *auth.Authority
	grace     time.Duration

	mu      sync.Mutex
	nodes   map[peer.ID]*Node
	keys    map[peer.ID][]byte
	members []*Node // by name
	storage storage
}

// New returns a roster of nodes that are not connected yet. One that has been
// down for longer than grace counts as gone.
func New(authority *auth.Authority, grace time.Duration, nodes []catalog.Node) *Roster {
	r := &Roster{authority: authority, grace: grace, nodes: map[peer.ID]*Node{}, keys: map[peer.ID][]byte{}}
	for _, n := range nodes {
		r.Put(n)
	}
	return r
}

// Put takes what the catalog now says of a node. A removed one is cut off.
func (r *Roster) Put(stored catalog.Node) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := r.nodes[stored.ID]
	if n == nil {
		n = &Node{Since: time.Now()}
		r.nodes[stored.ID], r.keys[stored.ID] = n, r.authority.TicketKey(string(stored.ID))
	}
	if n.Node = stored; n.Mode == api.Removed && n.session != nil {
		n.session.hangUp()
	}
	r.members = slices.DeleteFunc(r.members, func(other *Node) bool { return other == n })
	if n.Mode != api.Removed {
		i, _ := slices.BinarySearchFunc(r.members, n.Name, func(other *Node, name string) int { return cmp.Compare(other.Name, name) })
		r.members = slices.Insert(r.members, i, n)
	}
	r.storage = storage{}
}

// SetBlocked notes why a node's data port cannot be reached, or that it can.
func (r *Roster) SetBlocked(id peer.ID, why string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := r.nodes[id]; n != nil {
		n.Blocked = why
	}
}

// Node returns a node, even a removed one.
func (r *Roster) Node(id peer.ID) (Node, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := r.nodes[id]; n != nil {
		return *n, true
	}
	return Node{}, false
}

// Members returns the nodes that have not been removed, by name.
func (r *Roster) Members() []Node {
	r.mu.Lock()
	defer r.mu.Unlock()
	members := make([]Node, len(r.members))
	for i, n := range r.members {
		members[i] = *n
	}
	return members
}

// Connect begins a session of a member, once any earlier one has ended. It lasts
// until its context ends, and then the caller must call leave.
func (r *Roster) Connect(ctx context.Context, id peer.ID) (_ context.Context, leave func(cleanUp func()), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := r.nodes[id]
	for n != nil && n.session != nil {
		old := n.session
		r.mu.Unlock()
		old.hangUp()
		<-old.ended
		r.mu.Lock()
	}
	if n == nil || n.Mode == api.Removed || n.Blocked != "" {
		return nil, nil, errors.New("not a member that has said hello")
	}
	s := &session{ended: make(chan struct{}), heard: time.Now()}
	s.ctx, s.hangUp = context.WithCancel(ctx)
	n.session = s
	return s.ctx, func(cleanUp func()) {
		s.hangUp()
		cleanUp()
		r.mu.Lock()
		defer r.mu.Unlock()
		if n.session = nil; n.Up {
			n.Up, n.Since, r.storage = false, time.Now(), storage{}
		}
		close(s.ended)
	}, nil
}

// Session returns a context that lasts for as long as a node stays up.
func (r *Roster) Session(id peer.ID) (context.Context, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := r.nodes[id]; n != nil && n.Up && n.session.ctx.Err() == nil {
		return n.session.ctx, true
	}
	return nil, false
}

// Hear takes a report, and closes it to tasks if the node is to have none. It says
// whether the node is connected, and whether this is the session's first report.
func (r *Roster) Hear(id peer.ID, report *wire.Report) (connected, arrived bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := r.nodes[id]
	if n == nil || n.session == nil || n.session.ctx.Err() != nil {
		return false, false
	}
	report.Closed = n.Mode != api.Active
	if arrived = !n.Up; arrived {
		n.Up, n.Since, r.storage = true, time.Now(), storage{}
	}
	n.Report, n.session.heard, n.Skew = *report, time.Now(), 0
	if clock := report.Self.Clock; !clock.IsZero() {
		n.Skew = time.Until(clock)
	}
	return true, arrived
}

// CutOffSilent ends the sessions in which nothing has been heard for SilenceLimit.
// The caller says since when it has itself been listening.
func (r *Roster) CutOffSilent(listeningSince time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, n := range r.nodes {
		if n.session != nil && min(time.Since(n.session.heard), time.Since(listeningSince)) > SilenceLimit {
			n.session.hangUp()
		}
	}
}

// TicketKey returns the key with which a node checks its tickets.
func (r *Roster) TicketKey(id peer.ID) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.keys[id]
}

// Peer returns the means to ask one thing of a node, and whether the node is up.
func (r *Roster) Peer(id peer.ID, pass auth.Pass, right auth.Right, subject string) (p peer.Peer, up bool) {
	n, known := r.Node(id)
	if !known {
		return peer.Peer{ID: id}, false
	}
	return peer.Peer{ID: id, Name: n.Name, Rack: n.Rack, Address: n.Address, Ticket: pass.Ticket(r.TicketKey(id), right, subject)}, n.Up
}
