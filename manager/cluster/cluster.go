// Package cluster is the manager as a server. It joins the job shell to the
// catalog and to storage, and serves people and nodes on one TLS port.
package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager"
	"github.com/motley/motley/manager/bus"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/manager/journal"
	"github.com/motley/motley/manager/metrics"
	"github.com/motley/motley/manager/roster"
	"github.com/motley/motley/manager/storage"
	"github.com/motley/motley/sched"
)

// DefaultListen is the address of a manager's port.
const DefaultListen = ":7420"

// A Config is the command line of "motley manager".
type Config struct {
	DataDir   string
	Listen    string
	Advertise []string
	Dashboard Site

	BlockSize           int64
	RepairAfter         time.Duration
	NoGather            bool
	TrashTime           time.Duration
	HistoryTime         time.Duration
	CertificateLifetime time.Duration
	Scheduling          sched.Config

	Log *slog.Logger
}

// state is what a manager remembers outside its catalog.
type state struct {
	Listen    string   `json:"listen"`
	Advertise []string `json:"advertise"`
}

// A Server is a running manager.
type Server struct {
	Config
	Addresses []string // that tokens carry

	authority *auth.Authority
	bus       *bus.Bus
	catalog   *catalog.Catalog
	roster    *roster.Roster
	keeper    *storage.Keeper
	manager   *manager.Manager
	metrics   *metrics.Metrics
	sessions  auth.Sessions
	queries   chan struct{} // has a token for each user's query that is running

	joining      sync.Mutex // held while a node's record is changed
	settingPools sync.Mutex // so that the core hears of changes in the catalog's order
	mu           sync.Mutex
	jobs         map[plan.JobID]*runningJob
	runs         map[api.RunID]*runningFlow
	started      time.Time

	trends trends

	ctx     context.Context
	stop    context.CancelCauseFunc
	tasks   sync.WaitGroup
	closers []func() error
}

// Start starts a manager, which runs until ctx ends.
func Start(ctx context.Context, config Config) (*Server, error) {
	s := &Server{Config: config, metrics: metrics.New(), jobs: map[plan.JobID]*runningJob{}, runs: map[api.RunID]*runningFlow{}, queries: make(chan struct{}, queriesAtOnce)}
	s.trends.nodes, s.trends.pools = trendSet{}, trendSet{}
	s.ctx, s.stop = context.WithCancelCause(ctx)
	if err := s.start(); err != nil {
		s.stop(err)
		return nil, s.Wait()
	}
	return s, nil
}

// Wait returns once the manager has stopped, with the cause if that was a failure.
func (s *Server) Wait() error {
	<-s.ctx.Done()
	if s.manager != nil {
		s.manager.Close()
	}
	s.tasks.Wait()
	err := context.Cause(s.ctx)
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	for _, closeOne := range slices.Backward(s.closers) {
		err = errors.Join(err, closeOne())
	}
	return err
}

// Empty reports whether no node has joined.
func (s *Server) Empty() bool { return len(s.roster.Members()) == 0 }

func (s *Server) path(name string) string { return filepath.Join(s.DataDir, name) }

func (s *Server) start() error {
	release, err := durable.Claim(s.DataDir)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, release)
	listener, err := s.listen()
	if err != nil {
		return err
	}
	var server *http.Server
	prepare := func() (err error) { server, err = s.httpServer(); return err }
	for _, step := range []func() error{s.openCatalog, prepare, s.startParts, s.writeAdminToken, s.resumePools, s.resumeJobs, s.resumeRuns} {
		if err := step(); err != nil {
			return errors.Join(err, listener.Close())
		}
	}
	s.tasks.Go(func() { s.keeper.Run(s.ctx) })
	s.tasks.Go(s.watch)
	s.tasks.Go(s.forget)
	s.tasks.Go(func() { service.Every(s.ctx, trendPeriod, s.sampleTrends) })
	s.tasks.Go(func() { service.Every(s.ctx, speedPeriod, s.saveSpeeds) })
	s.tasks.Go(func() { s.stop(service.Serve(s.ctx, server, listener)) })
	return nil
}

