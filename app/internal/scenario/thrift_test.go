package scenario

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// callsDuring gives the API calls that the server makes on its installation's budget because of act.
func (w *world) callsDuring(act func()) []sandbox.Call {
	w.t.Helper()
	w.quiet()
	from := len(w.gh.Calls())
	act()
	w.quiet()
	return ofInstallation(w.gh.Calls()[from:])
}

func ofInstallation(calls []sandbox.Call) []sandbox.Call {
	return slices.DeleteFunc(calls, func(c sandbox.Call) bool { return !c.App || c.Git || strings.HasPrefix(c.Path, "/app") })
}

func paid(calls []sandbox.Call) []sandbox.Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c sandbox.Call) bool { return c.Status == http.StatusNotModified })
}

func (w *world) wantAtMost(n int, what string, calls []sandbox.Call) {
	w.t.Helper()
	if len(calls) > n {
		var lines []string
		for _, c := range calls {
			lines = append(lines, fmt.Sprint(c.Method, " ", c.Path, " ", c.Status))
		}
		w.t.Errorf("%s cost %d calls, want at most %d:\n%s", what, len(calls), n, strings.Join(lines, "\n"))
	}
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

func withChecks(names []string) option {
	return withOnlyRules("checks: {queue: [" + strings.Join(names, ", ") + "]}\n")
}

// report sets checks on a commit. The server is left to deal with each event on its own, as it would
// if they were far apart.
func (w *world) report(sha, state string, names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.api("admin", "POST", "/statuses/"+sha, map[string]string{"context": name, "state": state}, nil)
		w.quiet()
	}
}

func (w *world) runCI(sha string, names []string) {
	w.t.Helper()
	w.report(sha, "pending", names...)
	w.report(sha, "success", names...)
}

// openBeforeWeCame opens unapproved pull requests, an hour ago by GitHub's clock.
func (w *world) openBeforeWeCame(n int) []*pr {
	w.t.Helper()
	w.gh.Advance(-time.Hour)
	defer w.gh.Advance(time.Hour)
	return w.openEach(numbered("old", n)...)
}

func TestTheCIOfAnUnapprovedPullRequestCostsNothing(t *testing.T) {
	jobs := numbered("job", 20)
	w := newWorld(t, withChecks(jobs))
	p := w.propose(draft{files: files{"a": "1"}, untested: true})

	w.wantAtMost(0, "its CI", w.callsDuring(func() { w.runCI(p.head, jobs) }))

	if run := p.wantCheck("needs", "looked at once it is approved"); strings.Contains(run.Output.Summary, "job") {
		t.Errorf("its check speaks of checks that were not read: %s", run.Output.Summary)
	}
	p.status("job7", "failure")
	p.say("writer", "/status")
	p.wantComment("`job7` did not pass")
	p.wantCheck("`job7` did not pass")

	// From then on the check has to keep up, or it would go on saying so.
	p.status("job7", "success")
	if w.quiet(); strings.Contains(p.check().Output.Summary, "job7") {
		t.Errorf("its check is out of date: %s", p.check().Output.Summary)
	}
}

func TestChecksAreReadWhenTheFirstStartsAndTheLastPasses(t *testing.T) {
	jobs := numbered("job", 20)
	w := newWorld(t, withChecks(jobs))
	w.ci.pause()
	p := w.propose(draft{files: files{"a": "1"}, untested: true})
	w.approve(p)
	readings := func(sha string) []sandbox.Call {
		return slices.DeleteFunc(w.callsDuring(func() { w.runCI(sha, jobs) }), func(c sandbox.Call) bool {
			return !strings.HasSuffix(c.Path, sha+"/statuses")
		})
	}

	w.wantAtMost(2, "reading the head's run", readings(p.head))
	c := w.ci.await(1)
	w.ci.vouch(c)
	w.wantAtMost(3, "reading the candidate's run, and again to land it", readings(c.sha))

	w.wantMerged(p)
}

func TestTheFirstFailureAmongManyChecksIsNotLeftToWait(t *testing.T) {
	w := newWorld(t, withChecks(numbered("job", 3)))
	p := w.propose(draft{files: files{"a": "1"}, untested: true})
	w.approve(p)
	p.status("job0", "success")
	w.quiet()

	p.status("job1", "failure")

	p.wantCheck("`job1` did not pass", "waiting for `job2`")
}

