package scenario

import (
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

const candidatesOnly = "checks: {queue: ci, pull_request: []}"

var onPull = sandbox.Trigger{Event: "pull_request"}

func TestARedMatrixLegDoesNotLand(t *testing.T) {
	w := newWorld(t, withOnlyRules(candidatesOnly))
	w.playActions(func(c *candidate, run *sandbox.Run) {
		run.SetLeg("ci", 1, sandbox.Success)
		if c.has("bad") {
			run.SetLeg("ci", 0, sandbox.Failure)
		} else {
			w.ci.vouch(c)
			run.SetLeg("ci", 0, sandbox.Success)
		}
	}, "ci", "ci")
	bad, good := w.open("bad"), w.open("good")
	w.approve(bad, good)

	bad.wantComment("ejected", "`ci`")
	w.wantMerged(good)
}

func TestAJobPassesWhenItsRunEnds(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	p := w.propose(draft{files: files{"a": "1"}, untested: true})
	// Nobody requires the last job, so only the end of the run can wake the queue.
	head := w.gh.StartWorkflow(widgets, p.head, onPull, "ci", "docs")
	head.Set("ci", sandbox.Success)
	w.approve(p)
	p.wantCheck("waiting for `ci`")
	w.quiet()
	head.Set("docs", sandbox.Failure)

	c := w.ci.await(1)
	run := w.gh.StartRun(widgets, c.sha, "ci")
	run.Expect("docs")
	run.Set("ci", sandbox.Success)
	w.quiet()
	w.wantOpen(p)

	w.ci.vouch(c)
	run.Set("docs", sandbox.Success)
	w.wantMerged(p)
}

func TestTheNewestRunOfAWorkflowDecides(t *testing.T) {
	w := newWorld(t, withRules("merge: {landing: api}"))
	w.api("admin", "PUT", "/branches/main/protection", map[string]any{
		"required_status_checks": map[string]any{"strict": false, "contexts": []string{"title"}},
		"enforce_admins":         true, "required_pull_request_reviews": nil, "restrictions": nil,
	}, nil)
	p := w.open("a")
	w.gh.StartWorkflow(widgets, p.head, onPull, "title").Set("title", sandbox.Failure)
	w.approve(p)
	p.wantCheck("`title` did not pass")

	w.gh.StartWorkflow(widgets, p.head, onPull, "title").Set("title", sandbox.Success)

	w.wantMerged(p)
}

func TestAJobThatFailsBecauseItsRunWasCancelledBlamesNobody(t *testing.T) {
	w := newWorld(t, withOnlyRules(candidatesOnly))
	w.playActions(func(_ *candidate, run *sandbox.Run) { run.Cancel("ci") }, "test")
	p := w.open("a")
	w.approve(p)

	p.wantCheck("Not queued: set-up fault", "`ci` was cancelled")
	p.wantComments(0)
}

func TestAReceiptMarksWhatWasSkipped(t *testing.T) {
	w := newWorld(t, withOnlyRules("checks: {queue: [ci, e2e], pull_request: []}"))
	w.playActions(func(c *candidate, run *sandbox.Run) {
		w.ci.vouch(c)
		run.Set("e2e", sandbox.Skipped)
		run.Set("ci", sandbox.Success)
	}, "ci", "e2e")
	p := w.open("a")
	w.approve(p)

	p.wantComment("- Checks: ", ") (skipped)")
}

func TestSweepingABranchLeavesOtherRunsOfItsCommit(t *testing.T) {
	w := newWorld(t)
	tip := w.tip("main")
	deploy := w.gh.StartWorkflow(widgets, tip, sandbox.Trigger{Workflow: "deploy.yml", Branch: "main"}, "deploy")
	stray := w.gh.StartWorkflow(widgets, tip, sandbox.Trigger{Branch: "submit-queue/main/99"}, "ci")

	w.api("admin", "POST", "/git/refs", map[string]string{"ref": "refs/heads/submit-queue/main/99", "sha": tip}, nil)

	w.wantNoCandidateBranches()
	if !stray.Cancelled() || deploy.Cancelled() {
		t.Errorf("cancelled the branch's run: %t; cancelled main's: %t", stray.Cancelled(), deploy.Cancelled())
	}
}

func TestOurStaleCheckIsReplaced(t *testing.T) {
	w := newWorld(t)
	p := w.open("a")
	p.wantCheck("Not queued")
	w.quiet()
	w.gh.Advance(15 * 24 * time.Hour)

	w.approve(p)

	w.wantMerged(p)
	w.until("a new check succeeds", func() bool { return p.check().Conclusion == "success" })
}
