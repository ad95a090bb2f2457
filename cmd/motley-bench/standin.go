package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/retry"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/nodeagent/member"
	"github.com/motley/motley/sched"
)

// A standIn is a node that says to a real manager all that an agent would. But it only
// waits out its tasks, and has only the names of its pieces. A thousand fit in one process.
type standIn struct {
	crowd   *crowd
	id      peer.ID
	machine api.Machine
	manager *api.Conn
	conn    atomic.Pointer[nats.Conn]
	shelf   shelf

	mu      sync.Mutex // also orders the updates that are sent
	running map[plan.AttemptID]bool
	jobs    map[plan.JobID]bool // whose files it would keep
}

const standInCores, standInMemory, standInRacks = 4, 16 << 30, 25

func newStandIn(ctx context.Context, c *crowd, token auth.Token, dir string, index int) (*standIn, error) {
	name := fmt.Sprintf("node-%04d", index)
	key, err := auth.OpenKey(filepath.Join(dir, name+".key"))
	if err != nil {
		return nil, err
	}
	identity, err := key.SelfSigned()
	if err != nil {
		return nil, err
	}
	address, err := openDataPort(ctx, identity)
	return &standIn{
		crowd: c, id: peer.ID(auth.Fingerprint(key.Public())), manager: api.NewConn(token, identity), running: map[plan.AttemptID]bool{}, jobs: map[plan.JobID]bool{},
		machine: api.Machine{
			Name: name, Rack: fmt.Sprintf("rack-%02d", index%standInRacks), Address: address, Platform: "none", Cores: standInCores, MemoryBytes: standInMemory, Stores: true,
		},
	}, err
}

// openDataPort opens a port that shows a node's key, and drops what a manager gives it to keep.
func openDataPort(ctx context.Context, identity tls.Certificate) (address string, _ error) {
	port, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	drop := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	server := service.NewServer(drop, slog.New(slog.DiscardHandler), func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &identity, nil })
	go service.Serve(ctx, server, port) //nolint:errcheck // the manager refuses a node whose port has failed
	return port.Addr().String(), nil
}

// join connects the node, and connects it again whenever the manager goes, until ctx ends.
func (n *standIn) join(ctx context.Context) error {
	defer n.manager.Close()
	welcome, err := api.Do(ctx, n.manager, api.SayHello, api.Hello{Machine: n.machine})
	if err != nil {
		return err
	}
	raw, err := n.manager.Dial(ctx, api.BusProtocol)
	if err != nil {
		return err
	}
	session, hangUp := context.WithCancel(ctx)
	conn, err := nats.Connect("", nats.InProcessServer(dialed{raw}), nats.Token(welcome.BusPassword), nats.CustomInboxPrefix(wire.Inbox.Of(n.id)),
		nats.NoReconnect(), nats.Timeout(time.Minute), nats.ClosedHandler(func(*nats.Conn) { hangUp() }),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})) // which would print a line for each node at a restart
	if err != nil {
		hangUp()
		return err
	}
	n.conn.Store(conn)
	// These fail only if the connection has ended, which the session's end takes care of.
	_, _ = conn.Subscribe(wire.Orders.Of(n.id), func(msg *nats.Msg) { n.obey(session, msg) })
	_, _ = conn.Subscribe(wire.Chores.Of(n.id), n.shelf.serve)
	go func() {
		n.report()
		service.Every(session, sched.GaugePeriod, n.report)
		conn.Close()
		n.locked(func() { clear(n.running) })
		_ = retry.For(ctx, retry.Ever, func() (again bool, err error) { // which gives up only when ctx ends
			err = n.join(ctx)
			return err != nil, err
		})
	}()
	return nil
}

type dialed struct{ net.Conn }

func (d dialed) InProcessConn() (net.Conn, error) { return d.Conn, nil }

func (n *standIn) connected() bool { return n.conn.Load().IsConnected() }

func (n *standIn) locked(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
}

// send is called with n.mu held.
func (n *standIn) send(u wire.Update) {
	_ = n.conn.Load().Publish(wire.Updates.Of(n.id), wire.Marshal(u)) // the manager notices what it lacks
}

