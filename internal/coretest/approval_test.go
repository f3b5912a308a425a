package coretest

import (
	"testing"

	"github.com/submit-queue/submit-queue/queue"
)

func TestALateLabelDeliveryApprovesOnlyTheHeadThatItNames(t *testing.T) {
	w := newStory(t)
	p := w.open("a")
	late := w.withheld(func() { w.approve(p) })
	w.later()
	p.push(files{"unreviewed": "1"})
	w.deliver(late...)

	p.wantLabels()
	w.wantOpen(p)
	w.wantNeverRan("a")
}

func TestAnApprovalAfterALostPushIsForTheLiveHead(t *testing.T) {
	w := newStory(t)
	p := w.open("a")
	w.quiet()
	w.withheld(func() { p.pushOn(w.github.commits[p.Head], files{"b": "1"}) })
	p.status("ci", queue.CheckSucceeded)

	w.approve(p)

	w.wantMerged(p)
	p.wantComment("Approved head: " + string(p.Head))
}

func TestANewBaseEndsTheApproval(t *testing.T) {
	w := newStory(t)
	w.github.commit("release-1", files{"version": "1"})
	p := w.propose(draft{files: files{"a": "1"}, untested: true})
	w.approve(p)
	p.wantCheck("Not queued: waiting for ci")

	p.retarget("release-1")
	p.status("ci", queue.CheckSucceeded)

	p.wantLabels()
	p.wantCheck("A new base ended the earlier approval")
	w.wantNeverRan("a")
}

func TestOnlyAnotherWritersLabelsCount(t *testing.T) {
	w := newStory(t)
	own, triaged, robotic, planted := w.open("a"), w.open("b"), w.open("c"), w.open("d")

	own.label("writer", "lgtm", "approved")
	triaged.label("triager", "lgtm", "approved")
	robotic.label("rival[bot]", "lgtm", "approved")
	planted.label(bot, "lgtm", "approved")
	planted.edit(func() { planted.Title = "Read me again" })

	own.wantLabels("approved")
	own.wantCheck("`lgtm`", "allow_self_approval")
	own.wantComment("@writer", "your own pull request", "allow_self_approval")
	triaged.wantLabels()
	triaged.wantComment("@triager", "write access")
	robotic.wantCheck("commands.bots")
	planted.wantLabels()
	w.wantOpen(own, triaged, robotic, planted)
	if runs := w.ci.runs; len(runs) > 0 {
		t.Errorf("%d candidates were pushed", len(runs))
	}
}

func TestASoloMaintainerMayAllowSelfApproval(t *testing.T) {
	w := newStory(t, withRules("allow_self_approval: true\nlabels: {required: ship-it}"))
	p := w.open("a")
	p.label("writer", "ship-it")
	w.wantMerged(p)
}

func TestAnEjectedHeadStaysOutUntilAFreshApprovalOrAPush(t *testing.T) {
	w := newStory(t)
	p := w.open("bad")
	w.approve(p)
	p.wantComment("ejected")
	w.quiet()
	runs := len(w.ci.runs)

	p.edit(func() { p.Title = "Still bad" })
	w.restart()
	w.quiet()
	if again := len(w.ci.runs); again != runs {
		t.Fatalf("%d runs after the ejection", again-runs)
	}

	w.judge = func(files) bool { return true }
	p.unlabel("reviewer", "lgtm")
	p.label("reviewer", "lgtm")
	w.wantMerged(p)
	p.wantComments(2)
}

func TestALabelThatFollowsACancelStaysWhenBothAreHeardAtOnce(t *testing.T) {
	w := newStory(t)
	p := w.open("a")
	w.whileDown(func() {
		p.say("reviewer", "/lgtm cancel")
		w.later()
		w.approve(p)
	})

	w.wantMerged(p)
	p.wantLabels("lgtm", "approved")
}

func TestAPushThatIsSeenOnlyAfterTheCloseStillEndsAnEjection(t *testing.T) {
	w := newStory(t)
	p := w.open("bad")
	w.approve(p)
	p.wantComment("ejected")
	p.push(files{"bad": "", "a": "1"})
	p.setState("writer", queue.PullClosed)
	w.later()

	p.setState("writer", queue.PullOpen)

	p.wantCheck("Not queued", "A push ended the earlier approval")
}

func TestAReceiptIsNotForAHeadThatWasPushedAsThePullRequestWasClosed(t *testing.T) {
	w := newStory(t, withRules("merge: {method: squash, landing: fast-forward}"))
	p := w.open("a")
	w.github.weather = func(write bool) error {
		if len(p.told) > 0 && !w.github.commits[p.Head].files.has("more") {
			p.push(files{"more": "1"})
		}
		return w.fair(write)
	}
	w.approve(p)
	w.want(queue.PullClosed, []pr{p})
	w.later()

	p.setState("writer", queue.PullOpen)

	p.wantCheck("Not queued")
}

func TestARequestWhoseDeliveryComesAsWeDoubtItsSignStands(t *testing.T) {
	w := newStory(t, withRules(byReviews))
	var p pr
	late := w.withheld(func() {
		p = w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true})
		p.label("reviewer", requestLabel)
	})
	w.github.weather = func(write bool) error {
		if record := w.server.record(p.Number); record != nil && record.Outbox.OwesLabel(requestLabel) && late != nil {
			w.server.resync = true
			for _, d := range late {
				w.server.receive(d)
			}
			late = nil
			return errUnavailable
		}
		return w.fair(write)
	}
	w.server.resync = true
	w.quiet()

	p.review("reviewer", queue.ReviewApproved, "")

	w.wantMerged(p)
}
