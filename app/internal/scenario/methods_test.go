package scenario

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// batchOf lands one pull request, and has the given ones tested behind it as one batch, which it
// returns with CI paused. It needs rules with one slot.
func (w *world) batchOf(prs ...*pr) *candidate {
	w.t.Helper()
	w.ci.pause()
	opener := w.open("opener")
	w.approve(opener)
	first := w.ci.await(1)
	w.approve(prs...)
	w.quiet()
	w.ci.finish(first, passIf(true))
	w.wantMerged(opener)
	return w.ci.await(2)
}

func (w *world) wantTree(branch, commit string) {
	w.t.Helper()
	got, _ := w.gh.Lookup(w.repo, branch)
	if want, _ := w.gh.Lookup(w.repo, commit); got.Tree != want.Tree {
		w.t.Errorf("%s has the tree %s, want the tested %s", branch, got.Tree, want.Tree)
	}
}

func merges(p *pr) func(sandbox.Call) bool {
	return func(c sandbox.Call) bool {
		return c.Method == http.MethodPut && strings.HasSuffix(c.Path, p.pull("/merge"))
	}
}

func TestEachMethodLandsAsTestedAndShowsAsMerged(t *testing.T) {
	w := newWorld(t, withRules("slots: 1\nmerge: {method: squash}"))
	squashed, rebased, merged := w.open("a"), w.open("b"), w.open("c")
	squashed.commit(sandbox.Change{Author: "reviewer", Files: files{"a": "better"}})
	squashed.status("ci", "success")
	rebased.commit(sandbox.Change{Message: "Polish b [skip ci]", Files: files{"b": "better"}})
	rebased.status("ci", "success")
	rebased.label("writer", "tide/merge-method-rebase")
	merged.label("writer", "queue/merge-method-merge")
	batch := w.batchOf(squashed, rebased, merged)
	squashed.wantCheck("as a squash through the merge API")

	w.ci.resume()

	w.wantMerged(squashed, rebased, merged)
	w.wantTree("main", batch.sha)
	history := w.history("main")[2:]
	if len(history) != 4 || len(history[3].Parents) != 2 || !strings.HasPrefix(history[2].Message, "Polish b") {
		t.Fatalf("want a squash, two commits and a merge: %+v", history)
	}
	squash := history[0]
	opening := fmt.Sprintf("Add a (%s)\n\nAutomatic merge from submit-queue (batch tested with PRs 1, 2, 3)", squashed)
	if !strings.HasPrefix(squash.Message, opening) || !containsAll(squash.Message, []string{"Co-authored-by: writer", "Co-authored-by: reviewer"}) || !squash.Verified {
		t.Errorf("the squash is %+v", squash)
	}
	squashed.wantComment("Tested commit: "+batch.sha, "Landed: "+squash.SHA)
}

func TestCandidatesStackedOnAnAPILandingStayValid(t *testing.T) {
	w := newWorld(t, withRules("max_batch: 1\nmerge: {method: squash}"))
	w.ci.pause()
	prs := w.openEach("a", "b", "c")
	w.approve(prs...)
	w.quiet()
	var lower, upper *candidate
	for _, c := range w.ci.candidates() {
		switch {
		case c.has("a") && !c.has("b") && !c.has("c"):
			lower = c
		case c.has("a") && c.has("b") && !c.has("c"):
			upper = c
		}
	}
	if lower == nil || upper == nil {
		t.Fatal("the second is not stacked on the first")
	}

	w.ci.finish(lower, passIf(true))
	w.wantMerged(prs[0])
	w.ci.finish(upper, passIf(true))

	w.wantMerged(prs[1])
	w.wantTree("main", upper.sha)
}

func TestARefusalInMidBatchEjectsThatOneAndTheBranchIsTested(t *testing.T) {
	w := newWorld(t, withFaults(), withRules("slots: 1\nmerge: {landing: api}"))
	first, refused, last := w.open("a"), w.open("b"), w.open("c")
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if merges(refused)(c) {
			return sandbox.Fault{Status: http.StatusMethodNotAllowed, Message: "Pull Request is not mergeable"}
		}
		return sandbox.Fault{}
	})
	w.ci.finish(w.batchOf(first, refused, last), passIf(true))

	first.wantComment("stopped landing halfway", refused.String())
	refused.wantComment("ejected", "Pull Request is not mergeable")
	probe := w.ci.await(3)
	w.wantTree("main", probe.sha)
	last.wantCheck("is being tested before anything else lands")
	w.wantOpen(last)

	w.ci.resume()
	w.wantMerged(last)
	w.wantOpen(refused)
}

