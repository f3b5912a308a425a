package scenario

import (
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func ownedWorld(t *testing.T, options ...option) *world {
	t.Helper()
	w := newWorld(t, append(options, withFiles(files{
		"OWNERS":         "approvers: [admin]\n",
		"OWNERS_ALIASES": "aliases:\n  docs-team: [Editor]\n",
		"docs/OWNERS":    "approvers: [docs-team]\n",
		"docs/guide.md":  "a guide\n",
		"api/OWNERS":     "options: {no_parent_owners: true}\napprovers: [reviewer]\n",
		"tools/OWNERS":   "approvers: [writer]\n",
	}))...)
	w.gh.AddUser("editor", sandbox.RoleWrite)
	return w
}

func TestApprovedNeedsEveryFileCovered(t *testing.T) {
	w := ownedWorld(t)
	p := w.propose(draft{files: files{"api/guide.md": "a guide\n"}})
	p.commit(sandbox.Change{Remove: []string{"docs/guide.md"}})
	p.status("ci", "success")
	w.later()
	p.wantCheck("`api/guide.md` and `docs/guide.md`", "`Editor` and `reviewer`")

	w.approve(p) // by hand, which counts only as reviewer's own /approve

	p.wantLabels("lgtm")
	p.wantCheck("has approved `docs/guide.md`.", "Ask `Editor`")
	p.say("editor", "/approve")
	w.wantMerged(p)
	p.wantComment("`editor` (`approved`)")
}

func TestOwnersApprovalIsRecomputedAfterAPush(t *testing.T) {
	w := ownedWorld(t)
	w.ci.pause()
	p := w.propose(draft{files: files{"docs/a.md": "1"}})
	p.say("editor", "/lgtm\n/approve")
	p.wantLabels("lgtm", "approved")

	p.say("writer", "/dequeue")
	p.wantLabels("approved")
	p.say("admin", "/lgtm")
	p.wantLabels("lgtm", "approved")

	p.push(files{"docs/a.md": "2"})
	p.wantLabels("approved")
	p.push(files{"api/OWNERS": "approvers: [editor]\n"})
	p.wantLabels()
	p.wantCheck("`api/OWNERS`", "`reviewer`")

	w.later()
	p.say("reviewer", "/approve")
	p.wantLabels("approved")
	p.say("editor", "/approve cancel")
	p.wantLabels()
}

func TestImplicitSelfApprovalNeedsALGTM(t *testing.T) {
	w := ownedWorld(t)
	p := w.propose(draft{files: files{"tools/x": "1"}})
	p.wantLabels("approved")

	p.unlabel("admin", "approved")
	w.quiet()
	p.wantLabels()

	p.say("writer", "/approve")
	p.wantLabels("approved")
	w.wantOpen(p)
	p.say("editor", "/lgtm")
	w.wantMerged(p)
}

func TestWithoutLGTMOwnersApprovalIsForOneHeadAndNeverImplicit(t *testing.T) {
	w := ownedWorld(t, withRules("labels: {required: approved}"))
	w.ci.pause()
	p := w.propose(draft{files: files{"tools/x": "1"}})
	p.wantCheck("needs approved")
	w.ci.wantNeverRan("tools/x")

	p.say("admin", "/approve")
	p.wantLabels("approved")
	p.push(files{"tools/unreviewed": "1"})

	p.wantLabels()
	w.ci.resume()
	w.wantOpen(p)
	w.ci.wantNeverRan("tools/unreviewed")
}