func (n *standIn) report() {
	n.mu.Lock()
	defer n.mu.Unlock()
	r := &wire.Report{
		Cores:       wire.Resource[float64]{Offered: standInCores, Machine: standInCores, Free: standInCores, Own: float64(len(n.running))},
		MemoryBytes: wire.Resource[int64]{Offered: standInMemory, Machine: standInMemory, Free: standInMemory},
		Containers:  standInCores,
		Jobs:        slices.Collect(maps.Keys(n.jobs)),
		Space:       layout.Space{FreeBytes: 1 << 40},
		Self:        member.Self(),
	}
	for id := range n.running {
		r.Running = append(r.Running, wire.Progress{Attempt: id, Fraction: 0.5})
	}
	n.send(wire.Update{Report: r})
}

func (n *standIn) obey(session context.Context, msg *nats.Msg) {
	order, _ := wire.Unmarshal[wire.Order](msg.Data) // one that cannot be read is empty
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case order.Kill != nil:
		delete(n.running, *order.Kill)
	case order.Release != nil:
		delete(n.jobs, *order.Release)
	case order.Start != nil && session.Err() == nil:
		id, taskTime := order.Start.Task.Attempt, n.crowd.taskTime
		n.running[id], n.jobs[id.Job] = true, true
		time.AfterFunc(taskTime*3/4+rand.N(taskTime/2), func() { n.finish(session, *order.Start) })
	}
}

func (n *standIn) finish(session context.Context, as wire.Assignment) {
	result := wire.Result{Attempt: as.Task.Attempt, Outcome: wire.Succeeded}
	err := n.findInput(session, as)
	if err == nil && as.Task.Work.MakesPart() {
		result.Content, err = n.storePart(session, as.Task)
	}
	if err != nil {
		result.Outcome, result.Cause = wire.Lost, err.Error()
	}
	n.locked(func() {
		if n.running[result.Attempt] {
			delete(n.running, result.Attempt)
			n.send(wire.Update{Result: &result})
		}
	})
}

// findInput asks where a task's files are, and the outputs of its sources.
func (n *standIn) findInput(ctx context.Context, as wire.Assignment) (err error) {
	for _, source := range as.Sources {
		q := wire.OutputsQuery{Source: source}
		for page := (wire.OutputsPage{More: true}); page.More && err == nil; q.First += len(page.Outputs) {
			page, err = wire.Ask[wire.OutputsPage](ctx, n.conn.Load(), wire.Queries.Of(n.id), q)
		}
	}
	request := wire.Request{Job: as.Task.Attempt.Job}
	for _, piece := range as.Task.Pieces() {
		request.Locate = append(request.Locate, layout.Range{File: piece.Stored, Offset: piece.Start, Size: piece.End - piece.Start})
	}
	if err == nil && request.Locate != nil {
		_, err = n.ask(ctx, request)
	}
	return err
}

// storePart has a part placed, if the task has any input to make it from.
func (n *standIn) storePart(ctx context.Context, t plan.Task) (*layout.Content, error) {
	if len(t.Inputs) == 0 {
		return &layout.Content{Digest: layout.EmptyDigest}, nil
	}
	intent := t.Settings.Intent
	grant, err := n.ask(ctx, wire.Request{Job: t.Attempt.Job, Place: &layout.Vacancy{Intent: intent.ID, Shape: intent.Shape, Size: fileSize}})
	var holders []*standIn
	for _, p := range grant.Placement.Pieces {
		holders = append(holders, n.crowd.byID[p.Node.ID])
	}
	if err == nil && len(holders) < intent.Shape.Quorum() {
		err = fmt.Errorf("only %d nodes are up", len(holders))
	}
	if err != nil {
		return nil, err
	}
	return new(replicate(intent.ID, holders)), nil
}

func (n *standIn) ask(ctx context.Context, r wire.Request) (wire.Grant, error) {
	grant, err := wire.Ask[wire.Grant](ctx, n.conn.Load(), wire.Requests.Of(n.id), r)
	if grant.Error != "" {
		err = fmt.Errorf("refused: %s", grant.Error)
	}
	return grant, err
}
