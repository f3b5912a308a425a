package coretest

import (
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func (w *story) openRed(file string) pr {
	p := w.propose(draft{files: files{file: "1"}, untested: true})
	p.status("ci", queue.CheckFailed)
	w.later()
	return p
}

func TestAnOverrideExcusesTheHeadAndNeverTheCandidate(t *testing.T) {
	for _, rules := range []string{"checks: {queue: [ci]}", "checks: {queue: [ci], reuse: true}"} {
		w := newStory(t, files{config.RulesPaths[0]: rules})
		good, bad := w.openRed("a"), w.openRed("bad")
		w.approve(good, bad)
		good.say("reviewer", "/override ci")
		good.wantComment("@reviewer", "admin role")
		w.wantNeverRan("a")

		good.say("admin", "/override CI")
		w.wantMerged(good)
		good.wantComment("Overridden on that head: `ci` by `admin`", "Tested commit")

		bad.say("admin", "/override ci")
		bad.wantComment("was ejected")
		w.wantOpen(bad)
	}
}

func TestAnOverrideNamesTheChecksOfItsHead(t *testing.T) {
	w := newStory(t, files{config.RulesPaths[0]: `checks: {queue: [ci], pull_request: [ci, lint, "test (*)"]}`})
	p := w.openRed("a")
	p.status("test (arm, 1.26)", queue.CheckFailed)
	p.status("test (x86, 1.26)", queue.CheckFailed)

	p.say("admin", "/override ci lnit")
	p.wantComment("`lnit` is not required", "`lint`", "`test (arm, 1.26)`")
	w.approve(p)
	p.wantCheck("ci failed")

	p.say("admin", "/override test (arm, 1.26)\n/override ci lint")
	p.wantCheck("Not queued: test (x86, 1.26) failed\n")
	p.say("admin", `/override "test (*)"`)
	w.wantMerged(p)
}

func TestAnOverrideEnds(t *testing.T) {
	for name, end := range map[string]func(*story, pr){
		"with a cancel":      func(_ *story, p pr) { p.say("reviewer", "/override cancel") },
		"with a lost cancel": func(w *story, p pr) { w.withheld(func() { p.say("reviewer", "/override cancel") }) },
		"with the role":      func(w *story, _ pr) { w.github.roles["admin"] = queue.RoleMaintain },
		"with a push": func(w *story, p pr) {
			p.pushOn(w.github.commits[p.Head], files{"a": "2"})
			p.status("ci", queue.CheckFailed)
			w.later()
			w.approve(p)
		},
		"with a new base": func(w *story, p pr) {
			w.github.commit("other", files{"b": "1"})
			p.retarget("other")
			w.later()
			p.retarget("main")
			w.later()
			w.approve(p)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newStory(t)
			w.pauseCI()
			p := w.openRed("a")
			p.say("admin", "/queue\n/override ci")
			w.awaitRun(1)
			w.later()

			end(w, p)
			w.quiet()
			w.resumeCI()

			p.wantCheck("Not queued: ci failed\n")
		})
	}
}

func TestALateOverrideUndoesNothingNewer(t *testing.T) {
	w := newStory(t, withRules("admission: {by: reviews, reviews: 0}"))
	cancelled, pushed := w.openRed("a"), w.openRed("b")
	late := w.withheld(func() {
		cancelled.say("admin", "/override ci")
		pushed.say("admin", "/override ci")
	})
	w.later()
	cancelled.say("writer", "/override cancel\n/queue")
	pushed.pushOn(w.github.commits[pushed.Head], files{"b": "2"})
	pushed.status("ci", queue.CheckFailed)
	pushed.say("writer", "/queue")

	w.deliver(late...)

	cancelled.wantCheck("Not queued: ci failed\n")
	pushed.wantComment("nothing shows that you saw the present head")
	w.wantOpen(cancelled, pushed)
}

func TestAnOverrideCannotExcuseWhatProtectionAsksOfTheHead(t *testing.T) {
	for name, test := range map[string]struct {
		rules    string
		required string
		lands    bool
	}{
		"a push is judged by its candidate": {"", "ci", true},
		"the merge API judges the head":     {"merge: {method: squash}", "ci", false},
		"no candidate runs it":              {"", "cla", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newStory(t, withRules(test.rules))
			w.github.protection.Checks = []queue.RequiredCheck{{Name: test.required}}
			p := w.openRed("a")
			p.say("admin", "/queue\n/override ci "+test.required)
			if test.lands {
				w.wantMerged(p)
				return
			}
			p.wantComment("@admin", "`"+test.required+"`", "GitHub would still refuse")
			p.wantCheck("GitHub would still refuse")
			w.wantNeverRan("a")
		})
	}
}

func TestAnOverriddenHeadIsNeverLeftToTheMergeAPIUnderProtection(t *testing.T) {
	w := newStory(t)
	w.github.protection.Checks = []queue.RequiredCheck{{Name: "ci"}}
	w.pauseCI()
	squashed, p := w.open("a"), w.openRed("b")
	w.whileDown(func() {
		squashed.label("reviewer", "queue/merge-method-squash", "lgtm", "approved")
		p.say("admin", "/queue\n/override ci")
	})
	w.quiet()
	w.resumeCI()

	squashed.wantComment("through the merge API")
	p.wantComment("by fast-forward")
}
