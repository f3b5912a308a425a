package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue/internal/belief"
	"github.com/submit-queue/submit-queue/queue/internal/rates"
	"github.com/submit-queue/submit-queue/queue/internal/schedule"
)

// failureLog holds failed runs, in the order noted.
type failureLog []failedRun

// in returns the failures that bear on a scope. The result must not be written to.
func (log failureLog) in(s scope) failureLog {
	return deleteShared(log, func(f failedRun) bool { return !f.Scope.meets(s) })
}

// of returns a head's failures in a scope, one for each run.
func (log failureLog) of(m Member, s scope) failureLog {
	var failures failureLog
	for _, f := range log {
		if f.suspects(m) && f.Scope.meets(s) && !slices.ContainsFunc(failures, func(o failedRun) bool { return o.Candidate == f.Candidate }) {
			failures = append(failures, f)
		}
	}
	return failures
}

// lastAlone returns the latest run that failed in a scope with no other suspect, or 0.
func (log failureLog) lastAlone(m Member, s scope) (last CandidateID) {
	for _, f := range log {
		if len(f.Suspects) == 1 && f.Suspects[0] == m && f.Scope.meets(s) {
			last = max(last, f.Candidate)
		}
	}
	return last
}

// suspected reports whether any of the heads is in a failure that is not explained yet.
func (log failureLog) suspected(members ...Member) bool {
	return slices.ContainsFunc(log, func(f failedRun) bool { return slices.ContainsFunc(members, f.suspects) })
}

// suspects returns the pull requests that are in any of the failures.
func (log failureLog) suspects() map[Number]bool {
	suspects := map[Number]bool{}
	for _, f := range log {
		for _, m := range f.Suspects {
			suspects[m.PR] = true
		}
	}
	return suspects
}

// earliest returns the failure that began first.
func earliest(failures []failedRun) failedRun {
	return slices.MinFunc(failures, func(a, b failedRun) int { return cmp.Compare(a.Started, b.Started) })
}

// unrelated picks failures that share no suspect, preferring small ones.
func unrelated(failures []failedRun) []failedRun {
	failures = slices.Clone(failures)
	slices.SortStableFunc(failures, func(a, b failedRun) int { return cmp.Compare(len(a.Suspects), len(b.Suspects)) })
	picked := failures[:0]
	for _, f := range failures {
		if !slices.ContainsFunc(picked, f.overlaps) {
			picked = append(picked, f)
		}
	}
	return picked
}

func (f failedRun) suspects(m Member) bool { return slices.Contains(f.Suspects, m) }

func (f failedRun) overlaps(other failedRun) bool {
	return f.Scope.meets(other.Scope) && slices.ContainsFunc(other.Suspects, f.suspects)
}

// check names the check that a failure is counted against.
func (f failedRun) check() string { return cmp.Or(string(f.Scope), f.Failure.Name) }

// covers reports whether it is a pass of all of a scope.
func (pass passedRun) covers(s scope) bool { return pass.Scope == wholeRun || pass.Scope == s }

func within(some, all []Member) bool {
	return !slices.ContainsFunc(some, func(m Member) bool { return !slices.Contains(all, m) })
}

func numbersOf(members []Member) []Number {
	var numbers []Number
	for _, m := range members {
		numbers = append(numbers, m.PR)
	}
	return numbers
}

func (m *memoryState) runLengths(d time.Duration) float64 {
	return float64(d) / float64(m.Rates.RunLength())
}

// atLeastASecond returns so many run lengths, but no less than the server needs to act.
func (m *memoryState) atLeastASecond(runLengths float64) time.Duration {
	return max(time.Second, time.Duration(runLengths*float64(m.Rates.RunLength())))
}

// greens returns when the latest runs began that were green in a scope.
func (m *memoryState) greens(s scope) []instant {
	if s == wholeRun {
		return m.Greens
	}
	return m.ByCheck[s].Greens
}

// ratesOf returns what has been learned about the runs of a scope.
func (m *memoryState) ratesOf(s scope) *rates.Learned {
	if s == wholeRun {
		return &m.Rates
	}
	return m.Rates.Of(string(s))
}

// streak numbers the spell between the starts of two green runs in which a failure began.
// The latest spell, which no green run has ended yet, is the number of greens.
func (m *memoryState) streak(f failedRun) int {
	i, _ := slices.BinarySearch(m.greens(f.Scope), f.Started+1)
	return i
}

// greenSince reports whether a green run began after a failed one did.
func (m *memoryState) greenSince(f failedRun) bool { return m.streak(f) < len(m.greens(f.Scope)) }

// conviction is the odds at which a head is ejected. They rise with the rates of breakage and of
// flakes, so that the share of good pull requests that are ejected does not.
func (m *memoryState) conviction(s scope) float64 {
	const least = 9
	learned := m.ratesOf(s)
	return max(least, learned.Breakage(0)/schedule.Doubt*(1+schedule.FlakyDoubt*learned.Flakiness()))
}

// model puts the evidence about a scope in the terms of a belief, taking flakes to be so many standard
// errors likelier than they have been. Its failures match the memory's one for one.
func (m *memoryState) model(v planView, s scope, caution float64) belief.Model {
	learned := &m.Rates
	model := belief.Model{PRs: make([]belief.PR, len(v.queue.entries))}
	// The culprits that are not caught yet count too, or a bad spell would be noticed late.
	breakage := learned.Breakage(schedule.Uncaught * float64(len(unrelated(m.Failures))))
	for i, e := range v.queue.entries {
		model.PRs[i] = belief.PR{Prior: breakage, Seed: uint64(e.PR) << 32}
		if s != wholeRun { // a bad one may as well break any other check that it touches
			model.PRs[i].Prior /= float64(max(1, len(v.scopes.touches(e.PR))))
		}
	}
	for _, pass := range m.Passes {
		if !pass.covers(s) {
			continue
		}
		for _, i := range v.queue.places(pass.Members) {
			model.PRs[i].Prior = breakage * schedule.ClashShare
		}
	}
	for _, f := range m.Failures {
		own := m.ratesOf(f.Scope)
		failure := belief.Failure{Flake: min(0.9, (own.Flakiness()+caution*own.Uncertainty())*own.Lenience(f.Failure.Name))}
		if f.Scope.meets(s) {
			failure.PRs = v.queue.places(f.Suspects)
		}
		model.Failures = append(model.Failures, failure)
	}
	return model
}

// excuse turns failures into flakes, and returns them.
func (m *memoryState) excuse(flaked func(failedRun) bool) (flakes []Evidence) {
	for _, f := range m.Failures {
		if flaked(f) {
			m.Rates.Flake(f.check())
			flakes = append(flakes, f.Evidence)
		}
	}
	m.Failures = deleteShared(m.Failures, flaked)
	return flakes
}

// spendPasses keeps some passes from standing in for a run.
func (m *memoryState) spendPasses(spent func(passedRun) bool) {
	m.Passes = slices.Clone(m.Passes)
	for i, pass := range m.Passes {
		m.Passes[i].Spent = pass.Spent || spent(pass)
	}
}
