package scenario

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

const cherryPickLink = `. If you want to cherry-pick this change to another branch, please follow the instructions <a href="https://github.com/kubernetes/community/blob/master/contributors/devel/cherry-picks.md">here</a>.`

func TestAnApprovedPullRequestLandsWithItsReceipt(t *testing.T) {
	w := newWorld(t)
	p := w.propose(draft{files: files{"a": "1"}, title: "Add a", body: "Why.\r\n<!-- a hint -->\r\n[skip ci]", branch: "add-a"})
	p.wantCheck("Not queued", "`lgtm` and `approved`")

	w.approve(p)
	w.wantMerged(p)

	tested := w.ci.await(1).sha
	message := w.history("main")[1].Message
	opening := fmt.Sprintf("Merge pull request %s from acme/add-a\n\nAutomatic merge from submit-queue%s\n\nAdd a\n\nWhy.\n", p, cherryPickLink)
	if w.tip("main") != tested || !strings.HasPrefix(message, opening) || strings.Contains(message, "hint") || strings.Contains(message, "[skip ci]") {
		t.Errorf("main is at %s, want %s, with the message:\n%s", w.tip("main"), tested, message)
	}
	p.wantComment("Automatic merge from submit-queue"+cherryPickLink, p.head, "reviewer", tested, "[`ci`](https://ci.example/"+tested+")")
	p.wantComments(1)
	if runs := w.ourChecks(p.head); len(runs) != 1 || runs[0].Conclusion != "success" {
		t.Errorf("want one check, a success: %+v", runs)
	}
	w.wantNoCandidateBranches()
}

func TestThoseThatWaitGoAsOneBatch(t *testing.T) {
	w := newWorld(t, withRules("slots: 1"))
	first, rest := w.open("first"), w.openEach("a", "b", "c")
	w.ci.pause()
	w.approve(first)
	w.ci.await(1)
	w.approve(rest[2], rest[0], rest[1])
	w.quiet()

	w.ci.resume()
	w.wantMerged(rest...)

	w.wantOrder("main", first, rest[2], rest[0], rest[1])
	rest[0].wantComment(fmt.Sprintf("(batch tested with PRs %d, %d, %d)", rest[2].number, rest[0].number, rest[1].number))
	if runs := len(w.ci.candidates()); runs != 2 {
		t.Errorf("%d runs, want 2", runs)
	}
}

func TestTheCulpritIsToldAndTheRestLand(t *testing.T) {
	w := newWorld(t)
	prs := w.openEach("a", "b", "bad", "c", "d")
	w.approve(prs...)

	w.wantMerged(prs[0], prs[1], prs[3], prs[4])

	bad := prs[2]
	bad.wantComment("ejected", "[`ci`](https://ci.example/")
	if run := bad.wantCheck("Ejected"); run.Conclusion != "failure" {
		t.Errorf("the check concluded %q", run.Conclusion)
	}
	bad.wantComments(1)
	w.wantOpen(bad)
	w.wantNoCandidateBranches()
}

func TestAPushJustBeforeLandingIsKeptAndTested(t *testing.T) {
	w := newWorld(t)
	var race sync.Once
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if len(c.Refs) == 1 && c.Refs[0] == "refs/heads/main" {
			race.Do(func() { w.commit("main", files{"hotfix": "1"}) })
		}
		return sandbox.Fault{}
	})
	p := w.open("a")
	w.approve(p)

	w.wantMerged(p)

	if tree := w.gh.Files(widgets, "main"); tree["hotfix"] == "" || tree["a"] == "" {
		t.Errorf("main has %v", tree)
	}
}
