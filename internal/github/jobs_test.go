package github

import (
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/queue"
)

func (w *world) start(jobs ...string) *sandbox.Run { return w.StartRun(repoName, "main", jobs...) }

// checks gives each check's name and state, with a "?" while its workflow run is still going.
func (w *world) checks() string {
	return strings.Join(convert(must(w.repo.Checks(w.t.Context(), w.tip)), func(c queue.Check) string {
		if c.Suite == queue.CheckPending {
			c.State += "?"
		}
		return c.Name + " " + string(c.State)
	}), ", ")
}

func TestJobsAsActionsReportsThem(t *testing.T) {
	const red, green = sandbox.Failure, sandbox.Success
	legs := func(w *world, states ...sandbox.State) *sandbox.Run {
		run := w.start("ci")
		for leg, state := range states {
			run.SetLeg("ci", leg, state)
		}
		return run
	}
	redThenGreenOn := func(trigger sandbox.Trigger) func(*world) {
		return func(w *world) {
			legs(w, red)
			w.StartWorkflow(repoName, "main", trigger, "ci").Set("ci", green)
		}
	}
	withoutActions := func(w *world) {
		permissions := sandbox.DefaultPermissions()
		delete(permissions, "actions")
		w.SetPermissions(permissions)
	}
	for name, tc := range map[string]struct {
		play func(*world)
		want string
	}{
		"every leg counts":   {func(w *world) { legs(w, red, sandbox.InProgress, green) }, "ci failure?, ci pending?, ci success?"},
		"a cancelled leg":    {func(w *world) { legs(w, sandbox.Cancelled, green) }, "ci cancelled, ci success"},
		"a leg may yet come": {func(w *world) { legs(w, green).Expect("ci") }, "ci success?"},
		"a leg fails between two calls": {func(w *world) {
			run := legs(w, green)
			w.Intercept(func(c sandbox.Call) sandbox.Fault {
				if strings.HasSuffix(c.Path, "/actions/runs") {
					run.SetLeg("ci", 1, red)
				}
				return sandbox.Fault{}
			})
		}, "ci success, ci failure"},
		"a rerun is awaited": {func(w *world) { legs(w, red, green).RerunFailed() }, "ci pending?, ci success?"},
		"a rerun mends a leg": {func(w *world) {
			run := legs(w, red, green)
			run.RerunFailed()
			run.SetLeg("ci", 0, green)
		}, "ci success, ci success"},

		"the newest run counts":        {redThenGreenOn(sandbox.Trigger{}), "ci success"},
		"even when it is red":          {func(w *world) { legs(w, green); legs(w, red) }, "ci failure"},
		"or has no job yet":            {func(w *world) { legs(w, green); w.start() }, "ci pending?"},
		"a name that it lacks stays":   {func(w *world) { legs(w, red); w.start("docs").Set("docs", green) }, "ci failure, docs success"},
		"another workflow hides none":  {redThenGreenOn(sandbox.Trigger{Workflow: "docs.yml"}), "ci failure, ci success"},
		"another event hides none":     {redThenGreenOn(sandbox.Trigger{Event: "pull_request"}), "ci failure, ci success"},
		"another branch hides none":    {redThenGreenOn(sandbox.Trigger{Branch: "topic"}), "ci failure, ci success"},
		"a cancelled run fails no job": {func(w *world) { w.start("test").Cancel("ci") }, "ci cancelled, test cancelled"},
		"and gives way to the next":    {func(w *world) { w.start("test").Cancel("ci"); w.start("test") }, "ci pending?, test pending?"},
		"a failure before the cancellation stands": {func(w *world) {
			run := w.start("lint", "test")
			run.Set("lint", red)
			w.Advance(time.Minute)
			run.Cancel("ci")
		}, "ci failure, lint failure, test cancelled"},

		"without the permission, every leg counts": {func(w *world) { withoutActions(w); legs(w, red, green) }, "ci failure, ci success"},
		"without it, a leg may yet come":           {func(w *world) { withoutActions(w); legs(w, green).Expect("ci") }, "ci success?"},
		"without it, a green rerun counts": {func(w *world) {
			withoutActions(w)
			run := legs(w, red)
			run.RerunFailed()
			run.Set("ci", green)
		}, "ci success"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			tc.play(w)
			equal(t, w.checks(), tc.want)
		})
	}
}

func TestGreenWorkflowsCostThreeCallsAndThenNone(t *testing.T) {
	w := newWorld(t)
	w.SetQuirks(sandbox.Quirks{})
	for _, file := range []string{"a.yml", "b.yml", "c.yml", "d.yml"} {
		w.StartWorkflow(repoName, "main", sandbox.Trigger{Workflow: file}, file, file, file, file, file).Set(file, sandbox.Success)
	}
	must(w.repo.Tip(t.Context(), "main")) // mints the token
	for _, status := range []int{200, 304} {
		before := len(w.Calls())
		equal(t, len(must(w.repo.Checks(t.Context(), w.tip))), 20)
		equal(t, convert(w.Calls()[before:], func(c sandbox.Call) int { return c.Status }), []int{status, status, status})
	}
}

func TestAnAttemptThatListsOnlyWhatItRan(t *testing.T) {
	s := newStub(t)
	s.get("/commits/abc/statuses", "[]")
	s.runs(strings.Replace(attempt(1, 1, "a", "success"), `"id":9`, `"id":9,"slug":"github-actions"`, 1))
	s.get("/actions/runs", `{"workflow_runs":[{"id":7,"check_suite_id":1,"run_attempt":2,"status":"completed","conclusion":"success"}]}`)
	s.get("/actions/runs/7/jobs", `{"jobs":[
		{"id":1,"name":"a","run_attempt":1,"status":"completed","conclusion":"success"},
		{"id":2,"name":"b","run_attempt":1,"status":"completed","conclusion":"failure"},
		{"id":3,"name":"b","run_attempt":2,"status":"completed","conclusion":"success"}]}`)
	equal(t, must(s.repo.Checks(t.Context(), "abc")), []queue.Check{
		{Name: "a", State: queue.CheckSucceeded, App: 9, Workflows: queue.CheckSucceeded},
		{Name: "b", State: queue.CheckSucceeded, App: 9, Workflows: queue.CheckSucceeded},
	})
}
