// Package cluster is the manager as a server. It joins the job shell to the
// catalog and to storage, and serves people, nodes and other managers on one TLS port.
package cluster

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager"
	"github.com/motley/motley/manager/backup"
	"github.com/motley/motley/manager/bus"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/manager/group"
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
	Name      string
	Join      *auth.Token
	Dashboard Site

	BlockSize           int64
	RepairAfter         time.Duration
	NoGather            bool
	TrashTime           time.Duration
	HistoryTime         time.Duration
	CertificateLifetime time.Duration
	CallRate            int // for each token or node, in a second
	Scheduling          sched.Config

	Log *slog.Logger
}

// A Server is a manager for one term as the leader.
type Server struct {
	Config
	term    *group.Term
	handler http.Handler

	authority *auth.Authority
	bus       *bus.Bus
	catalog   *catalog.Catalog
	roster    *roster.Roster
	keeper    *storage.Keeper
	copier    *backup.Copier
	manager   *manager.Manager
	metrics   *metrics.Metrics
	sessions  auth.Sessions
	vouched   atomic.Bool // for, by a node that had a copy of the catalog
	limits    callLimits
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
	closers []func()
}

// startServer starts a Server, which runs until ctx ends.
func startServer(ctx context.Context, config Config, term *group.Term, counts *metrics.Metrics) (*Server, error) {
	s := &Server{
		Config: config, term: term, authority: term.Authority, catalog: term.Catalog, metrics: counts,
		jobs: map[plan.JobID]*runningJob{}, runs: map[api.RunID]*runningFlow{}, queries: make(chan struct{}, queriesAtOnce),
	}
	s.trends.nodes, s.trends.pools = trendSet{}, trendSet{}
	s.ctx, s.stop = context.WithCancelCause(ctx)
	for _, step := range []func() error{s.startParts, s.writeAdminToken, s.resumePools, s.resumeJobs, s.resumeRuns} {
		if err := step(); err != nil {
			s.stop(err)
			return nil, s.wait()
		}
	}
	s.handler = s.monitored(s.routes())
	s.tasks.Go(func() { s.keeper.Run(s.ctx) })
	s.tasks.Go(func() { s.stop(s.copier.Run(s.ctx)) })
	s.tasks.Go(s.watch)
	s.tasks.Go(s.forget)
	s.tasks.Go(func() { service.Every(s.ctx, trendPeriod, s.sampleTrends) })
	s.tasks.Go(func() { service.Every(s.ctx, speedPeriod, s.saveSpeeds) })
	return s, nil
}

// wait returns once s has stopped, with the cause.
func (s *Server) wait() error {
	<-s.ctx.Done()
	if s.manager != nil {
		s.manager.Close()
	}
	s.tasks.Wait()
	for _, closeOne := range slices.Backward(s.closers) {
		closeOne()
	}
	return context.Cause(s.ctx)
}

func (s *Server) startParts() error {
	nodes, err := catalog.Get(s.catalog, func(tx *catalog.Tx) ([]catalog.Node, error) { return tx.Nodes(), nil })
	if err != nil {
		return err
	}
	s.roster, s.started = roster.New(s.authority, s.RepairAfter, nodes), time.Now()
	if s.bus, err = bus.Start(s.Log); err != nil {
		return err
	}
	s.closers = append(s.closers, s.bus.Close)
	conn, err := s.bus.Connect()
	if err != nil {
		return err
	}
	s.closers = append(s.closers, conn.Close)
	s.copier = &backup.Copier{Source: s.term.Source(), Standing: s.term.Standing, Roster: s.roster, Mark: s.mark, MayCopy: s.mayMark, Log: s.Log}
	s.copier.Follow(s.catalog)
	s.vouched.Store(s.Empty() || s.term.Standing().Unconfirmed)
	s.keeper = &storage.Keeper{Catalog: s.catalog, Roster: s.roster, Conn: conn, BlockSize: s.BlockSize, Gather: !s.NoGather, Log: s.Log, MayDelete: s.mayDelete}
	if s.manager, err = manager.Start(s.bus, manager.Config{Log: s.Log, Epoch: s.catalog.Epoch, Scheduling: s.Scheduling, Screen: s.screen}); err != nil {
		return err
	}
	for _, n := range s.roster.Members() {
		s.manager.Step(core.Described{Node: n.ID, Rack: n.Rack, Speed: n.Speed})
	}
	return errors.Join(bus.Answer(conn, s.Log, wire.Requests, s.grant), conn.Flush())
}

// watch cuts off nodes that fall silent.
func (s *Server) watch() {
	last, listeningSince := time.Now(), time.Now()
	service.Every(s.ctx, time.Second, func() {
		if time.Since(last) > 3*time.Second {
			listeningSince = time.Now() // after a stall of our own, silence says nothing
		}
		last = time.Now()
		s.roster.CutOffSilent(listeningSince)
	})
}
