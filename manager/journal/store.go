package journal

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/motley/motley/manager/bus"
)

// Sharing makes a Store one of several that keep the same journal.
type Sharing struct {
	Group, Self string     // names
	Others      []net.Addr // on loopback, each leading to another's Store
	Password    string
}

// A Store is the NATS server that keeps a journal on this machine's disk.
type Store struct {
	bus      *bus.Bus
	conn     *nats.Conn
	js       jetstream.JetStream
	replicas int
}

// OpenStore starts a Store in dir. With no sharing it is the only one.
func OpenStore(log *slog.Logger, dir string, sharing *Sharing) (*Store, error) {
	s := &Store{replicas: 1}
	options := &server.Options{
		DontListen: true, JetStream: true, StoreDir: dir, SyncAlways: true,
		JetStreamMaxStore: 1 << 50, // or else it keeps to the room that there was at the start
	}
	// A slow sync must not be taken for a failed one, unless others can take over.
	patience := 5 * time.Minute
	if sharing != nil {
		sharing.configure(options)
		s.replicas, patience = 1+len(sharing.Others), 10*time.Second
	}
	var err error
	if s.bus, err = bus.StartWith(log, options); err != nil {
		return nil, cmp.Or(asFull(err), err)
	}
	if s.conn, err = s.bus.Connect(); err == nil {
		s.js, err = jetstream.New(s.conn, jetstream.WithDefaultTimeout(patience))
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	context.AfterFunc(s.bus.Broken, s.conn.Close) // which ends the wait for an answer
	return s, nil
}

func (s *Sharing) configure(o *server.Options) {
	const user, loopback = "manager", "127.0.0.1"
	// NATS makes no routes unless it also listens for clients.
	o.ServerName, o.DontListen, o.Host, o.Port = s.Self, false, loopback, server.RANDOM_PORT
	o.Cluster = server.ClusterOpts{
		Name: s.Group, Host: loopback, Port: server.RANDOM_PORT, Username: user, Password: s.Password, AuthTimeout: 10,
		PoolSize: -1, PingInterval: 2 * time.Second, MaxPingsOut: 4, NoAdvertise: true,
		// Our loopback means nothing on another machine, so it is told of a port that cannot exist.
		Advertise: loopback + ":65536",
	}
	for _, other := range s.Others {
		o.Routes = append(o.Routes, &url.URL{Scheme: "nats-route", User: url.UserPassword(user, s.Password), Host: other.String()})
	}
}

// Address returns where, on loopback, the others' connections are to be led.
func (s *Store) Address() net.Addr { return s.bus.Server.ClusterAddr() }

// Leads reports whether JetStream has elected this Store. It may be out of date.
func (s *Store) Leads() bool {
	return s.replicas == 1 || s.bus.Server.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, streamName)
}

// Err reports a Store that can write nothing more until it is opened again.
func (s *Store) Err() error {
	if cause := context.Cause(s.bus.Broken); cause != nil {
		return fmt.Errorf("%w: %w", ErrUnwritable, cause)
	}
	return nil
}

// Close stops the Store.
func (s *Store) Close() {
	s.conn.Close()
	s.bus.Close()
}
