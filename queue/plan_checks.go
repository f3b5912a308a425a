package queue

import (
	"maps"
	"slices"
)

// Where checks have inputs of their own, evidence belongs to one check and to the heads that touch it.

// scope is the check that some evidence is about.
type scope string

// wholeRun is the scope of evidence about all the checks at once.
const wholeRun scope = ""

func (s scope) meets(other scope) bool { return s == other || s == wholeRun || other == wholeRun }

// scopes knows which pull requests touch which checks.
type scopes struct {
	checks []string
	// place has the queued pull requests. The snapshot says what those touch, and the memory what the others do.
	place              map[Number]int
	ofQueued, ofOthers map[Number][]string
}

// scoped reports whether the checks have inputs of their own.
func (sc scopes) scoped() bool { return len(sc.checks) > 0 }

// scopeOf returns the scope of a check. One whose inputs are unknown reads everything.
func (sc scopes) scopeOf(check string) scope {
	if slices.Contains(sc.checks, check) {
		return scope(check)
	}
	return wholeRun
}

// touches returns the checks whose inputs a pull request changes.
func (sc scopes) touches(pr Number) []string {
	known := sc.ofOthers
	if _, queued := sc.place[pr]; queued {
		known = sc.ofQueued
	}
	if checks, ok := known[pr]; ok {
		return checks
	}
	return sc.checks
}

// reads reports whether a head touches a scope.
func (sc scopes) reads(s scope, m Member) bool {
	return s == wholeRun || slices.Contains(sc.touches(m.PR), string(s))
}

// readBy returns those of the members that touch a scope.
func (sc scopes) readBy(s scope, members []Member) (read []Member) {
	for _, m := range members {
		if sc.reads(s, m) {
			read = append(read, m)
		}
	}
	return read
}

// touchedBy returns the checks that any of the members touches.
func (sc scopes) touchedBy(members []Member) []string {
	return deleteShared(sc.checks, func(check string) bool {
		return !slices.ContainsFunc(members, func(m Member) bool { return slices.Contains(sc.touches(m.PR), check) })
	})
}

// ranAll reports whether a candidate had a run of every check.
func (sc scopes) ranAll(n *planNode) bool {
	return !n.itemized() || !n.NoRun && len(n.Needs) >= len(sc.checks) && !n.has(NeedLeftOut)
}

// noteChecks takes in the results of a candidate's checks as they come.
func (l *learner) noteChecks(n *planNode) {
	if !l.scopes.scoped() || !n.itemized() || n.Purpose == PurposeTry {
		return
	}
	for _, check := range l.scopes.checks {
		if slices.Contains(l.memory.Heard[n.ID], check) {
			continue
		}
		i := slices.IndexFunc(n.Needs, func(need Need) bool { return need.Check == check })
		switch s := scope(check); {
		case i < 0 && len(l.scopes.readBy(s, n.members)) > 0: // an earlier run has proved it
			l.notePass(n, s)
		case i >= 0 && n.Needs[i].State == NeedPassed:
			l.noteGreenCheck(n, check)
			l.notePass(n, s)
		case i >= 0 && n.Needs[i].State == NeedFailed && n.Purpose == PurposeBatch:
			l.noteFailure(n, s, n.Needs[i].Failure)
		default:
			continue
		}
		l.news = true
		l.memory.Heard = withKey(l.memory.Heard, n.ID, append(slices.Clip(l.memory.Heard[n.ID]), check))
	}
}

// noteGreenCheck records that a check has really run, and passed.
func (l *learner) noteGreenCheck(n *planNode, check string) {
	m := l.memory
	m.Rates.PassCheck(check)
	m.ByCheck = withKey(m.ByCheck, scope(check), checkHealth{
		Greens: withGreen(m.ByCheck[scope(check)].Greens, instantOf(n.Started), mostCheckGreenTimes),
		Ended:  max(m.ByCheck[scope(check)].Ended, l.ended(n)),
	})
	l.confirmEjection(scope(check), instantOf(n.Started))
}

// rememberChecks keeps what later decisions must know of the checks, given the candidates that stay or start.
func (m *memoryState) rememberChecks(v planView, kept planTree, started []Start) {
	var members []Member
	heard := map[CandidateID][]string{}
	for _, n := range kept {
		members = append(members, n.members...)
		if checks := m.Heard[n.ID]; checks != nil {
			heard[n.ID] = checks
		}
	}
	m.Heard = heard
	m.Ejected = deleteShared(m.Ejected, func(e Member) bool { return v.queue.queued(e) || !slices.Contains(members, e) })
	m.ByCheck = maps.Clone(m.ByCheck)
	maps.DeleteFunc(m.ByCheck, func(s scope, _ checkHealth) bool { return v.scopes.scopeOf(string(s)) == wholeRun })
	if !v.scopes.scoped() {
		m.Touches = nil
		return
	}
	for _, s := range started {
		members = append(members, s.Batch...)
	}
	for _, move := range m.Moves {
		members = append(members, move.Batch...)
	}
	touches := make(map[Number][]string, len(members))
	for _, member := range members {
		touches[member.PR] = slices.Clone(v.scopes.touches(member.PR))
	}
	m.Touches = touches
}
