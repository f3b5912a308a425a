package scenario

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/view"
	"github.com/submit-queue/submit-queue/queue"
)

func (v *visitor) pull(p *pr) view.Pull {
	v.w.t.Helper()
	return decoded[view.Pull](v, "GET "+p.apiPath(), "")
}

// wantHealth waits until the API gives the queue a state, and holds the overview, its page and its badge to it.
func (v *visitor) wantHealth(want message.Health) {
	v.w.t.Helper()
	v.w.until("the queue is "+string(want), func() bool { return v.queue("").Health == want })
	v.shows("/api/v1/repos", `"state":"`+string(want)+`"`)
	v.shows("/", "pill "+string(want))
	v.shows(widgetsPage, "pill "+string(want))
	v.shows(widgetsPage+"/badge.svg", "submit queue: "+string(want))
}

func TestEveryReaderIsToldOfAQueueThatCannotMerge(t *testing.T) {
	w := newWorld(t, withOnlyRules("slots: 1"))
	public, p := w.visitor(""), w.open("a")
	public.wantHealth(message.HealthIdle)

	w.approve(p)

	check := p.wantCheck("Not queued: set-up fault: no checks are named", "An admin can")
	public.wantHealth(message.HealthBlocked)
	told := public.pull(p)
	if reason := told.Reasons[0]; told.Headline != check.Output.Title || !strings.Contains(check.Output.Summary, reason.Text) ||
		!strings.HasSuffix(public.queue("").Banners[0].Text, "#1 is approved, but cannot merge. "+reason.Text) {
		t.Errorf("the check says %+v, and the API %+v", check.Output, told.Entry)
	}
	w.commit("main", files{rulesPath: basicRules})
	w.wantMerged(p)
	public.wantHealth(message.HealthIdle)
}

func TestAnIdleQueueOwnsUpToApprovedPullRequestsThatAreNotReady(t *testing.T) {
	w := newWorld(t)
	public, held, unapproved := w.visitor(""), w.open("a"), w.open("b")
	unapproved.say("reviewer", "/hold\n/lgtm")
	unapproved.wantCheck("on hold")
	public.wantHealth(message.HealthIdle)

	held.say("reviewer", "/hold\n/queue")

	w.until("one is approved but not ready", func() bool { q := public.queue(""); return q.Approved == 1 && q.NotReady == 2 })
	for _, page := range []string{"/", widgetsPage, widgetsPage + "/badge.svg"} {
		public.shows(page, "1 approved but not ready")
	}
	held.say("reviewer", "/unhold")
	w.wantMerged(held)
	public.wantHealth(message.HealthIdle)
}

func TestAQueueIsTroubledBeforeAPassThatHangsHasEnded(t *testing.T) {
	w := newWorld(t, withFaults(), withResync())
	w.ci.pause()
	public, p := w.visitor(""), w.open("a")
	w.approve(p)
	w.ci.await(1)

	// The list of pull requests fails, and all later calls for the repository hang.
	var failed atomic.Bool
	back := make(chan struct{})
	mend := w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		switch {
		case !c.App || !strings.Contains(c.Path, widgets+"/"):
		case strings.HasSuffix(c.Path, "/pulls") && !failed.Swap(true):
			return sandbox.Fault{Status: http.StatusForbidden}
		case failed.Load():
			select {
			case <-back:
			case <-t.Context().Done():
			}
		}
		return sandbox.Fault{}
	})
	w.open("b")

	public.wantHealth(message.HealthTroubled)
	mend()
	close(back)
	w.ci.resume()
	w.wantMerged(p)
}

