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
		if n.State != CandidateRunning && !slices.Contains(p.memory.Noted, n.ID) {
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
	if n := len(m.Moves); n > 0 && m.Moves[n-1].Commit != p.Tip && m.Health.Green == 0 {
		m.Health.Barrier = p.NextID // the tip that is left may have been broken
	}
	move := func(to SHA, batch []Member) {
		height := 1
		if len(m.Moves) > 0 {
			last := m.Moves[len(m.Moves)-1]
			if last.Commit == to {
				return
			}
			height = last.Height + 1
		}
		m.Moves = appendBounded(m.Moves, tipMove{height, to, slices.Clone(batch)}, mostTipMoves)
		m.Health = tipHealth{Barrier: m.Health.Barrier, Recovered: m.Health.Recovered, Broken: m.Health.Broken}
		p.news = true
	}
	for _, c := range p.Candidates {
		if c.State != CandidateLanded || p.height(c.Commit) > 0 && p.landedAt(c.Batch...) > 0 {
			continue
		}
		move(c.Parent, nil)
		move(c.Commit, c.Batch)
		for range c.Batch {
			m.Rates.Land()
		}
	}
	move(p.Tip, nil)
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
	green := n.State == CandidatePassed || n.State == CandidateLanded && !p.carriesLanded(n)
	switch {
	case n.Purpose == PurposeTry:
		return
	case green:
		m.Rates.Pass()
		m.Rates.Green.Add(n.Ended.Sub(n.Started))
		at, _ := slices.BinarySearch(m.Greens, instantOf(n.Started))
		m.Greens = slices.Insert(slices.Clone(m.Greens), at, instantOf(n.Started))
		m.Greens = m.Greens[max(0, len(m.Greens)-mostGreenTimes):]
		p.confirmEjection(instantOf(n.Started))
	case n.State == CandidateFailed:
		m.Rates.Red.Add(n.Ended.Sub(n.Started))
	}
	switch {
	case n.Purpose == PurposeProbe:
		p.noteProbe(n)
	case n.State == CandidatePassed:
		p.notePass(n)
	case n.State == CandidateFailed:
		p.noteFailure(n)
	}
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
		if n.State == CandidateLanded && n.Commit == p.Tip && h.Green == 0 {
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

// notePass records a green run that has not landed. It excuses the failures of what it tested.
func (p *planner) notePass(n *planNode) {
	pass := passedRun{Base: n.base, Members: slices.Clone(n.members)}
	p.memory.Passes = appendBounded(p.memory.Passes, pass, mostPassedRuns)
	p.excuse(func(f failedRun) bool {
		return !slices.ContainsFunc(f.Suspects, func(m Member) bool { return !slices.Contains(pass.Members, m) }) &&
			len(p.beyond(f, pass)) == 0
	})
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
			extra = append(extra, numbersOf(move.Batch)...)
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
			p.memory.Rates.Flake(f.Failure.Name)
			p.decision.Flakes = append(p.decision.Flakes, f.Evidence)
		}
	}
	p.memory.Failures = deleteShared(p.memory.Failures, flaked)
}

func (n *planNode) evidence() Evidence {
	// In UTC and without a monotonic reading, as they would come back from JSON.
	check := n.Failure
	check.Created, check.Started, check.Updated = check.Created.UTC(), check.Started.UTC(), check.Updated.UTC()
	return Evidence{Candidate: n.ID, Commit: n.Commit, PRs: numbersOf(n.members), Failure: check}
}

func (p *planner) noteFailure(n *planNode) {
	m := &p.memory
	switch {
	case m.Health.Broken != nil:
		if n.current {
			m.Health.noRepair(n.members)
		}
	case n.ID < m.Health.Recovered: // it began on the broken branch
	default:
		m.Failures = append(slices.Clip(m.Failures), failedRun{
			Evidence: n.evidence(),
			Base:     n.base,
			Started:  instantOf(n.Started),
			Ended:    p.ended(n),
			Suspects: slices.Clone(n.members),
		})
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
	if !n.current {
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
		red := n.evidence()
		h.Green, h.Broken, h.Verified = 0, &red, true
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

// atLeastASecond returns so many run lengths, but no less than the server needs to act.
func (p *planner) atLeastASecond(runLengths float64) time.Duration {
	return max(time.Second, time.Duration(runLengths*float64(p.memory.Rates.RunLength())))
}
