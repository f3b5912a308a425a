package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// amend pushes a change whose own CI is green.
func (p *pr) amend(change sandbox.Change) {
	p.w.t.Helper()
	p.commit(change)
	p.status("ci", "success")
}

// stackOf opens a pull request for each file, each on the one before.
func (w *world) stackOf(names ...string) []*pr {
	w.t.Helper()
	var stack []*pr
	base := "main"
	for _, name := range names {
		p := w.propose(draft{files: files{name: name}, base: base})
		stack, base = append(stack, p), p.branch
	}
	return stack
}

// wantContent holds main to have exactly these files, beside those that it began with.
func (w *world) wantContent(added files) {
	w.t.Helper()
	want := maps.Clone(w.first)
	maps.Copy(want, added)
	if got := w.gh.Files(w.repo, "main"); !maps.Equal(got, want) {
		w.t.Errorf("main has %q, want %q", got, want)
	}
}

func TestARebaseDoesNotLandWhatAMergeDiscarded(t *testing.T) {
	w := newWorld(t, withRules("merge: {method: rebase, landing: fast-forward}"), withFiles(files{"auth": "strict"}))
	w.commit("side", files{"auth": "lax", "experiment": "1"})
	p := w.open("a")
	p.amend(sandbox.Change{Merge: "side", Files: files{"auth": "strict"}, Remove: []string{"experiment"}})

	w.approve(p)

	p.wantComment("ejected", "leaves out any merge commits", "`auth`", "`experiment`")
	p.label("writer", "queue/merge-method-merge")
	p.say("writer", "/retry")
	w.wantMerged(p)
	w.ci.wantNeverRan("experiment")
	w.wantContent(files{"a": "a\n"})
}

func TestAChildThatChangesItsSquashedParentsWorkIsStoppedUntilItIsRebased(t *testing.T) {
	for name, test := range map[string]struct {
		method string
		change sandbox.Change
		want   files
	}{
		"deletion": {"squash", sandbox.Change{Remove: []string{"debug"}}, files{"feature": "1", "real": "1"}},
		"edit":     {"rebase", sandbox.Change{Files: files{"debug": "2"}}, files{"feature": "1", "real": "1", "debug": "2"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withRules("merge: {method: "+test.method+"}"))
			parent := w.propose(draft{files: files{"feature": "1", "debug": "1"}})
			child := w.propose(draft{files: files{"real": "1"}, base: parent.branch})
			child.amend(test.change)
			w.approve(child)
			child.wantCheck("stacked on")

			w.approve(parent)

			child.wantCheck("still has commits of "+parent.String(), "`debug`", "git rebase --onto")
			w.ci.wantNeverRan("real")

			child.commit(sandbox.Change{Parent: "main", Files: files{"real": "1"}})
			child.amend(test.change)
			w.later()
			child.wantLabels()
			w.approve(child)
			w.wantMerged(child)
			w.wantContent(test.want)
		})
	}
}

func TestAChildDoesNotBringBackWhatItsSquashedParentWentOnToDelete(t *testing.T) {
	w := newWorld(t, withRules("merge: {method: squash}"))
	parent := w.propose(draft{files: files{"a": "1", "secret": "1"}})
	child := w.propose(draft{files: files{"b": "1"}, base: parent.branch})
	w.approve(child)
	child.wantCheck("stacked on")

	parent.amend(sandbox.Change{Remove: []string{"secret"}})
	w.approve(parent)

	child.wantCheck("still has commits of "+parent.String(), "`secret`")
	w.ci.wantNeverRan("secret")
}

func TestACommitSharedWithASquashInTheSameBatchLosesNoDeletion(t *testing.T) {
	w := newWorld(t, withRules("slots: 1\nmerge: {method: squash}"))
	first := w.propose(draft{files: files{"a": "1", "debug": "1"}})
	second := w.open("b")
	second.amend(sandbox.Change{Parent: first.head, Files: files{"b": "1"}, Remove: []string{"debug"}})
	first.push(files{"c": "1"})

	w.batchOf(first, second)
	w.ci.resume()

	w.wantMerged(first)
	second.wantCheck("still has commits of "+first.String(), "`debug`")
	w.ci.wantNeverRan("b")
}

// stackSetting is all that bears on how a stack lands.
type stackSetting struct {
	method, way             string
	weDelete, gitHubDeletes bool
}

func TestAStackOfAnyDepthLands(t *testing.T) {
	// Every two values meet at least once.
	for _, setting := range []stackSetting{
		{"merge", "fast-forward", false, false}, {"merge", "api", true, true},
		{"squash", "fast-forward", true, false}, {"squash", "api", false, true},
		{"rebase", "fast-forward", false, true}, {"rebase", "api", true, false},
	} {
		t.Run(fmt.Sprint(setting), setting.landFour)
	}
}

