// Package metrics tells Prometheus how the queues are doing.
//
// Gauges about queues are read from the store at each scrape, so every replica gives the same
// answer. Counters and histograms hold what this process has done. docs/monitoring.md lists them all.
package metrics

import (
	"log/slog"
	"net/http"
	"net/http/pprof"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

const prefix = "submit_queue_"

// minutes are the buckets for waits and runs, from half a minute to a day.
var minutes = []float64{30, 60, 120, 300, 600, 1200, 1800, 2700, 3600, 5400, 7200, 14400, 28800, 86400}

// runOutcomes are the ways in which a run can end.
var runOutcomes = []queue.CandidateState{queue.CandidatePassed, queue.CandidateFailed, queue.CandidateVoid}

// Metrics counts what a server does. Its methods never block, and are safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry
	budgets  *budgets

	merges, ejections, runs, flakes, interruptions *prometheus.CounterVec
	deliveries, requests, announcements            *prometheus.CounterVec
	waits, runLengths, requestLengths              *prometheus.HistogramVec
}

// New returns the metrics of a build of that version, which have counted nothing.
func New(version string) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), budgets: &budgets{latest: map[budgetKey]github.Budget{}}}
	m.registry.MustRegister(m.budgets, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(m.registry)
	with.NewGauge(prometheus.GaugeOpts{
		Name: prefix + "build_info", Help: "Always 1. The label is the version of this build.", ConstLabels: prometheus.Labels{"version": label(version)},
	}).Set(1)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
	}
	m.merges = counter("merges_total", "Pull requests that the queue has landed.", perQueue()...)
	m.ejections = counter("ejections_total", "Pull requests that the queue has ejected.", perQueue()...)
	m.runs = counter("runs_total", "CI runs that have ended.", perQueue("outcome")...)
	m.flakes = counter("flakes_total", "Failed runs that turned out to be nobody's fault.", perQueue("check")...)
	m.interruptions = counter("interrupted_landings_total", "Landings that stopped halfway through a batch.", perQueue()...)
	m.waits = histogram("wait_seconds", "Time from joining the queue to being merged or ejected.", minutes, perQueue("outcome")...)
	m.runLengths = histogram("run_duration_seconds", "How long CI runs took, however they ended.", minutes, perQueue()...)
	m.deliveries = counter("deliveries_total", "Requests to the webhook.", "event", "outcome")
	m.requests = counter("github_requests_total", "Requests to GitHub's API. The code is 0 when no answer came.", "resource", "kind", "code")
	m.requestLengths = histogram("github_request_duration_seconds", "How long GitHub's API took to answer.", prometheus.DefBuckets, "resource")
	m.announcements = counter("announcements_total", "Announcements that were sent to the chat webhook, or given up.", "outcome")

	// Prometheus sees no increase in a series that is born at one, so those behind alerts start at zero.
	m.deliveries.WithLabelValues("unknown", "unauthorized")
	m.announcements.WithLabelValues("failed")
	return m
}

func perQueue(more ...string) []string { return append([]string{"repository", "branch"}, more...) }

// expect starts a queue's counters at zero.
func (m *Metrics) expect(repository, branch string) {
	for _, counter := range []*prometheus.CounterVec{m.merges, m.ejections, m.interruptions} {
		counter.WithLabelValues(repository, branch)
	}
	for _, state := range runOutcomes {
		m.runs.WithLabelValues(repository, branch, string(state))
	}
}

// Moment counts a moment of a repository's history.
func (m *Metrics) Moment(repo queue.Repository, moment state.Moment) {
	repository, branch := label(repo.FullName()), label(moment.Queue)
	switch moment.Kind {
	case state.MomentMerged:
		m.merges.WithLabelValues(repository, branch).Inc()
		m.waits.WithLabelValues(repository, branch, "merged").Observe(moment.Duration.Seconds())
	case state.MomentEjected:
		m.ejections.WithLabelValues(repository, branch).Inc()
		m.waits.WithLabelValues(repository, branch, "ejected").Observe(moment.Duration.Seconds())
	case state.MomentRun:
		m.runs.WithLabelValues(repository, branch, runOutcome(queue.CandidateState(moment.Subject))).Inc()
		m.runLengths.WithLabelValues(repository, branch).Observe(moment.Duration.Seconds())
	case state.MomentFlake:
		m.flakes.WithLabelValues(repository, branch, label(moment.Subject)).Inc()
	case state.MomentInterrupted:
		m.interruptions.WithLabelValues(repository, branch).Inc()
	default:
	}
}

// runOutcome counts as void a run that was cut short because a candidate above it landed, and as
// passed one that passed all that it was asked for.
func runOutcome(state queue.CandidateState) string {
	switch state {
	case queue.CandidatePassed, queue.CandidatePartial:
		return string(queue.CandidatePassed)
	case queue.CandidateFailed:
		return string(state)
	default:
		return string(queue.CandidateVoid)
	}
}

// Delivery counts a request to the webhook.
func (m *Metrics) Delivery(event, outcome string) {
	m.deliveries.WithLabelValues(label(event), outcome).Inc()
}

// Call counts a request to GitHub, and notes what it left of the budget.
func (m *Metrics) Call(call github.Call) {
	kind := "read"
	if call.Write {
		kind = "write"
	}
	m.requests.WithLabelValues(string(call.Resource), kind, strconv.Itoa(call.Status)).Inc()
	m.requestLengths.WithLabelValues(string(call.Resource)).Observe(call.Took.Seconds())
	m.budgets.note(call)
}

// Announcement counts an announcement that was sent, or that was given up with an error.
func (m *Metrics) Announcement(err error) {
	outcome := "sent"
	if err != nil {
		outcome = "failed"
	}
	m.announcements.WithLabelValues(outcome).Inc()
}

// Handler serves /metrics, and Go's profiles under /debug/pprof/.
func (m *Metrics) Handler(s *store.Store, log *slog.Logger) http.Handler {
	stored := prometheus.NewRegistry()
	stored.MustRegister(queues{store: s, log: log, expect: m.expect})
	routes := http.NewServeMux()
	// The store goes first, since it names the queues whose counters are expected.
	routes.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{stored, m.registry}, promhttp.HandlerOpts{
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn), ErrorHandling: promhttp.ContinueOnError,
	}))
	// pprof.Cmdline is left out, since flags may hold secrets.
	routes.HandleFunc("GET /debug/pprof/", pprof.Index)
	routes.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	return routes
}

// label makes others' text fit for a label: the client panics at one that is not UTF-8.
func label[T ~string](text T) string { return strings.ToValidUTF8(string(text), "\uFFFD") }
