package scenario

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// stops are the ways in which a person keeps a pull request from landing on main.
var stops = map[string]func(*pr){
	"hold":           func(p *pr) { p.say("reviewer", "/hold") },
	"hold by label":  func(p *pr) { p.label("reviewer", "do-not-merge/hold") },
	"dequeue":        func(p *pr) { p.say("reviewer", "/dequeue") },
	"withdrawn lgtm": func(p *pr) { p.unlabel("reviewer", "lgtm") },
	"freeze":         func(p *pr) { p.say("admin", "/freeze the release") },
	"merge blocker":  func(p *pr) { p.w.openBlocker() },
	"retarget":       func(p *pr) { p.edit("base", "elsewhere") },
}

func (w *world) openBlocker() {
	w.api("admin", "POST", "/issues", map[string]any{"title": "On fire", "labels": []string{"merge-blocker"}}, nil)
}

// during does something once GitHub has worked out its answer to the first matching call, and has
// the server store the deliveries before that answer goes out. The channel closes then.
func (w *world) during(match func(sandbox.Call) bool, do func()) <-chan struct{} {
	done := make(chan struct{})
	w.failOnce(match, sandbox.Fault{AfterWork: true, Then: func() {
		defer close(done)
		w.later()
		do()
		if err := w.gh.Drain(context.Background()); err != nil {
			w.t.Error(err)
		}
	}})
	return done
}

// reads matches a reading of the pull request itself, by REST or GraphQL.
func reads(p *pr) func(sandbox.Call) bool {
	return func(c sandbox.Call) bool {
		return c.Method == http.MethodGet && strings.HasSuffix(c.Path, p.pull("")) || bytes.Contains(c.Body, []byte("pullRequest"))
	}
}

func (w *world) failAlways(match func(sandbox.Call) bool, status int) (mend func()) {
	var mended atomic.Bool
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if c.App && match(c) && !mended.Load() {
			return sandbox.Fault{Status: status}
		}
		return sandbox.Fault{}
	})
	return func() { mended.Store(true) }
}

func listsIssues(c sandbox.Call) bool {
	return c.Method == http.MethodGet && strings.HasSuffix(c.Path, "/issues")
}

func TestAStopDuringTheLastReadingWins(t *testing.T) {
	for name, stop := range stops {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.cut("elsewhere")
			w.ci.pause()
			p, before := w.open("a"), w.tip("main")
			w.approve(p)
			run := w.ci.await(1)
			w.quiet()
			stored := w.during(reads(p), func() { stop(p) })

			w.ci.finish(run, passIf(true))
			<-stored

			w.wantOpen(p)
			if w.tip("main") != before || w.tip("elsewhere") != before {
				t.Error("a branch has moved")
			}
		})
	}
}

func TestAStopBetweenTwoMergesWins(t *testing.T) {
	for name, stop := range stops {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withRules("slots: 1\nmerge: {method: squash}"))
			w.cut("elsewhere")
			first, second := w.open("a"), w.open("b")
			w.during(merges(first), func() { stop(second) })

			w.ci.finish(w.batchOf(first, second), passIf(true))

			w.wantMerged(first)
			w.wantOpen(second)
		})
	}
}

func TestARetargetWhoseDeliveryIsLostStopsAMerge(t *testing.T) {
	w := newWorld(t, withRules("slots: 1\nmerge: {method: squash}"))
	w.cut("elsewhere")
	first, second := w.open("a"), w.open("b")
	w.during(merges(first), func() {
		w.loseDeliveries()
		second.edit("base", "elsewhere")
	})

	w.ci.finish(w.batchOf(first, second), passIf(true))

	first.wantComment(second.String() + " no longer qualified")
	w.wantOpen(second)
}

func TestAMergeIntoABaseChosenDuringTheCallIsSaidLoudly(t *testing.T) {
	w := newWorld(t, withRules("merge: {method: squash}"))
	w.cut("elsewhere")
	p, before := w.open("a"), w.tip("main")
	var race sync.Once
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if merges(p)(c) {
			race.Do(func() { p.edit("base", "elsewhere") })
		}
		return sandbox.Fault{}
	})

	w.approve(p)

	p.wantComment("merged into `elsewhere`, where it was neither approved nor tested", "came too late")
	p.wantComments(1)
	if w.tip("main") != before || !strings.Contains(w.log.String(), `level=ERROR msg="GitHub merged a pull request into a base`) {
		t.Error("main has moved, or the log has no error")
	}
}

func TestAStopThatLosesTheRaceIsToldSo(t *testing.T) {
	for _, name := range []string{"hold", "hold by label", "dequeue", "withdrawn lgtm", "freeze", "merge blocker"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			p := w.open("a")
			w.during(movesMain, func() { stops[name](p) })

			w.approve(p)

			w.wantMerged(p)
			p.wantComment("came too late", "`/revert`")
			p.wantComments(2) // with the receipt
		})
	}
}

