package proof

import (
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// Reading is a run as a checklist makes it out.
type Reading struct {
	queue.Outcome
	// Needs is for the planner. It is empty unless the checks have inputs of their own.
	Needs []queue.Need
	// Results are for the book. They lack where they ran.
	Results []Result
	// Misfired says that sparing checks may have spoilt the run, so that the next should spare none.
	Misfired bool
}

// Judge reads a run by a checklist of this scope, and waits only for the checks that it awaits.
func (s *Scope) Judge(list *Checklist, run queue.Run) Reading {
	var r Reading
	var awaited []string
	var going []queue.Outcome
	var skipped bool
	for _, item := range list.Items {
		out := s.judge(excuseSkips(run, func(queue.Check) bool { return item.Standing != Run }), false, item.Check)
		skipped = skipped || item.Standing == Run && slices.ContainsFunc(out.Checks, isSkip)
		// CI that does not ask runs everything, and its failure undoes a proof. A timeout does not.
		failed := out.State == queue.CandidateFailed && (item.awaited() || out.Failure.State == queue.CheckFailed)
		if result, ok := resultOf(out, s.conditions.Now); ok && s.Reuses() && (item.Standing == Run || failed) {
			result.Check, result.Fingerprint = item.Check, item.Fingerprint
			r.Results = append(r.Results, result)
		}
		// If jobs fail when they are told to skip, each run would undo the proof that the last one gave.
		r.Misfired = r.Misfired || failed && (item.Standing == Proved || item.Reports)
		if s.ByCheck() && (item.Standing == Run || item.Standing == LeftOut || item.Reports && failed) {
			r.Needs = append(r.Needs, needOf(item, out))
		}
		if item.awaited() {
			awaited = append(awaited, item.Check)
		}
		if item.Standing == Run && out.State == queue.CandidateRunning {
			going = append(going, out)
		}
	}
	r.Outcome = s.together(list, run, awaited)
	passed := r.State == queue.CandidatePassed
	switch {
	case len(list.Spared()) > 0 && (passed && skipped || r.Fault != nil && r.Fault.Kind == queue.FaultSkipped):
		// A job is also skipped if one that it needs is, and a neutral end passes only beside a success.
		r.State, r.Fault, r.Misfired = queue.CandidateVoid, nil, true
	case passed && list.Has(LeftOut):
		r.State = queue.CandidatePartial
	case r.State == queue.CandidateFailed && s.ByCheck() && s.Reuses() && len(going) > 0:
		// The other checks may still prove what the culprit's neighbours need.
		next := slices.MinFunc(going, func(a, b queue.Outcome) int { return a.Deadline.Compare(b.Deadline) })
		r.State, r.Deadline = queue.CandidateRunning, next.Deadline
	}
	for i, need := range r.Needs { // a skip or a neutral end that the run as a whole may have
		if need.State == queue.NeedRunning && (r.State == queue.CandidatePassed || r.State == queue.CandidatePartial) {
			r.Needs[i].State = queue.NeedPassed
		}
	}
	return r
}

func isSkip(c queue.Check) bool { return c.State == queue.CheckSkipped }

// excuseSkips takes some skips at their word. Any other shares the fate of its workflow, since it may
// be due to another job's failure.
func excuseSkips(run queue.Run, excused func(queue.Check) bool) queue.Run {
	run.Checks = slices.Clone(run.Checks)
	for i, c := range run.Checks {
		if isSkip(c) && excused(c) {
			run.Checks[i].Suite = queue.CheckSucceeded
		}
	}
	return run
}

// together gives the outcome of the awaited checks. One that only has to report may be skipped.
func (s *Scope) together(list *Checklist, run queue.Run, awaited []string) queue.Outcome {
	if len(awaited) == 0 {
		return queue.Outcome{State: queue.CandidatePassed}
	}
	onlyReports := func(c queue.Check) bool {
		return slices.ContainsFunc(list.Items, func(i Item) bool { return i.Reports && strings.EqualFold(i.Check, c.Name) })
	}
	run.HeadChecks = slices.DeleteFunc(slices.Clone(run.HeadChecks), onlyReports)
	out := s.judge(excuseSkips(run, onlyReports), true, awaited...)
	if out.Fault != nil && out.Fault.Kind == queue.FaultSkipped && !list.Has(Run) {
		out.State, out.Fault = queue.CandidatePassed, nil
	}
	if out.State == queue.CandidatePassed {
		out.Checks = slices.DeleteFunc(out.Checks, onlyReports)
	}
	return out
}

func needOf(item Item, out queue.Outcome) queue.Need {
	need := queue.Need{Check: item.Check, State: queue.NeedRunning}
	switch {
	case item.Standing == LeftOut:
		need.State = queue.NeedLeftOut
	case out.State == queue.CandidateFailed:
		need.State, need.Failure = queue.NeedFailed, out.Failure
	case out.State == queue.CandidatePassed:
		need.State = queue.NeedPassed
	}
	return need
}
