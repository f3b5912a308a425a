package queue

import (
	"slices"
	"time"
)

// observe takes in all that has happened since the previous decision.
func (p *planner) observe() {
	p.noteTime()
	p.rank(p.Entries)
	p.noteMoves()
	p.link()
	for _, n := range p.nodes {
		if slices.Contains(p.memory.Noted, n.ID) {
			continue
		}
		p.noteChecks(n)
		if n.State != CandidateRunning {
			p.noteEnd(n)
		}
	}
	p.noteTipRun()
	p.dropUseless()
	p.dropAccompanied()
	p.forget()
	if !p.Unverified {
		p.memory.Health.Verified = false
	}
	if p.news {
		p.memory.Clock = instantOf(p.Now)
	}
}

func (p *planner) noteTime() {
	m, now := &p.memory, instantOf(p.Now)
	for _, e := range p.Entries {
		if since := instantOf(e.Since); since > p.Memory.state.LastArrival && since <= now {
			m.Rates.Arrive(max(0, since.sub(m.LastArrival)))
			m.LastArrival = max(m.LastArrival, since)
		}
	}
	m.Clock = max(m.Clock, m.LastArrival)
	oldest := Number(0)
	if len(p.Entries) > 0 {
		oldest = p.Entries[0].PR
	}
	landed := slices.ContainsFunc(p.Candidates, func(c Candidate) bool { return c.State == CandidateLanded })
	switch {
	case m.Oldest != oldest:
		m.Oldest, m.Overtaken = oldest, 0
	case landed && oldest != 0:
		m.Overtaken++
	}
}

// noteMoves records the landings, and any other move of the branch.
func (p *planner) noteMoves() {
	m := &p.memory
	untested := m.Health.Green == 0
	move := func(to SHA, batch []Member, inherits bool) {
		height := 1
		if len(m.Moves) > 0 {
			last := m.Moves[len(m.Moves)-1]
			if last.Commit == to {
				return
			}
			height = last.Height + 1
			if untested && p.mayRepair(batch) {
				m.Health.Barrier = p.NextID // the tip that is left may have been broken
			}
		}
		m.Moves = appendBounded(m.Moves, tipMove{height, to, slices.Clone(batch)}, mostTipMoves)
		old := m.Health
		m.Health = tipHealth{Barrier: old.Barrier, Recovered: old.Recovered, Broken: old.Broken}
		if inherits && old.Broken == nil {
			// The checks that ran have passed, and the others read what they did before.
			m.Health.Green = old.Green
			if old.Green == 0 {
				m.Health.Proved = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.Proved, p.touchedBy(batch)))))
			}
		}
		p.news = true
	}
	for _, c := range p.Candidates {
		if c.State != CandidateLanded || p.height(c.Commit) > 0 && p.landedAt(c.Batch...) > 0 {
			continue
		}
		move(c.Parent, nil, false)
		move(c.Commit, c.Batch, p.scoped() || c.NoRun)
		for range c.Batch {
			m.Rates.Land()
		}
	}
	move(p.Tip, nil, false)
}

// mayRepair reports whether a move changes what a check reads that the tip is not known to pass.
func (p *planner) mayRepair(batch []Member) bool {
	return !p.scoped() || len(batch) == 0 || slices.ContainsFunc(p.touchedBy(batch), func(check string) bool {
		return !slices.Contains(p.memory.Health.Proved, check)
	})
}

// height returns the height of a recent tip, or 0.
func (p *planner) height(commit SHA) int {
	for _, move := range slices.Backward(p.memory.Moves) {
		if move.Commit == commit {
			return move.Height
		}
	}
	return 0
}

// landedAt returns the height at which one of the heads recently landed, or 0.
func (p *planner) landedAt(members ...Member) int {
	for _, move := range slices.Backward(p.memory.Moves) {
		for _, m := range members {
			if slices.Contains(move.Batch, m) {
				return move.Height
			}
		}
	}
	return 0
}

// gone reports whether a head has left the queue without landing.
func (p *planner) gone(m Member) bool { return !p.queued(m) && p.landedAt(m) == 0 }

// link builds the tree of candidates.
func (p *planner) link() {
	nodes := make([]planNode, len(p.Candidates))
	p.nodes = make([]*planNode, len(nodes))
	for i := range nodes {
		n := &nodes[i]
		n.Candidate, p.nodes[i] = &p.Candidates[i], n
		j := slices.IndexFunc(p.nodes[:i], func(o *planNode) bool { return o.Commit == n.Parent })
		if n.Parent == p.Tip || j < 0 || nodes[j].State == CandidateLanded {
			n.base, n.members, n.current = p.height(n.Parent), n.Batch, n.Parent == p.Tip
			continue
		}
		n.parent = &nodes[j]
		n.base, n.members, n.current = n.parent.base, slices.Concat(n.parent.members, n.Batch), n.parent.current
	}
}

