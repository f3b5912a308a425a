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
