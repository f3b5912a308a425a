package scenario

import (
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestAPatternWaitsForLegsThatAppearLate(t *testing.T) {
	w := newWorld(t, withOnlyRules(`checks: {queue: ["build (*)"]}`))
	w.ci.pause()
	p := w.propose(draft{files: files{"a": "1"}, untested: true})
	head := w.gh.StartWorkflow(widgets, p.head, onPull, "build (linux)", "docs")
	head.Set("build (linux)", sandbox.Success)
	w.approve(p)
	p.wantCheck("waiting for `build (linux)`")
	head.Set("docs", sandbox.Success)

	// The second workflow has no job at first, and then none that matches.
	c := w.ci.await(1)
	first, second := w.gh.StartRun(widgets, c.sha, "build (linux)"), w.gh.StartWorkflow(widgets, c.sha, sandbox.Trigger{Workflow: "mac.yml"})
	second.Expect("plan", "build (mac)")
	first.Set("build (linux)", sandbox.Success)
	w.wantOpen(p)
	second.Set("plan", sandbox.Success)
	w.wantOpen(p)

	w.ci.vouch(c)
	second.Set("build (mac)", sandbox.Success)

	w.wantMerged(p)
	p.wantComment("- Checks: ", "build (linux)", "build (mac)")
}

func TestAPatternWaitsForTheCIThatPostsItsStatuses(t *testing.T) {
	w := newWorld(t, withOnlyRules(`checks: {queue: "ci/*", pull_request: [], start_timeout: 3s}`))
	w.ci.pause()
	p := w.open("a")
	w.approve(p)
	c := w.ci.await(1)
	w.ci.finish(c, verdicts{"build": "pending", "ci/unit": "success"})
	w.wantOpen(p)

	w.ci.finish(c, verdicts{"build": "success", "ci/e2e": "success"})

	w.wantMerged(p)
	p.wantComment("- Checks: ", "ci/e2e", "ci/unit")
}

func TestQueueAloneTakesAPullRequestOutOfItsBatch(t *testing.T) {
	w := newWorld(t, withRules("slots: 1"))
	prs := w.openEach("a", "b", "c")
	w.ci.pause()
	prs[0].say("admin", "/freeze to gather a batch")
	w.approve(prs...)
	w.quiet()
	prs[0].say("admin", "/unfreeze")
	w.ci.await(1)

	prs[1].say("reviewer", "/queue alone")
	prs[1].wantLabels("lgtm", "approved", "queue/alone")
	w.ci.resume()

	w.wantMerged(prs...)
	w.wantOrder("main", prs...)
	moves := 0
	for _, u := range w.gh.RefUpdates() {
		if u.Ref == "refs/heads/main" && u.Who == w.gh.BotLogin() {
			moves++
		}
	}
	if moves != 3 {
		t.Errorf("main moved %d times, want one landing each", moves)
	}
}
