//go:build unix

package scenario

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// crowded returns a world with n unapproved pull requests, each of which the server has inspected.
// They are opened before it starts, which is quicker, but dated after, so that none is dormant.
func crowded(b *testing.B, n int, change func(i int) files) (*world, []*pr) {
	w := newWorld(b, unstarted())
	w.gh.Advance(time.Hour)
	prs := make([]*pr, n)
	for i := range prs {
		prs[i] = w.propose(draft{files: change(i)})
	}
	w.start()
	prs[n-1].wantCheck("Not queued")
	w.settle()
	return w, prs
}

// settle is quiet for a server that has so much to write that it rests between its passes.
func (w *world) settle() {
	w.until("the server rests", func() bool {
		w.quiet()
		found, err := w.server.Store.Repositories(w.t.Context())
		return err == nil && found[0].Ledger.Rest != nil && found[0].Ledger.Rest.Until.IsZero()
	})
}

// receive hands the server an event as the webhook would, and waits until it has been dealt with.
func (w *world) receive(repo state.Repository, e state.Event) {
	ctx, db := w.t.Context(), w.server.Store
	e.Repository = repo.Repository
	payload, err := json.Marshal(e)
	w.ok(err)
	_, err = db.Receive(ctx, store.Delivery{ID: store.DeliveryID(rand.Text()), Lane: store.LaneQueue, Repo: repo.ID, Payload: payload})
	for idle := false; !idle && err == nil; idle, err = db.Idle(ctx) {
		time.Sleep(5 * time.Millisecond)
	}
	w.ok(err)
}

// BenchmarkIrrelevantEvents has servers with 100 and 1,000 open pull requests take turns at events that
// change nothing. The sandbox and the webhook are left out, since their fixed cost would flatter the ratio.
func BenchmarkIrrelevantEvents(b *testing.B) {
	var worlds [2]*world
	var prs [2]*pr
	var repos [2]state.Repository
	for i, n := range []int{100, 1000} {
		w, all := crowded(b, n, func(i int) files { return files{fmt.Sprint("f", i): "1"} })
		found, err := w.server.Store.Repositories(b.Context())
		w.ok(err)
		worlds[i], prs[i], repos[i] = w, all[0], found[0]
	}
	for _, kind := range []struct {
		name  string
		event state.Event
	}{
		{"comment", state.Event{Kind: state.EventCommented, PR: 1, Actor: "reviewer", Body: "Looks fine so far."}},
		{"unwatched-status", state.Event{Kind: state.EventChecked, Check: "coverage"}},
		{"unapproved-ci", state.Event{Kind: state.EventChecked, Check: "ci", Passed: true}},
	} {
		b.Run(kind.name, func(b *testing.B) {
			var took [2]time.Duration
			for b.Loop() {
				for i, w := range worlds {
					e := kind.event
					if e.Kind == state.EventChecked {
						e.Head = queue.SHA(prs[i].head)
					}
					before := processorTime(b)
					w.receive(repos[i], e)
					took[i] += processorTime(b) - before
				}
			}
			reportPair(b, took, "100", "1000")
		})
	}
}

// BenchmarkMergeBesideConflicts has servers with 30 and 300 conflicting, unapproved pull requests take
// turns at merging an edit of the very file that they conflict in.
func BenchmarkMergeBesideConflicts(b *testing.B) {
	var worlds [2]*world
	for i, n := range []int{30, 300} {
		w, prs := crowded(b, n, func(i int) files { return files{"README.md": fmt.Sprintln("stale", i)} })
		_, err := w.gh.Commit(w.repo, sandbox.Change{Files: files{"README.md": "moved on\n"}})
		w.ok(err)
		prs[n-1].wantLabels("needs-rebase")
		w.settle()
		worlds[i] = w
	}
	var took [2]time.Duration
	for b.Loop() {
		for i, w := range worlds {
			p := w.propose(draft{files: files{"README.md": rand.Text()}})
			w.quiet()
			before := processorTime(b) + childrenTime(b)
			w.approve(p)
			p.wantCheck("Merged")
			w.quiet()
			took[i] += processorTime(b) + childrenTime(b) - before
		}
	}
	reportPair(b, took, "30", "300")
}

// childrenTime is the processor time of the git commands that have ended.
func childrenTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func reportPair(b *testing.B, took [2]time.Duration, few, many string) {
	b.ReportMetric(took[0].Seconds()*1000/float64(b.N), "cpu-ms/"+few)
	b.ReportMetric(took[1].Seconds()*1000/float64(b.N), "cpu-ms/"+many)
	b.ReportMetric(float64(took[1])/float64(took[0]), "ratio")
}
