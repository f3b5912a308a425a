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

// noteEjection remembers an ejection for these failures, if it is unconfirmed.
func (p *planner) noteEjection(e Entry, failures []failedRun) {
	first, last := earliest(failures), failures[len(failures)-1]
	if p.greenSince(first) {
		return
	}
	p.memory.Unconfirmed = &unconfirmedEjection{
		Member: e.Member, Since: instantOf(e.Since), Check: last.check(), Started: first.Started,
	}
}

// confirmEjection takes in a run that began at started, and was green in a scope.
func (p *planner) confirmEjection(s scope, started instant) {
	if e := p.memory.Unconfirmed; e != nil && p.scopeOf(e.Check) == s && e.Started < started {
		p.memory.Unconfirmed = nil
	}
}

// readmit withdraws the unconfirmed ejection, if there is one, and what was learned from it.
func (p *planner) readmit() {
	e := p.memory.Unconfirmed
	if e == nil {
		return
	}
	if !p.queued(e.Member) {
		p.decision.Readmit = append(p.decision.Readmit, Entry{Member: e.Member, Since: e.Since.time()})
	}
	p.memory.Rates.Acquit(e.Check)
	p.memory.Unconfirmed = nil
}

// confirmationDue reports whether an unconfirmed ejection calls for a probe. A candidate that is
// likely to pass will do instead, until something else fails.
func (p *planner) confirmationDue() bool {
	m := &p.memory
	switch {
	case m.Unconfirmed == nil:
		return false
	case len(p.queue) == 0 && m.Health.Setbacks > 0:
		return false // probes come out void, and an idle queue would repeat them for ever
	default:
		s := p.scopeOf(m.Unconfirmed.Check)
		return p.Frozen || !p.landingLikely(s) ||
			slices.ContainsFunc(m.Failures, func(f failedRun) bool { return f.Scope.meets(s) && !p.greenSince(f) })
	}
}
