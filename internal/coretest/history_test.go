package coretest

import (
	"testing"

	"github.com/submit-queue/submit-queue/internal/state"
)

func (w *story) wantInHistory(kind state.MomentKind, want int) {
	w.t.Helper()
	w.quiet()
	got := 0
	for _, m := range w.server.moments {
		if m.Kind == kind {
			got++
		}
	}
	if got != want {
		w.t.Errorf("history has %q %d times, want %d", kind, got, want)
	}
}

func TestFailuresThatEjectedAHeadWereFlakesIfThatHeadLands(t *testing.T) {
	w := newStory(t)
	w.judge = func(f files) bool { return !f.has("unlucky") && f.sound() }
	unlucky, mended := w.open("unlucky"), w.open("bad")
	w.approve(unlucky)
	unlucky.wantCheck("Ejected")
	failures := 0
	for _, r := range w.ci.runs {
		if r.files.has("unlucky") {
			failures++
		}
	}
	w.wantInHistory(state.MomentFlake, 0)

	w.judge = files.sound
	unlucky.say("writer", "/retry")
	w.wantMerged(unlucky)
	w.wantInHistory(state.MomentFlake, failures)
	w.wantInHistory(state.MomentRetried, 1)

	w.approve(mended)
	mended.wantCheck("Ejected")
	w.judge = func(files) bool { return true }
	mended.push(files{"fix": "1"})
	w.later()
	w.approve(mended)
	w.wantMerged(mended)
	w.wantInHistory(state.MomentFlake, failures)
}

func TestHistoryHasOnlyTheDequeuesThatDidSomething(t *testing.T) {
	w := newStory(t)
	w.pauseCI()
	p := w.open("a")
	p.say("reviewer", "/dequeue")
	w.later()
	w.approve(p)
	w.later()

	p.say("reviewer", "/dequeue")

	w.wantInHistory(state.MomentDequeued, 1)
}
