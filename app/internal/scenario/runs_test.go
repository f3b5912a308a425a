package scenario

import (
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestAFlakeEjectsNobodyAndItsRetryHasACommitOfItsOwn(t *testing.T) {
	w := newWorld(t)
	runs := 0
	w.ci.decide(func(c *candidate) verdicts {
		if c.has("a") {
			runs++
		}
		return passIf(runs > 1 || !c.has("a"))
	})
	p := w.open("a")
	w.approve(p)

	w.wantMerged(p)

	p.wantComments(1)
	if flaked := w.ci.await(1); flaked.sha == w.tip("main") {
		t.Error("the commit that failed has landed")
	}
}

func TestOfAClashingPairTheEarlierLands(t *testing.T) {
	w := newWorld(t, withRules("slots: 1"))
	w.ci.decide(func(c *candidate) verdicts { return passIf(!c.has("left") || !c.has("right")) })
	w.ci.pause()
	opener, left, right := w.open("a"), w.open("left"), w.open("right")
	w.approve(opener, left, right)
	w.quiet()
	w.ci.resume()

	w.wantMerged(opener, left)
	right.wantComment("ejected", "`ci`")
	if runs := len(w.ci.candidates()); runs > 10 {
		t.Errorf("it took %d runs", runs)
	}
}

func TestABrokenBranchEjectsNobodyAndItsRepairLands(t *testing.T) {
	w := newWorld(t, withFiles(files{"bad": "1"}))
	innocent := w.open("a")
	w.approve(innocent)

	innocent.wantCheck("`main` is broken", "Nobody is ejected")

	repair := w.open("b")
	repair.commit(sandbox.Change{Remove: []string{"bad"}})
	repair.status("ci", "success")
	w.approve(repair)
	w.wantMerged(repair, innocent)
	innocent.wantComments(1)
}

func TestACheckThatNeverStartsIsASetUpFault(t *testing.T) {
	w := newWorld(t, withOnlyRules("checks: {queue: [ci, e2e], pull_request: ci, start_timeout: 1s}"))
	p := w.open("a")
	w.approve(p)

	p.wantCheck("Not queued: set-up fault", "`e2e` never started", "submit-queue/**")

	p.wantComments(0)
	p.wantLabels("lgtm", "approved")
	if runs := len(w.ci.candidates()); runs != 3 {
		t.Errorf("%d runs, want 3", runs)
	}
	w.wantNoCandidateBranches()

	w.commit("main", files{rulesPath: basicRules})
	w.wantMerged(p)
}

// playActions runs a workflow on each candidate in place of the statuses.
func (w *world) playActions(play func(*candidate, *sandbox.Run), jobs ...string) {
	w.ci.decide(func(*candidate) verdicts { return nil })
	seen := 0
	w.gh.OnRefUpdate(func(sandbox.RefUpdate) {
		for all := w.ci.candidates(); seen < len(all); seen++ {
			play(all[seen], w.gh.StartRun(all[seen].repo, all[seen].sha, jobs...))
		}
	})
}

func TestRunsThatOthersCancelOrSkipBlameNobody(t *testing.T) {
	for state, want := range map[sandbox.State]string{sandbox.Cancelled: "was cancelled", sandbox.Skipped: "was skipped"} {
		t.Run(string(state), func(t *testing.T) {
			w := newWorld(t)
			w.playActions(func(_ *candidate, run *sandbox.Run) { run.Set("ci", state) }, "ci")
			p := w.open("a")
			w.approve(p)

			p.wantCheck("Not queued: set-up fault", "`ci` "+want)
			p.wantComments(0)
		})
	}
}

func TestASummaryJobSkippedAfterAFailureIsAFailure(t *testing.T) {
	w := newWorld(t, withOnlyRules("checks: {queue: [build, summary], pull_request: []}"))
	w.playActions(func(c *candidate, run *sandbox.Run) {
		run.Set("build", sandbox.Success)
		run.Set("summary", sandbox.Skipped)
		if c.has("bad") {
			run.Set("test", sandbox.Failure)
		} else {
			w.ci.vouch(c)
			run.Set("test", sandbox.Success)
		}
	}, "build", "test", "summary")
	bad, good := w.open("bad"), w.open("good")
	w.approve(bad, good)

	w.wantMerged(good)
	bad.wantComment("ejected", "`summary`")
}

func TestARerunThatHasNotFinishedIsNoPass(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	p := w.propose(draft{files: files{"a": "1"}, untested: true})
	run := w.gh.StartRun(widgets, p.head, "ci")
	run.Set("ci", sandbox.Success)
	w.approve(p)
	w.ci.await(1)

	restore := w.gh.Tamper(dropping("check_run", "check_suite"))
	w.api("admin", "POST", "/actions/runs/"+itoa(run.ID())+"/rerun", nil, nil)
	w.ci.resume()

	p.wantCheck("waiting for `ci`")
	w.wantOpen(p)
	restore()
	run.Set("ci", sandbox.Success)
	w.wantMerged(p)
}

func TestADroppedCandidateHasItsRunCancelledAndItsBranchDeleted(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	p := w.open("a")
	w.approve(p)
	run := w.gh.StartRun(widgets, w.ci.await(1).sha, "ci")

	p.unlabel("reviewer", "lgtm")

	w.until("the run is cancelled", run.Cancelled)
	w.wantNoCandidateBranches()
}

func TestARunIsReadOnceMoreBeforeItTimesOut(t *testing.T) {
	w := newWorld(t, withOnlyRules("checks: {queue: ci, timeout: 1s}"))
	p := w.open("a")
	w.quiet()
	w.gh.Tamper(dropping("status"))

	w.approve(p)

	w.wantMerged(p)
	if runs := len(w.ci.candidates()); runs != 1 {
		t.Errorf("%d runs, want 1", runs)
	}
}

func TestANeighbourThatSilencesCIDelaysNobodyElse(t *testing.T) {
	w := newWorld(t, withOnlyRules("checks: {queue: ci, start_timeout: 1s}"))
	w.ci.decide(func(c *candidate) verdicts {
		if c.has(".circleci") {
			return nil
		}
		return passIf(true)
	})
	culprit, innocent := w.open(".circleci/config.yml"), w.open("a")

	w.approve(culprit, innocent)

	w.wantMerged(innocent)
	culprit.wantCheck("Not queued: set-up fault")
}
