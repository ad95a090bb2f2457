// Package metrics shows a cluster to Prometheus, and holds the alert rules and the
// Grafana dashboard that go with that.
//
// A label's values are a fixed set, or else name the nodes and pools that an admin has
// let in, of which each user may have one. No file or request adds a series.
package metrics

import (
	_ "embed"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/version"
)

// Rules is a Prometheus file of alerts.
//
//go:embed rules.yml
var Rules string

// Grafana is a dashboard to import.
//
//go:embed grafana.json
var Grafana string

// Metrics counts what happens in one manager. It is safe for concurrent use.
type Metrics struct {
	registry             *prometheus.Registry
	requests, jobs, runs *prometheus.CounterVec
	jobSeconds           prometheus.Histogram
}

// New returns Metrics that have counted nothing.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	register := promauto.With(m.registry)
	counter := func(name, help, label string) *prometheus.CounterVec {
		return register.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	m.requests = counter("motley_http_requests_total", "Requests that the manager has answered, apart from scrapes and probes.", "code")
	m.jobs = counter("motley_jobs_ended_total", "Jobs that have ended.", "state")
	m.runs = counter("motley_runs_ended_total", "Runs of workflows that have ended.", "state")
	// A series that began at 1 would hide its first increase.
	for _, state := range []api.JobState{api.Succeeded, api.Failed, api.Cancelled} {
		m.jobs.WithLabelValues(string(state))
		m.runs.WithLabelValues(string(state))
	}
	m.jobSeconds = register.NewHistogram(prometheus.HistogramOpts{
		Name: "motley_job_duration_seconds", Help: "Time from a job's submission to its end.", Buckets: prometheus.ExponentialBuckets(0.25, 4, 10),
	})
	register.NewGauge(prometheus.GaugeOpts{
		Name: "motley_build_info", Help: "The manager's version.", ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	return m
}

// JobEnded counts a job.
func (m *Metrics) JobEnded(state api.JobState, took time.Duration) {
	m.jobs.WithLabelValues(string(state)).Inc()
	m.jobSeconds.Observe(took.Seconds())
}

// RunEnded counts a run.
func (m *Metrics) RunEnded(state api.JobState) { m.runs.WithLabelValues(string(state)).Inc() }

// CountRequests counts what next answers.
func (m *Metrics) CountRequests(next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.requests, next)
}

// Serve answers a scrape with the counts so far, and with the cluster as it is now.
func (m *Metrics) Serve(w http.ResponseWriter, r *http.Request, now Snapshot) {
	present := prometheus.NewRegistry()
	present.MustRegister(now)
	promhttp.HandlerFor(prometheus.Gatherers{m.registry, present}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}
