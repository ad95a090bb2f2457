package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
)

// A standIn is a node that speaks the real protocol to a real manager, but has no data
// port to speak of, and only waits out its tasks, whose output is empty. A thousand fit in one process.
type standIn struct {
	id       peer.ID
	conn     *nats.Conn
	taskTime time.Duration

	mu      sync.Mutex
	running map[plan.AttemptID]bool
}

const standInCores, standInMemory = 4, 16 << 30

// joinStandIn keeps a node in the cluster until ctx ends.
func joinStandIn(ctx context.Context, token auth.Token, dir string, index int, taskTime time.Duration) error {
	name := fmt.Sprintf("node-%04d", index)
	key, err := auth.OpenKey(filepath.Join(dir, name+".key"))
	if err != nil {
		return err
	}
	identity, err := key.SelfSigned()
	if err != nil {
		return err
	}
	// The manager checks that the data port shows the node's key.
	port, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{identity}})
	if err != nil {
		return err
	}
	defer port.Close()
	go func() {
		if probe, err := port.Accept(); err == nil {
			_, _ = io.Copy(io.Discard, probe) // which answers the handshake
			_ = probe.Close()
		}
	}()
	manager := api.NewConn(token, identity)
	defer manager.Close()
	machine := api.Machine{Name: name, Rack: fmt.Sprintf("rack-%02d", index/40), Address: port.Addr().String(), Platform: "none", Cores: standInCores, MemoryBytes: standInMemory, Stores: true}
	welcome, err := api.Do(ctx, manager, api.SayHello, api.Hello{Machine: machine})
	if err != nil {
		return err
	}
	raw, err := manager.Dial(ctx, api.BusProtocol)
	if err != nil {
		return err
	}
	n := &standIn{id: peer.ID(auth.Fingerprint(key.Public())), taskTime: taskTime, running: map[plan.AttemptID]bool{}}
	if n.conn, err = nats.Connect("", nats.InProcessServer(dialed{raw}), nats.Token(welcome.BusPassword), nats.NoReconnect(), nats.Timeout(time.Minute)); err != nil {
		return err
	}
	context.AfterFunc(ctx, n.conn.Close)
	_, err = n.conn.Subscribe(wire.Orders.Of(n.id), n.obey)
	go service.Every(ctx, time.Second, n.report)
	return err
}

type dialed struct{ net.Conn }

func (d dialed) InProcessConn() (net.Conn, error) { return d.Conn, nil }

// send is called with n.mu held.
func (n *standIn) send(u wire.Update) {
	_ = n.conn.Publish(wire.Updates.Of(n.id), wire.Marshal(u)) // the manager notices what it lacks
}

func (n *standIn) report() {
	n.mu.Lock()
	defer n.mu.Unlock()
	r := &wire.Report{
		Cores:       wire.Resource[float64]{Offered: standInCores, Machine: standInCores, Free: standInCores, Own: float64(len(n.running))},
		MemoryBytes: wire.Resource[int64]{Offered: standInMemory, Machine: standInMemory, Free: standInMemory},
		Containers:  standInCores,
		Space:       layout.Space{FreeBytes: 1 << 40},
	}
	for id := range n.running {
		r.Running = append(r.Running, wire.Progress{Attempt: id, Fraction: 0.5})
	}
	n.send(wire.Update{Report: r})
}

func (n *standIn) obey(msg *nats.Msg) {
	order, _ := wire.Unmarshal[wire.Order](msg.Data) // one that cannot be read is empty
	n.mu.Lock()
	defer n.mu.Unlock()
	if order.Kill != nil {
		delete(n.running, *order.Kill)
	}
	if order.Start == nil {
		return
	}
	id := order.Start.Task.Attempt
	n.running[id] = true
	time.AfterFunc(n.taskTime*3/4+rand.N(n.taskTime/2), func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.running, id)
		n.send(wire.Update{Result: &wire.Result{Attempt: id, Outcome: wire.Succeeded, Content: &layout.Content{Digest: layout.EmptyDigest}}})
	})
}