func (s stackSetting) landFour(t *testing.T) {
	w := newWorld(t, withRules(fmt.Sprintf("merge: {method: %s, landing: %s, delete_branch: %v}", s.method, s.way, s.weDelete)))
	w.api("admin", "PATCH", "", map[string]bool{"delete_branch_on_merge": s.gitHubDeletes}, nil)
	stack := w.stackOf("a", "b", "c", "d")
	w.approve(stack[1:]...)
	w.quiet()
	stack[0].push(files{"a2": "1"})

	w.approve(stack[0])

	stack[3].wantComment("Approved head: " + stack[3].head)
	w.wantContent(files{"a": "a", "a2": "1", "b": "b", "c": "c", "d": "d"})
}

func TestASquashedChildHasNeitherItsParentsAuthorNorItsTrailers(t *testing.T) {
	w := newWorld(t, withRules("merge: {method: squash, landing: fast-forward}"))
	parent := w.propose(draft{files: files{"a": "1"}, author: "admin"})
	parent.amend(sandbox.Change{Files: files{"a": "2"}, Message: "Again\n\nBREAKING CHANGE: a is 2"})
	child := w.propose(draft{files: files{"b": "1"}, base: parent.branch})

	w.approve(child, parent)

	child.wantComment("Landed: ")
	if squash, _ := w.gh.Lookup(w.repo, "main"); !strings.HasPrefix(squash.Author, "writer ") || strings.Contains(squash.Message, "\nBREAKING") ||
		strings.Contains(squash.Message, "Co-authored-by") {
		t.Errorf("the squash is %+v", squash)
	}
}

func TestAnApprovalWaitsAboveAnUnapprovedPullRequest(t *testing.T) {
	w := newWorld(t)
	stack := w.stackOf("a", "b", "c")
	w.approve(stack[2])
	stack[2].wantCheck("stacked on")
	w.ci.pause()
	w.approve(stack[0])
	w.ci.await(1)
	if w.quiet(); strings.Contains(stack[2].check().Output.Summary, "contains the head") {
		t.Errorf("it is told twice that it waits for its stack: %+v", stack[2].check().Output)
	}
	w.ci.resume()
	w.until("the middle one is retargeted", func() bool { return stack[1].read().Base.Ref == "main" })
	w.wantOpen(stack[1:]...)

	w.approve(stack[1])

	w.wantMerged(stack...)
}

func TestAStackGoesOnAfterItsBottomIsSquashedByHand(t *testing.T) {
	w := newWorld(t, withRules("merge: {method: squash}"))
	w.api("admin", "PATCH", "", map[string]bool{"delete_branch_on_merge": true}, nil)
	stack := w.stackOf("a", "b", "c")
	stack[2].amend(sandbox.Change{Remove: []string{"a"}})
	undoer := w.propose(draft{files: files{"undo": "1"}, base: stack[0].branch})
	undoer.amend(sandbox.Change{Files: files{"a": "2"}})
	w.approve(stack[1], stack[2], undoer)
	w.quiet()

	w.api("admin", "PUT", stack[0].pull("/merge"), map[string]string{"merge_method": "squash"}, nil)

	w.wantMerged(stack[1])
	undoer.wantCheck("still has commits of " + stack[0].String())
	stack[2].wantCheck("still has commits of "+stack[0].String(), "`a`")
	w.wantOpen(stack[2], undoer)
	w.wantContent(files{"a": "a", "b": "b"})
}

func TestAnApprovalEndsWhenTheBranchDropsACommitThatTheHeadHas(t *testing.T) {
	w := newWorld(t)
	root := w.tip("main")
	bystander := w.open("b")
	w.commit("main", files{"dropped": "1"})
	p := w.open("a")
	for _, held := range []*pr{p, bystander} {
		held.say("reviewer", "/hold")
		w.approve(held)
	}
	w.quiet()

	w.api("admin", "PATCH", "/git/refs/heads/main", map[string]any{"sha": root, "force": true}, nil)
	p.say("reviewer", "/unhold")
	bystander.say("reviewer", "/unhold")

	w.wantMerged(bystander)
	p.wantLabels()
	p.wantCheck("The branch was force-pushed")
	w.ci.wantNeverRan("dropped")

	w.later()
	w.approve(p)
	w.wantMerged(p)
}

func TestACrissCrossDoesNotLandAChangeThatItsDiffMayHide(t *testing.T) {
	w := newWorld(t)
	guard, other := w.commit("guard", files{"guard": "1"}), w.commit("other", files{"other": "1"})
	p, honest := w.open("a"), w.open("b")
	for _, side := range []string{guard, other} {
		_, err := w.gh.Commit(w.repo, sandbox.Change{Merge: side})
		w.ok(err)
		p.amend(sandbox.Change{Merge: side})
		honest.amend(sandbox.Change{Merge: side})
	}
	p.amend(sandbox.Change{Remove: []string{"guard"}}) // which the diff from other does not show

	w.approve(p, honest)

	w.wantMerged(honest)
	p.wantComment("ejected", "more than one merge base", "`guard`")
	w.wantContent(files{"guard": "1", "other": "1", "b": "b\n"})
}

