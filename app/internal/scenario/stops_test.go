package scenario

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// withheld drops the deliveries that do causes, and returns them.
func (w *world) withheld(do func()) (held []sandbox.Delivery) {
	w.quiet()
	restore := w.gh.Tamper(func(d sandbox.Delivery) sandbox.Fate { held = append(held, d); return sandbox.Fate{Drop: true} })
	do()
	w.quiet()
	restore()
	return held
}

func (w *world) deliver(held ...sandbox.Delivery) {
	for _, d := range held {
		w.gh.Redeliver(d)
	}
	w.quiet()
}

func TestAStopWhoseDeliveryIsLostStillStopsTheLanding(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	held, cancelled, edited, other := w.open("a"), w.open("b"), w.open("c"), w.open("d")
	w.approve(held, cancelled, edited)
	innocent := edited.say("reviewer", "Nice")
	w.api("reviewer", "PATCH", "/issues/comments/"+itoa(innocent), map[string]string{"body": "/hold"}, nil)
	w.later()
	late := w.withheld(func() {
		held.say("reviewer", "/hold\n/priority high")
		cancelled.say("reviewer", "/lgtm cancel")
		other.say("admin", "/freeze the release")
	})

	w.ci.resume()

	edited.wantCheck("frozen")
	held.wantLabels("lgtm", "approved", "do-not-merge/hold")
	cancelled.wantLabels("approved")
	other.say("admin", "/unfreeze")
	w.deliver(late...)
	w.wantMerged(edited)
	held.wantLabels("lgtm", "approved", "do-not-merge/hold", "queue/high")
	w.wantOpen(held, cancelled)
}

func TestStopsThatAnAuthorCannotGetAround(t *testing.T) {
	w := newWorld(t, withRules("commands: {review_is_lgtm: true}"))
	w.gh.AddUser("triager", sandbox.RoleTriage)
	w.ci.pause()
	held := w.propose(draft{files: files{"a": "1"}, author: "triager", fork: true})
	closed, dismissed := w.open("b"), w.open("c")
	held.say("reviewer", "/hold\n/queue")
	w.approve(closed)
	dismissed.review("reviewer", "APPROVE", "")
	w.quiet()

	held.unlabel("triager", "do-not-merge/hold")
	closed.edit("state", "closed")
	w.quiet()
	closed.say("reviewer", "/lgtm cancel")
	w.quiet()
	closed.edit("state", "open")
	var reviews []struct{ ID int64 }
	w.api("admin", "GET", dismissed.pull("/reviews"), nil, &reviews)
	w.api("admin", "PUT", dismissed.pull("/reviews/"+itoa(reviews[0].ID)+"/dismissals"), map[string]string{"message": "No"}, nil)

	held.wantComment("@triager", "was put back", "the hold is not yours")
	closed.wantLabels("approved")
	dismissed.wantLabels()
	w.ci.resume()
	w.wantOpen(held, closed, dismissed)
}

func TestOneThatCannotBeReadIsNotBuiltAndDelaysNobodyElse(t *testing.T) {
	w := newWorld(t, withFaults(), withResync(), withRules("slots: 1\nmax_batch: 1"))
	w.ci.pause()
	running, withdrawn, well := w.open("a"), w.open("withdrawn"), w.open("c")
	w.approve(running, withdrawn, well)
	well.wantCheck("Queued")
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if c.App && (strings.HasSuffix(c.Path, running.pull("")) || strings.HasSuffix(c.Path, withdrawn.pull(""))) {
			return sandbox.Fault{Status: http.StatusInternalServerError, Message: "for insiders"}
		}
		return sandbox.Fault{}
	})
	withdrawn.unlabel("reviewer", "lgtm")
	w.ok(w.gh.Drain(t.Context()))

	w.ci.resume()

	w.wantMerged(well)
	running.wantCheck("could not be read", "Calls to GitHub have been failing", "The server's log has the cause")
	pull, cause := widgetsAPI+"/pulls/"+running.String()[1:], "for insiders"
	w.visitor("writer").shows(pull, cause)
	if public := w.visitor("").shows(pull); strings.Contains(public, cause) || strings.Count(public, `"trouble"`) != 1 {
		t.Errorf("the public should hear of the trouble once, without its cause: %s", public)
	}
	w.ci.wantNeverRan("withdrawn")
}

