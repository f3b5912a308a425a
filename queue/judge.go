package queue

import (
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/inputs"
	"github.com/submit-queue/submit-queue/internal/wildcard"
)

// Run is what is known of a candidate's CI run.
type Run struct {
	// Checks are all that have reported on its commit.
	Checks []Check
	// HeadChecks are all that have reported on its pull requests' heads.
	HeadChecks []Check
	Started    time.Time
	// Stirred is when any check was last seen to be busy or to change.
	Stirred time.Time
}

// Outcome is the reading of a run.
type Outcome struct {
	State CandidateState
	// Checks has one result for each required check.
	Checks []Check
	// Failure is set when it failed, and Fault when it is void.
	Failure Check
	Fault   *Blocker
	// Deadline is when a run that is still going must be read again.
	Deadline time.Time
}

// Judge reads a run. Only named checks count, an absent one is pending, and the first failure
// ends the run. A run that was cancelled, never started or skipped its work is void.
func (g Gate) Judge(run Run) Outcome {
	required := g.QueueChecks()
	if len(required) == 0 {
		return Outcome{State: CandidateVoid, Fault: &Blocker{Kind: FaultNoChecks}}
	}
	// The branch's other required checks may run on pull requests only, but count if they run here.
	for _, rc := range g.branchChecks() {
		if slices.ContainsFunc(run.Checks, rc.matches) {
			required = withCheck(required, rc)
		}
	}
	t := g.tally(required, run.Checks)
	out := Outcome{State: CandidateRunning, Checks: t.results()}
	void := func(kind BlockerKind, checks []Check) Outcome {
		out.State, out.Fault = CandidateVoid, &Blocker{Kind: kind, Names: names(checks), URL: checks[0].URL}
		return out
	}
	if failed := inState(out.Checks, CheckFailed); len(failed) > 0 {
		out.State, out.Failure = CandidateFailed, failed[0]
		return out
	}
	if cancelled := inState(out.Checks, CheckCancelled); len(cancelled) > 0 {
		return void(FaultCancelled, cancelled)
	}
	if waiting := inState(out.Checks, CheckPending); len(waiting) > 0 {
		// The rest have passed, and wait only for the end of their workflow runs.
		pending := inState(results(t.required, ignoringTwins(t.reported)), CheckPending)
		begun := slices.IndexFunc(pending, func(c Check) bool { return !c.Started.IsZero() && !c.Queued })
		out.Deadline = run.Started.Add(g.Rules.Checks.Timeout)
		// A summary job appears only after the jobs that it needs, so any busy check is a sign of life.
		silent := begun < 0 && !slices.ContainsFunc(t.reported, Check.unsettled)
		if quiet := later(run.Started, run.Stirred).Add(g.Rules.Checks.StartTimeout); silent && quiet.Before(out.Deadline) {
			out.Deadline = quiet
		}
		switch {
		case g.Now.Before(out.Deadline):
			out.Deadline = earlier(out.Deadline, t.settles)
			return out
		case len(pending) == 0:
			return void(FaultUnfinished, waiting)
		case begun < 0:
			return void(FaultNotStarted, pending)
		}
		// A check that began and hangs may be the pull request's doing.
		out.State, out.Failure = CandidateFailed, pending[begun]
		return out
	}
	if dodged := slices.DeleteFunc(inState(out.Checks, CheckSkipped), func(c Check) bool { return !ran(c.Name, run.HeadChecks) }); len(dodged) > 0 {
		return void(FaultSkipped, dodged)
	}
	if len(inState(out.Checks, CheckSucceeded)) == 0 {
		return void(FaultSkipped, out.Checks)
	}
	out.State = CandidatePassed
	return out
}

// QueueChecks lists the checks that must pass on a candidate. A name may be a pattern.
func (g Gate) QueueChecks() []RequiredCheck {
	if len(g.Rules.Checks.Queue) == 0 {
		return g.branchChecks()
	}
	return g.pinned(g.Rules.Checks.Queue)
}

// Watches reports whether a check of this name can bear on any verdict. Any can on a pattern,
// which waits for the end of the CI that reports it.
func (g Gate) Watches(name string) bool {
	return slices.ContainsFunc(slices.Concat(g.QueueChecks(), g.headChecks(true, nil)), func(rc RequiredCheck) bool {
		return strings.EqualFold(rc.Name, name) || g.isPattern(rc)
	})
}

