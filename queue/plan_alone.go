package queue

import "slices"

// An entry that goes alone lands by itself, on a run that tests it directly on the tip. Those behind
// it wait until that run has begun, and may then stand on it.

func (q waitlist) alone(m Member) bool {
	i, ok := q.find(m)
	return ok && q.entries[i].Alone
}

// accompanied reports whether landing a candidate would land others with one that goes alone.
func (q waitlist) accompanied(n *planNode) bool {
	return len(n.members) > 1 && slices.ContainsFunc(n.members, q.alone)
}

// dropAccompanied gives up the candidates that will stay accompanied however their runs end. It
// reports whether that cancels a run.
func (t planTree) dropAccompanied(q waitlist) (cancelled bool) {
	for _, n := range t {
		if n.live() && q.accompanied(n) && (slices.ContainsFunc(n.members[1:], q.alone) || !n.on(t.soloOf(n.members[0]))) {
			cancelled = t.drop(n) || cancelled
		}
	}
	return cancelled
}

// aloneRun returns the live candidate of an entry that goes alone, or nil.
func (t planTree) aloneRun(q waitlist) *planNode {
	return t.find(func(n *planNode) bool { return n.live() && len(n.members) == 1 && q.alone(n.members[0]) })
}

// nextAlone gives the place of the first entry that waits to go alone, or the length of the queue.
func (q waitlist) nextAlone(t planTree, s standby) int {
	for i, e := range q.entries {
		if e.Alone && e.Priority < PriorityCritical && !s.sidelined(e) && t.soloOf(e.Member) == nil {
			return i
		}
	}
	return len(q.entries)
}

// startAlone starts that entry once nothing is left whose landing would spoil its run.
func (a *allocator) startAlone() {
	if i := a.queue.nextAlone(a.tree, a.standby); i < len(a.queue.entries) && a.pool.free() > 0 && !a.pool.startedBatch() && !a.tree.anyLive() {
		a.pool.start(PurposeBatch, 0, a.queue.entries[i].Member)
	}
}
