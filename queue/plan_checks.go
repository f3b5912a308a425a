package queue

import (
	"cmp"
	"maps"
	"slices"
)

// Where checks have inputs of their own, evidence belongs to one check and to the heads that touch it.

// scope is the check that some evidence is about.
type scope string

// wholeRun is the scope of evidence about all the checks at once.
const wholeRun scope = ""

func (s scope) meets(other scope) bool { return s == other || s == wholeRun || other == wholeRun }

// scoped reports whether the checks have inputs of their own.
func (p *planner) scoped() bool { return len(p.Checks) > 0 }

// scopeOf returns the scope of a check. One whose inputs are unknown reads everything.
func (p *planner) scopeOf(check string) scope {
	if slices.Contains(p.Checks, check) {
		return scope(check)
	}
	return wholeRun
}

// touches returns the checks whose inputs a pull request changes.
func (p *planner) touches(pr Number) []string {
	known := p.memory.Touches
	if _, queued := p.place[pr]; queued {
		known = p.Touches
	}
	if checks, ok := known[pr]; ok {
		return checks
	}
	return p.Checks
}

// reads reports whether a head touches a scope.
func (p *planner) reads(s scope, m Member) bool {
	return s == wholeRun || slices.Contains(p.touches(m.PR), string(s))
}

// readBy returns those of the members that touch a scope.
func (p *planner) readBy(s scope, members []Member) (read []Member) {
	for _, m := range members {
		if p.reads(s, m) {
			read = append(read, m)
		}
	}
	return read
}

// touchedBy returns the checks that any of the members touches.
func (p *planner) touchedBy(members []Member) []string {
	return deleteShared(p.Checks, func(check string) bool {
		return !slices.ContainsFunc(members, func(m Member) bool { return slices.Contains(p.touches(m.PR), check) })
	})
}

// onlyAdds reports whether a check reads the same in a run on an earlier tip as it would in the run's
// queued members on this one.
func (p *planner) onlyAdds(s scope, base int, members []Member) bool {
	if base < p.memory.Moves[0].Height || slices.ContainsFunc(members, func(m Member) bool { return p.reads(s, m) && p.gone(m) }) {
		return false
	}
	lacks := func(m Member) bool { return p.reads(s, m) && !slices.Contains(members, m) }
	return !slices.ContainsFunc(p.memory.Moves, func(move tipMove) bool {
		return move.Height > base && (len(move.Batch) == 0 || slices.ContainsFunc(move.Batch, lacks))
	})
}

// has reports whether one of its checks is in a state.
func (n *planNode) has(state NeedState) bool {
	return slices.ContainsFunc(n.Needs, func(need Need) bool { return need.State == state })
}

// failedCheck names the queue's check that its Failure belongs to, which may be a pattern.
func (n *planNode) failedCheck() string {
	for _, need := range n.Needs {
		if need.State == NeedFailed {
			return need.Check
		}
	}
	return n.Failure.Name
}

// check names the check that a failure is counted against.
func (f failedRun) check() string { return cmp.Or(string(f.Scope), f.Failure.Name) }

// itemized reports whether its Needs say all about its checks.
func (n *planNode) itemized() bool { return len(n.Needs) > 0 || n.NoRun }

// ranAll reports whether a candidate had a run of every check.
func (p *planner) ranAll(n *planNode) bool {
	return !n.itemized() || !n.NoRun && len(n.Needs) >= len(p.Checks) && !n.has(NeedLeftOut)
}

// awaits reports whether a candidate's run has yet to give a result in a scope.
func (n *planNode) awaits(s scope) bool {
	return n.running() && (!n.itemized() || slices.ContainsFunc(n.Needs, func(need Need) bool {
		return need.State == NeedRunning && s.meets(scope(need.Check))
	}))
}

// noteChecks takes in the results of a candidate's checks as they come.
func (p *planner) noteChecks(n *planNode) {
	if !p.scoped() || !n.itemized() || n.Purpose == PurposeTry {
		return
	}
	for _, check := range p.Checks {
		if slices.Contains(p.memory.Heard[n.ID], check) {
			continue
		}
		i := slices.IndexFunc(n.Needs, func(need Need) bool { return need.Check == check })
		switch s := scope(check); {
		case i < 0 && len(p.readBy(s, n.members)) > 0: // an earlier run has proved it
			p.notePass(n, s)
		case i >= 0 && n.Needs[i].State == NeedPassed:
			p.noteGreenCheck(n, check)
			p.notePass(n, s)
		case i >= 0 && n.Needs[i].State == NeedFailed && n.Purpose == PurposeBatch:
			p.noteFailure(n, s, n.Needs[i].Failure)
		default:
			continue
		}
		p.news = true
		p.memory.Heard = withKey(p.memory.Heard, n.ID, append(slices.Clip(p.memory.Heard[n.ID]), check))
	}
}

// noteGreenCheck records that a check has really run, and passed.
func (p *planner) noteGreenCheck(n *planNode, check string) {
	m := &p.memory
	m.Rates.PassCheck(check)
	m.ByCheck = withKey(m.ByCheck, scope(check), checkHealth{
		Greens: withGreen(m.ByCheck[scope(check)].Greens, instantOf(n.Started), mostCheckGreenTimes),
		Ended:  max(m.ByCheck[scope(check)].Ended, p.ended(n)),
	})
	p.confirmEjection(scope(check), instantOf(n.Started))
}

// rememberChecks keeps what later decisions must know of the checks, given the candidates that stay.
func (p *planner) rememberChecks(kept []*planNode) {
	m := &p.memory
	var members []Member
	heard := map[CandidateID][]string{}
	for _, n := range kept {
		members = append(members, n.members...)
		if checks := m.Heard[n.ID]; checks != nil {
			heard[n.ID] = checks
		}
	}
	m.Heard = heard
	m.Ejected = deleteShared(m.Ejected, func(e Member) bool { return p.queued(e) || !slices.Contains(members, e) })
	m.ByCheck = maps.Clone(m.ByCheck)
	maps.DeleteFunc(m.ByCheck, func(s scope, _ checkHealth) bool { return p.scopeOf(string(s)) == wholeRun })
	if !p.scoped() {
		m.Touches = nil
		return
	}
	for _, s := range p.decision.Start {
		members = append(members, s.Batch...)
	}
	for _, move := range m.Moves {
		members = append(members, move.Batch...)
	}
	touches := make(map[Number][]string, len(members))
	for _, member := range members {
		touches[member.PR] = slices.Clone(p.touches(member.PR))
	}
	m.Touches = touches
}

// withKey returns a new map that has one more key.
func withKey[K comparable, V any](shared map[K]V, key K, value V) map[K]V {
	own := make(map[K]V, len(shared)+1)
	maps.Copy(own, shared)
	own[key] = value
	return own
}
