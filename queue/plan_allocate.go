package queue

import (
	"cmp"
	"slices"
)

// allocate shares out the slots: to a critical fix, a probe, some tries, batches, and more tries.
func (p *planner) allocate() {
	for p.free() < 0 { // the slots were reduced
		p.preempt()
	}
	base := cmp.Or(p.startFix(), p.aloneRun())
	var board *planBoard
	ordinary := !p.Frozen && p.memory.Health.Broken == nil && len(p.queue) > 0
	if p.shortcut() == nil {
		p.memory.Shortcut = 0
	}
	switch {
	case ordinary && p.byCheck():
		p.cancelChecks()
	case ordinary && p.news:
		board = p.newBoard(base)
		for _, r := range board.Cancel() {
			board.nodes[r].dropped = true
		}
	}
	p.startProbe()
	// Tries go first, but leave half of the slots. A single slot takes turns.
	if p.Slots > 1 || !p.memory.TryWasLast {
		p.startTries(max(1, p.Slots/2))
	}
	switch {
	case !p.Frozen && p.memory.Health.Broken != nil:
		p.startRepairs()
	case !ordinary || p.free() <= 0 || p.startedBatch():
	case p.byCheck():
		p.startChecks()
	case p.fresh(p.queue[0].Member) && !p.barred(p.queue[0]) && !slices.ContainsFunc(p.nodes, (*planNode).live):
		p.start(PurposeBatch, 0, p.queue[0].Member) // it lands at once, and spoils no run
	default:
		if board == nil {
			board = p.newBoard(base)
		}
		p.startBatches(board)
		p.startAlone()
	}
	if !p.startedBatch() { // otherwise the next decision sees to it
		p.startTries(p.Slots)
	}
}

func (p *planner) free() int {
	free := p.Slots - len(p.decision.Start)
	for _, n := range p.nodes {
		if n.running() {
			free--
		}
	}
	return free
}

func (p *planner) nextID() CandidateID { return p.NextID + CandidateID(len(p.decision.Start)) }

func (p *planner) start(purpose Purpose, parent CandidateID, batch ...Member) CandidateID {
	id := p.nextID()
	p.decision.Start = append(p.decision.Start, Start{ID: id, Purpose: purpose, Parent: parent, Batch: batch})
	return id
}

func (p *planner) startedBatch() bool {
	return slices.ContainsFunc(p.decision.Start, func(s Start) bool { return s.Purpose == PurposeBatch })
}

// preempt cancels the run that can best be spared: the newest batch, else a try, else a probe, else
// a critical fix.
func (p *planner) preempt() {
	for _, spare := range []func(*planNode) bool{
		func(n *planNode) bool { return n.Purpose == PurposeBatch && !slices.ContainsFunc(n.Batch, p.critical) },
		func(n *planNode) bool { return n.Purpose == PurposeTry },
		func(n *planNode) bool { return n.Purpose == PurposeProbe },
		func(*planNode) bool { return true },
	} {
		for _, n := range slices.Backward(p.nodes) {
			if n.running() && spare(n) {
				p.drop(n)
				return
			}
		}
	}
}

// startFix gives the first critical fix a run of its own. It returns that run if it is under way.
func (p *planner) startFix() *planNode {
	var next *Entry
	for i, e := range p.queue {
		if e.Priority < PriorityCritical {
			break
		}
		if n := p.soloOf(e.Member); n != nil {
			return n
		}
		if next == nil && !p.awaiting[e.PR] && !slices.Contains(p.memory.Health.Alone, e.Member) {
			next = &p.queue[i]
		}
	}
	if next == nil {
		return nil
	}
	if p.free() == 0 {
		// A fix that has failed before leaves a probe alone, since that may be what clears it.
		if p.suspected(next.Member) && p.Slots == 1 && p.probe() != nil {
			return nil
		}
		p.preempt()
	}
	p.start(PurposeBatch, 0, next.Member)
	return nil
}

// probe returns the probe that is running, or nil.
func (p *planner) probe() *planNode {
	for _, n := range p.nodes {
		if n.Purpose == PurposeProbe && n.running() {
			return n
		}
	}
	return nil
}

func (p *planner) startProbe() {
	h := &p.memory.Health
	switch {
	case !p.wantsProbe || p.probe() != nil:
		return
	case instantOf(p.Now) < h.Retry:
		p.wake(h.Retry)
		return
	case p.free() <= 0:
		return
	}
	p.start(PurposeProbe, 0)
	// Only a failure that began no earlier than the probe convicts, so the accused run beside it.
	// After a void probe they do not: the next may well be void too.
	for _, e := range p.queue {
		if p.awaiting[e.PR] && h.Setbacks == 0 && p.free() > 0 && (!p.Frozen || p.critical(e.Member)) {
			p.start(PurposeBatch, 0, e.Member)
		}
	}
}

// startTries starts the oldest tries, until limit of them are running.
func (p *planner) startTries(limit int) {
	var begun []Member
	for _, n := range p.nodes {
		if n.Purpose == PurposeTry {
			begun = append(begun, n.Batch...)
			if n.running() {
				limit--
			}
		}
	}
	for _, s := range p.decision.Start {
		if s.Purpose == PurposeTry {
			begun, limit = append(begun, s.Batch...), limit-1
		}
	}
	for _, m := range p.Tries {
		if limit > 0 && p.free() > 0 && !slices.Contains(begun, m) {
			p.start(PurposeTry, 0, m)
			begun, limit = append(begun, m), limit-1
		}
	}
}

// startRepairs looks for a pull request that repairs a broken tip. Each is tried once in a batch and
// once alone, with one such run at a time, since most will fail.
func (p *planner) startRepairs() {
	h := &p.memory.Health
	var fresh, again []Member
	for _, e := range p.queue {
		switch {
		case slices.ContainsFunc(p.nodes, func(n *planNode) bool { return n.live() && slices.Contains(n.members, e.Member) }):
		case slices.Contains(h.Alone, e.Member):
			p.awaitProbe(e.Member)
		case e.Priority >= PriorityCritical:
		case e.Alone, slices.Contains(h.Batched, e.Member):
			again = append(again, e.Member)
		default:
			fresh = append(fresh, e.Member)
		}
	}
	switch {
	case p.free() <= 0 || p.startedBatch():
	case len(fresh) > 0:
		p.start(PurposeBatch, 0, fresh[:min(len(fresh), p.MaxBatch)]...)
	case len(again) > 0 && !slices.ContainsFunc(p.nodes, (*planNode).live):
		p.start(PurposeBatch, 0, again[0])
	}
}
