package scenario

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestAStackLandsBottomFirstAndItsBranchesAreDeletedLast(t *testing.T) {
	for _, method := range []string{"merge", "squash"} {
		t.Run(method, func(t *testing.T) {
			w := newWorld(t, withRules("merge: {delete_branch: true, method: "+method+"}"))
			bottom := w.open("a")
			top := w.propose(draft{files: files{"b": "1"}, base: bottom.branch})
			unapproved := w.propose(draft{files: files{"c": "1"}, base: bottom.branch})
			w.approve(top)
			top.wantCheck("stacked on " + bottom.String())
			w.ci.wantNeverRan("b")

			w.approve(bottom)

			w.wantMerged(bottom, top)
			top.wantComment("Approved head: " + top.head)
			w.until("the branches are deleted", func() bool {
				return slices.Equal(w.gh.Branches(widgets), []string{"main", unapproved.branch})
			})
			if live := unapproved.read(); live.State != "open" || live.Base.Ref != "main" {
				t.Errorf("the unapproved one is %s on %s", live.State, live.Base.Ref)
			}
		})
	}
}

func TestAStackedApprovalDoesNotCoverACommitThatTheParentDropped(t *testing.T) {
	w := newWorld(t)
	bottom := w.open("a")
	reviewed := bottom.head
	bottom.push(files{"smuggled": "1"})
	top := w.propose(draft{files: files{"b": "1"}, base: bottom.branch})
	w.approve(top)
	top.wantCheck("stacked on")

	bottom.commit(sandbox.Change{Parent: reviewed, Files: files{"a": "2"}})
	bottom.status("ci", "success")
	w.approve(bottom)

	w.wantMerged(bottom)
	top.wantLabels()
	top.wantCheck("A new base ended the earlier approval")
	w.ci.wantNeverRan("smuggled")
}

func TestDependsOn(t *testing.T) {
	w := newWorld(t)
	first := w.open("a")
	second := w.propose(draft{files: files{"b": "1"}, body: "Depends-On: " + first.String()})
	lost := w.propose(draft{files: files{"c": "1"}, body: "Depends-On: #999"})
	first.edit("body", "Depends-On: "+second.String())
	w.approve(second, first, lost)
	first.wantCheck("cycle: #1 → #2 → #1")
	second.wantCheck("cycle: #2 → #1 → #2")
	lost.wantCheck("#999", "is no pull request")

	first.edit("body", "")

	w.wantMerged(first, second)
	w.wantOrder("main", first, second)
}

func TestANativeStackGetsAClearRefusal(t *testing.T) {
	w := newWorld(t)
	bottom := w.open("a")
	top := w.propose(draft{files: files{"b": "1"}, base: bottom.branch})
	w.gh.Stack(widgets, bottom.number, top.number)

	w.approve(bottom, top)

	bottom.wantCheck("native stacks", "can unstack it")
	w.wantOpen(bottom, top)
}

func TestAProtectedHeadBranchIsNoStackAndIsNeverDeleted(t *testing.T) {
	w := newWorld(t, withRules("merge: {delete_branch: true}"))
	p := w.propose(draft{files: files{"a": "1"}, branch: "develop"})
	w.ruleset("develop", "always", `{"type": "deletion"}`)
	feature := w.propose(draft{files: files{"b": "1"}, base: "develop"})
	w.approve(feature, p)
	w.wantMerged(p)
	feature.wantCheck("`develop` has no queue")

	feature.edit("state", "closed")
	p = w.propose(draft{files: files{"c": "1"}, branch: "staging"})
	w.ruleset("staging", "always", `{"type": "deletion"}`)
	w.approve(p)
	w.wantMerged(p)

	if w.quiet(); w.tip("develop") == "" || w.tip("staging") == "" {
		t.Errorf("only %v are left", w.gh.Branches(widgets))
	}
}

func TestAStackedPullRequestHasACheckOnEachHeadAndIsNotBlamedForItsParentsConflict(t *testing.T) {
	w := newWorld(t)
	bottom := w.propose(draft{files: files{"README.md": "ours\n"}})
	top := w.propose(draft{files: files{"b": "1"}, base: bottom.branch})
	top.wantCheck("stacked on " + bottom.String())
	w.commit("main", files{"README.md": "theirs\n"})
	bottom.wantCheck("needs a rebase")

	top.push(files{"b": "2"})

	if check := top.wantCheck("stacked on "+bottom.String(), "`lgtm`"); strings.Contains(check.Output.Title, "rebase") {
		t.Errorf("its check says %q", check.Output.Title)
	}
}

func TestWhatIsSaidOnAChildWaitsUntilItsParentIsKnown(t *testing.T) {
	w := newWorld(t)
	w.quiet()
	mend := w.failAlways(func(c sandbox.Call) bool { return strings.HasSuffix(c.Path, "/pulls/1") }, http.StatusBadGateway)
	resume := w.gh.Tamper(func(sandbox.Delivery) sandbox.Fate { return sandbox.Fate{Drop: true} })
	below := w.stackOf("a", "b")
	if err := w.gh.Drain(t.Context()); err != nil {
		t.Fatal(err)
	}
	resume()
	child := w.propose(draft{files: files{"c": "1"}, base: below[1].branch})

	child.say("reviewer", "/hold")
	w.until("the bottom one is asked for", func() bool {
		return slices.ContainsFunc(w.gh.Calls(), func(c sandbox.Call) bool { return c.App && strings.HasSuffix(c.Path, "/pulls/1") })
	})
	mend()

	child.wantLabels("do-not-merge/hold")
}
