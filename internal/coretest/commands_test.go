package coretest

import (
	"slices"
	"testing"

	"github.com/submit-queue/submit-queue/queue"
)

func TestARefusalGetsOneReplyWithTheCause(t *testing.T) {
	w := newStory(t)
	w.github.send = func(d *delivery) { w.server.receive(d); w.server.receive(d) }
	p := w.open("a")

	refused := p.say("outsider", "/lgtm\n/approve\n/try")
	p.say("writer", "/queue")
	p.say("reviewer", "/freeze the release\n/retry")

	p.wantComment("@outsider", "`/lgtm`", "`/approve`", "`/try`", "write access")
	p.wantComment("@writer", "your own pull request", "allow_self_approval")
	p.wantComment("@reviewer", "maintainer or admin", "has not been ejected")
	p.wantComments(3)
	p.wantLabels("approved")
	if n := refused.reactions; n != 0 {
		t.Errorf("%d reactions, want none", n)
	}
}

func TestACommentApprovesOnlyTheHeadThatItsWriterSaw(t *testing.T) {
	w := newStory(t)
	p := w.open("a")
	late := w.withheld(func() { p.say("reviewer", "/queue") })
	old := p.Head
	w.later()
	p.push(files{"unreviewed": "1"})

	w.deliver(late...)
	p.reviewAt(old, "reviewer", queue.ReviewCommented, "/lgtm")

	p.wantComment("`/queue` had no effect", "repeat it")
	p.wantComment("`/lgtm` had no effect")
	p.wantLabels()
	w.later()
	p.say("reviewer", "/queue")
	w.wantMerged(p)
}

func TestCommandsTakeEffectInTheOrderWritten(t *testing.T) {
	w := newStory(t)
	w.pauseCI()
	p := w.open("a")
	held := w.withheld(func() {
		p.say("reviewer", "/hold\n/lgtm\n/approve cancel\n/priority low")
		p.say("reviewer", "/unhold\n/lgtm cancel\n/approve\n/priority high")
	})

	for _, d := range slices.Backward(held) {
		w.deliver(d)
	}

	p.wantLabels("approved", "queue/high")
}

func TestDequeueAndQueueAgain(t *testing.T) {
	w := newStory(t)
	w.pauseCI()
	p := w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true})
	w.approve(p)
	w.awaitRun(1)

	p.say("outsider", "/dequeue")

	p.wantCheck("dequeued")
	w.resumeCI()
	w.wantOpen(p)
	p.say("reviewer", "/queue")
	w.wantMerged(p)
}

func TestAnApprovingReviewMayCountAsLGTM(t *testing.T) {
	w := newStory(t, withRules("commands: {review_is_lgtm: true}"))
	p := w.open("a")

	p.review("outsider", queue.ReviewApproved, "")
	p.wantComments(0)
	p.wantLabels()
	p.review("reviewer", queue.ReviewApproved, "")
	p.wantLabels("lgtm")
	p.review("reviewer", queue.ReviewChangesRequested, "On second thoughts")
	p.wantLabels()
}

func TestReleaseNotesSetTheirLabels(t *testing.T) {
	w := newStory(t, withRules("release_notes: true"))
	p := w.open("a")
	p.wantLabels("do-not-merge/release-note-label-needed")

	p.edit(func() { p.Body = "```release-note\r\nAction required: restart it\r\n```" })
	p.wantLabels("release-note-action-required")
	p.say("writer", "/release-note-none")
	p.wantComment("has a release note")

	p.edit(func() { p.Body = "" })
	w.approve(p)
	p.wantCheck("blocked by do-not-merge/release-note-label-needed")
	p.say("writer", "/release-note-none")
	w.wantMerged(p)
	p.wantLabels("lgtm", "approved", "release-note-none")
}

func TestACheckThatNeverFinishesDelaysNobodyElse(t *testing.T) {
	w := newStory(t, withRules("overrides:\n  - branches: release-1\n    checks: {timeout: 1s}\n"))
	w.github.commit("release-1", files{"version": "1"})
	stuck := w.propose(draft{files: files{"a": "1"}, untested: true})
	overdue := w.propose(draft{files: files{"b": "1"}, untested: true, base: "release-1"})
	stuck.status("ci", queue.CheckPending)
	overdue.status("ci", queue.CheckPending)
	misspelt := w.propose(draft{files: files{"d": "1"}, untested: true, base: "release-1"})
	misspelt.status("cl", queue.CheckSucceeded)
	green := w.open("c")

	w.approve(stuck, overdue, misspelt, green)

	w.wantMerged(green)
	stuck.wantCheck("waiting for `ci`")
	overdue.wantCheck("overdue", "checks.timeout")
	misspelt.wantCheck("Set-up fault", "`ci` never started on its head")
}
