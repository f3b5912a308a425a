package scenario

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestARevertUndoesExactlyWhatLandedAndGoesThroughTheQueue(t *testing.T) {
	w := newWorld(t)
	p := w.openPair("a")
	p.say("writer", "/revert")
	p.wantComment("has not merged")
	p.label("writer", "queue/merge-method-rebase")
	w.approve(p)
	p.wantComment("Automatic merge")
	w.commit("main", files{"later": "1"})

	p.say("writer", "/revert cancel")
	p.wantComment("To withdraw a revert, close its pull request")
	p.say("writer", "/revert broke @everyone's login [skip ci]")
	p.wantComment("is open")
	p.say("reviewer", "/revert")

	revert := w.awaitPullFrom(fmt.Sprint("revert-", p.number))
	w.wantPullsFrom("revert-", 1)
	commit, _ := w.gh.Lookup(w.repo, revert.head)
	if revert.title != `Revert "Add a"` || !containsAll(revert.body, []string{"revert of " + p.String(), "`broke @everyone's login [skip ci]`"}) || strings.Contains(commit.Message, "[skip ci]") {
		t.Errorf("the revert is %q: %q, with the message %q", revert.title, revert.body, commit.Message)
	}
	revert.status("ci", "success")
	w.wantOpen(revert)
	w.approve(revert)
	p.wantComment("Revert on `main`**: " + revert.String() + " has merged")
	if tree := w.gh.Files(w.repo, "main"); tree["a1"]+tree["a2"] != "" || tree["later"] == "" {
		t.Errorf("main holds %q", tree)
	}
}

func TestARevertThatConflictsOrUndoesNothingSaysSo(t *testing.T) {
	w := newWorld(t)
	edited, undone := w.openPair("a"), w.open("b")
	edited.mergeByHand("rebase")
	undone.mergeByHand("squash")
	_, err := w.gh.Commit(w.repo, sandbox.Change{Files: files{"a1": "edited"}, Remove: []string{"b"}})
	w.ok(err)

	edited.say("writer", "/revert")
	undone.say("writer", "/revert")

	undone.wantComment("nothing to undo")
	comment := edited.wantComment("it conflicts", "- `a1`")
	w.wantPullsFrom("revert-", 0)
	w.finishByHand(comment, "git rm -q a1")
	if tree := w.gh.Files(w.repo, fmt.Sprint("revert-", edited.number)); len(tree) != len(w.first) {
		t.Errorf("the revert by hand holds %q", tree)
	}
}

func TestRevertsAndPicksLeaveOutAPushThatRacedTheMerge(t *testing.T) {
	for method, authors := range map[string][]string{"merge": {"writer", "reviewer"}, "squash": {"writer"}, "rebase": {"writer", "reviewer"}} {
		t.Run(method, func(t *testing.T) {
			w := newWorld(t, withRules("merge: {landing: api, method: "+method+"}"))
			w.cut("release-1")
			p := w.openPair("a")
			race := sync.OnceFunc(func() { w.commit("main", files{"hotfix": "1"}) })
			w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
				if posts("/merge")(c) {
					race()
				}
				return sandbox.Fault{}
			})
			w.approve(p)
			p.wantComment("stopped landing halfway")

			p.say("writer", "/revert\n/cherry-pick release-1")

			p.awaitPick("release-1").wantCommits([]string{"a1", "a2"}, authors...)
			revert := w.awaitPullFrom(fmt.Sprint("revert-", p.number))
			if tree := w.gh.Files(w.repo, revert.head); tree["a1"]+tree["a2"] != "" || tree["hotfix"] == "" {
				t.Errorf("the revert holds %q", tree)
			}
		})
	}
}
