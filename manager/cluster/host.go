package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/retry"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/manager/group"
	"github.com/motley/motley/manager/metrics"
)

// leaderPatience is how long a request waits for some manager to lead, before it is sent away.
const leaderPatience = 2 * time.Second

var errNotLeading = errors.New("this manager does not lead")

// A Host is a manager's process. It has the port, and a Server whenever it leads.
type Host struct {
	*group.Member
	SettingUp bool // no earlier start has come far enough to show the recovery key

	config  Config
	metrics *metrics.Metrics
	server  atomic.Pointer[Server]
	led     chan struct{} // is closed once it has

	ctx   context.Context
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup
}

// Start starts a manager, which runs until ctx ends. A lone one leads when Start returns.
func Start(ctx context.Context, config Config) (*Host, error) {
	folder, err := group.OpenFolder(config.DataDir, config.Name)
	if err != nil {
		return nil, err
	}
	h := &Host{config: config, metrics: metrics.New(), led: make(chan struct{})}
	h.ctx, h.stop = context.WithCancelCause(ctx)
	if err := h.start(folder); err != nil {
		h.stop(err)
		return nil, errors.Join(err, folder.Close())
	}
	if h.Alone() {
		select {
		case <-h.led:
		case <-h.ctx.Done():
			return nil, errors.Join(h.Wait(), ctx.Err())
		}
	}
	return h, nil
}

// Wait returns once the manager has stopped, with the cause if that was a failure.
func (h *Host) Wait() error {
	<-h.ctx.Done()
	h.tasks.Wait()
	err := context.Cause(h.ctx)
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	return errors.Join(err, h.Close())
}

// Leading returns the manager's Server, or nil if it does not lead.
func (h *Host) Leading() *Server { return h.server.Load() }

func (h *Host) start(folder *group.Folder) (err error) {
	listener, err := service.Listen(h.ctx, h.config.Listen, folder.State.Listen, DefaultListen)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = listener.Close() // on which nothing has been accepted
		}
	}()
	if folder.State.Listen = listener.Addr().String(); len(h.config.Advertise) > 0 {
		folder.State.Advertise = h.config.Advertise
	}
	if err := folder.Save(); err != nil {
		return err
	}
	if h.Member, err = group.Open(h.ctx, h.config.Log, folder, service.Addresses(folder.State.Advertise, listener.Addr()), h.config.Join); err != nil {
		return err
	}
	server, err := h.httpServer()
	if err != nil {
		return err
	}
	h.SettingUp, folder.State.KeyShown = !folder.State.KeyShown, true
	if err := folder.Save(); err != nil {
		return err
	}
	h.tasks.Go(func() { h.stop(service.Serve(h.ctx, server, listener)) })
	h.tasks.Go(func() { h.stop(h.Run(h.ctx, h.lead)) })
	return nil
}

func (h *Host) lead(ctx context.Context, term *group.Term) error {
	s, err := startServer(ctx, h.config, term, h.metrics)
	if err != nil {
		return err
	}
	h.server.Store(s)
	defer context.AfterFunc(s.ctx, func() { h.server.CompareAndSwap(s, nil) })()
	defer h.server.Store(nil)
	select {
	case <-h.led:
	default:
		close(h.led)
	}
	return s.wait()
}

func (h *Host) httpServer() (*http.Server, error) {
	hosts := []string{auth.ManagerName, auth.NameOfManager(h.State.ID), "localhost", "127.0.0.1", "::1"}
	for _, address := range h.Addresses {
		host, _, _ := net.SplitHostPort(address)
		hosts = append(hosts, host)
	}
	certify, err := h.config.Dashboard.certify(h.Authority.Renewing(h.config.CertificateLifetime, hosts...), h.config.Log)
	mux := http.NewServeMux()
	mux.Handle(group.Prefix, h.Member)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("/", h.serve)
	server := service.NewServer(mux, h.config.Log, certify)
	server.Protocols = new(http.Protocols)
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	// A node is known by its key, not by a certificate that may expire while it sleeps.
	browsers, ours := server.TLSConfig.Clone(), server.TLSConfig.Clone()
	ours.NextProtos, ours.ClientAuth = []string{"h2", "http/1.1", api.BusProtocol, group.LogProtocol}, tls.RequestClientCert
	server.TLSConfig.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if strings.HasSuffix(hello.ServerName, auth.ManagerName) {
			return ours, nil
		}
		return browsers, nil // which would prompt for a certificate
	}
	server.TLSNextProto[group.LogProtocol] = func(_ *http.Server, conn *tls.Conn, _ http.Handler) { h.ServeLog(h.ctx, conn) }
	server.TLSNextProto[api.BusProtocol] = func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		if s := h.Leading(); s != nil {
			s.serveBus(conn)
		}
	}
	return server, err
}

// serve gives a request to this manager's Server, if that is sure to be the leader's.
func (h *Host) serve(w http.ResponseWriter, r *http.Request) {
	var s *Server
	var leader []string
	_ = retry.For(r.Context(), leaderPatience, func() (again bool, err error) {
		if s = h.Leading(); s != nil {
			if s.term.Confirm(r.Context()) == nil {
				return false, nil
			}
			s = nil
		}
		leader = h.Leader()
		return leader == nil, errNotLeading
	})
	w.Header().Set(api.ManagersHeader, strings.Join(h.Standing().Addresses(), " "))
	if s == nil {
		h.turnAway(w, r, leader)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	s.handler.ServeHTTP(w, r.WithContext(ctx))
}

func (h *Host) turnAway(w http.ResponseWriter, r *http.Request, leader []string) {
	w.Header().Set(api.LeaderHeader, cmp.Or(strings.Join(leader, " "), api.NoLeader))
	switch {
	case r.URL.Path == "/metrics": // so that Prometheus can scrape every manager, and count nothing twice
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintln(w, "# This manager does not lead.")
	case r.URL.Path == "/readyz":
		http.Error(w, "not ready", http.StatusServiceUnavailable)
	case leader == nil:
		api.Refuse(w, api.Unavailable("%s", h.Excuse()))
	default:
		http.Redirect(w, r, "https://"+leader[0]+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	}
}