func TestOneThatWaitsBehindAConflictIsShownInItsPlace(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	public, ahead := w.visitor(""), w.open("a")
	behind, last := w.propose(draft{files: files{"a": "mine"}}), w.open("b")
	stacked := w.propose(draft{files: files{"c": "1"}, base: last.branch})
	for _, p := range []*pr{ahead, behind, last} {
		w.approve(p)
		p.wantCheck("Queued")
	}
	behind.wantCheck("Queued: waiting for #1", "keeps its place")
	stacked.wantCheck("stacked on")

	q := public.queue("")
	if e := q.Entries[1]; e.Number != 2 || e.Position != 2 || e.Due != "waits for #1" || q.Depth != 3 || q.NotReady != 1 || lineOf(q.Waiting) != "#4 waiting" {
		t.Errorf("the queue is %+v, with %+v", q.Entries, q.Summary)
	}
	public.shows(behind.page(), "2 of 3")
	public.shows(stacked.page(), "into <code>"+last.branch+"</code>, on its way to <code>main</code>")

	ahead.say("writer", "/hold")
	ahead.wantCheck("on hold")
	w.quiet()
	if e := public.pull(behind); e.Position != 1 {
		t.Errorf("it has lost its place: %+v", e.Entry)
	}
	if run := public.pull(ahead).Runs[0]; !strings.HasPrefix(run.Standing, "cancelled after") || run.Checks[0].State != queue.CheckCancelled {
		t.Errorf("the run that was cancelled is %+v", run)
	}
}

func TestEvidenceNamesTheRunsThatClearedTheOthers(t *testing.T) {
	w := newWorld(t, withRules("slots: 1"))
	public, good, bad := w.visitor(""), w.open("good"), w.open("bad")
	w.batchOf(good, bad)
	w.ci.resume()
	w.wantMerged(good)
	bad.wantComment("ejected", "under suspicion")
	w.quiet()

	told := public.pull(bad)
	for _, e := range told.Evidence {
		if !slices.ContainsFunc(told.Runs, func(r view.Run) bool { return r.ID == e.Candidate && slices.Equal(r.PRs, e.PRs) }) {
			t.Errorf("the evidence has %+v, and the runs are %+v", e, told.Runs)
		}
	}
	if len(told.ClearedBy) != 1 || !slices.Equal(told.ClearedBy[0].PRs, []queue.Number{1}) {
		t.Errorf("the others were cleared by %+v", told.ClearedBy)
	}
	public.shows(bad.page(), "passed without it")
}

func TestRetestSaysSoWhenItCanRerunNothing(t *testing.T) {
	w := newWorld(t)
	reactions := func(comment int64) (all []struct{ Content string }) {
		w.quiet()
		w.api("writer", "GET", "/issues/comments/"+itoa(comment)+"/reactions", nil, &all)
		return all
	}
	outside, inside := w.propose(draft{files: files{"a": "1"}, untested: true}), w.propose(draft{files: files{"b": "1"}, untested: true})
	outside.status("ci", "failure")
	w.gh.StartRun(widgets, inside.head, "ci").Set("ci", sandbox.Failure)

	futile, useful := outside.say("writer", "/retest"), inside.say("writer", "/retest")

	outside.wantComment("@writer", "`/retest` had no effect", "another CI")
	if len(reactions(futile)) != 0 || len(reactions(useful)) != 1 {
		t.Errorf("the reactions are %v and %v, want one on the second alone", reactions(futile), reactions(useful))
	}
	inside.wantComments(0)
}

func TestAChangeThatHasLandedIsNotSaidToNeedARebase(t *testing.T) {
	w := newWorld(t, withRules("merge: {method: rebase}"))
	p := w.propose(draft{files: files{"README.md": "draft\n"}})
	p.push(files{"README.md": "final\n"})
	w.commit("main", files{"README.md": "final\n"})

	w.approve(p)

	if text := p.wantComment("ejected", "already in the branch", "close it"); strings.Contains(text, "rebase") {
		t.Errorf("it is told: %s", text)
	}
}

func TestADryRunPromisesNoMerge(t *testing.T) {
	w := newWorld(t, withSettings(func(s *config.Server) { s.DryRun = true }))
	public := w.visitor("")
	w.approve(w.open("a"))

	public.wantHealth(message.HealthPaused)
	if e := public.queue("").Entries[0]; !e.Estimate.IsZero() || e.Due != "paused" {
		t.Errorf("it has an estimate: %+v", e)
	}
}
