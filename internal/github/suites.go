package github

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// suite is a check suite with the latest attempt of each of its runs.
type suite struct {
	id       suiteID
	progress progress // zero unless it had to be read
	runs     []run
}

type run struct {
	id CheckRunID
	queue.Check
}

// groupRuns sorts attempts into suites, and keeps the latest of each name within a suite.
func groupRuns(attempts []runJSON) []suite {
	slices.SortFunc(attempts, func(a, b runJSON) int {
		return cmp.Or(cmp.Compare(a.Suite.ID, b.Suite.ID), cmp.Compare(a.App.ID, b.App.ID), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	var suites []suite
	for _, attempt := range attempts {
		if len(suites) == 0 || suites[len(suites)-1].id != attempt.Suite.ID {
			suites = append(suites, suite{id: attempt.Suite.ID})
		}
		s := &suites[len(suites)-1]
		latest := run{attempt.ID, queue.Check{
			Name: attempt.Name, State: attempt.state(), URL: cmp.Or(attempt.URL, attempt.DetailsURL), App: attempt.App.ID,
			Queued:  !attempt.completed() && attempt.Status != "in_progress",
			Started: firstSet(attempt.StartedAt, attempt.CompletedAt), Updated: firstSet(attempt.CompletedAt, attempt.StartedAt),
		}}
		if last := len(s.runs) - 1; last >= 0 && s.runs[last].Name == latest.Name && s.runs[last].App == latest.App {
			latest.Started = firstSet(s.runs[last].Started, latest.Started)
			s.runs = s.runs[:last]
		}
		s.runs = append(s.runs, latest)
	}
	return suites
}

func firstSet(a, b time.Time) time.Time {
	if a.IsZero() {
		return b
	}
	return a
}

func (s suite) has(states ...queue.CheckState) bool {
	return slices.ContainsFunc(s.runs, func(r run) bool { return slices.Contains(states, r.State) })
}

// needsProgress reports whether the runs alone leave doubt. Once all have ended, only the suite
// knows whether more are to come after a skipped one, or whether a red one is to be run again.
func (s suite) needsProgress() bool {
	return !s.has(queue.CheckPending) && s.has(queue.CheckSkipped, queue.CheckFailed, queue.CheckCancelled)
}

// awaitsRerun reports whether the suite went back to waiting after all of its runs had ended.
func (s suite) awaitsRerun() bool {
	return !s.has(queue.CheckPending) && slices.Contains([]string{"queued", "requested", "pending"}, s.progress.Status)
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

// checksOf keeps every suite's runs, since a newer success must not hide another workflow's
// failure. Only what was cancelled in favour of a newer run is left out.
func checksOf(suites []suite) []queue.Check {
	type key struct {
		name string
		app  queue.AppID
	}
	newest := map[key]CheckRunID{}
	for _, s := range suites {
		for _, r := range s.runs {
			k := key{strings.ToLower(r.Name), r.App}
			newest[k] = max(newest[k], r.id)
		}
	}
	var checks []queue.Check
	for _, s := range suites {
		state, rerun := s.state(), s.awaitsRerun()
		for _, r := range s.runs {
			if r.State == queue.CheckSkipped {
				r.Suite = state
			}
			if rerun && (r.State == queue.CheckFailed || r.State == queue.CheckCancelled) {
				r.State = queue.CheckPending
			}
			cancelled := r.State == queue.CheckCancelled || r.Suite == queue.CheckCancelled
			if !cancelled || r.id == newest[key{strings.ToLower(r.Name), r.App}] {
				checks = append(checks, r.Check)
			}
		}
	}
	return checks
}
