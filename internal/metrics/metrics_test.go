package metrics

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
	"github.com/submit-queue/submit-queue/queue"
)

var (
	widgets = queue.Repository{ID: 1, Installation: 7, Owner: "acme", Name: "widgets"}
	quiet   = slog.New(slog.DiscardHandler)
)

// busyStore holds a repository whose main has stalled, and whose release branch is frozen, broken and blocked.
func busyStore(t *testing.T) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), storetest.Storage(t), quiet)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	gone := queue.Repository{ID: 2, Owner: "acme", Name: "gone"}
	if err := errors.Join(s.PutRepository(t.Context(), widgets, true), s.PutRepository(t.Context(), gone, false)); err != nil {
		t.Fatal(err)
	}
	long := time.Now().Add(-4 * time.Hour)
	change := store.Edits{
		Ledger: &state.Ledger{Rules: state.Rules{Text: []byte("slots: 3"), Valid: true, Error: "line 1"}, Trouble: &state.Trouble{Since: long}, Wait: &state.Wait{Since: long}},
		Queues: []*state.Queue{
			{Branch: "main", Progress: long},
			{Branch: "release-1", Progress: long, Frozen: &queue.Freeze{}, Broken: &queue.Evidence{}, Obstacles: []state.Obstacle{{}}},
		},
		Publishing: &state.Publishing{Destinations: []*state.Destination{
			{To: "acme/lib", Behind: long, Problems: []state.PublishProblem{{Kind: state.PublishNoConsent}}},
		}},
		Candidates: []*state.Candidate{{Queue: "main", Pushed: true, Candidate: queue.Candidate{ID: 1, State: queue.CandidateRunning}}},
	}
	for i, stage := range []state.Stage{state.StageTesting, state.StageQueued, state.StageQueued, state.StageWaiting} {
		p := &state.Pull{Queue: "main", Stage: stage, Since: long}
		p.Number, p.State = queue.Number(i+1), queue.PullOpen
		if stage == state.StageWaiting {
			p.Fault = &queue.Blocker{Kind: queue.FaultNotStarted}
		}
		change.Pulls = append(change.Pulls, p)
	}
	ctx, saved := context.WithCancelCause(t.Context())
	err = s.Work(ctx, time.Hour, map[store.Lane]store.Worker{store.LaneQueue: func(ctx context.Context, l *store.Lease) (time.Time, error) {
		saved(l.Save(ctx, change))
		return time.Time{}, nil
	}})
	if err != nil || !errors.Is(context.Cause(ctx), context.Canceled) {
		t.Fatal(err, context.Cause(ctx))
	}
	return s
}

// busyMetrics has counted one of everything.
func busyMetrics() *Metrics {
	m := New("v1.2.3")
	for _, moment := range []state.Moment{
		{Kind: state.MomentMerged, Duration: 90 * time.Second},
		{Kind: state.MomentEjected, Duration: time.Hour},
		{Kind: state.MomentRun, Subject: "passed", Duration: time.Minute},
		{Kind: state.MomentRun, Subject: "partial"},
		{Kind: state.MomentRun, Subject: "landed", Duration: time.Minute},
		{Kind: state.MomentFlake, Subject: "e2e \"\xff\""},
		{Kind: state.MomentInterrupted},
	} {
		moment.Queue = "main"
		m.Moment(widgets, moment)
	}
	m.Delivery("push", "stored")
	m.Announcement(nil)
	budget := github.Budget{Limit: 5000, Remaining: 12, Reset: time.Now().Add(time.Hour)}
	m.Call(github.Call{Installation: 7, Resource: github.ResourceCore, Write: true, Status: http.StatusCreated, Budget: budget})
	budget.Reset = time.Now().Add(-time.Second)
	m.Call(github.Call{Installation: 8, Resource: github.ResourceCore, Status: http.StatusOK, Budget: budget})
	return m
}