func TestLostDeliveriesInTheMiddleOfARunOnlyDelayIt(t *testing.T) {
	jobs := numbered("job", 4)
	w := newWorld(t, withChecks(jobs), withResync())
	w.ci.pause()
	p := w.propose(draft{files: files{"a": "1"}, untested: true})
	w.approve(p)
	p.wantCheck("waiting for")
	runLosingMost := func(sha string) {
		w.report(sha, "success", jobs[0])
		defer w.gh.Tamper(dropping("status"))()
		w.report(sha, "success", jobs[1:]...)
	}

	runLosingMost(p.head)
	c := w.ci.await(1)
	w.ci.vouch(c)
	runLosingMost(c.sha)

	w.wantMerged(p)
}

func TestAnEditOfTheRulesCostsNothingForEachPullRequest(t *testing.T) {
	w := newWorld(t)
	w.protect(`"required_pull_request_reviews": {"required_approving_review_count": 1}`)
	prs := w.openEach(numbered("f", 12)...)
	w.quiet()
	from := len(w.gh.Calls())
	w.restart() // so that nothing is answered from the cache
	w.until("it has resynced", func() bool { return slices.ContainsFunc(w.callsSince(from), isPulse) })

	for _, edit := range []struct{ what, text string }{
		{"a comment", basicRules + "# A comment.\n"},
		{"a typo", basicRules + "slotz: 2\n"},
		{"a new setting", basicRules + "slots: 2\n"},
	} {
		w.wantAtMost(3, edit.what, w.callsDuring(func() { w.commit("main", files{rulesPath: edit.text}) }))
	}

	// A check that has told of a typo takes it back.
	w.commit("main", files{rulesPath: basicRules + "slotz: 2\n"})
	prs[0].push(files{"more": "1"})
	prs[0].wantCheck("last good rules hold")
	w.commit("main", files{rulesPath: basicRules})
	if w.quiet(); strings.Contains(prs[0].check().Output.Summary, "invalid") {
		t.Errorf("its check is out of date: %s", prs[0].check().Output.Summary)
	}
}

func TestAFirstStartLeavesOldPullRequestsAloneUntilTheyAreTouched(t *testing.T) {
	w := newWorld(t, unstarted())
	old := w.openBeforeWeCame(30)
	w.start()
	w.quiet()

	w.wantAtMost(10, "the first start", ofInstallation(w.gh.Calls()))
	if _, writes := w.gh.AppUsage(); writes > 0 {
		t.Errorf("the first start made %d writes", writes)
	}
	w.visitor("admin").shows(widgetsPage+"/pulls/1", "lgtm", "Nobody has touched it")

	w.open("new").wantCheck("needs")
	old[0].push(files{"more": "1"})
	old[0].wantCheck("needs")
	w.approve(old[1])
	w.wantMerged(old[1])
	if w.quiet(); len(w.ourChecks(old[2].head)) > 0 {
		t.Error("a pull request that nobody has touched has our check")
	}
}

func TestAFirstStartLandsWhatWasApprovedBeforeIt(t *testing.T) {
	w := newWorld(t, unstarted(), withResync())
	old := w.openBeforeWeCame(3)
	w.gh.Advance(-time.Minute)
	w.approve(old[1])
	w.gh.Advance(time.Minute)

	w.start()

	w.wantMerged(old[1])
}

func TestWhenTheBudgetIsLowOnlyCheapThingsWait(t *testing.T) {
	w := newWorld(t)
	wanted, asked := w.open("a"), w.open("b")
	w.quiet()
	const budget = 400
	w.gh.SetRateLimit(budget, time.Hour, http.StatusForbidden)
	for token, spent := w.gh.Token("acme"), 0; spent < budget*4/5; spent++ {
		w.api(token, "GET", "/labels", nil, nil)
	}
	asked.say("writer", "/status")
	asked.wantComment("needs")

	unapproved := w.open("c")
	w.approve(wanted)

	wanted.wantComment("Automatic merge")
	if w.quiet(); len(w.ourChecks(unapproved.head)) > 0 {
		t.Error("the check of an unapproved pull request did not wait")
	}
	found, err := w.server.Store.Repositories(t.Context())
	w.ok(err)
	if ledger := found[0].Ledger; ledger.Trouble != nil {
		t.Errorf("a wait is reported as trouble: %+v", ledger.Trouble)
	}
}
