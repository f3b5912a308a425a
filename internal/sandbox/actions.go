package sandbox

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

func subject(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return line
}

func (c *call) listRuns() (any, error) {
	commit, branch, trigger, status, suite := c.query("head_sha"), c.query("branch"), c.query("event"), c.query("status"), c.query("check_suite_id")
	matches := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	runs := reversed(filter(c.repo.runs, func(r *Run) bool {
		return matches(commit, r.SHA()) && matches(branch, r.suite.branch) && matches(trigger, r.trigger.Event) && matches(suite, strconv.FormatInt(r.suite.id, 10)) &&
			(matches(status, string(r.suite.state())) || matches(status, r.suite.state().progress().Status))
	}))
	return struct {
		TotalCount int        `json:"total_count"`
		Runs       []*runJSON `json:"workflow_runs"`
	}{len(runs), each(page(c, runs), c.runJSON)}, nil
}

func onRun(handle func(*call, *Run) (any, error)) handler {
	return func(c *call) (any, error) {
		id := c.number("id")
		r, err := found(find(c.repo.runs, func(r *Run) bool { return r.id == id }))
		if err != nil {
			return nil, err
		}
		return handle(c, r)
	}
}

func (c *call) getRun(r *Run) (any, error) { return c.runJSON(r), nil }

func (c *call) listJobs(r *Run) (any, error) {
	jobs := r.suite.latest()
	if c.query("filter") == "all" {
		jobs = r.suite.runs
	}
	return struct {
		TotalCount int        `json:"total_count"`
		Jobs       []*jobJSON `json:"jobs"`
	}{len(jobs), each(page(c, jobs), c.jobJSON)}, nil
}

func (c *call) cancelRun(r *Run) (any, error) {
	if r.suite.state().completed() {
		return nil, refuse(http.StatusConflict, "Cannot cancel a workflow run that is completed.")
	}
	r.cancel(nil)
	return struct{}{}, nil
}

// rerun serves both "rerun" and "rerun-failed-jobs".
func (c *call) rerun(r *Run) (any, error) {
	if !r.suite.state().completed() {
		return nil, refuse(http.StatusForbidden, "This workflow is already running")
	}
	onlyFailed := strings.HasSuffix(c.r.URL.Path, "-failed-jobs")
	keep := func(state State) bool { return onlyFailed && state.passed() }
	if !slices.ContainsFunc(r.suite.latest(), func(job *checkRun) bool { return !keep(job.state) }) {
		return nil, refuse(http.StatusForbidden, "This workflow run cannot be retried")
	}
	r.rerun(keep)
	if r.kill != nil {
		c.launchCI(r)
	}
	notify(c.Sandbox, &c.rerunHooks, r)
	return struct{}{}, nil
}

// showCheckRun is the page that a check run's links lead to: its state, its output and its log.
func (c *call) showCheckRun() (any, error) {
	repo := c.repository(c.vars["owner"] + "/" + c.vars["repo"])
	if repo == nil || !c.who.sees(repo) {
		return nil, errNotFound
	}
	r, err := found(repo.checkRuns[c.number("id")])
	if err != nil {
		return nil, err
	}
	return raw{"text/plain; charset=utf-8", fmt.Appendf(nil, "%s on %s: %s\n\n%s%s",
		r.name, r.suite.commit.SHA, cmp.Or(r.output.Title, text(r.state)), r.output.Summary, r.log)}, nil
}
