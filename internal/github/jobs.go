package github

import (
	"cmp"
	"context"
	"slices"

	"github.com/submit-queue/submit-queue/queue"
)

// actionsSlug names the App that reports jobs. Its id differs on Enterprise Server.
const actionsSlug = "github-actions"

// jobJSON is a job of a workflow run. It has the id of its check run.
type jobJSON struct {
	runJSON
	Attempt int `json:"run_attempt"`
}

// readWorkflows adds what check runs do not tell about Actions: whether more jobs are to come,
// which attempt a job belongs to, and which suites come from one workflow. That mostly takes one call.
func (r *Repo) readWorkflows(ctx context.Context, sha queue.SHA, suites []suite) ([]suite, error) {
	if !slices.ContainsFunc(suites, suite.needsWorkflow) {
		return suites, nil
	}
	workflows, err := r.workflowRuns(ctx, sha)
	if hidden(err) { // the queue works without the permission
		return suites, nil
	} else if err != nil {
		return nil, err
	}
	for _, workflow := range workflows {
		i := slices.IndexFunc(suites, func(s suite) bool { return s.id == workflow.Suite })
		if i < 0 { // it has no job yet
			i, suites = len(suites), append(suites, suite{id: workflow.Suite, actions: true})
		}
		s := &suites[i]
		s.workflow, s.progress = &workflow, workflow.progress
		if s.needsJobs() {
			if err := r.readJobs(ctx, s); err != nil {
				return nil, err
			}
			continue
		}
		for j := range s.runs {
			s.runs[j].attempt = 1
		}
	}
	return suites, nil
}

// needsWorkflow reports whether Actions has given a result, which its workflow run could qualify.
func (s suite) needsWorkflow() bool {
	return s.actions && slices.ContainsFunc(s.runs, func(r run) bool { return r.State != queue.CheckPending })
}

// needsJobs reports whether it would be unsafe to take the check runs for all the jobs of a first attempt.
func (s suite) needsJobs() bool {
	// A step can add check runs of its own, in which a repeated name is a correction and no twin.
	redRepeated := slices.ContainsFunc(s.runs, func(r run) bool {
		return r.red() && slices.ContainsFunc(s.runs, func(other run) bool { return other.Name == r.Name && other.id > r.id })
	})
	// A twin of a green job may have come and failed since the check runs were read.
	endedRed := s.progress.completed() && (s.progress.state() == queue.CheckFailed || s.progress.state() == queue.CheckCancelled)
	return s.workflow.Attempt > 1 && len(s.runs) > 0 || redRepeated || endedRed && slices.ContainsFunc(s.runs, run.green)
}

// readJobs puts the jobs of all attempts in the place of their check runs. The latest attempt
// would not do, since it does not always list the jobs that were not run again.
func (r *Repo) readJobs(ctx context.Context, s *suite) error {
	type page struct {
		Jobs []jobJSON `json:"jobs"`
	}
	jobs, err := listIn(ctx, r.client, r.path("/actions/runs/%d/jobs?filter=all", s.workflow.ID), func(p page) []jobJSON { return p.Jobs })
	if err != nil {
		return err
	}
	runs := convert(jobs, func(j jobJSON) run {
		job := j.run()
		job.suite, job.attempt, job.App = s.id, j.Attempt, s.runs[0].App
		return job
	})
	// The sort is stable, so a job comes before its check run, which is then dropped.
	runs = append(runs, s.runs...)
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.id, b.id) })
	s.runs = slices.CompactFunc(runs, func(a, b run) bool { return a.id == b.id })
	return nil
}

// discountCancellation rereads the failures that say nothing about the code. A job with
// "if: always()" runs even in a cancelled run, and fails because those that it needs were cancelled.
// If any job that began before the cancellation has failed, all failures stand.
func (s suite) discountCancellation() suite {
	if s.workflow == nil || !s.unfinished() && s.progress.state() != queue.CheckCancelled {
		return s
	}
	current := func(r run, state queue.CheckState) bool { return r.attempt == s.workflow.Attempt && r.State == state }
	afterCancellation := func(r run) bool {
		return slices.ContainsFunc(s.runs, func(other run) bool {
			return current(other, queue.CheckCancelled) && !r.Started.Before(other.Updated)
		})
	}
	runs := slices.Clone(s.runs)
	for i, r := range s.runs {
		if !current(r, queue.CheckFailed) {
			continue
		}
		if !afterCancellation(r) {
			return s
		}
		runs[i].State = s.progress.state() // pending, until the run tells how it ended
	}
	s.runs = runs
	return s
}

// workflowsState is the value of [queue.Check.Workflows] for the suite's jobs. It leaves out a run
// that a label, a review or the like began after this one had ended, or each would unsettle a head.
func (s suite) workflowsState(all []suite) queue.CheckState {
	going := func(other suite) bool {
		return other.workflow != nil && other.unfinished() &&
			(other.workflow.Event == "push" || !other.workflow.Created.After(s.workflow.Updated))
	}
	switch ended := s.progress.state(); {
	case s.workflow == nil:
		return ""
	case s.unfinished(), slices.ContainsFunc(all, going):
		return queue.CheckPending
	// So a run ends whose matrix could not be worked out.
	case (ended == queue.CheckFailed || ended == queue.CheckCancelled) && !slices.ContainsFunc(s.latest().runs, run.red):
		return queue.CheckCancelled
	default:
		return queue.CheckSucceeded
	}
}

// withoutSuperseded lists the suites' check runs, taking each name from the newest run in a
// series that has it, as branch protection does. A name is pending while a newer run may yet report it.
func withoutSuperseded(suites []suite) []run {
	type key struct {
		series
		name string
	}
	slices.SortFunc(suites, func(a, b suite) int { return cmp.Compare(b.id, a.id) })
	var kept []run
	taken := map[key][]int{} // indexes into kept
	going := map[series]bool{}
	for _, s := range suites {
		if s.workflow == nil {
			kept = append(kept, s.runs...)
			continue
		}
		in := s.workflow.series()
		for _, r := range s.runs {
			k := key{in, r.Name}
			if newer := taken[k]; newer != nil && kept[newer[0]].suite != s.id {
				for _, i := range newer {
					kept[i].Started = firstSet(r.Started, kept[i].Started)
				}
				continue
			}
			if going[in] {
				r.State, r.Suite, r.Queued = queue.CheckPending, queue.CheckPending, true
			}
			taken[k], kept = append(taken[k], len(kept)), append(kept, r)
		}
		going[in] = going[in] || s.unfinished()
	}
	slices.SortStableFunc(kept, func(a, b run) int { return cmp.Compare(a.suite, b.suite) })
	return kept
}

// noteTrigger says on one of the suite's jobs what began its workflow run.
func (s suite) noteTrigger(c *queue.Check) {
	if w := s.workflow; w != nil {
		c.Event, c.Created = w.Event, w.Created
		c.Unprivileged = w.Source.ID != w.Repository.ID || w.Actor.Login.Is("dependabot[bot]")
	} else if s.actions {
		c.Event = "unknown"
	}
}