func TestAPullRequestThatIsRetargetedAsItLandsShowsAsMerged(t *testing.T) {
	w := newWorld(t, withRules("merge: {method: rebase, landing: fast-forward}"))
	w.cut("release-1")
	p := w.open("a")
	w.during(movesMain, func() { p.edit("base", "release-1") })

	w.approve(p)

	p.wantComment("The change of base came too late")
	p.wantCheck("Merged")
}

func TestALandingGoesThroughUnderAStreamOfDeliveries(t *testing.T) {
	for _, method := range []string{"merge", "squash"} {
		t.Run(method, func(t *testing.T) {
			w := newWorld(t, withRules("merge: {method: "+method+"}"))
			w.ci.pause()
			p, other := w.open("a"), w.open("b")
			w.approve(p)
			run := w.ci.await(1)
			w.quiet()
			// The inbox is never empty: each reading of the server brings more.
			var count atomic.Int64
			var over atomic.Bool
			w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
				if !c.App || c.Write() || c.Git || over.Load() {
					return sandbox.Fault{}
				}
				return sandbox.Fault{AfterWork: true, Then: func() {
					p.say("outsider", "Any news?")
					other.say("reviewer", "/priority high")
					p.status(fmt.Sprint("coverage-", count.Add(1)), "pending")
					_ = w.gh.Drain(t.Context()) // it fails only once the story is over
				}}
			})

			w.ci.finish(run, passIf(true))

			w.wantMerged(p)
			over.Store(true)
			w.quiet()
		})
	}
}

func TestBlockersThatCannotBeListedCountAsTheyLastStood(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusInternalServerError} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			w := newWorld(t, withFaults())
			w.openBlocker()
			p := w.open("a")
			w.approve(p)
			p.wantCheck("merge blocker")
			w.failAlways(listsIssues, status)

			w.api("admin", "POST", "/issues", map[string]any{"title": "Something else", "labels": []string{"bug"}}, nil)
			w.commit("main", files{rulesPath: basicRules + "slots: 2\n"})
			p.say("reviewer", "/status")

			p.wantComment("merge blocker")
			if runs := w.ci.candidates(); len(runs) > 0 {
				t.Errorf("%s was pushed", runs[0].branch)
			}
		})
	}
}

func TestANewBlockerStopsALandingThoughTheListIsRefused(t *testing.T) {
	w := newWorld(t, withFaults())
	w.ci.pause()
	p, before := w.open("a"), w.tip("main")
	w.approve(p)
	run := w.ci.await(1)
	mend := w.failAlways(listsIssues, http.StatusForbidden)
	w.openBlocker()
	w.ok(w.gh.Drain(t.Context()))

	w.ci.finish(run, passIf(true))
	w.until("the run has passed", func() bool { return strings.Contains(w.log.String(), "subject=passed") })
	mend()

	p.wantCheck("merge blocker")
	if w.tip("main") != before {
		t.Error("main has moved")
	}
}

func TestAFreezeOnAPullRequestThatCannotBeReadIsObeyed(t *testing.T) {
	w := newWorld(t, withFaults())
	w.ci.pause()
	p, unreadable, before := w.open("a"), w.open("b"), w.tip("main")
	w.approve(p)
	run := w.ci.await(1)
	w.quiet()
	w.failAlways(func(c sandbox.Call) bool { return strings.HasSuffix(c.Path, unreadable.pull("")) }, http.StatusInternalServerError)

	unreadable.say("admin", "/freeze the release")
	w.ci.finish(run, passIf(true))

	p.wantCheck("frozen", "the release")
	if w.tip("main") != before {
		t.Error("main has moved")
	}
}

func TestAStoredCandidateIsNotPushedPastAWithdrawalThatCannotBeRead(t *testing.T) {
	w := newWorld(t, withFaults())
	p, well := w.open("withdrawn"), w.open("b")
	var withdrawn atomic.Bool
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		switch {
		case c.App && len(c.Refs) > 0 && !withdrawn.Swap(true):
			p.unlabel("reviewer", "lgtm")
			_ = w.gh.Drain(t.Context()) // it fails only once the story is over
			return sandbox.Fault{Status: http.StatusBadGateway}
		case c.App && withdrawn.Load() && strings.HasSuffix(c.Path, p.pull("")):
			return sandbox.Fault{Status: http.StatusInternalServerError}
		}
		return sandbox.Fault{}
	})
	w.approve(p)
	w.until("the push has failed", withdrawn.Load)

	w.approve(well)

	w.wantMerged(well)
	w.ci.wantNeverRan("withdrawn")
}

func TestAStopDuringARejectedPushKeepsItFromBeingRepeated(t *testing.T) {
	w := newWorld(t, withRules("slots: 2\nmax_batch: 1"))
	well, p := w.open("a"), w.open("withdrawn")
	w.gh.SetQuirks(sandbox.Quirks{MaxRefsPerPush: 1})
	w.stop()
	w.approve(well, p)
	stored := w.during(func(c sandbox.Call) bool { return len(c.Refs) > 1 }, func() { p.say("reviewer", "/dequeue") })

	w.start()

	w.wantMerged(well)
	select {
	case <-stored:
	default:
		t.Fatal("the two were never pushed together")
	}
	w.wantOpen(p)
	w.ci.wantNeverRan("withdrawn")
}
