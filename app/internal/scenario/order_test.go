package scenario

import (
	"fmt"
	"testing"
	"time"
)

func TestPrioritiesSetTheOrder(t *testing.T) {
	w := newWorld(t, withRules("slots: 1\nmax_batch: 1"))
	w.ci.pause()
	running, low, normal, high, critical := w.open("a"), w.open("b"), w.open("c"), w.open("d"), w.open("fix")
	w.approve(running)
	w.ci.await(1)
	low.say("writer", "/priority low")
	high.label("reviewer", "queue/blocks-others")
	w.approve(low, normal, high)
	w.quiet()

	critical.say("reviewer", "/priority critical\n/queue")

	if fix := w.ci.await(2); !fix.has("fix") || fix.has("a") {
		t.Fatalf("the critical fix is not alone on the branch: %v", fix.files)
	}
	w.ci.resume()
	w.wantMerged(running, low, normal, high, critical)
	w.wantOrder("main", critical, high, running, normal, low)
}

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

func TestAFreezeIsDurableAndLetsOnlyAMaintainersFixThrough(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	first, second, claimed, fix := w.open("a"), w.open("b"), w.open("c"), w.open("bad-fix")
	w.approve(first)
	w.ci.await(1)

	second.say("admin", "/freeze cutting 1.2")
	w.approve(second)
	claimed.say("reviewer", "/priority critical\n/queue")
	w.quiet()
	w.restart()
	w.ci.resume()

	first.wantCheck("frozen by `admin`: `cutting 1.2`")
	fix.say("admin", "/priority critical\n/queue")
	fix.wantComment("ejected")
	w.ci.decide(func(*candidate) verdicts { return passIf(true) })
	fix.say("writer", "/retry")
	w.wantMerged(fix)
	w.wantOpen(first, second, claimed)
	w.ci.wantNeverRan("c")

	fix.say("admin", "/unfreeze")
	w.wantMerged(first, second, claimed)
	w.wantOrder("main", fix, claimed, first, second)
}

func TestAFreezeEndsByItself(t *testing.T) {
	w := newWorld(t)
	p := w.open("a")
	began := time.Now()

	p.say("admin", "/freeze 2s a moment\n/queue")

	w.wantMerged(p)
	for _, u := range w.gh.RefUpdates() {
		if u.Who == w.gh.BotLogin() && u.Time.Before(began.Add(2*time.Second)) {
			t.Errorf("%s was pushed during the freeze", u.Ref)
		}
	}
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

func TestACriticalFixDoesNotWaitForAFrozenRival(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	ahead := w.propose(draft{files: files{"README.md": "one\n"}})
	fix := w.propose(draft{files: files{"README.md": "two\n"}})
	w.approve(ahead, fix)
	fix.wantCheck("It conflicts with " + ahead.String())

	fix.say("admin", "/freeze an incident\n/priority critical")
	w.quiet()
	w.ci.resume()

	w.wantMerged(fix)
}
