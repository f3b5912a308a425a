package scenario

import (
	"slices"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestTheCheckNamesEverythingThatIsLacking(t *testing.T) {
	w := newWorld(t)
	p := w.propose(draft{files: files{"a": "1"}, isDraft: true, untested: true})
	p.label("reviewer", "lgtm", "do-not-merge/docs")
	p.status("ci", "failure")

	run := p.wantCheck("draft", "`approved`", "`do-not-merge/docs`", "`ci` did not pass")

	if run.Status == "completed" || len(w.ourChecks(p.head)) != 1 {
		t.Errorf("want one check in progress: %+v", w.ourChecks(p.head))
	}
	p.wantComments(0)
	var labels []struct{ Name string }
	w.api("admin", "GET", "/labels?per_page=100", nil, &labels)
	for _, name := range []string{"approved", "needs-rebase", "do-not-merge/hold"} {
		if !slices.Contains(labels, struct{ Name string }{name}) {
			t.Errorf("the label %s was not created", name)
		}
	}
}

func TestEachBranchHasItsOwnQueue(t *testing.T) {
	w := newWorld(t)
	w.commit("release/1", files{"version": "1"})
	w.commit("experiment", files{"idea": "1"})
	main := w.open("a")
	release := w.propose(draft{files: files{"b": "1"}, base: "release/1"})
	stray := w.propose(draft{files: files{"c": "1"}, base: "experiment"})
	unasked := w.propose(draft{files: files{"d": "1"}, base: "experiment"})

	w.approve(main, release, stray)

	w.wantMerged(main, release)
	w.wantOrder("main", main)
	w.wantOrder("release/1", release)
	release.wantComment("Automatic merge from submit-queue.\n")
	stray.wantCheck("`experiment` has no queue")
	stray.wantLabels("lgtm", "approved")
	if w.quiet(); len(w.ourChecks(unasked.head)) > 0 {
		t.Error("a pull request that asked for nothing has our check")
	}
}

func TestAConflictWithTheBranchNeedsARebase(t *testing.T) {
	w := newWorld(t)
	p := w.propose(draft{files: files{"README.md": "mine\n"}})
	p.wantCheck("Not queued")
	w.commit("main", files{"README.md": "theirs\n"})
	p.wantLabels("needs-rebase")
	w.approve(p)

	p.wantLabels("lgtm", "approved", "needs-rebase")
	p.wantCheck("conflicts with the branch in `README.md`")

	p.edit("state", "closed")
	w.quiet()
	w.commit("main", files{"README.md": "widgets\n"})
	p.edit("state", "open")
	w.wantMerged(p)
	p.wantLabels("lgtm", "approved")
}

func TestAConflictWithAQueuedPullRequestWaitsForItsOutcome(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	doomed := w.propose(draft{files: files{"README.md": "one\n", "bad": "1"}})
	second := w.propose(draft{files: files{"README.md": "two\n"}})
	third := w.propose(draft{files: files{"README.md": "three\n"}})
	w.approve(doomed, second, third)

	second.wantCheck("It conflicts with " + doomed.String())
	second.wantLabels("lgtm", "approved")
	w.ci.resume()

	doomed.wantComment("ejected")
	w.wantMerged(second)
	third.wantLabels("lgtm", "approved", "needs-rebase")
	third.wantComments(0)
}

func TestAHeldHeadCannotLandInsideAnother(t *testing.T) {
	w := newWorld(t)
	inner := w.open("inner")
	inner.label("reviewer", "do-not-merge/hold")
	outer := w.open("placeholder")
	outer.commit(sandbox.Change{Parent: inner.head, Files: files{"outer": "1"}})
	outer.status("ci", "success")
	w.approve(inner, outer)

	outer.wantCheck("contains the head of " + inner.String())
	w.ci.wantNeverRan("inner")

	inner.unlabel("reviewer", "do-not-merge/hold")
	w.wantMerged(inner, outer)
	w.wantOrder("main", inner, outer)
}

func TestAHeadThatWasMergedByHandIsNotMergedAgain(t *testing.T) {
	w := newWorld(t)
	w.gh.SetQuirks(sandbox.Quirks{NeverNoticeMerges: true})
	w.ci.pause()
	p, other := w.open("a"), w.open("b")
	w.approve(p, other)
	w.ci.await(1)

	_, err := w.gh.Commit(widgets, sandbox.Change{Merge: p.head, Message: "By hand"})
	w.ok(err)
	p.wantCheck("already in the branch")
	w.ci.resume()

	other.wantComment("Automatic merge")
	w.wantOrder("main", other)
}

func TestAMergedPullRequestsCheckDoesNotPassForAnotherWithItsHead(t *testing.T) {
	w := newWorld(t)
	w.commit("release-1", files{"version": "1"})
	p := w.open("a")
	p.wantCheck("needs")
	var created struct{ Number int }
	w.api("writer", "POST", "/pulls", map[string]any{"title": "The same", "head": p.branch, "base": "release-1"}, &created)
	twin := w.adopt(created.Number)

	w.approve(twin)

	twin.wantComment("Automatic merge")
	if w.quiet(); p.check().Status == "completed" {
		t.Errorf("the unapproved one shows %+v", p.check())
	}
}
