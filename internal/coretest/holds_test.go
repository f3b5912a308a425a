package coretest

import (
	"testing"

	"github.com/submit-queue/submit-queue/queue"
)

func TestHolds(t *testing.T) {
	w := newStory(t)
	p := w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true, body: "Soon.\n\n/hold needs docs"})
	w.approve(p)
	p.wantCheck("`outsider`", "needs docs")

	p.say("reviewer", "/hold ask @everyone `first`")
	p.say("outsider", "/hold mine again\n/unhold")

	p.wantComment("@outsider", "the hold is not yours")
	p.wantCheck("by `reviewer`: `ask @everyone 'first'`")
	w.wantOpen(p)
	p.say("writer", "/hold cancel")
	w.wantMerged(p)
}

func TestAHoldStandsWhileItIsNotKnownWhoTookItsLabelOff(t *testing.T) {
	for failing := range 6 {
		w := newStory(t)
		p := w.open("a")
		p.say("reviewer", "/hold\n/queue")
		w.later()
		calls := 0
		w.github.weather = func(write bool) error {
			if calls++; calls == failing {
				return errUnavailable
			}
			return w.fair(write)
		}

		p.unlabel("triager", queue.LabelHold)

		w.wantNeverRan("a")
		p.wantLabels("lgtm", "approved", queue.LabelHold)
	}
}

// The author has the triage role, with which GitHub lets them change any label.
func TestAnAuthorCannotGetAroundAWritersHoldByItsLabel(t *testing.T) {
	for name, trick := range map[string]func(*story, pr){
		"before we hear of the hold": func(_ *story, p pr) {
			p.unlabel("triager", queue.LabelHold)
		},
		"by holding it as their own": func(w *story, p pr) {
			w.later()
			p.unlabel("triager", queue.LabelHold)
			p.say("triager", "/hold\n/unhold")
		},
		"by putting it on as their own": func(w *story, p pr) {
			w.later()
			p.unlabel("triager", queue.LabelHold)
			p.label("triager", queue.LabelHold)
			w.later()
			p.unlabel("triager", queue.LabelHold)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newStory(t)
			p := w.propose(draft{files: files{"a": "1"}, author: "triager", fork: true})
			p.label("reviewer", "lgtm", "approved", queue.LabelHold)

			trick(w, p)

			p.wantLabels("lgtm", "approved", queue.LabelHold)
			p.wantComment("@triager", "was put back")
			w.wantNeverRan("a")
		})
	}
}

func TestALateReleaseLiftsNoHoldThatTheAuthorWroteAfterIt(t *testing.T) {
	w := newStory(t)
	p := w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true})
	p.say("reviewer", "/hold\n/queue")
	late := w.withheld(func() { p.say("reviewer", "/unhold") })
	p.say("outsider", "/hold one more fix")
	w.quiet()

	w.deliver(late...)

	p.wantCheck("`outsider`", "one more fix")
	p.say("outsider", "/unhold")
	w.wantMerged(p)
}

func TestAHoldByLabelStandsThoughItCrossesOurRemovalInTheSecondOfARelease(t *testing.T) {
	w := newStory(t)
	p := w.open("a")
	p.say("reviewer", "/hold\n/queue")
	w.later()
	crossed := false
	w.github.weather = func(write bool) error {
		if write && !crossed {
			crossed = true
			p.unlabel("admin", queue.LabelHold)
			p.label("reviewer", queue.LabelHold)
		}
		return w.fair(write)
	}
	w.pauseCI()

	p.say("admin", "/unhold")

	p.wantLabels("lgtm", "approved", queue.LabelHold)
	w.resumeCI()
	w.wantOpen(p)
}

func TestAnAuthorsHoldOnAClosedPullRequestOutlastsALabelThatWasNotDelivered(t *testing.T) {
	w := newStory(t)
	p := w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true})
	w.later()
	w.withheld(func() { p.label("writer", queue.LabelHold) })
	p.setState("outsider", queue.PullClosed)
	w.later()
	late := w.withheld(func() { p.say("admin", "/unhold") })
	w.later()
	p.say("outsider", "/hold")
	w.later()

	p.setState("outsider", queue.PullOpen)
	w.deliver(late...)
	w.later()
	w.approve(p)

	p.wantCheck("on hold")
	w.wantOpen(p)
}
