package coretest

import (
	"testing"
)

func ownedStory(t *testing.T, more ...files) *story {
	t.Helper()
	return newStory(t, append(more, files{
		"OWNERS":         "approvers: [admin]\n",
		"OWNERS_ALIASES": "aliases:\n  docs-team: [Editor]\n",
		"docs/OWNERS":    "approvers: [docs-team]\n",
		"docs/guide.md":  "a guide\n",
		"api/OWNERS":     "options: {no_parent_owners: true}\napprovers: [reviewer]\n",
		"tools/OWNERS":   "approvers: [writer]\n",
	})...)
}

func TestOwnersApprovalIsRecomputedAfterAPush(t *testing.T) {
	w := ownedStory(t)
	w.pauseCI()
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
	w := ownedStory(t)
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
	w := ownedStory(t, withRules("labels: {required: approved}"))
	w.pauseCI()
	p := w.propose(draft{files: files{"tools/x": "1"}})
	p.wantCheck("needs approved")
	w.wantNeverRan("tools/x")

	p.say("admin", "/approve")
	p.wantLabels("approved")
	p.push(files{"tools/unreviewed": "1"})

	p.wantLabels()
	w.resumeCI()
	w.wantOpen(p)
	w.wantNeverRan("tools/unreviewed")
}
