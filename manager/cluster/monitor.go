package cluster

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/manager/metrics"
)

// monitored serves what monitoring systems ask for, and leaves the rest to next.
func (s *Server) monitored(next http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", s.metrics.CountRequests(next))
	mux.Handle("GET /metrics", s.authenticate(http.HandlerFunc(s.serveMetrics)))
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	return mux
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
	s.metrics.Serve(w, r, metrics.Snapshot{Nodes: nodes.Nodes, Pools: pools.Pools, Safety: s.safety(), Jobs: jobs, Runs: runs, Managers: s.term.Managers(), Copies: s.copier.Copies()})
}
