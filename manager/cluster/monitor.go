package cluster

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/metrics"
)

// monitored serves what monitoring systems ask for, and leaves the rest to next.
func (s *Server) monitored(next http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", s.metrics.CountRequests(next))
	mux.Handle("GET /metrics", s.authenticate(http.HandlerFunc(s.serveMetrics)))
	mux.Handle("GET /healthz", answerProbe(func() error { return nil }))
	mux.Handle("GET /readyz", answerProbe(s.ready))
	return mux
}

// answerProbe needs no token, so it does not say what is wrong.
func answerProbe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if check() != nil {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

func (s *Server) ready() error {
	return cmp.Or(s.ctx.Err(), s.catalog.View(func(*catalog.Tx) error { return nil }))
}

func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	c := r.Context().Value(callerKey{}).(caller)
	if !c.Role.Includes(api.Viewer) {
		http.Error(w, "this needs a token with the role viewer", http.StatusForbidden)
		return
	}
	nodes, nodesErr := s.listNodes(r.Context(), c, api.None{})
	pools, poolsErr := s.listPools(r.Context(), c, api.None{})
	if err := cmp.Or(nodesErr, poolsErr); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	s.mu.Lock()
	jobs, runs := len(s.jobs), len(s.runs)
	s.mu.Unlock()
	s.metrics.Serve(w, r, metrics.Snapshot{Nodes: nodes.Nodes, Pools: pools.Pools, Safety: s.safety(), Jobs: jobs, Runs: runs})
}
