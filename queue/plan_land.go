package queue

import "slices"

// landing returns the passed candidate to land now, or nil.
func (p *planner) landing() *planNode {
	if p.Unverified && !p.memory.Health.Verified {
		return nil
	}
	var best *planNode
	for _, n := range p.nodes {
		if n.live() && n.State == CandidatePassed && p.mayLand(n) && (best == nil || len(n.members) > len(best.members)) {
			best = n
		}
	}
	return best
}

func (p *planner) mayLand(n *planNode) bool {
	if len(n.members) > 0 && p.critical(n.members[0]) {
		return !p.Frozen || len(n.members) == 1
	}
	return !p.Frozen && !p.fixGoesFirst() && !p.yields(n)
}

// fixGoesFirst reports whether a critical fix is being tested, or is about to be for the first time.
func (p *planner) fixGoesFirst() bool {
	for _, e := range p.queue {
		if e.Priority < PriorityCritical {
			break
		}
		if p.soloOf(e.Member) != nil || len(p.failuresOf(e.Member)) == 0 && !slices.Contains(p.memory.Health.Alone, e.Member) {
			return true
		}
	}
	return false
}

// soloOf returns the live candidate that holds a head alone on the tip, or nil.
func (p *planner) soloOf(m Member) *planNode {
	for _, n := range p.nodes {
		if n.live() && len(n.members) == 1 && n.members[0] == m {
			return n
		}
	}
	return nil
}

// yields reports whether a passed candidate should wait a little for a rival that is about to end.
// When two halves of a failed run are tested side by side and both pass, they clash, and the earlier
// should be the one to land.
func (p *planner) yields(n *planNode) bool {
	const patience = 0.3 // run lengths
	wait := p.atLeastASecond(patience)
	deadline := p.ended(n).add(wait)
	if instantOf(p.Now) >= deadline || n.Ended.IsZero() {
		return false
	}
	for _, rival := range p.nodes {
		if !rival.live() || rival.on(n) || n.on(rival) || rival.Started.Sub(n.Started) > wait {
			continue
		}
		if slices.ContainsFunc(p.memory.Failures, func(f failedRun) bool { return p.splits(f, rival, n) }) {
			p.wake(deadline)
			return true
		}
	}
	return false
}

// splits reports whether two candidates share out the suspects of a failure, with all that only the
// first holds ahead of all that only the second holds.
func (p *planner) splits(f failedRun, first, second *planNode) bool {
	lastOfFirst, firstOfSecond := -1, len(p.queue)
	for _, m := range f.Suspects {
		i, _ := p.find(m)
		switch a, b := slices.Contains(first.members, m), slices.Contains(second.members, m); {
		case !a && !b:
			return false
		case !b:
			lastOfFirst = max(lastOfFirst, i)
		case !a:
			firstOfSecond = min(firstOfSecond, i)
		}
	}
	return 0 <= lastOfFirst && lastOfFirst < firstOfSecond && firstOfSecond < len(p.queue)
}
