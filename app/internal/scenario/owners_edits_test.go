package scenario

import (
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// link puts symbolic links on main, each with its target.
func (w *world) link(links files) {
	w.t.Helper()
	_, err := w.gh.Commit(w.repo, sandbox.Change{Links: links})
	w.ok(err)
}

func TestALinkedOwnersFileCounts(t *testing.T) {
	w := ownedWorld(t)
	w.commit("main", files{"docs/keepers.yaml": "options: {no_parent_owners: true}\napprovers: [reviewer]\n"})
	w.link(files{"keys/OWNERS": "../docs/keepers.yaml"})
	key := w.propose(draft{files: files{"keys/a": "1"}})
	key.say("admin", "/lgtm\n/approve")
	key.wantCheck("has approved `keys/a`.", "Ask `reviewer`")

	edit := w.propose(draft{files: files{"docs/keepers.yaml": "approvers: [editor]\n"}})
	edit.say("editor", "/lgtm\n/approve")
	edit.wantCheck("has approved `keys/OWNERS`.", "Ask `reviewer`")
	w.wantOpen(key, edit)

	edit.say("reviewer", "/approve")
	w.wantMerged(edit, key) // admin owns keys once the target no longer leaves out the root
}

func TestApprovalDoesNotStretchToNewFiles(t *testing.T) {
	w := ownedWorld(t)
	p := w.propose(draft{files: files{"a": "1"}})
	p.say("admin", "/approve")
	p.wantLabels("approved")

	p.push(files{"a": "2", "b": "1", "OWNERS": "approvers: [admin, writer]\n"})
	p.wantLabels()
	w.restart()
	w.later()
	p.say("reviewer", "/lgtm")
	p.wantLabels("lgtm")
	p.wantCheck("has approved `OWNERS` and `b`.", "Ask `admin`")
	w.wantOpen(p)

	p.say("admin", "/approve")
	w.wantMerged(p)
}

func TestAnOwnersApprovalOfAnEarlierHeadFollowsItsStack(t *testing.T) {
	w := ownedWorld(t)
	parent := w.propose(draft{files: files{"tools/a": "1"}})
	child := w.propose(draft{files: files{"docs/a.md": "1"}, base: parent.branch})
	child.say("editor", "/approve")
	child.wantLabels("approved")
	child.push(files{"docs/a.md": "2"})
	w.quiet()
	w.later()
	child.say("reviewer", "/lgtm")
	child.wantLabels("approved", "lgtm")

	parent.say("reviewer", "/lgtm")
	w.wantMerged(parent, child)
}

func TestAPullRequestThatBreaksTheAliasesIsBlocked(t *testing.T) {
	w := ownedWorld(t)
	p := w.propose(draft{files: files{"OWNERS_ALIASES": "aliases:\n  docs-team: [editor, admin\n"}})
	p.say("admin", "/lgtm\n/approve")
	p.wantCheck("names owners invalid", "OWNERS_ALIASES: line 2")
	w.wantOpen(p)

	p.push(files{"OWNERS_ALIASES": "aliases:\n  docs-team: [editor, admin]\n"})
	p.wantLabels()
	w.later()
	p.say("admin", "/lgtm\n/approve")
	w.wantMerged(p)
}

func TestTwoEditsThatLeaveALinkDanglingOnlyTogether(t *testing.T) {
	w := ownedWorld(t)
	w.ci.pause()
	first, second := w.open("a"), w.open("b")
	first.commit(sandbox.Change{Links: files{"keys/OWNERS": "../docs/OWNERS"}})
	second.commit(sandbox.Change{Remove: []string{"docs/OWNERS"}})
	first.status("ci", "success")
	second.status("ci", "success")
	w.quiet()
	w.later()
	first.say("admin", "/lgtm\n/approve")
	w.ci.await(1)
	second.say("admin", "/lgtm\n/approve")
	second.wantCheck("waits for that outcome")
	w.ci.resume()

	w.wantMerged(first)
	second.wantCheck("keys/OWNERS: its symbolic link")
	w.wantOpen(second)
	w.ci.wantNeverRan("b")
}

func TestALinkedRulesFileCounts(t *testing.T) {
	w := newWorld(t, withFiles(files{"ci/queue.yaml": basicRules + "labels: {required: ship-it}\n"}))
	w.link(files{rulesPath: "../ci/queue.yaml"})
	w.quiet()

	broken := w.propose(draft{files: files{"ci/queue.yaml": "slots: none\n"}})
	broken.label("reviewer", "ship-it")
	broken.wantCheck("invalid", "slots")
	p := w.open("a")
	p.label("reviewer", "ship-it")
	w.wantMerged(p)
	w.wantOpen(broken)
}

func TestAnEmptyItemHidesNoOwner(t *testing.T) {
	w := newWorld(t, withFiles(files{"OWNERS": "reviewers:\n- # nobody yet\napprovers:\n- admin\n"}))
	p := w.open("a")
	p.say("reviewer", "/lgtm\n/approve")
	p.wantLabels("lgtm")
	p.wantCheck("Ask `admin`")
	w.wantOpen(p)

	p.say("admin", "/approve")
	w.wantMerged(p)
}