func scrape(t *testing.T, m *Metrics, s *store.Store) string {
	t.Helper()
	reply := httptest.NewRecorder()
	m.Handler(s, quiet).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if reply.Code != http.StatusOK {
		t.Fatalf("the scrape got %d: %s", reply.Code, reply.Body)
	}
	return reply.Body.String()
}

// wantSamples looks for lines that start so. MAIN and RELEASE stand for the labels of the two queues.
func wantSamples(t *testing.T, page string, samples ...string) {
	t.Helper()
	labels := strings.NewReplacer("MAIN", `branch="main",repository="acme/widgets"`, "RELEASE", `branch="release-1",repository="acme/widgets"`)
	for _, sample := range samples {
		if sample = prefix + labels.Replace(sample); !strings.Contains(page, "\n"+sample) {
			t.Errorf("no sample %s", sample)
		}
	}
}

func TestAReplicaThatDidNoWorkKnowsTheQueues(t *testing.T) {
	page := scrape(t, New("v1.2.3"), busyStore(t))
	wantSamples(t, page,
		`build_info{version="v1.2.3"} 1`,
		`publish_lag_seconds{destination="acme/lib",repository="acme/widgets"} 144`, `publish_failing{destination="acme/lib",repository="acme/widgets"} 1`,
		"store_up 1", `rules_invalid{repository="acme/widgets"} 1`, `trouble_seconds{repository="acme/widgets"} 144`,
		"depth{MAIN} 3", `pull_requests{MAIN,stage="queued"} 2`, `pull_requests{MAIN,stage="ejected"} 0`, "faulted_pull_requests{MAIN} 1",
		"oldest_wait_seconds{MAIN} 144", "runs_in_progress{MAIN} 1", "slots{MAIN} 3",
		"no_progress_seconds{MAIN} 144", "stalled{MAIN} 1", "frozen{MAIN} 0", "broken{MAIN} 0",
		"depth{RELEASE} 0", "no_progress_seconds{RELEASE} 0", "stalled{RELEASE} 0", "frozen{RELEASE} 1", "broken{RELEASE} 1",
		"blocked{MAIN} 0", "blocked{RELEASE} 1", "interrupted_landings_total{MAIN} 0",
	)
	if strings.Contains(page, "acme/gone") {
		t.Error("a repository that is not served has metrics")
	}
}

func TestProfilesAreServedButNotTheCommandLine(t *testing.T) {
	handler := New("").Handler(busyStore(t), quiet)
	for path, want := range map[string]int{"heap": http.StatusOK, "trace?seconds=0.01": http.StatusOK, "cmdline": http.StatusNotFound} {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/debug/pprof/"+path, nil))
		if reply.Code != want {
			t.Errorf("%s answers %d, want %d", path, reply.Code, want)
		}
	}
}

func TestCountersOutliveTheDatabase(t *testing.T) {
	s := busyStore(t)
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	page := scrape(t, busyMetrics(), s)
	wantSamples(t, page,
		"store_up 0", "merges_total{MAIN} 1", "ejections_total{MAIN} 1", "interrupted_landings_total{MAIN} 1",
		`wait_seconds_sum{branch="main",outcome="merged",repository="acme/widgets"} 90`,
		`runs_total{branch="main",outcome="passed",repository="acme/widgets"} 2`,
		`runs_total{branch="main",outcome="void",repository="acme/widgets"} 1`, "run_duration_seconds_sum{MAIN} 120",
		`flakes_total{branch="main",check="e2e \"`+"\uFFFD"+`\"",repository="acme/widgets"} 1`,
		`deliveries_total{event="push",outcome="stored"} 1`, `announcements_total{outcome="sent"} 1`,
		`github_requests_total{code="201",kind="write",resource="core"} 1`, `github_budget_remaining{installation="7",resource="core"} 12`,
	)
	if strings.Contains(page, `installation="8"`) {
		t.Error("a budget is still shown after its reset")
	}
}
