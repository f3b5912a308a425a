package scenario

import "testing"

func TestWithNoChecksNamedNothingMerges(t *testing.T) {
	w := newWorld(t, withOnlyRules("# nothing yet\n"))
	p := w.open("a")
	w.approve(p)

	p.wantCheck("no checks are named", "checks: {queue: [NAME]}")
	w.wantOpen(p)

	w.commit("main", files{rulesPath: "\ufeffchecks:\r\n  queue: CI\r\n"})
	w.wantMerged(p)
}

func TestRulesNeverComeFromThePullRequest(t *testing.T) {
	w := newWorld(t)
	lax := w.propose(draft{files: files{rulesPath: basicRules + "allow_self_approval: true\n"}})
	broken := w.propose(draft{files: files{rulesPath: basicRules + "slotz: 2\n"}})
	lax.label("writer", "lgtm", "approved")
	w.approve(broken)

	broken.wantCheck("invalid", "line 2", "slots")
	lax.wantLabels("approved")
	w.wantOpen(lax, broken)
}

func TestTwoEditsThatBreakTheRulesOnlyTogether(t *testing.T) {
	const middle = "# one\n# two\n# three\n" + basicRules + "# four\n# five\n# six\n"
	w := newWorld(t, withOnlyRules(middle))
	first := w.propose(draft{files: files{rulesPath: "slots: 2\n" + middle}})
	second := w.propose(draft{files: files{rulesPath: middle + "slots: 3\n"}})
	w.approve(first, second)

	w.wantMerged(first)
	second.wantCheck("invalid", "slots")
	w.wantOpen(second)
}

func TestTheLastGoodRulesHoldAcrossARestart(t *testing.T) {
	w := newWorld(t, withRules("labels: {required: ship-it}"))
	w.commit("main", files{rulesPath: "checks: [\n"})
	w.quiet()
	w.restart()

	p := w.open("a")
	p.wantCheck("`ship-it`", "last good rules hold")
	p.label("reviewer", "ship-it")
	w.wantMerged(p)
}

func TestRulesThatWereNeverGoodMergeNothing(t *testing.T) {
	w := newWorld(t, withRules("labels: {requierd: [lgtm, approved, security]}"))
	p := w.open("a")
	w.approve(p)

	p.wantCheck("no valid version", "line 2", "required")
	w.wantOpen(p)
}