// headChecks lists the checks that must pass on a head. Each of the branch's required checks is
// enforced somewhere: here, unless it is enforced on the very commit that GitHub will judge.
// With no record, it lists all that any head may need.
func (g Gate) headChecks(judgedOnHead bool, r *Record) []RequiredCheck {
	required := g.QueueChecks()
	if g.Rules.Checks.PullRequest != nil {
		required = g.pinned(g.Rules.Checks.PullRequest)
	}
	if lists := inputs.Of(g.Rules.Checks); r != nil && lists.Any() {
		// A workflow's path filter keeps it from starting on a change to none of its own inputs.
		required = slices.DeleteFunc(slices.Clone(required), func(rc RequiredCheck) bool {
			started := slices.ContainsFunc(r.Checks, func(c Check) bool { return rc.matches(c) || c.fits(rc.Name) })
			return !lists.Lists(rc.Name, r.Change.Files...) && (!started || !lists.Reads(rc.Name, r.Change.Files...))
		})
	}
	for _, rc := range g.protectedOnHead(judgedOnHead) {
		required = withCheck(required, rc)
	}
	return required
}

// protectedOnHead lists those of the branch's required checks that no candidate can pass in a head's place.
func (g Gate) protectedOnHead(judgedOnHead bool) []RequiredCheck {
	onCandidate := g.QueueChecks()
	return slices.DeleteFunc(g.branchChecks(), func(rc RequiredCheck) bool { return !judgedOnHead && slices.Contains(onCandidate, rc) })
}

// branchChecks lists the branch's required checks, our own aside.
func (g Gate) branchChecks() []RequiredCheck {
	return slices.DeleteFunc(slices.Clone(g.Protection.Checks), isOurs)
}

// RequiresOurCheck reports whether the branch requires our own check.
func (p Protection) RequiresOurCheck() bool { return slices.ContainsFunc(p.Checks, isOurs) }

func isOurs(rc RequiredCheck) bool { return strings.EqualFold(rc.Name, CheckName) }

// pinned gives each name the App that the branch pins it to, if any.
func (g Gate) pinned(names []string) []RequiredCheck {
	var required []RequiredCheck
	for _, name := range names {
		before := len(required)
		for _, rc := range g.Protection.Checks {
			if strings.EqualFold(rc.Name, name) {
				required = withCheck(required, rc)
			}
		}
		if len(required) == before {
			required = append(required, RequiredCheck{Name: name})
		}
	}
	return required
}

func withCheck(required []RequiredCheck, rc RequiredCheck) []RequiredCheck {
	if slices.Contains(required, rc) {
		return required
	}
	return append(slices.Clip(required), rc)
}

func (rc RequiredCheck) matches(c Check) bool {
	return strings.EqualFold(rc.Name, c.Name) && (rc.App == 0 || rc.App == c.App)
}

// severity orders the results that share a name, since all of them must pass.
var severity = map[CheckState]int{
	CheckSkipped: 1, CheckNeutral: 2, CheckSucceeded: 3, CheckPending: 4, CheckCancelled: 5, CheckFailed: 6,
}

// results gives the one result of each required check.
func results(required []RequiredCheck, reported []Check) []Check {
	all := make([]Check, len(required))
	for i, rc := range required {
		worst := 0
		all[i] = Check{Name: rc.Name, State: CheckPending}
		for _, c := range reported {
			if !rc.matches(c) {
				continue
			}
			// A job is also skipped when one that it needs has failed.
			if c.State == CheckSkipped && c.Suite != CheckSucceeded {
				c.State = c.Suite
			}
			if severity[c.State] == 0 || c.awaitsTwins() {
				c.State = CheckPending
			}
			if severity[c.State] > worst {
				all[i], worst = c, severity[c.State]
			}
		}
	}
	return all
}

// awaitsTwins reports whether a job has passed in a run that may still add another of its name.
func (c Check) awaitsTwins() bool {
	return c.Suite == CheckPending && (c.State == CheckSucceeded || c.State == CheckNeutral)
}

// unsettled reports whether the check or its suite is still going.
func (c Check) unsettled() bool { return c.State == CheckPending || c.Suite == CheckPending }

// ignoringTwins gives the checks as they would stand if no more jobs were to come.
func ignoringTwins(checks []Check) []Check {
	checks = slices.Clone(checks)
	for i, c := range checks {
		if c.awaitsTwins() {
			checks[i].Suite = ""
		}
	}
	return checks
}

// ran reports whether a job that was skipped under this name did its work among these checks.
func ran(name string, checks []Check) bool {
	legs := expression.ReplaceAllString(name, "*")
	return slices.ContainsFunc(checks, func(c Check) bool {
		return (strings.EqualFold(c.Name, name) || legs != name && wildcard.Match(legs, c.Name)) && c.State != CheckSkipped
	})
}

func inState(checks []Check, states ...CheckState) []Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return !slices.Contains(states, c.State) })
}

func names(checks []Check) []string {
	all := make([]string, len(checks))
	for i, c := range checks {
		all[i] = c.Name
	}
	return all
}