func TestALabelWhoseAnswerWasLostIsNotWrittenOverALaterStop(t *testing.T) {
	for name, story := range map[string]struct {
		before, command, write string
		stop                   func(*pr)
		want                   []string
	}{
		"an approval": {"/approve", "/lgtm", "/labels", func(p *pr) { p.unlabel("reviewer", "lgtm") }, []string{"approved"}},
		"a hold": {
			"/hold\n/queue", "/unhold", "/hold", func(p *pr) { p.label("reviewer", "do-not-merge/hold") },
			[]string{"lgtm", "approved", "do-not-merge/hold"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withFaults())
			w.ci.pause()
			p := w.open("a")
			p.say("reviewer", story.before)
			w.quiet()
			w.later()
			w.gh.Tamper(func(d sandbox.Delivery) sandbox.Fate { return sandbox.Fate{Drop: d.Event == "pull_request"} })
			stopped := make(chan struct{})
			w.failOnce(posts(story.write), sandbox.Fault{Status: http.StatusBadGateway, AfterWork: true, Then: func() {
				w.later()
				story.stop(p)
				close(stopped)
			}})

			p.say("reviewer", story.command)
			<-stopped
			w.ci.resume()

			p.wantCheck("Not queued")
			w.wantOpen(p)
			p.wantLabels(story.want...)
		})
	}
}

func TestALabelThatGitHubNeverGotIsWrittenAgain(t *testing.T) {
	w := newWorld(t, withFaults())
	w.ci.pause()
	p := w.open("a")
	p.say("reviewer", "/hold")
	w.quiet()
	p.unlabel("reviewer", "do-not-merge/hold")
	w.later()
	p.say("reviewer", "Wait")
	w.failOnce(posts("/issues/1/labels"), sandbox.Fault{Status: http.StatusBadGateway})

	p.say("reviewer", "/hold")

	p.wantLabels("do-not-merge/hold")
}

func TestALostStopInAReviewOrAnEditedCommentStillStopsTheLanding(t *testing.T) {
	w := newWorld(t, withRules("commands: {review_is_lgtm: true}"))
	w.ci.pause()
	cancelled, rejected, held, released := w.open("a"), w.open("b"), w.open("c"), w.open("d")
	w.approve(cancelled, rejected, held, released)
	released.review("reviewer", "COMMENT", "/hold")
	released.wantLabels("lgtm", "approved", "do-not-merge/hold")
	released.unlabel("reviewer", "do-not-merge/hold")
	w.later()
	late := w.withheld(func() {
		cancelled.review("reviewer", "COMMENT", "Wait.\n/lgtm cancel")
		rejected.review("reviewer", "REQUEST_CHANGES", "Not like this")
		typo := held.say("reviewer", "/hold tpyo")
		w.later()
		w.api("reviewer", "PATCH", "/issues/comments/"+itoa(typo), map[string]string{"body": "/hold typo"}, nil)
	})

	w.ci.resume()

	w.wantMerged(released)
	w.deliver(late...)
	cancelled.wantLabels("approved")
	rejected.wantLabels("approved")
	held.wantCheck("tpyo")
	w.wantOpen(cancelled, rejected, held)
}

func TestAnEditLiftsNoStop(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	held, other := w.open("a"), w.open("b")
	w.approve(held, other)
	held.say("reviewer", "/hold")
	w.withheld(func() {
		forged := held.say("reviewer", "Soon")
		w.later()
		w.api("writer", "PATCH", "/issues/comments/"+itoa(forged), map[string]string{"body": "/unhold"}, nil)
	})

	w.ci.resume()

	w.wantMerged(other)
	w.wantOpen(held)
}

func TestAnEditShortensNoFreeze(t *testing.T) {
	w := newWorld(t)
	w.cut("release-1")
	frozen, elsewhere := w.open("a"), w.propose(draft{files: files{"b": "1"}, base: "release-1"})
	frozen.say("admin", "/freeze the release")
	w.withheld(func() {
		forged := frozen.say("admin", "Thanks")
		w.later()
		w.api("writer", "PATCH", "/issues/comments/"+itoa(forged), map[string]string{"body": "/freeze 1s forged"}, nil)
	})

	w.approve(elsewhere)
	w.wantMerged(elsewhere)

	if freeze := w.visitor("").queue("").Freeze; freeze == nil || freeze.Reason != "the release" {
		t.Errorf("the freeze is %+v", freeze)
	}
}

func TestAReviewFromBeforeTheFirstStartHoldsNothing(t *testing.T) {
	w := newWorld(t, unstarted(), withResync())
	w.loseDeliveries()
	p := w.open("a")
	p.review("reviewer", "COMMENT", "/hold")
	second := w.gh.Now().Unix()
	w.until("that second is over", func() bool { return time.Now().Unix() > second })
	w.start()
	w.awaitQuietResync()
	w.later()

	w.approve(p)

	w.wantMerged(p)
}
