package scenario

import (
	"fmt"
	"testing"
	"time"
)

func TestTitlesMilestonesAndRulesByBranch(t *testing.T) {
	w := newWorld(t, withRules("overrides:\n  - branches: release-*\n    milestone: {required: true}\n"))
	w.commit("release-1", files{"version": "1"})
	wip := w.propose(draft{files: files{"a": "1"}, title: "WIP: try this"})
	release := w.propose(draft{files: files{"b": "1"}, base: "release-1"})
	w.approve(wip, release)
	wip.wantCheck("WIP")
	release.wantCheck("needs a milestone")

	wip.edit("title", "Do this")
	var milestone struct{ Number int }
	w.api("admin", "POST", "/milestones", map[string]string{"title": "v1"}, &milestone)
	w.api("admin", "PATCH", release.issue(""), map[string]int{"milestone": milestone.Number}, nil)

	w.wantMerged(wip, release)
}

func TestWindowsAndMergeBlockersFreezeToo(t *testing.T) {
	day := func(offset int) string { return time.Now().AddDate(0, 0, offset).Format(time.DateOnly) }
	w := newWorld(t, withRules(fmt.Sprintf("freeze:\n  windows:\n    - {from: %s, to: %s, timezone: Asia/Tokyo, reason: holidays}\n", day(-2), day(2))))
	w.commit("release-1", files{"version": "1"})
	p, release := w.open("a"), w.propose(draft{files: files{"b": "1"}, base: "release-1"})
	w.approve(p, release)
	p.wantCheck("freeze window", "holidays")

	var issue struct{ Number int64 }
	w.api("admin", "POST", "/issues", map[string]any{"title": "branch:main is on fire", "labels": []string{"tide/merge-blocker"}}, &issue)
	w.commit("main", files{rulesPath: basicRules})

	w.wantMerged(release)
	p.wantCheck("merge blocker #" + itoa(issue.Number))
	w.api("admin", "PATCH", "/issues/"+itoa(issue.Number), map[string]string{"state": "closed"}, nil)
	w.wantMerged(p)
}