func TestASurpriseInTheTreeStopsTheLanding(t *testing.T) {
	w := newWorld(t, withRules("slots: 1\nmerge: {method: squash}"))
	first, second := w.open("a"), w.open("b")
	var race sync.Once
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if merges(first)(c) {
			race.Do(func() { w.commit("main", files{"hotfix": "1"}) })
		}
		return sandbox.Fault{}
	})
	w.ci.finish(w.batchOf(first, second), passIf(true))

	first.wantComment("another tree than the tested one")
	w.wantOpen(second)
	w.wantTree("main", w.ci.await(3).sha)

	w.ci.resume()
	w.wantMerged(second)
}

func TestAnAPILandingGoesOnAfterPassingFaults(t *testing.T) {
	w := newWorld(t, withFaults(), withRules("slots: 1\nmerge: {method: squash}"))
	w.api("admin", "PATCH", "", map[string]bool{"delete_branch_on_merge": true}, nil)
	first, second := w.open("a"), w.open("b")
	stacked := w.propose(draft{files: files{"c": "1"}, base: first.branch})
	w.approve(stacked)
	w.later()
	w.failOnce(merges(first), sandbox.Fault{Status: http.StatusBadGateway, AfterWork: true})
	w.failOnce(merges(second), sandbox.BaseWasModified())
	batch := w.batchOf(first, second)

	w.ci.finish(batch, passIf(true))

	w.wantMerged(first, second)
	w.wantTree("main", batch.sha)
	for _, p := range []*pr{first, second} {
		if text := p.wantComment("Automatic merge"); strings.Contains(text, "halfway") {
			t.Errorf("%s was told:\n%s", p, text)
		}
		p.wantComments(1)
	}
	w.ci.resume()
	w.wantMerged(stacked) // which GitHub retargeted while the landing was paused
}

func TestAPushedSquashIsClosedAndNeverMergedTwice(t *testing.T) {
	w := newWorld(t, withRules("merge: {method: squash, landing: fast-forward}"))
	p := w.open("a")
	w.approve(p)

	p.wantComment("Automatic merge", "closed instead")
	w.until("it is closed", func() bool { return p.read().State == "closed" })

	p.edit("state", "open")
	w.wantOpen(p)
	p.wantComments(1)
	if history := w.history("main"); len(history) != 2 || history[1].SHA != w.ci.await(1).sha {
		t.Errorf("main has %+v", history)
	}
}

func TestAMethodThatCannotWorkDelaysNobodyElse(t *testing.T) {
	w := newWorld(t)
	w.api("admin", "PATCH", "", map[string]bool{"allow_squash_merge": false}, nil)
	forbidden, good := w.open("a"), w.open("b")
	forbidden.label("writer", "tide/merge-method-squash")
	// It changes a line and changes it back, so only its commits conflict with the branch.
	tangled := w.propose(draft{files: files{"README.md": "mine\n"}})
	tangled.push(files{"README.md": "widgets\n", "c": "1"})
	tangled.label("writer", "tide/merge-method-rebase")
	w.commit("main", files{"README.md": "theirs\n"})

	w.approve(forbidden, tangled, good)

	w.wantMerged(good)
	forbidden.wantCheck("do not allow the method `squash`")
	tangled.wantComment("ejected", "rebase", "`README.md`")
}

func TestANewMethodVoidsWhatWasBuiltWithTheOld(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	p := w.open("a")
	w.approve(p)
	w.ci.await(1)

	p.label("writer", "queue/merge-method-squash")

	w.ci.await(2)
	w.ci.resume()
	w.wantMerged(p)
	if tip := w.history("main")[1]; len(tip.Parents) != 1 {
		t.Errorf("it landed as %+v", tip)
	}
}

func TestASquashThatGitHubMakesAndForgetsIsNotMergedTwice(t *testing.T) {
	w := newWorld(t, withFaults(), withResync(), withRules("merge: {method: squash}"))
	p := w.open("a")
	var once sync.Once
	w.gh.Intercept(func(c sandbox.Call) (fault sandbox.Fault) {
		if merges(p)(c) {
			once.Do(func() { w.commit("main", p.files); fault.Status = http.StatusBadGateway })
		}
		return fault
	})

	w.approve(p)

	p.wantComment("has not marked it as merged")
	if n := len(w.history("main")); n != 2 {
		t.Errorf("main has %d commits, want 2", n)
	}
}
