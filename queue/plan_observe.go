package queue

import "slices"

// noteTime records the arrivals, and how often the oldest entry has been passed.
func (m *memoryState) noteTime(s Snapshot) {
	known, now := m.LastArrival, instantOf(s.Now)
	for _, e := range s.Entries {
		if since := instantOf(e.Since); since > known && since <= now {
			m.Rates.Arrive(max(0, since.sub(m.LastArrival)))
			m.LastArrival = max(m.LastArrival, since)
		}
	}
	m.Clock = max(m.Clock, m.LastArrival)
	oldest := Number(0)
	if len(s.Entries) > 0 {
		oldest = s.Entries[0].PR
	}
	landed := slices.ContainsFunc(s.Candidates, func(c Candidate) bool { return c.State == CandidateLanded })
	switch {
	case m.Oldest != oldest:
		m.Oldest, m.Overtaken = oldest, 0
	case landed && oldest != 0:
		m.Overtaken++
	}
}

// noteMoves records the landings, and any other move of the branch. It reports whether there was one.
func (m *memoryState) noteMoves(s Snapshot, sc scopes) (moved bool) {
	untested := m.Health.Green == 0
	move := func(to SHA, batch []Member, inherits bool) {
		height := 1
		if len(m.Moves) > 0 {
			last := m.Moves[len(m.Moves)-1]
			if last.Commit == to {
				return
			}
			height = last.Height + 1
			if untested && m.Health.mayRepair(sc, batch) {
				m.Health.Barrier = s.NextID // the tip that is left may have been broken
			}
		}
		m.Moves = appendBounded(m.Moves, tipMove{height, to, slices.Clone(batch)}, mostTipMoves)
		old := m.Health
		m.Health = tipHealth{Barrier: old.Barrier, Recovered: old.Recovered, Broken: old.Broken}
		if inherits && old.Broken == nil {
			// The checks that ran have passed, and the others read what they did before.
			m.Health.Green = old.Green
			if old.Green == 0 {
				m.Health.Proved = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.Proved, sc.touchedBy(batch)))))
			}
		}
		moved = true
	}
	for _, c := range s.Candidates {
		if c.State != CandidateLanded || m.Moves.height(c.Commit) > 0 && m.Moves.landedAt(c.Batch...) > 0 {
			continue
		}
		move(c.Parent, nil, false)
		move(c.Commit, c.Batch, sc.scoped() || c.NoRun)
		for range c.Batch {
			m.Rates.Land()
		}
	}
	move(s.Tip, nil, false)
	return moved
}

// mayRepair reports whether a move changes what a check reads that the tip is not known to pass.
func (h *tipHealth) mayRepair(sc scopes, batch []Member) bool {
	return !sc.scoped() || len(batch) == 0 || slices.ContainsFunc(sc.touchedBy(batch), func(check string) bool {
		return !slices.Contains(h.Proved, check)
	})
}

// learner writes the results of runs into the memory.
type learner struct {
	planView
	memory     *memoryState
	now        instant
	unverified bool
	lessons
}

// lessons is what the results mean beyond the memory.
type lessons struct {
	// news says that there was a result.
	news bool
	// flakes are the failures that the results excuse.
	flakes []Evidence
}

// learn takes in the results that no earlier decision has.
func (l *learner) learn(tip SHA) lessons {
	for _, n := range l.tree {
		if slices.Contains(l.memory.Noted, n.ID) {
			continue
		}
		l.noteChecks(n)
		if n.State != CandidateRunning {
			l.noteEnd(n)
		}
	}
	l.noteTipRun(tip)
	if !l.unverified {
		l.memory.Health.Verified = false
	}
	return l.lessons
}

func (l *learner) noteEnd(n *planNode) {
	m := l.memory
	l.news = true
	m.TryWasLast = n.Purpose == PurposeTry
	// A landed candidate that carried another may not have passed itself.
	green := n.State == CandidatePassed || n.State == CandidatePartial || n.State == CandidateLanded && !l.tree.carriesLanded(n)
	switch {
	case n.Purpose == PurposeTry:
		return
	case n.NoRun:
	case green:
		l.noteGreen(n)
	case n.State == CandidateFailed:
		m.Rates.Red.Add(n.Ended.Sub(n.Started))
	}
	switch {
	case n.Purpose == PurposeProbe:
		l.noteProbe(n)
	case n.State == CandidatePassed:
		l.notePass(n, wholeRun)
	case n.State == CandidateFailed && !slices.Contains(m.Heard[n.ID], n.failedCheck()):
		l.noteFailure(n, l.scopes.scopeOf(n.failedCheck()), n.Failure)
	}
}

// noteGreen learns from a run in which nothing failed.
func (l *learner) noteGreen(n *planNode) {
	m := l.memory
	m.Rates.Pass()
	m.Rates.Green.Add(n.Ended.Sub(n.Started))
	m.Greens = withGreen(m.Greens, instantOf(n.Started), mostGreenTimes)
	l.confirmEjection(wholeRun, instantOf(n.Started))
	if !n.itemized() {
		for _, check := range l.scopes.checks {
			l.noteGreenCheck(n, check)
		}
	}
}

