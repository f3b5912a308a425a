package scenario

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// onLine is a comment on the first line of the only file that a pull request changes.
func (p *pr) onLine(text string) map[string]any {
	comment := map[string]any{"body": text, "line": 1}
	for path := range p.files {
		comment["path"] = path
	}
	return comment
}

// sayOnLine comments on the diff, and returns the comment's path in the API.
func (p *pr) sayOnLine(user, text string) string {
	p.w.t.Helper()
	var comment struct{ ID int64 }
	p.w.api(user, "POST", p.pull("/comments"), p.onLine(text), &comment)
	return "/pulls/comments/" + itoa(comment.ID)
}

// draftOnLine starts a review with a comment on the diff.
func (p *pr) draftOnLine(user, text string) (submit func()) {
	p.w.t.Helper()
	var review struct{ ID int64 }
	p.w.api(user, "POST", p.pull("/reviews"), map[string]any{"comments": []any{p.onLine(text)}}, &review)
	return func() {
		p.w.api(user, "POST", p.pull("/reviews/"+itoa(review.ID)+"/events"), map[string]string{"event": "COMMENT"}, nil)
	}
}

// withoutLineEvents makes the App one that was registered before it needed them.
func withoutLineEvents() option {
	return func(w *world) {
		w.gh.SetEvents(slices.DeleteFunc(sandbox.DefaultEvents(), func(e string) bool { return e == "pull_request_review_comment" })...)
	}
}

func TestCommandsInLineComments(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	p := w.open("a")
	w.later()
	p.sayOnLine("reviewer", "/lgtm\n/approve")
	w.ci.await(1)

	p.say("reviewer", "/unhold") // it has the higher id, and perhaps the same second
	hold := p.sayOnLine("reviewer", "/hold loses data")
	p.sayOnLine("outsider", "/unhold")
	p.wantComment("@outsider")
	w.ci.resume()

	p.wantCheck("loses data")
	w.wantOpen(p)
	var reactions []struct{ Content string }
	if w.api("admin", "GET", hold+"/reactions", nil, &reactions); len(reactions) != 1 {
		t.Errorf("the hold has the reactions %v, want one", reactions)
	}
	p.sayOnLine("reviewer", "/unhold")
	w.wantMerged(p)
}

func TestAStopInAPendingReviewCountsFromItsSubmission(t *testing.T) {
	for name, options := range map[string][]option{"delivered": nil, "searched for": {withoutLineEvents()}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, options...)
			held, first := w.open("a"), w.open("b")
			submit := held.draftOnLine("reviewer", "/hold loses data")
			w.later()
			held.say("admin", "/unhold")
			first.sayOnLine("reviewer", "Nice") // the search for this landing gets past the draft's time
			w.approve(first)
			w.wantMerged(first)
			w.ci.pause()
			w.approve(held)
			w.quiet()
			w.later()

			submit()
			w.ci.resume()

			held.wantCheck("loses data")
			w.wantOpen(held)
		})
	}
}

func TestADraftedApprovalDoesNotCoverALaterPush(t *testing.T) {
	w := newWorld(t)
	p := w.open("a")
	w.later()
	submit := p.draftOnLine("reviewer", "/lgtm\n/approve")
	w.later()
	p.push(files{"a": "unreviewed"})
	w.quiet()
	w.later()

	submit()

	p.wantComment("@reviewer")
	w.wantOpen(p)
	p.wantLabels()
}

func TestAnAppWithoutTheEventFindsStopsOnLines(t *testing.T) {
	w := newWorld(t, withoutLineEvents())
	w.ci.pause()
	held, frozen, other := w.open("a"), w.open("b"), w.open("c")
	w.approve(held, frozen)
	w.quiet()
	w.later()
	held.sayOnLine("reviewer", "/hold loses data")
	forged := held.sayOnLine("reviewer", "Soon")
	submit := other.draftOnLine("admin", "/freeze the release")
	w.later()
	submit()
	w.api("writer", "PATCH", forged, map[string]string{"body": "/unhold"}, nil)

	w.ci.resume()

	frozen.wantCheck("frozen")
	other.say("admin", "/unfreeze")
	w.wantMerged(frozen)
	held.wantCheck("loses data")
	w.wantOpen(held)
}

func TestNothingLandsWhileCommentsCannotBeSearched(t *testing.T) {
	w := newWorld(t, withFaults(), withResync())
	p := w.open("a")
	restore := w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if c.App && strings.HasSuffix(c.Path, "/pulls/comments") {
			return sandbox.Fault{Status: http.StatusForbidden}
		}
		return sandbox.Fault{}
	})
	w.approve(p)
	w.until("the search has failed", func() bool { return strings.Contains(w.log.String(), "list the recent comments") })
	if p.read().Merged {
		t.Fatal("it merged, though a hold could have been missed")
	}

	restore()

	w.wantMerged(p)
}
