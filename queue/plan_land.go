package queue

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue/internal/lineup"
	"github.com/submit-queue/submit-queue/queue/internal/schedule"
)

// lander chooses the candidate to land.
type lander struct {
	queue    waitlist
	tree     planTree
	failures failureLog
	health   tipHealth
	boards   *boardMaker
	line     *lineMaker
	shortcut CandidateID
	// patience is how long a passed candidate may wait for a rival.
	patience                    time.Duration
	now                         instant
	frozen, unverified, byCheck bool
	landing
}

// landing is the lander's choice.
type landing struct {
	// candidate is the one to land now, or nil.
	candidate *planNode
	// yielding have passed, but wait for the result of a rival.
	yielding []*planNode
	wake     time.Time
}

func (p *planner) newLander() *lander {
	s, m := &p.snapshot, &p.memory
	return &lander{
		queue: p.view.queue, tree: p.view.tree,
		failures: m.Failures, health: m.Health, shortcut: m.Shortcut, patience: m.atLeastASecond(schedule.Patience),
		boards: p.newBoardMaker(standby{}), line: p.newLineMaker(standby{}),
		now: instantOf(s.Now), frozen: s.Frozen, unverified: s.Unverified, byCheck: p.byCheck(),
	}
}

// choose picks, of the passed candidates that may land, the one that carries most.
func (l *lander) choose() landing {
	if l.unverified && !l.health.Verified {
		return landing{}
	}
	for _, n := range l.tree {
		if n.live() && n.State == CandidatePassed && l.mayLand(n) && (l.candidate == nil || len(n.members) > len(l.candidate.members)) {
			l.candidate = n
		}
	}
	return l.landing
}

func (l *lander) mayLand(n *planNode) bool {
	if l.queue.accompanied(n) {
		return false
	}
	if len(n.members) > 0 && l.queue.critical(n.members[0]) {
		return !l.frozen || len(n.members) == 1
	}
	switch {
	case l.frozen || l.fixGoesFirst():
		return false
	case l.byCheck:
		return l.carriesProved(n)
	default:
		return !l.yields(n)
	}
}

// fixGoesFirst reports whether a critical fix is being tested, or is about to be for the first time.
func (l *lander) fixGoesFirst() bool {
	for _, e := range l.queue.entries {
		if e.Priority < PriorityCritical {
			break
		}
		if l.tree.soloOf(e.Member) != nil || !l.failures.suspected(e.Member) && !slices.Contains(l.health.Alone, e.Member) {
			return true
		}
	}
	return false
}

// carriesProved reports whether a passed candidate is the one to land, when checks are scheduled one by one.
func (l *lander) carriesProved(n *planNode) bool {
	if shortcut := l.tree.liveOne(l.shortcut); shortcut != nil {
		return n == shortcut
	}
	return slices.Equal(l.line.newLineup().Proved(), lineup.SetOf(l.queue.places(n.members)))
}

// yields reports whether a passed candidate should wait for the result of a rival, which its landing
// would spoil.
func (l *lander) yields(n *planNode) bool {
	deadline := instantOf(n.Ended).add(l.patience)
	jumps := slices.ContainsFunc(l.tree, func(above *planNode) bool { return above.live() && above.on(n) && l.jumps(above) })
	var board *planBoard
	for _, rival := range l.tree {
		if !rival.live() || rival.on(n) || n.on(rival) {
			continue
		}
		// A hedge against the runs ahead of it lands only if they fail.
		rivalJumps := l.jumps(rival)
		if jumps && !rivalJumps && rival.ID < n.ID && !l.failures.suspected(rival.members...) {
			l.yielding = append(l.yielding, n)
			return true
		}
		onlyAHedge := rivalJumps && !jumps && len(l.failures) == 0
		if onlyAHedge || !rival.running() || l.now >= deadline || rival.Started.Sub(n.Started) > l.patience {
			continue
		}
		if board == nil {
			board = l.boards.newBoard(nil, l.yielding)
		}
		if board.Outweighs(board.runs[rival], board.runs[n]) ||
			slices.ContainsFunc(l.failures, func(f failedRun) bool { return l.splits(f, rival, n) }) {
			l.wake = sooner(l.wake, deadline.time())
			l.yielding = append(l.yielding, n)
			return true
		}
	}
	return false
}

// jumps reports whether a candidate would land a pull request ahead of an earlier one, with nothing
// against either.
func (l *lander) jumps(n *planNode) bool {
	next := 0
	for _, m := range n.members {
		if l.failures.suspected(m) {
			continue
		}
		for l.failures.suspected(l.queue.entries[next].Member) {
			next++
		}
		if l.queue.entries[next].Member != m {
			return true
		}
		next++
	}
	return false
}

// splits reports whether two candidates share out the suspects of a failure, the first taking the
// earlier ones. If both pass they clash, and the first should be the one to land.
func (l *lander) splits(f failedRun, first, second *planNode) bool {
	lastOfFirst, firstOfSecond := -1, len(l.queue.entries)
	for _, m := range f.Suspects {
		i, _ := l.queue.find(m)
		switch a, b := slices.Contains(first.members, m), slices.Contains(second.members, m); {
		case !a && !b:
			return false
		case !b:
			lastOfFirst = max(lastOfFirst, i)
		case !a:
			firstOfSecond = min(firstOfSecond, i)
		}
	}
	return 0 <= lastOfFirst && lastOfFirst < firstOfSecond && firstOfSecond < len(l.queue.entries)
}
