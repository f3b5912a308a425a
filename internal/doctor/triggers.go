package doctor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/internal/wildcard"
	"github.com/submit-queue/submit-queue/internal/workflow"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	triggerFix   = `Add "submit-queue/**" to on.push.branches in that file.`
	conditionFix = "Let the job's condition admit pushes to submit-queue/**."
)

// ciExam examines whether CI would test a branch's candidates.
type ciExam struct {
	*reporter
	target
	workflows []workflow.Workflow
}

// checkWorkflows leaves the checks of another CI to the build, if one is to follow.
func (e ciExam) checkWorkflows(build bool) {
	for _, w := range e.workflows {
		if w.Problem != nil {
			e.add(Warn, "If it reports a required check, prove with --build that it runs.", "could not read %s: %v", w.Path, w.Problem)
		}
	}
	var used, elsewhere []string
	for _, check := range e.queueChecks() {
		sources := slices.DeleteFunc(slices.Clone(e.workflows), func(w workflow.Workflow) bool { return !w.Reports(check) })
		i := slices.IndexFunc(sources, func(w workflow.Workflow) bool { return w.RunsOn(e.candidate()) })
		switch {
		case len(sources) == 0:
			elsewhere = append(elsewhere, check)
		case i < 0:
			e.add(Fail, triggerFix, "%q comes from %s, which a push to %s does not trigger", check, sources[0].Path, e.candidate())
		case neverRuns(e.jobsOf(check)):
			e.add(Fail, conditionFix, "%q is skipped on every candidate%s", check, byCondition(e.jobsOf(check)))
		case e.awaitedOnPulls(check) && !slices.ContainsFunc(sources, workflow.Workflow.RunsOnPulls):
			e.add(Warn, `Add "pull_request" under "on" in that file, or list the checks that do run there under checks.pull_request.`,
				"%q must pass on a pull request before it is queued, but a pull request does not trigger %s", check, sources[i].Path)
		case !slices.Contains(used, sources[i].Path):
			used = append(used, sources[i].Path)
			e.checkPitfalls(sources[i])
		}
		if wildcard.In(check) && (i >= 0 || len(sources) == 0) {
			e.checkPattern(check, sources)
		}
	}
	e.checkWaiters()
	if elsewhere != nil && !build {
		e.add(Warn, "Make sure that its CI builds pushes to submit-queue/**, and prove it with --build.", "no Actions job is named like %q", elsewhere)
	}
	if used != nil {
		e.pass("a candidate triggers %s", strings.Join(used, ", "))
	}
}

// jobsOf gives the jobs that could report a check on a candidate.
func (e ciExam) jobsOf(check string) (jobs []workflow.Job) {
	for _, w := range e.workflows {
		if w.RunsOn(e.candidate()) {
			jobs = append(jobs, slices.DeleteFunc(w.Jobs(), func(j workflow.Job) bool { return !j.Reports(check) })...)
		}
	}
	return jobs
}

// neverRuns reports whether each of some jobs has a condition that no push meets.
func neverRuns(jobs []workflow.Job) bool {
	return !slices.ContainsFunc(jobs, func(j workflow.Job) bool { return !j.NeverRunsOnPush() })
}

// byCondition ends a sentence with the first condition that the jobs have, if any.
func byCondition(jobs []workflow.Job) string {
	for _, j := range jobs {
		if j.Condition() != "" {
			return ", by its condition " + strconv.Quote(j.Condition())
		}
	}
	return ""
}

// checkWaiters finds a required job that would wait for our check, which in turn waits for that job.
func (e ciExam) checkWaiters() {
	required := slices.Concat(e.queueChecks(), e.gate.Rules.Checks.PullRequest)
	for _, check := range e.gate.Protection.Checks {
		required = append(required, check.Name)
	}
	for _, w := range e.workflows {
		for _, j := range w.Jobs() {
			if w.RunsOnPulls() && slices.ContainsFunc(required, j.Reports) && j.WaitsFor(queue.CheckName) {
				e.add(Warn, fmt.Sprintf("Add %q to the checks that the job ignores.", queue.CheckName),
					"%q in %s waits for all other checks, but %q does not end until that job has passed", j.Check(), w.Path, queue.CheckName)
			}
		}
	}
}

// checkPattern finds the matches that a pattern would pass without.
func (e ciExam) checkPattern(pattern string, sources []workflow.Workflow) {
	if len(sources) == 0 {
		e.add(Warn, "Have that CI report every match, or one status for the whole pipeline, as pending from the start.",
			"%q matches no Actions job, and GitHub cannot say whether another CI has more matches to report", pattern)
	}
	for _, w := range sources {
		if w.TestsCode() && !w.RunsOn(e.candidate()) {
			e.add(Warn, triggerFix, "%q passes without the jobs of %s, which a push to %s does not trigger", pattern, w.Path, e.candidate())
		}
	}
}

func (e ciExam) checkPitfalls(w workflow.Workflow) {
	if w.FiltersPaths() {
		e.add(Warn, "Remove the path filter from on.push.", "%s filters by path, so its checks never start on some candidates", w.Path)
	}
	if w.SharesGroup() {
		e.add(Warn, "Add ${{ github.ref }} to its concurrency group.", "%s puts all candidates in one concurrency group, so they cancel each other", w.Path)
	}
}
