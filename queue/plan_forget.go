package queue

import (
	"cmp"
	"slices"

	"github.com/submit-queue/submit-queue/queue/internal/belief"
)

// dropUseless gives up the candidates that can neither land nor teach.
func (p *planner) dropUseless() {
	pushed := p.lastPush()
	for _, n := range p.nodes {
		var useless bool
		switch n.Purpose {
		case PurposeTry:
			useless = len(n.Batch) != 1 || !slices.Contains(p.Tries, n.Batch[0])
		case PurposeProbe:
			useless = !n.current && (!p.scoped() || n.base < pushed)
		default:
			obsolete := n.base < pushed || !slices.ContainsFunc(n.members, p.queued)
			useless = !n.current && obsolete || slices.ContainsFunc(n.Batch, p.withdrawn) ||
				n.current && n.State != CandidateLanded && p.misplaces(n)
		}
		if useless {
			p.drop(n)
		}
		n.hasEjected = slices.ContainsFunc(n.members, func(m Member) bool { return slices.Contains(p.memory.Ejected, m) })
	}
}

// lastPush returns the height of the latest push by somebody else, and at least 1.
func (p *planner) lastPush() int {
	for _, move := range slices.Backward(p.memory.Moves) {
		if len(move.Batch) == 0 {
			return move.Height
		}
	}
	return 1
}

// withdrawn reports whether a head's leaving ends the runs that hold it.
func (p *planner) withdrawn(m Member) bool { return p.gone(m) && !slices.Contains(p.memory.Ejected, m) }

// misplaces reports whether a candidate holds a head that is not to land that way: one that is not
// queued, or a critical fix that is not alone and directly on the branch.
func (p *planner) misplaces(n *planNode) bool {
	return slices.ContainsFunc(n.Batch, func(m Member) bool {
		return !p.queued(m) && !slices.Contains(p.memory.Ejected, m) || len(n.members) > 1 && p.critical(m)
	})
}

// forget lets go of the evidence about heads that have left the queue.
func (p *planner) forget() {
	m := &p.memory
	left := func(member Member) bool { return !p.queued(member) }
	if slices.ContainsFunc(m.Failures, func(f failedRun) bool { return slices.ContainsFunc(f.Suspects, left) }) {
		p.news = true
		m.Failures = slices.Clone(deleteShared(m.Failures, func(f failedRun) bool {
			return slices.ContainsFunc(f.Suspects, p.gone)
		}))
		for i, f := range m.Failures {
			m.Failures[i].Suspects = deleteShared(f.Suspects, left)
		}
		p.excuse(func(f failedRun) bool { return len(f.Suspects) == 0 })
	}
	for len(m.Failures) > belief.MostFailures {
		// The largest says least. Of equals, the one about the latest arrivals can best wait.
		vaguest := slices.MaxFunc(m.Failures, func(a, b failedRun) int {
			return cmp.Or(cmp.Compare(len(a.Suspects), len(b.Suspects)), cmp.Compare(p.place[a.Suspects[0].PR], p.place[b.Suspects[0].PR]))
		})
		m.Failures = deleteShared(m.Failures, func(f failedRun) bool { return f.Candidate == vaguest.Candidate })
	}
	m.Passes = deleteShared(m.Passes, func(pass passedRun) bool { return !slices.ContainsFunc(pass.Members, p.queued) })
	m.Health.Batched = deleteShared(m.Health.Batched, left)
	m.Health.Alone = deleteShared(m.Health.Alone, left)
}

// forgetMoves lets go of the tips that are older than base and than all the evidence.
func (p *planner) forgetMoves(base int) {
	m := &p.memory
	for _, f := range m.Failures {
		base = min(base, f.Base)
	}
	for _, pass := range m.Passes {
		base = min(base, pass.Base)
	}
	m.Moves = deleteShared(m.Moves, func(move tipMove) bool { return move.Height < base })
}