func (p *planner) noteEnd(n *planNode) {
	m := &p.memory
	p.news = true
	m.TryWasLast = n.Purpose == PurposeTry
	// A landed candidate that carried another may not have passed itself.
	green := n.State == CandidatePassed || n.State == CandidatePartial || n.State == CandidateLanded && !p.carriesLanded(n)
	switch {
	case n.Purpose == PurposeTry:
		return
	case n.NoRun:
	case green:
		p.noteGreen(n)
	case n.State == CandidateFailed:
		m.Rates.Red.Add(n.Ended.Sub(n.Started))
	}
	switch {
	case n.Purpose == PurposeProbe:
		p.noteProbe(n)
	case n.State == CandidatePassed:
		p.notePass(n, wholeRun)
	case n.State == CandidateFailed && !slices.Contains(m.Heard[n.ID], n.failedCheck()):
		p.noteFailure(n, p.scopeOf(n.failedCheck()), n.Failure)
	}
}

// noteGreen learns from a run in which nothing failed.
func (p *planner) noteGreen(n *planNode) {
	m := &p.memory
	m.Rates.Pass()
	m.Rates.Green.Add(n.Ended.Sub(n.Started))
	m.Greens = withGreen(m.Greens, instantOf(n.Started), mostGreenTimes)
	p.confirmEjection(wholeRun, instantOf(n.Started))
	if !n.itemized() {
		for _, check := range p.Checks {
			p.noteGreenCheck(n, check)
		}
	}
}

// withGreen returns the latest of some times, with one more in its place.
func withGreen(greens []instant, started instant, limit int) []instant {
	at, _ := slices.BinarySearch(greens, started)
	greens = slices.Insert(slices.Clone(greens), at, started)
	return greens[max(0, len(greens)-limit):]
}

func (p *planner) carriesLanded(n *planNode) bool {
	return slices.ContainsFunc(p.nodes, func(o *planNode) bool {
		return o.State == CandidateLanded && o.Parent == n.Commit
	})
}

// noteTipRun credits the tip with the green run that landed it.
func (p *planner) noteTipRun() {
	h := &p.memory.Health
	for _, n := range p.nodes {
		if n.State == CandidateLanded && n.Commit == p.Tip && p.ranAll(n) && h.Green < p.ended(n) {
			if h.Broken != nil {
				h.Barrier, h.Recovered = n.ID, n.ID
			}
			*h = tipHealth{Green: p.ended(n), Barrier: h.Barrier, Recovered: h.Recovered}
		}
	}
}

func (p *planner) ended(n *planNode) instant {
	if n.Ended.IsZero() {
		return instantOf(p.Now)
	}
	return instantOf(n.Ended)
}

// notePass records a green run, or one green check of it. It excuses the failures of what it tested.
func (p *planner) notePass(n *planNode, s scope) {
	pass := passedRun{Base: n.base, Members: p.readBy(s, n.members), Scope: s}
	if len(pass.Members) == 0 {
		return
	}
	others := deleteShared(p.memory.Passes, func(o passedRun) bool {
		return s != wholeRun && o.Scope == s && o.Base <= pass.Base && slices.Equal(o.Members, pass.Members)
	})
	p.memory.Passes = appendBounded(others, pass, mostPassedRuns+mostCheckPasses*len(p.Checks))
	p.excuse(func(f failedRun) bool {
		return pass.covers(f.Scope) && within(f.Suspects, pass.Members) && len(p.beyond(f, pass)) == 0
	})
}

// covers reports whether it is a pass of all of a scope.
func (pass passedRun) covers(s scope) bool { return pass.Scope == wholeRun || pass.Scope == s }

func within(some, all []Member) bool {
	return !slices.ContainsFunc(some, func(m Member) bool { return !slices.Contains(all, m) })
}

// beyond returns the pull requests that were in a failed run's tree and not in a green run's.
func (p *planner) beyond(f failedRun, pass passedRun) []Number {
	extra := slices.Clone(f.PRs)
	without := func(members []Member) {
		extra = slices.DeleteFunc(extra, func(pr Number) bool {
			return slices.ContainsFunc(members, func(m Member) bool { return m.PR == pr })
		})
	}
	for _, move := range p.memory.Moves {
		switch {
		case move.Height <= pass.Base:
			without(move.Batch)
		case move.Height <= f.Base:
			extra = append(extra, numbersOf(p.readBy(f.Scope, move.Batch))...)
		}
	}
	without(pass.Members)
	return extra
}

