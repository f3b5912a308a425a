package sandbox

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

// ActionsAppID is the id of the App that reports the jobs of workflow runs.
const ActionsAppID = 15368

// Trigger says what starts a workflow run.
type Trigger struct {
	Workflow string // the name of its file; "ci.yml" by default
	Event    string // "push" by default
	Branch   string // by default, one that is at the commit
}

// Run is a GitHub Actions workflow run. Its jobs are the check runs of one suite.
type Run struct {
	sandbox         *Sandbox
	id              int64
	number, attempt int
	suite           *suite
	trigger         Trigger
	actor           *account
	expected        []string // jobs that are still to come, and have no check run yet
	cancelled       bool
	kill            context.CancelFunc // set if Options.CI runs it
}

// StartRun is StartWorkflow with the default trigger.
func (s *Sandbox) StartRun(repo, commit string, jobs ...string) *Run {
	return s.StartWorkflow(repo, commit, Trigger{}, jobs...)
}

// StartWorkflow starts a workflow run on a commit, with the named jobs in progress. A name that
// is repeated makes matrix legs that share it. Each call makes a new suite, as GitHub does when a
// pull request is edited, labelled or reopened.
func (s *Sandbox) StartWorkflow(repo, commit string, trigger Trigger, jobs ...string) *Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.mustRepo(repo)
	c, branch := must(r.resolve(commit), "commit", commit), ""
	for ref, at := range r.refs {
		if at == c.SHA && strings.HasPrefix(ref, heads) {
			branch = max(branch, ref[len(heads):])
		}
	}
	trigger.Branch = cmp.Or(trigger.Branch, branch)
	run := s.addRun(r, s.actions.bot, trigger, c)
	run.start(jobs, InProgress)
	return run
}

// OnRerun calls f, like an OnRefUpdate hook, when a run's jobs have been queued again through the API.
func (s *Sandbox) OnRerun(f func(*Run)) (remove func()) { return s.rerunHooks.add(f) }

// Set gives a state to every job of a name, and adds one if there is none.
// It does nothing to a cancelled run.
func (r *Run) Set(job string, state State) {
	r.sandbox.mu.Lock()
	defer r.sandbox.mu.Unlock()
	if !r.cancelled {
		r.set(job, state)
	}
}

// SetLeg is Set for one of the jobs that share a name, counting from 0. The number after the last adds one.
func (r *Run) SetLeg(job string, leg int, state State) {
	r.sandbox.mu.Lock()
	defer r.sandbox.mu.Unlock()
	if !r.cancelled {
		r.setLeg(job, leg, state)
	}
}

// Expect keeps the run in progress until Set or SetLeg has added these jobs. A job that needs
// another is like that: nothing shows it before its turn.
func (r *Run) Expect(jobs ...string) {
	r.sandbox.mu.Lock()
	defer r.sandbox.mu.Unlock()
	r.expected = append(r.expected, jobs...)
}

// Cancel cancels the run, as a newer one in its concurrency group does. The named jobs have
// "if: always()", so they run afterwards, and fail. It does nothing to a completed run.
func (r *Run) Cancel(always ...string) {
	r.sandbox.mu.Lock()
	defer r.sandbox.mu.Unlock()
	if !r.suite.state().completed() {
		r.cancel(always)
	}
}

// RerunFailed begins a new attempt, in which the jobs that had not passed are queued.
func (r *Run) RerunFailed() {
	r.sandbox.mu.Lock()
	defer r.sandbox.mu.Unlock()
	r.rerun(State.passed)
}

// SHA returns the commit that the run tests.
func (r *Run) SHA() string { return string(r.suite.commit.SHA) }

// ID returns the run's id in the API.
func (r *Run) ID() int64 { return r.id }

// Cancelled reports whether the run's latest attempt was cancelled, by Cancel or through the API.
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

func (s *Sandbox) addRun(repo *repository, actor *account, trigger Trigger, commit *odb.Commit) *Run {
	trigger.Workflow, trigger.Event = cmp.Or(trigger.Workflow, "ci.yml"), cmp.Or(trigger.Event, "push")
	r := &Run{sandbox: s, id: s.nextID(), number: len(repo.runs) + 1, attempt: 1, suite: s.addSuite(repo, s.actions, trigger.Branch, commit), trigger: trigger, actor: actor}
	r.suite.workflow = r
	repo.runs = append(repo.runs, r)
	return r
}

func (r *Run) addJob(name string) *checkRun {
	job := r.sandbox.addCheckRun(r.suite, name)
	job.attempt = r.attempt
	return job
}

func (r *Run) start(jobs []string, state State) {
	added := each(jobs, r.addJob)
	r.emit("requested")
	for _, job := range added {
		r.sandbox.setState(job, state, true)
	}
}

// rerun begins an attempt. Every job gets a new check run, even one whose result is kept.
func (r *Run) rerun(keep func(State) bool) {
	before := r.suite.latest()
	r.attempt++
	r.cancelled = false
	for _, old := range before {
		if job := r.addJob(old.name); keep(old.state) {
			job.state, job.started, job.finished = old.state, old.started, old.finished
		}
	}
	r.emit("requested")
	for _, job := range r.suite.latest() {
		r.sandbox.setState(job, job.state, true)
	}
}

func (r *Run) cancel(always []string) {
	r.cancelled, r.expected = true, slices.Clone(always)
	if r.kill != nil {
		r.kill()
	}
	if r.suite.state().completed() { // it was between two jobs
		r.sandbox.announceCompletion(r.suite)
		r.emit("completed")
	}
	for _, job := range r.suite.latest() {
		if !job.state.completed() {
			r.move(job, Cancelled, false)
		}
	}
	for _, name := range always {
		r.setLeg(name, len(r.legs(name)), Failure)
	}
}

// legs returns the jobs of a name in the latest attempt.
func (r *Run) legs(name string) []*checkRun {
	return filter(r.suite.latest(), func(job *checkRun) bool { return job.name == name })
}

func (r *Run) set(name string, state State) {
	for leg := range max(1, len(r.legs(name))) {
		r.setLeg(name, leg, state)
	}
}

func (r *Run) setLeg(name string, leg int, state State) {
	if legs := r.legs(name); leg != len(legs) {
		r.move(legs[leg], state, false)
		return
	}
	if i := slices.Index(r.expected, name); i >= 0 {
		r.expected = slices.Delete(r.expected, i, i+1)
	}
	r.move(r.addJob(name), state, true)
}

func (r *Run) move(job *checkRun, state State, created bool) {
	before := r.suite.state()
	r.sandbox.setState(job, state, created)
	if after := r.suite.state(); after.completed() && after != before {
		r.emit("completed")
	}
}

// supersedes reports whether the run is a newer one of the same workflow and event as a job's,
// with a job of that name. Branch protection then no longer looks at the older job.
func (r *Run) supersedes(job *checkRun) bool {
	old := job.suite.workflow
	return old != nil && r.id > old.id && r.trigger.Workflow == old.trigger.Workflow && r.trigger.Event == old.trigger.Event && len(r.legs(job.name)) > 0
}

func (r *Run) emit(action string) {
	v := r.sandbox.view()
	r.sandbox.emit(r.suite.repo, "workflow_run", r.actor, &event{Action: action, WorkflowRun: v.runJSON(r), Workflow: v.workflowJSON(r)})
}
