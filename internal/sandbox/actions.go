package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

// ActionsAppID is the id of the App that reports the jobs of workflow runs.
const ActionsAppID = 15368

// Run is a GitHub Actions workflow run. Its jobs are the check runs of one suite.
type Run struct {
	sandbox         *Sandbox
	id              int64
	number, attempt int
	suite           *suite
	trigger         string
	actor           *account
	cancelled       bool
	kill            context.CancelFunc // set if Options.CI runs it
}

// StartRun starts a workflow run on a commit, with the named jobs in progress.
// Each call makes a new suite.
func (s *Sandbox) StartRun(repo, commit string, jobs ...string) *Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.mustRepo(repo)
	c, branch := must(r.resolve(commit), "commit", commit), ""
	for ref, at := range r.refs {
		if at == c.SHA && strings.HasPrefix(ref, heads) {
			branch = max(branch, ref[len(heads):])
		}
	}
	run := s.addRun(r, s.actions.bot, "push", branch, c)
	run.start(jobs, InProgress)
	return run
}

// OnRerun calls f, like an OnRefUpdate hook, when a run's jobs have been queued again through the API.
func (s *Sandbox) OnRerun(f func(*Run)) (remove func()) { return s.rerunHooks.add(f) }

// Set gives a job a state, and adds the job if it is new. It does nothing to a cancelled run.
func (r *Run) Set(job string, state State) {
	r.sandbox.mu.Lock()
	defer r.sandbox.mu.Unlock()
	if !r.cancelled {
		r.set(job, state)
	}
}

// SHA returns the commit that the run tests.
func (r *Run) SHA() string { return string(r.suite.commit.SHA) }

// ID returns the run's id in the API.
func (r *Run) ID() int64 { return r.id }

// Cancelled reports whether the run's latest attempt was cancelled through the API.
func (r *Run) Cancelled() bool {
	r.sandbox.mu.Lock()
	defer r.sandbox.mu.Unlock()
	return r.cancelled
}

// Attempt returns 1, and one more for each rerun.
func (r *Run) Attempt() int {
	r.sandbox.mu.Lock()
	defer r.sandbox.mu.Unlock()
	return r.attempt
}

func (s *Sandbox) addRun(repo *repository, actor *account, trigger, branch string, commit *odb.Commit) *Run {
	r := &Run{sandbox: s, id: s.nextID(), number: len(repo.runs) + 1, suite: s.addSuite(repo, s.actions, branch, commit), trigger: trigger, actor: actor}
	r.suite.workflow = r
	repo.runs = append(repo.runs, r)
	return r
}

// start begins an attempt. Its jobs are new check runs, which hide those of the same name.
func (r *Run) start(jobs []string, state State) {
	r.attempt++
	r.cancelled = false
	added := each(jobs, func(name string) *checkRun { return r.sandbox.addCheckRun(r.suite, name) })
	r.emit("requested")
	for _, job := range added {
		r.sandbox.setState(job, state, true)
	}
}

func (r *Run) job(name string) *checkRun {
	return find(r.suite.latest(), func(job *checkRun) bool { return job.name == name })
}

func (r *Run) set(name string, state State) {
	job, before := r.job(name), r.suite.state()
	created := job == nil
	if created {
		job = r.sandbox.addCheckRun(r.suite, name)
	}
	r.sandbox.setState(job, state, created)
	if after := r.suite.state(); after.completed() && after != before {
		r.emit("completed")
	}
}

func (r *Run) emit(action string) {
	v := r.sandbox.view()
	r.sandbox.emit(r.suite.repo, "workflow_run", r.actor, &event{Action: action, WorkflowRun: v.runJSON(r), Workflow: v.workflowJSON(r.suite.repo)})
}

func subject(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return line
}

func (c *call) listRuns() (any, error) {
	commit, branch, trigger, status, suite := c.query("head_sha"), c.query("branch"), c.query("event"), c.query("status"), c.query("check_suite_id")
	matches := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	runs := reversed(filter(c.repo.runs, func(r *Run) bool {
		return matches(commit, r.SHA()) && matches(branch, r.suite.branch) && matches(trigger, r.trigger) && matches(suite, strconv.FormatInt(r.suite.id, 10)) &&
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

func (c *call) cancelRun(r *Run) (any, error) {
	if r.suite.state().completed() {
		return nil, refuse(http.StatusConflict, "Cannot cancel a workflow run that is completed.")
	}
	r.cancelled = true
	if r.kill != nil {
		r.kill()
	}
	for _, job := range r.suite.latest() {
		if !job.state.completed() {
			r.set(job.name, Cancelled)
		}
	}
	return struct{}{}, nil
}

// rerun serves both "rerun" and "rerun-failed-jobs".
func (c *call) rerun(r *Run) (any, error) {
	if !r.suite.state().completed() {
		return nil, refuse(http.StatusForbidden, "This workflow is already running")
	}
	jobs := r.suite.latest()
	if strings.HasSuffix(c.r.URL.Path, "-failed-jobs") {
		jobs = slices.DeleteFunc(jobs, func(job *checkRun) bool { return job.state.passed() })
	}
	if len(jobs) == 0 {
		return nil, refuse(http.StatusForbidden, "This workflow run cannot be retried")
	}
	r.start(each(jobs, func(job *checkRun) string { return job.name }), Queued)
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
