package queue

import (
	"cmp"
	"slices"

	"github.com/submit-queue/submit-queue/queue/internal/belief"
)

// dropUseless gives up the candidates that can neither land nor teach. It reports whether that cancels a run.
func (p *planner) dropUseless() (cancelled bool) {
	v, ejected := p.view, p.memory.Ejected
	isEjected := func(m Member) bool { return slices.Contains(ejected, m) }
	withdrawn := func(m Member) bool { return v.gone(m) && !isEjected(m) }
	pushed := v.moves.lastPush()
	for _, n := range v.tree {
		var useless bool
		switch n.Purpose {
		case PurposeTry:
			useless = len(n.Batch) != 1 || !slices.Contains(p.snapshot.Tries, n.Batch[0])
		case PurposeProbe:
			useless = !n.current && (!v.scopes.scoped() || n.base < pushed)
		default:
			obsolete := n.base < pushed || !slices.ContainsFunc(n.members, v.queue.queued)
			useless = !n.current && obsolete || slices.ContainsFunc(n.Batch, withdrawn) ||
				n.current && n.State != CandidateLanded && v.queue.misplaces(n, ejected)
		}
		if useless {
			cancelled = v.tree.drop(n) || cancelled
		}
		n.hasEjected = slices.ContainsFunc(n.members, isEjected)
	}
	return cancelled
}

// misplaces reports whether a candidate holds a head that is not to land that way: one that is not
// queued, or a critical fix that is not alone and directly on the branch.
func (q waitlist) misplaces(n *planNode, ejected []Member) bool {
	return slices.ContainsFunc(n.Batch, func(m Member) bool {
		return !q.queued(m) && !slices.Contains(ejected, m) || len(n.members) > 1 && q.critical(m)
	})
}

// forget lets go of the evidence about heads that have left the queue. It returns the failures
// whose suspects have all landed, and whether any failure lost a suspect.
func (m *memoryState) forget(v planView) (flakes []Evidence, changed bool) {
	left := func(member Member) bool { return !v.queue.queued(member) }
	if slices.ContainsFunc(m.Failures, func(f failedRun) bool { return slices.ContainsFunc(f.Suspects, left) }) {
		changed = true
		m.Failures = slices.Clone(deleteShared(m.Failures, func(f failedRun) bool {
			return slices.ContainsFunc(f.Suspects, v.gone)
		}))
		for i, f := range m.Failures {
			m.Failures[i].Suspects = deleteShared(f.Suspects, left)
		}
		flakes = m.excuse(func(f failedRun) bool { return len(f.Suspects) == 0 })
	}
	for len(m.Failures) > belief.MostFailures {
		// The largest says least. Of equals, the one about the latest arrivals can best wait.
		vaguest := slices.MaxFunc(m.Failures, func(a, b failedRun) int {
			return cmp.Or(cmp.Compare(len(a.Suspects), len(b.Suspects)), cmp.Compare(v.queue.place[a.Suspects[0].PR], v.queue.place[b.Suspects[0].PR]))
		})
		m.Failures = deleteShared(m.Failures, func(f failedRun) bool { return f.Candidate == vaguest.Candidate })
	}
	m.Passes = deleteShared(m.Passes, func(pass passedRun) bool { return !slices.ContainsFunc(pass.Members, v.queue.queued) })
	m.Health.Batched = deleteShared(m.Health.Batched, left)
	m.Health.Alone = deleteShared(m.Health.Alone, left)
	return flakes, changed
}

// forgetMoves lets go of the tips that are older than base and than all the evidence.
func (m *memoryState) forgetMoves(base int) {
	for _, f := range m.Failures {
		base = min(base, f.Base)
	}
	for _, pass := range m.Passes {
		base = min(base, pass.Base)
	}
	m.Moves = deleteShared(m.Moves, func(move tipMove) bool { return move.Height < base })
}