func TestAMergeAcrossARenameIsStoppedBeforeCIOnlyWhereGitHubMustMakeIt(t *testing.T) {
	var text strings.Builder
	for i := range 20 {
		fmt.Fprintln(&text, "line", i)
	}
	w := newWorld(t, withRules("slots: 1"), withFiles(files{"old": text.String()}))
	squashed := w.propose(draft{files: files{"old": text.String() + "last\n", "a": "1"}})
	merged := w.propose(draft{files: files{"old": "first\n" + text.String()}})
	neighbour := w.open("b")
	squashed.label("writer", "queue/merge-method-squash")
	neighbour.label("writer", "queue/merge-method-squash")
	_, err := w.gh.Commit(w.repo, sandbox.Change{Files: files{"new": text.String()}, Remove: []string{"old"}})
	w.ok(err)
	if err := w.gh.Do("admin", "PUT", "/repos/"+w.repo+squashed.pull("/merge"), map[string]string{}, nil); err == nil {
		t.Fatal("GitHub merged across a rename")
	}

	w.batchOf(merged, neighbour, squashed)
	w.ci.resume()

	w.wantMerged(merged, neighbour)
	squashed.wantComment("ejected", "does not follow renames", "`old`")
	w.ci.wantNeverRan("a")
	if got := w.gh.Files(w.repo, "main")["new"]; got != "first\n"+text.String() {
		t.Errorf("the renamed file is %q", got)
	}
}

func TestASecretSuspendsOnlyThePullRequestThatHasIt(t *testing.T) {
	w := newWorld(t, withRules("slots: 2"))
	first, leak, last := w.open("a"), w.propose(draft{files: files{"key": "hunter2"}}), w.open("b")
	w.gh.SetQuirks(sandbox.Quirks{Secret: "hunter2"})
	w.stop()
	w.approve(first, leak, last)

	w.start()

	w.wantMerged(first, last)
	leak.wantCheck("GitHub refused the App", "Push cannot contain secrets")
}

func TestAPushIsRepeatedWhenGitHubsWorkflowCheckTimesOut(t *testing.T) {
	w := newWorld(t, withFaults())
	p := w.open("a")
	w.gh.SetQuirks(sandbox.Quirks{WorkflowCheckTimesOut: true})
	w.approve(p)
	w.until("a push has failed", func() bool { return strings.Contains(w.log.String(), "due to timeout") })

	w.gh.SetQuirks(sandbox.Quirks{})

	w.wantMerged(p)
	if slices.ContainsFunc(w.ourChecks(p.head), func(run checkRun) bool { return strings.Contains(run.Output.Summary, "permission") }) {
		t.Error("it was told of a missing permission")
	}
}

func TestAPickIsPushedAgainWhenGitHubsWorkflowCheckTimesOut(t *testing.T) {
	w := newWorld(t, withFaults())
	w.cut("release-1")
	p := w.open("a")
	w.approve(p)
	p.wantComment("Landed: ")
	w.quiet()
	w.gh.SetQuirks(sandbox.Quirks{WorkflowCheckTimesOut: true})
	p.say("writer", "/cherry-pick release-1")
	w.until("a push has failed", func() bool { return strings.Contains(w.log.String(), "due to timeout") })

	w.gh.SetQuirks(sandbox.Quirks{})

	p.awaitPick("release-1")
}

func TestAHeadBasedOnGitHubsSquashKeepsItsDeletionOnACandidateThatHasOurs(t *testing.T) {
	w := newWorld(t, withRules("max_batch: 1\nmerge: {method: squash}"))
	w.ci.pause()
	first, second := w.propose(draft{files: files{"a": "a", "debug": "debug"}}), w.open("b")
	w.approve(first)
	lower := w.ci.await(1)
	w.approve(second)
	w.ci.await(2)
	w.ci.finish(lower, passIf(true))
	w.wantMerged(first)
	tidy := w.open("c")
	tidy.amend(sandbox.Change{Remove: []string{"debug"}})

	w.approve(tidy)

	if stacked := w.ci.await(3); !stacked.has("b") || !stacked.has("c") || stacked.has("debug") {
		t.Errorf("the candidate has %q", stacked.files)
	}
	w.ci.resume()
	w.wantMerged(second, tidy)
	w.wantContent(files{"a": "a", "b": "b\n", "c": "c\n"})
}
