package coretest

import (
	"slices"
	"testing"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestALateDeliveryUndoesNoLaterStop(t *testing.T) {
	w := ownedStory(t)
	w.pauseCI()
	unlabelled := w.propose(draft{files: files{"tools/a": "1"}})
	cancelled := w.propose(draft{files: files{"docs/a.md": "1"}})
	held := w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true})
	unlabelled.label("reviewer", "lgtm")
	w.later()
	late := w.withheld(func() {
		unlabelled.say("admin", "/lgtm")
		cancelled.label("editor", "approved")
		held.say("reviewer", "/hold not yet")
	})
	w.later()
	unlabelled.unlabel("admin", "lgtm")
	cancelled.say("editor", "/approve cancel")
	held.say("outsider", "/unhold")
	w.quiet()

	w.deliver(late...)

	unlabelled.wantLabels("approved")
	cancelled.wantLabels()
	held.wantLabels("do-not-merge/hold")
}

func TestALateCommandDoesNotPutBackALabelThatWasTakenOffSince(t *testing.T) {
	w := newStory(t)
	w.pauseCI()
	p := w.open("a")
	late := w.withheld(func() { p.say("admin", "/lgtm") })
	p.say("reviewer", "/queue")
	w.later()
	w.withheld(func() { p.unlabel("reviewer", "lgtm") })

	w.deliver(late...)
	w.resumeCI()

	p.wantLabels("approved")
	w.wantOpen(p)
}

func TestAnAuthorCannotReviveAnApprovalWhoseWithdrawalWasNotDelivered(t *testing.T) {
	w := newStory(t)
	w.pauseCI()
	p := w.open("a")
	w.approve(p)
	w.later()
	w.withheld(func() { p.unlabel("reviewer", "lgtm") })

	p.label("writer", "lgtm")
	w.resumeCI()

	p.wantLabels("approved")
	w.wantOpen(p)
}

func TestALabelThatIsTakenOffAClosedPullRequestEndsItsApproval(t *testing.T) {
	w := newStory(t)
	w.pauseCI()
	p := w.open("a")
	w.approve(p)
	w.later()
	p.setState("writer", queue.PullClosed)
	p.unlabel("reviewer", "lgtm")
	p.label("writer", "lgtm")
	w.later()

	p.setState("writer", queue.PullOpen)
	w.resumeCI()

	p.wantLabels("approved")
	w.wantOpen(p)
}

func TestAPullRequestThatClosedBeforeItWasReadCanBeHeld(t *testing.T) {
	w := newStory(t)
	p := w.open("a")
	p.setState("writer", queue.PullClosed)
	p.say("reviewer", "/hold")
	w.later()

	p.setState("writer", queue.PullOpen)
	w.approve(p)

	p.wantCheck("by `reviewer`")
	w.wantOpen(p)
}

func TestAFreezeThatALandingOvertookIsToldSoEvenOnceItIsOver(t *testing.T) {
	for _, method := range []string{"merge", "squash"} {
		t.Run(method, func(t *testing.T) {
			w := newStory(t, withRules("merge: {method: "+method+"}"))
			p, before, crashed := w.open("a"), w.github.branches["main"], false
			w.github.weather = func(write bool) error {
				if !crashed && w.github.branches["main"] != before {
					crashed = true
					w.github.block("On fire", "merge-blocker")
					w.github.unblock()
					panic(crash{})
				}
				return w.fair(write)
			}

			w.approve(p)
			w.restart()

			w.wantMerged(p)
			p.wantComment("came too late")
		})
	}
}

func TestAMergeIntoAnotherBaseIsOwnedUpToAfterACrash(t *testing.T) {
	w := newStory(t, withRules("merge: {method: squash}"))
	w.github.move("admin", "elsewhere", w.github.branches["main"])
	p, crashed := w.open("a"), false
	w.github.weather = func(write bool) error {
		switch {
		case write && p.Base == "main" && slices.ContainsFunc(w.server.stored.Candidates, isMerging):
			p.retarget("elsewhere")
		case !crashed && p.State == queue.PullMerged:
			crashed = true
			panic(crash{})
		}
		return w.fair(write)
	}

	w.approve(p)
	w.restart()

	p.wantComment("merged into `elsewhere`, where it was neither approved nor tested")
}

func isMerging(c *state.Candidate) bool { return c.Landing != nil && c.Landing.Asked != 0 }
