package queue

import (
	"slices"

	"github.com/submit-queue/submit-queue/queue/internal/schedule"
)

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
	if p.accompanied(n) {
		return false
	}
	if len(n.members) > 0 && p.critical(n.members[0]) {
		return !p.Frozen || len(n.members) == 1
	}
	switch {
	case p.Frozen || p.fixGoesFirst():
		return false
	case p.byCheck():
		return p.carriesProved(n)
	default:
		return !p.yields(n)
	}
}

// fixGoesFirst reports whether a critical fix is being tested, or is about to be for the first time.
func (p *planner) fixGoesFirst() bool {
	for _, e := range p.queue {
		if e.Priority < PriorityCritical {
			break
		}
		if p.soloOf(e.Member) != nil || !p.suspected(e.Member) && !slices.Contains(p.memory.Health.Alone, e.Member) {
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

// yields reports whether a passed candidate should wait for the result of a rival, which its landing
// would spoil.
func (p *planner) yields(n *planNode) bool {
	patience := p.atLeastASecond(schedule.Patience)
	deadline := instantOf(n.Ended).add(patience)
	jumps := slices.ContainsFunc(p.nodes, func(above *planNode) bool { return above.live() && above.on(n) && p.jumps(above) })
	var board *planBoard
	for _, rival := range p.nodes {
		if !rival.live() || rival.on(n) || n.on(rival) {
			continue
		}
		// A hedge against the runs ahead of it lands only if they fail.
		rivalJumps := p.jumps(rival)
		if jumps && !rivalJumps && rival.ID < n.ID && !p.suspected(rival.members...) {
			n.yielding = true
			return true
		}
		onlyAHedge := rivalJumps && !jumps && len(p.memory.Failures) == 0
		if onlyAHedge || !rival.running() || instantOf(p.Now) >= deadline || rival.Started.Sub(n.Started) > patience {
			continue
		}
		if board == nil {
			board = p.newBoard(nil)
		}
		if board.Outweighs(board.runs[rival], board.runs[n]) ||
			slices.ContainsFunc(p.memory.Failures, func(f failedRun) bool { return p.splits(f, rival, n) }) {
			p.wake(deadline)
			n.yielding = true
			return true
		}
	}
	return false
}

// suspected reports whether any of the heads is in a failure that is not explained yet.
func (p *planner) suspected(members ...Member) bool {
	return slices.ContainsFunc(p.memory.Failures, func(f failedRun) bool { return slices.ContainsFunc(members, f.suspects) })
}

// jumps reports whether a candidate would land a pull request ahead of an earlier one, with nothing
// against either.
func (p *planner) jumps(n *planNode) bool {
	next := 0
	for _, m := range n.members {
		if p.suspected(m) {
			continue
		}
		for p.suspected(p.queue[next].Member) {
			next++
		}
		if p.queue[next].Member != m {
			return true
		}
		next++
	}
	return false
}

// splits reports whether two candidates share out the suspects of a failure, the first taking the
// earlier ones. If both pass they clash, and the first should be the one to land.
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
