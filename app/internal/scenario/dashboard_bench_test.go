//go:build unix

package scenario

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/handlers"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
	"github.com/submit-queue/submit-queue/queue"
)

// BenchmarkDashboard fetches each page of a queue of 1,000 pull requests over 100,000 rows of history.
func BenchmarkDashboard(b *testing.B) {
	options := handlers.Options{Store: storeOf(b, bigQueue(1000, 100_000))}
	warm := handlers.New(options)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("cold") { // as if the server had just started, or every pull request had changed
			handlers.New(options).ServeHTTP(w, r)
		} else {
			warm.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	site := &visitor{w: &world{t: b}, root: server.URL, http: http.DefaultClient}
	site.shows(widgetsPage)
	for _, page := range []struct{ name, path, says string }{
		{"queue", widgetsPage, "#50 by"},
		{"queue-cold", widgetsPage + "?cold", "#50 by"},
		{"queue-unpaged", widgetsPage + "?per_page=1000", "#1000 by"},
		{"queue-json", widgetsAPI + "/queue", `"position":1000`},
		{"pull", widgetsPage + "/pulls/500", "500 of 1000"},
		{"overview", "/", "<b>1000</b> queued"},
		{"history", widgetsPage + "/history", "Older"},
		{"insight-90-days", widgetsPage + "/insight?days=90", "Flakiest checks"},
	} {
		b.Run(page.name, func(b *testing.B) {
			site.w.t = b
			before := processorTime(b)
			for b.Loop() {
				site.shows(page.path, page.says)
			}
			b.ReportMetric((processorTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

// processorTime is what this process has used on all cores. Unlike the clock, a busy machine hardly changes it.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// storeOf returns a store that holds these records, with no reconciler to change them.
func storeOf(tb testing.TB, records store.Edits) *store.Store {
	w := &world{t: tb}
	db, err := store.Open(tb.Context(), storetest.Storage(tb), slog.New(slog.DiscardHandler))
	w.ok(err)
	tb.Cleanup(func() { _ = db.Close() })
	w.ok(db.PutRepository(tb.Context(), queue.Repository{ID: 1, Owner: "acme", Name: "widgets", DefaultBranch: "main"}, true))
	ctx, saved := context.WithCancel(tb.Context())
	w.ok(db.Work(ctx, time.Hour, map[store.Lane]store.Worker{store.LaneQueue: func(ctx context.Context, l *store.Lease) (time.Time, error) {
		defer saved()
		history := records.Moments
		records.Moments = nil
		err := l.Save(ctx, records)
		for ; len(history) > 0 && err == nil; history = history[min(len(history), 5000):] {
			err = l.Save(ctx, store.Edits{Moments: history[:min(len(history), 5000)]})
		}
		if err != nil {
			tb.Error(err)
		}
		return time.Time{}, err
	}}))
	return db
}

// bigQueue has four stacked candidates of ten, descriptions of 1 KB, and 90 days of history.
func bigQueue(pulls, moments int) store.Edits {
	now, random := time.Now(), rand.New(rand.NewPCG(1, 1))
	sha := func() queue.SHA {
		return queue.SHA(fmt.Sprintf("%016x%016x%08x", random.Uint64(), random.Uint64(), random.Uint32()))
	}
	checks := func(state queue.CheckState) []queue.Check {
		return []queue.Check{{Name: "build", State: queue.CheckSucceeded, URL: "https://ci.example/1"}, {Name: "test", State: state, URL: "https://ci.example/2"}}
	}
	c := store.Edits{Queues: []*state.Queue{{Branch: "main", Tip: sha()}}}
	for i := range pulls {
		head := sha()
		c.Pulls = append(c.Pulls, &state.Pull{
			Queue: "main", Stage: state.StageQueued, Since: now.Add(time.Duration(i-pulls) * time.Minute), Method: config.MethodMerge,
			Sightings: queue.Sightings{{Head: head, Base: "main", At: now}}, Report: state.Report{Head: head, ID: 1},
			Record: queue.Record{
				PullRequest: queue.PullRequest{
					Number: queue.Number(i + 1), State: queue.PullOpen, Title: fmt.Sprint("Make widget ", i, " turn the other way"), Author: "writer",
					Body: strings.Repeat("Some more words.", 64), URL: "https://github.example/pull", Head: head, Base: "main", Labels: []string{"lgtm", "approved"},
				},
				Change: queue.Change{Head: head, Tip: c.Queues[0].Tip, Commits: []queue.SHA{sha(), head}, Files: []string{"a/widget.go", "a/widget_test.go"}},
				Checks: checks(queue.CheckSucceeded),
				Approvals: queue.Approvals{
					{Label: "lgtm", Head: head, Base: "main", By: "reviewer", At: now}, {Label: "approved", Head: head, Base: "main", By: "reviewer", At: now},
				},
			},
		})
	}
	parent := c.Queues[0].Tip
	for i := range 4 {
		candidate := &state.Candidate{Queue: "main", Checks: checks(queue.CheckPending), Candidate: queue.Candidate{
			ID: queue.CandidateID(i + 1), Purpose: queue.PurposeBatch, State: queue.CandidateRunning, Parent: parent, Commit: sha(),
			Started: now.Add(time.Duration(i-4) * 5 * time.Minute),
		}}
		for _, p := range c.Pulls[10*i : 10*i+10] {
			p.Stage, candidate.Batch = state.StageTesting, append(candidate.Batch, p.Member())
		}
		parent, c.Candidates = candidate.Commit, append(c.Candidates, candidate)
	}
	life := []state.MomentKind{state.MomentApproved, state.MomentApproved, state.MomentQueued, state.MomentRun, state.MomentMerged}
	for i := range moments {
		m := state.Moment{
			At: now.Add(-90 * 24 * time.Hour / time.Duration(moments) * time.Duration(moments-i)), Kind: life[i%len(life)], Queue: "main",
			PR: queue.Number(pulls + 1 + i/len(life)), Subject: "passed", Commit: sha(), Duration: time.Duration(15+10*random.ExpFloat64()) * time.Minute,
		}
		if m.Kind == state.MomentRun && random.IntN(20) == 0 {
			m.Kind, m.PR, m.Subject = state.MomentFlake, 0, fmt.Sprint("test-", random.IntN(5))
		}
		c.Moments = append(c.Moments, m)
	}
	return c
}
