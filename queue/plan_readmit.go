package queue

import "slices"

// The first pull request to meet an outage looks just like a bad one. Its author is told at once, but
// the ejection stays unconfirmed until a green run shows that CI still worked. If a probe is red
// before that, the pull request is readmitted.

// unconfirmedEjection is an ejection with no green run begun since the head first failed.
type unconfirmedEjection struct {
	Member
	// Since is when it had joined the queue.
	Since instant `json:"since"`
	// Check is the one that it was ejected for.
	Check string `json:"check"`
	// Started is when its first failed run began.
	Started instant `json:"started"`
}

// noteEjection learns from an ejection, and remembers it if it is unconfirmed.
func (m *memoryState) noteEjection(c culprit, sc scopes) {
	first, last := earliest(c.failures), c.failures[len(c.failures)-1]
	m.Rates.Eject(last.check())
	if !m.greenSince(first) {
		m.Unconfirmed = &unconfirmedEjection{Member: c.Member, Since: c.since, Check: last.check(), Started: first.Started}
	}

	// Should the head come back, it starts afresh.
	if sc.scoped() {
		m.spendPasses(func(pass passedRun) bool { return slices.Contains(pass.Members, c.Member) })
	}
	m.Passes = slices.Clone(m.Passes)
	for i, pass := range m.Passes {
		m.Passes[i].Members = deleteShared(pass.Members, func(o Member) bool { return o == c.Member })
	}
	m.Failures = deleteShared(m.Failures, func(f failedRun) bool { return f.suspects(c.Member) })
}

// confirmEjection takes in a run that began at started, and was green in a scope.
func (l *learner) confirmEjection(s scope, started instant) {
	if e := l.memory.Unconfirmed; e != nil && l.scopes.scopeOf(e.Check) == s && e.Started < started {
		l.memory.Unconfirmed = nil
	}
}

// readmit withdraws the unconfirmed ejection, if there is one, and what was learned from it. It
// returns the entry to put back, unless that is queued already.
func (m *memoryState) readmit(queue waitlist) (back []Entry) {
	e := m.Unconfirmed
	if e == nil {
		return nil
	}
	if !queue.queued(e.Member) {
		back = []Entry{{Member: e.Member, Since: e.Since.time()}}
	}
	m.Rates.Acquit(e.Check)
	m.Unconfirmed = nil
	return back
}

// confirmationDue reports whether an unconfirmed ejection calls for a probe. A candidate that is
// likely to pass will do instead, until something else fails.
func (j *judge) confirmationDue() bool {
	m := &j.memory
	switch {
	case m.Unconfirmed == nil:
		return false
	case len(j.queue.entries) == 0 && m.Health.Setbacks > 0:
		return false // probes come out void, and an idle queue would repeat them for ever
	default:
		s := j.scopes.scopeOf(m.Unconfirmed.Check)
		return j.frozen || !j.landingLikely(s) ||
			slices.ContainsFunc(m.Failures, func(f failedRun) bool { return f.Scope.meets(s) && !j.memory.greenSince(f) })
	}
}
