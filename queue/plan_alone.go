package queue

import "slices"

// An entry that goes alone lands by itself, on a run that tests it directly on the tip. Those behind
// it wait until that run has begun, and may then stand on it.

func (p *planner) alone(m Member) bool {
	i, ok := p.find(m)
	return ok && p.queue[i].Alone
}

// accompanied reports whether landing a candidate would land others with one that goes alone.
func (p *planner) accompanied(n *planNode) bool {
	return len(n.members) > 1 && slices.ContainsFunc(n.members, p.alone)
}

// dropAccompanied gives up the candidates that will stay accompanied however their runs end.
func (p *planner) dropAccompanied() {
	for _, n := range p.nodes {
		if n.live() && p.accompanied(n) && (slices.ContainsFunc(n.members[1:], p.alone) || !n.on(p.soloOf(n.members[0]))) {
			p.drop(n)
		}
	}
}

// aloneRun returns the live candidate of an entry that goes alone, or nil.
func (p *planner) aloneRun() *planNode {
	for _, n := range p.nodes {
		if n.live() && len(n.members) == 1 && p.alone(n.members[0]) {
			return n
		}
	}
	return nil
}

// nextAlone gives the place of the first entry that waits to go alone, or the length of the queue.
func (p *planner) nextAlone() int {
	for i, e := range p.queue {
		if e.Alone && e.Priority < PriorityCritical && !p.sidelined(e) && p.soloOf(e.Member) == nil {
			return i
		}
	}
	return len(p.queue)
}

// startAlone starts that entry once nothing is left whose landing would spoil its run.
func (p *planner) startAlone() {
	if i := p.nextAlone(); i < len(p.queue) && p.free() > 0 && !p.startedBatch() && !slices.ContainsFunc(p.nodes, (*planNode).live) {
		p.start(PurposeBatch, 0, p.queue[i].Member)
	}
}
