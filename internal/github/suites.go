package github

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// suite is a check suite: one App's check runs on a commit, or the jobs of one workflow run.
type suite struct {
	id       suiteID
	actions  bool
	workflow *workflowRun // nil outside Actions, and where the workflow run is not known
	progress progress     // zero unless it had to be read
	runs     []run
}

// run is a check run.
type run struct {
	id    CheckRunID
	suite suiteID
	// attempt is that of a job's workflow run, and zero for a check run that is not a job.
	attempt int
	queue.Check
}

func (r runJSON) run() run {
	return run{id: r.ID, suite: r.Suite.ID, Check: queue.Check{
		Name: r.Name, State: r.state(), URL: cmp.Or(r.URL, r.DetailsURL), App: r.App.ID,
		Queued:  !r.completed() && r.Status != "in_progress",
		Started: firstSet(r.StartedAt, r.CompletedAt), Updated: firstSet(r.CompletedAt, r.StartedAt),
	}}
}

func firstSet(a, b time.Time) time.Time {
	if a.IsZero() {
		return b
	}
	return a
}

func (r run) red() bool { return r.State == queue.CheckFailed || r.State == queue.CheckCancelled }

func (r run) green() bool { return !r.red() && r.State != queue.CheckPending }

// groupRuns sorts check runs into suites. Both go from the oldest to the newest.
func groupRuns(all []runJSON) []suite {
	slices.SortFunc(all, func(a, b runJSON) int { return cmp.Or(cmp.Compare(a.Suite.ID, b.Suite.ID), cmp.Compare(a.ID, b.ID)) })
	var suites []suite
	for _, r := range all {
		if len(suites) == 0 || suites[len(suites)-1].id != r.Suite.ID {
			suites = append(suites, suite{id: r.Suite.ID, actions: r.App.Slug == actionsSlug})
		}
		s := &suites[len(suites)-1]
		s.runs = append(s.runs, r.run())
	}
	return suites
}

func (s suite) has(states ...queue.CheckState) bool {
	return slices.ContainsFunc(s.runs, func(r run) bool { return slices.Contains(states, r.State) })
}

// unfinished reports whether GitHub has said that the suite is still going.
func (s suite) unfinished() bool { return s.progress.Status != "" && !s.progress.completed() }

// needsProgress reports whether the runs alone leave doubt. Once all have ended, only the suite
// knows whether more are to come after a skipped one, or whether a red one is to be run again.
func (s suite) needsProgress() bool {
	if s.actions {
		return s.workflow == nil && s.needsWorkflow()
	}
	s = s.latest()
	return !s.has(queue.CheckPending) && s.has(queue.CheckSkipped, queue.CheckFailed, queue.CheckCancelled)
}

// latest leaves out the check runs that a later attempt has replaced. Jobs of one attempt that
// share a name are twins, such as the legs of a matrix, and all of them stay.
func (s suite) latest() suite {
	// Without their workflow run, jobs cannot be told from their reruns: all count, unless the suite passed.
	if s.actions && s.workflow == nil && s.progress.state() != queue.CheckSucceeded {
		return s
	}
	byName := map[string][]run{}
	for _, r := range s.runs {
		byName[r.Name] = append(byName[r.Name], r)
	}
	var kept []run
	for _, r := range s.runs {
		namesakes := byName[r.Name]
		if !slices.ContainsFunc(namesakes, r.replacedBy) {
			r.Started = firstSet(namesakes[0].Started, r.Started)
			kept = append(kept, r)
		}
	}
	s.runs = kept
	return s
}

func (r run) replacedBy(other run) bool {
	return other.attempt > r.attempt || r.attempt == 0 && other.id > r.id
}

// awaitsRerun reports whether one of the suite's results is about to be replaced.
func (s suite) awaitsRerun(r run) bool {
	if r.attempt > 0 {
		return s.unfinished() && r.attempt < s.workflow.Attempt
	}
	// The suite went back to waiting after all of its runs had ended.
	return r.red() && !s.has(queue.CheckPending) && slices.Contains([]string{"queued", "requested", "pending"}, s.progress.Status)
}

// state is the value of [queue.Check.Suite].
func (s suite) state() queue.CheckState {
	reported := s.progress.state()
	switch {
	case s.has(queue.CheckPending), reported == queue.CheckPending:
		return queue.CheckPending
	case s.has(queue.CheckFailed):
		return queue.CheckFailed
	case s.has(queue.CheckCancelled):
		return queue.CheckCancelled
	case reported == queue.CheckFailed, reported == queue.CheckCancelled:
		return reported
	}
	return queue.CheckSucceeded
}

// results gives the suite's current check runs, each as it stands in the light of the others.
func (s suite) results() []run {
	s = s.discountCancellation().latest()
	results, state := slices.Clone(s.runs), s.state()
	for i, r := range s.runs {
		if s.awaitsRerun(r) {
			results[i].State = queue.CheckPending
		}
		if r.State == queue.CheckSkipped {
			results[i].Suite = state
		}
		if s.actions && s.unfinished() {
			results[i].Suite = queue.CheckPending
		}
	}
	return results
}

// checksOf keeps the results of every workflow and App, since a newer success must not hide
// another's failure. Only what was cancelled gives way to any newer check run of its name.
func checksOf(suites []suite) []queue.Check {
	for i := range suites {
		workflows := suites[i].workflowsState(suites)
		suites[i].runs = suites[i].results()
		for j := range suites[i].runs {
			suites[i].runs[j].Workflows = workflows
			suites[i].noteTrigger(&suites[i].runs[j].Check)
		}
	}
	runs := withoutSuperseded(suites)
	type key struct {
		name string
		app  queue.AppID
	}
	newest := map[key]run{}
	for _, r := range runs {
		if k := (key{strings.ToLower(r.Name), r.App}); r.id > newest[k].id {
			newest[k] = r
		}
	}
	var checks []queue.Check
	for _, r := range runs {
		cancelled := r.State == queue.CheckCancelled || r.Suite == queue.CheckCancelled
		if !cancelled || newest[key{strings.ToLower(r.Name), r.App}].suite == r.suite {
			checks = append(checks, r.Check)
		}
	}
	return checks
}