func (s *Server) listen() (net.Listener, error) {
	saved, err := durable.Load[state](s.path("manager.json"))
	if err != nil {
		return nil, err
	}
	listener, err := service.Listen(s.ctx, s.Listen, saved.Listen, DefaultListen)
	if err != nil {
		return nil, err
	}
	if saved.Listen = listener.Addr().String(); len(s.Advertise) > 0 {
		saved.Advertise = s.Advertise
	}
	s.Addresses = service.Addresses(saved.Advertise, listener.Addr())
	if err := durable.Save(s.path("manager.json"), saved); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func (s *Server) openCatalog() (err error) {
	_, noKey := os.Stat(s.path("ca.key"))
	if _, noCatalog := os.Stat(s.path("catalog.db")); noKey != nil && noCatalog == nil {
		return fmt.Errorf("%s has a catalog but no ca.key, without which no node would know this manager", s.DataDir)
	}
	if s.authority, err = auth.OpenAuthority(s.DataDir); err != nil {
		return err
	}
	if s.bus, err = bus.Start(s.Log, s.path("log")); err != nil {
		return err
	}
	s.closers = append(s.closers, func() error { s.bus.Close(); return nil })
	conn, err := s.connect()
	if err != nil {
		return err
	}
	log, err := journal.Open(s.ctx, conn)
	if err != nil {
		return err
	}
	if s.catalog, err = catalog.Open(s.ctx, s.path("catalog.db"), log); err == nil {
		s.closers = append(s.closers, s.catalog.Close)
	}
	return err
}

func (s *Server) connect() (*nats.Conn, error) {
	conn, err := s.bus.Connect()
	if err == nil {
		s.closers = append(s.closers, func() error { conn.Close(); return nil })
	}
	return conn, err
}

func (s *Server) startParts() error {
	nodes, err := catalog.Get(s.catalog, func(tx *catalog.Tx) ([]catalog.Node, error) { return tx.Nodes(), nil })
	if err != nil {
		return err
	}
	s.roster, s.started = roster.New(s.authority, s.RepairAfter, nodes), time.Now()
	conn, err := s.connect()
	if err != nil {
		return err
	}
	s.keeper = &storage.Keeper{Catalog: s.catalog, Roster: s.roster, Conn: conn, BlockSize: s.BlockSize, Gather: !s.NoGather, Log: s.Log}
	if s.manager, err = manager.Start(s.bus, manager.Config{Log: s.Log, Epoch: s.catalog.Epoch, Scheduling: s.Scheduling, Screen: s.screen}); err != nil {
		return err
	}
	for _, n := range s.roster.Members() {
		s.manager.Step(core.Described{Node: n.ID, Rack: n.Rack, Speed: n.Speed})
	}
	return errors.Join(bus.Answer(conn, s.Log, wire.Requests, s.grant), conn.Flush())
}

// watch stops the manager if its log fails, and cuts off nodes that fall silent.
func (s *Server) watch() {
	last, listeningSince := time.Now(), time.Now()
	service.Every(s.ctx, time.Second, func() {
		select {
		case <-s.catalog.Done():
			s.stop(s.catalog.Err())
		default:
		}
		if time.Since(last) > 3*time.Second {
			listeningSince = time.Now() // after a stall of our own, silence says nothing
		}
		last = time.Now()
		s.roster.CutOffSilent(listeningSince)
	})
}

func (s *Server) httpServer() (*http.Server, error) {
	hosts := []string{auth.ManagerName, "localhost", "127.0.0.1", "::1"}
	for _, address := range s.Addresses {
		host, _, _ := net.SplitHostPort(address)
		hosts = append(hosts, host)
	}
	certify, err := s.Dashboard.certify(s.authority.Renewing(s.CertificateLifetime, hosts...), s.Log)
	server := service.NewServer(s.monitored(s.routes()), s.Log, certify)
	// A node is known by its key, not by a certificate that may expire while it sleeps.
	server.TLSConfig.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		config := server.TLSConfig.Clone()
		if config.NextProtos = []string{"http/1.1", api.BusProtocol}; hello.ServerName == auth.ManagerName {
			config.ClientAuth = tls.RequestClientCert // which would make a browser prompt
		}
		return config, nil
	}
	server.TLSNextProto[api.BusProtocol] = func(_ *http.Server, conn *tls.Conn, _ http.Handler) { s.serveBus(conn) }
	return server, err
}