// withGreen returns the latest of some times, with one more in its place.
func withGreen(greens []instant, started instant, limit int) []instant {
	at, _ := slices.BinarySearch(greens, started)
	greens = slices.Insert(slices.Clone(greens), at, started)
	return greens[max(0, len(greens)-limit):]
}

// noteTipRun credits the tip with the green run that landed it.
func (l *learner) noteTipRun(tip SHA) {
	h := &l.memory.Health
	for _, n := range l.tree {
		if n.State == CandidateLanded && n.Commit == tip && l.scopes.ranAll(n) && h.Green < l.ended(n) {
			if h.Broken != nil {
				h.Barrier, h.Recovered = n.ID, n.ID
			}
			*h = tipHealth{Green: l.ended(n), Barrier: h.Barrier, Recovered: h.Recovered}
		}
	}
}

func (l *learner) ended(n *planNode) instant {
	if n.Ended.IsZero() {
		return l.now
	}
	return instantOf(n.Ended)
}

// notePass records a green run, or one green check of it. It excuses the failures of what it tested.
func (l *learner) notePass(n *planNode, s scope) {
	pass := passedRun{Base: n.base, Members: l.scopes.readBy(s, n.members), Scope: s}
	if len(pass.Members) == 0 {
		return
	}
	others := deleteShared(l.memory.Passes, func(o passedRun) bool {
		return s != wholeRun && o.Scope == s && o.Base <= pass.Base && slices.Equal(o.Members, pass.Members)
	})
	l.memory.Passes = appendBounded(others, pass, mostPassedRuns+mostCheckPasses*len(l.scopes.checks))
	excused := l.memory.excuse(func(f failedRun) bool {
		return pass.covers(f.Scope) && within(f.Suspects, pass.Members) && len(l.beyond(f, pass)) == 0
	})
	l.flakes = append(l.flakes, excused...)
}

func (l *learner) noteFailure(n *planNode, s scope, check Check) {
	m := l.memory
	switch {
	case m.Health.Broken != nil:
		if n.current {
			m.Health.noRepair(n.members)
		}
	case n.ID < m.Health.Recovered: // it began on the broken branch
	default:
		if len(l.scopes.readBy(s, n.members)) == 0 {
			s = wholeRun // it was needed, so it reads more than we were told
		}
		suspects := l.scopes.readBy(s, n.members)
		m.Failures = append(slices.Clip(m.Failures), failedRun{
			Evidence: n.evidence(check, suspects),
			Scope:    s,
			Base:     n.base,
			Started:  instantOf(n.Started),
			Ended:    l.ended(n),
			Suspects: suspects,
		})
		if l.scopes.scoped() {
			m.spendPasses(func(pass passedRun) bool {
				return pass.Scope.meets(s) && slices.Equal(l.placesIn(s, pass.Members), l.placesIn(s, suspects))
			})
		}
	}
}

// noRepair records that the members, tested together, did not repair the tip.
func (h *tipHealth) noRepair(members []Member) {
	list := &h.Batched
	if len(members) == 1 {
		list = &h.Alone
	}
	for _, m := range members {
		if !slices.Contains(*list, m) {
			*list = append(slices.Clip(*list), m)
		}
	}
}

func (l *learner) noteProbe(n *planNode) {
	m, h := l.memory, &l.memory.Health
	if !l.speaksForTip(n) {
		return
	}
	switch n.State {
	case CandidatePassed:
		if h.Broken != nil {
			h.Recovered = n.ID
		}
		*h = tipHealth{Green: l.ended(n), Barrier: n.ID, Recovered: h.Recovered, Verified: true}
		return
	case CandidateFailed:
		if h.Broken != nil && len(h.Alone) > 0 {
			h.Alone = h.Alone[1:] // a repair may have flaked, so each gets another turn in time
		}
		red := n.evidence(n.Failure, nil)
		h.Green, h.Proved, h.Broken, h.Verified = 0, nil, &red, true
		// What has failed since the last green run began says nothing about its members.
		blameless := func(f failedRun) bool { return f.Base >= n.base || !l.memory.greenSince(f) }
		for _, f := range m.Failures {
			if f.Base == n.base {
				h.noRepair(f.Suspects)
			}
		}
		m.Failures = deleteShared(m.Failures, blameless)
	default:
	}
	const longest = 3 // doublings
	h.Retry = l.ended(n).add(l.memory.atLeastASecond(1) << min(h.Setbacks, longest))
	h.Setbacks++
}

// speaksForTip reports whether a probe's result holds for the tip. Where checks have inputs of their
// own it outlasts landings, or the traffic of the other checks would never let one finish.
func (l *learner) speaksForTip(probe *planNode) bool {
	if probe.current || !l.scopes.scoped() {
		return probe.current
	}
	if probe.State == CandidateFailed {
		return l.onlyAdds(l.scopes.scopeOf(probe.failedCheck()), probe.base, nil)
	}
	return !l.unverified && probe.base >= l.moves.lastPush()
}
