package coretest

import (
	"slices"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestPrioritiesSetTheOrder(t *testing.T) {
	w := newStory(t, withRules("slots: 1\nmax_batch: 1"))
	w.pauseCI()
	running, low, normal, high, critical := w.open("a"), w.open("b"), w.open("c"), w.open("d"), w.open("fix")
	w.approve(running)
	w.awaitRun(1)
	low.say("writer", "/priority low")
	high.label("reviewer", "queue/blocks-others")
	w.approve(low, normal, high)
	w.quiet()

	critical.say("reviewer", "/priority critical\n/queue")

	if fix := w.awaitRun(2); !fix.has("fix") || fix.has("a") {
		t.Fatalf("the critical fix is not alone on the branch: %v", fix)
	}
	w.resumeCI()
	w.wantMerged(running, low, normal, high, critical)
	w.wantOrder("main", critical, high, running, normal, low)
}

func TestAFreezeIsDurableAndLetsOnlyAMaintainersFixThrough(t *testing.T) {
	w := newStory(t)
	w.pauseCI()
	first, second, claimed, fix := w.open("a"), w.open("b"), w.open("c"), w.open("bad-fix")
	w.approve(first)
	w.awaitRun(1)

	second.say("admin", "/freeze cutting 1.2")
	w.approve(second)
	claimed.say("reviewer", "/priority critical\n/queue")
	w.quiet()
	w.restart()
	w.resumeCI()

	first.wantCheck("frozen by `admin`: `cutting 1.2`")
	fix.say("admin", "/priority critical\n/queue")
	fix.wantComment("ejected")
	w.judge = func(files) bool { return true }
	fix.say("writer", "/retry")
	w.wantMerged(fix)
	w.wantOpen(first, second, claimed)
	w.wantNeverRan("c")

	fix.say("admin", "/unfreeze")
	w.wantMerged(first, second, claimed)
	w.wantOrder("main", fix, claimed, first, second)
}

func TestAFreezeEndsByItself(t *testing.T) {
	w := newStory(t)
	p := w.open("a")
	began := w.now

	p.say("admin", "/freeze 2s a moment\n/queue")

	w.wantMerged(p)
	for _, r := range w.ci.runs {
		if r.started.Before(began.Add(2 * time.Second)) {
			t.Errorf("%s was pushed during the freeze", r.commit)
		}
	}
}

func TestACriticalFixDoesNotWaitForAFrozenRival(t *testing.T) {
	w := newStory(t)
	w.pauseCI()
	ahead := w.propose(draft{files: files{"README.md": "one\n"}})
	fix := w.propose(draft{files: files{"README.md": "two\n"}})
	w.approve(ahead, fix)
	fix.wantCheck("It conflicts with " + ahead.String())

	fix.say("admin", "/freeze an incident\n/priority critical")
	w.quiet()
	w.resumeCI()

	w.wantMerged(fix)
}

func TestAFreezeThatIsHeardTwiceLastsOnlyOnce(t *testing.T) {
	w := newStory(t)
	w.pauseCI()
	first := w.open("a")
	w.approve(first)
	late := w.withheld(func() { first.say("admin", "/freeze 1s the release\n/priority high") })
	w.resumeCI()
	w.wantMerged(first)

	w.deliver(late...)

	frozen := slices.DeleteFunc(w.server.moments, func(m state.Moment) bool { return m.Kind != state.MomentFrozen })
	if len(frozen) > 1 {
		t.Errorf("the branch was frozen %d times", len(frozen))
	}
}

func TestARetargetDoesNotTurnAFreezeAside(t *testing.T) {
	w := newStory(t)
	w.github.commit("release-1", files{"version": "1"})
	p, other := w.open("a"), w.open("b")
	w.later()

	w.whileDown(func() {
		p.say("admin", "/freeze the release")
		p.retarget("release-1")
	})
	w.approve(other)

	p.wantComment("`main`", "`release-1`", "are frozen")
	w.wantOpen(other)

	w.later()
	other.say("admin", "/unfreeze")

	w.wantMerged(other)
}

func TestAFreezeAfterARetargetIsOfTheNewBaseAlone(t *testing.T) {
	w := newStory(t)
	w.github.commit("release-1", files{"version": "1"})
	p, other := w.open("a"), w.open("b")
	p.retarget("release-1")
	w.later()

	p.say("admin", "/freeze the release")
	w.approve(other)

	w.wantMerged(other)
	p.wantComments(0)
}

func TestAMaintainersCriticalLabelIsNotTheWordOfWhoeverPutsItOnAgain(t *testing.T) {
	w := newStory(t)
	p := w.open("a")
	p.say("admin", "/freeze the release")
	w.whileDown(func() {
		p.label("admin", queue.LabelCritical)
		w.later()
		p.unlabel("admin", queue.LabelCritical)
		w.withheld(func() { p.label("writer", queue.LabelCritical) })
		w.approve(p)
	})

	p.wantCheck("frozen")
	w.wantNeverRan("a")
}