func numbersOf(members []Member) []Number {
	var numbers []Number
	for _, m := range members {
		numbers = append(numbers, m.PR)
	}
	return numbers
}

// excuse turns failures into flakes.
func (p *planner) excuse(flaked func(failedRun) bool) {
	for _, f := range p.memory.Failures {
		if flaked(f) {
			p.memory.Rates.Flake(f.check())
			p.decision.Flakes = append(p.decision.Flakes, f.Evidence)
		}
	}
	p.memory.Failures = deleteShared(p.memory.Failures, flaked)
}

func (n *planNode) evidence(check Check, members []Member) Evidence {
	// In UTC and without a monotonic reading, as they would come back from JSON.
	check.Created, check.Started, check.Updated = check.Created.UTC(), check.Started.UTC(), check.Updated.UTC()
	return Evidence{Candidate: n.ID, Commit: n.Commit, PRs: numbersOf(members), Failure: check}
}

func (p *planner) noteFailure(n *planNode, s scope, check Check) {
	m := &p.memory
	switch {
	case m.Health.Broken != nil:
		if n.current {
			m.Health.noRepair(n.members)
		}
	case n.ID < m.Health.Recovered: // it began on the broken branch
	default:
		if len(p.readBy(s, n.members)) == 0 {
			s = wholeRun // it was needed, so it reads more than we were told
		}
		suspects := p.readBy(s, n.members)
		m.Failures = append(slices.Clip(m.Failures), failedRun{
			Evidence: n.evidence(check, suspects),
			Scope:    s,
			Base:     n.base,
			Started:  instantOf(n.Started),
			Ended:    p.ended(n),
			Suspects: suspects,
		})
		p.spendPasses(func(pass passedRun) bool {
			return pass.Scope.meets(s) && slices.Equal(p.placesIn(s, pass.Members), p.placesIn(s, suspects))
		})
	}
}

// spendPasses keeps some passes from standing in for a run.
func (p *planner) spendPasses(spent func(passedRun) bool) {
	p.memory.Passes = slices.Clone(p.memory.Passes)
	for i, pass := range p.memory.Passes {
		p.memory.Passes[i].Spent = pass.Spent || p.scoped() && spent(pass)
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

func (p *planner) noteProbe(n *planNode) {
	m, h := &p.memory, &p.memory.Health
	if !p.speaksForTip(n) {
		return
	}
	switch n.State {
	case CandidatePassed:
		if h.Broken != nil {
			h.Recovered = n.ID
		}
		*h = tipHealth{Green: p.ended(n), Barrier: n.ID, Recovered: h.Recovered, Verified: true}
		return
	case CandidateFailed:
		if h.Broken != nil && len(h.Alone) > 0 {
			h.Alone = h.Alone[1:] // a repair may have flaked, so each gets another turn in time
		}
		red := n.evidence(n.Failure, nil)
		h.Green, h.Proved, h.Broken, h.Verified = 0, nil, &red, true
		// What has failed since the last green run began says nothing about its members.
		blameless := func(f failedRun) bool { return f.Base >= n.base || !p.greenSince(f) }
		for _, f := range m.Failures {
			if f.Base == n.base {
				h.noRepair(f.Suspects)
			}
		}
		m.Failures = deleteShared(m.Failures, blameless)
	default:
	}
	const longest = 3 // doublings
	h.Retry = p.ended(n).add(p.atLeastASecond(1) << min(h.Setbacks, longest))
	h.Setbacks++
}

// speaksForTip reports whether a probe's result holds for the tip. Where checks have inputs of their
// own it outlasts landings, or the traffic of the other checks would never let one finish.
func (p *planner) speaksForTip(probe *planNode) bool {
	if probe.current || !p.scoped() {
		return probe.current
	}
	if probe.State == CandidateFailed {
		return p.onlyAdds(p.scopeOf(probe.failedCheck()), probe.base, nil)
	}
	return !p.Unverified && probe.base >= p.lastPush()
}

// atLeastASecond returns so many run lengths, but no less than the server needs to act.
func (p *planner) atLeastASecond(runLengths float64) time.Duration {
	return max(time.Second, time.Duration(runLengths*float64(p.memory.Rates.RunLength())))
}
