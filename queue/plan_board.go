package queue

import (
	"slices"

	"github.com/submit-queue/submit-queue/queue/internal/belief"
	"github.com/submit-queue/submit-queue/queue/internal/schedule"
)

// planBoard is the scheduler's board, with the candidate behind each of its runs.
type planBoard struct {
	schedule.Board
	nodes map[*schedule.Run]*planNode
	runs  map[*planNode]*schedule.Run
}

// newBoard puts the queue in the scheduler's terms. If base is set, new runs stand on it.
func (p *planner) newBoard(base *planNode) *planBoard {
	learned := &p.memory.Rates
	b := &planBoard{
		nodes: map[*schedule.Run]*planNode{},
		runs:  map[*planNode]*schedule.Run{},
		Board: schedule.Board{
			PRs:        p.boardPRs(),
			Slots:      p.Slots,
			MaxBatch:   p.MaxBatch,
			Flake:      learned.Flakiness(),
			Arrivals:   learned.ArrivalsPerRun(),
			Crowding:   p.crowding(),
			Conviction: p.conviction(wholeRun),
		},
	}
	for _, n := range p.byTurn() {
		if n.Purpose != PurposeBatch || n.dropped || n.State == CandidateLanded {
			continue
		}
		elapsed := max(0, p.memory.Clock.sub(instantOf(n.Started)))
		r := &schedule.Run{
			Parent:   b.runs[n.parent],
			Batch:    p.places(n.Batch),
			PRs:      p.places(n.members),
			Seed:     uint64(n.ID),
			Left:     max(0.1, 1-p.runLengths(elapsed)),
			Survival: learned.Survival(elapsed),
			Running:  n.running(),
			Passed:   n.live() && n.State == CandidatePassed,
			Stale:    !n.current || n.doomed() || !n.live() && slices.ContainsFunc(n.members, p.alone),
			Pinned:   n == base || p.besideProbe(n),
		}
		b.runs[n], b.nodes[r] = r, n
		if n == base {
			b.Base, b.Runs = r, slices.Insert(b.Runs, 0, r)
		} else {
			b.Runs = append(b.Runs, r)
		}
	}
	b.Prepare()
	return b
}

func (p *planner) boardPRs() []schedule.PR {
	model := p.model(wholeRun, 0)
	prs := make([]schedule.PR, len(p.queue))
	nextAlone := p.nextAlone()
	for i, sound := range model.Sample() {
		e := p.queue[i]
		prs[i] = schedule.PR{
			Weight: p.weight(e),
			Prior:  model.PRs[i].Prior,
			Sound:  sound,
			Barred: p.barred(e) || e.Alone || i > nextAlone,
		}
	}
	for _, pass := range p.memory.Passes {
		for _, i := range p.places(pass.Members) {
			prs[i].Cleared = prs[i].Cleared || pass.Scope == wholeRun
		}
	}
	for _, f := range p.memory.Failures {
		for _, i := range p.places(f.Suspects) {
			prs[i].Record = schedule.Extend(prs[i].Record, uint64(f.Candidate))
		}
	}
	// More failures than the memory holds would be forgotten and then repeated, so those at hand are
	// cleared up first.
	if p.crowding() > schedule.Crowded {
		for i, e := range p.queue {
			prs[i].Barred = prs[i].Barred || prs[i].Record == 0 && !prs[i].Cleared && p.priority(e) < PriorityHigh
		}
	}
	return prs
}

// sidelined reports whether an entry waits for a verdict, and so gets no ordinary run.
func (p *planner) sidelined(e Entry) bool {
	return p.awaiting[e.PR] || slices.Contains(p.adjourned, e.Member)
}

// crowding is the share of the memory that is taken by failures which further runs could explain.
func (p *planner) crowding() float64 {
	open := deleteShared(p.memory.Failures, func(f failedRun) bool {
		return slices.ContainsFunc(f.Suspects, func(m Member) bool { return p.awaiting[m.PR] })
	})
	return float64(len(open)) / belief.MostFailures
}

// byTurn returns the candidates in the order in which they get their chance to land.
func (p *planner) byTurn() []*planNode {
	var first, later []*planNode
	for _, n := range p.nodes {
		if n.yielding || n.parent != nil && slices.Contains(later, n.parent) {
			later = append(later, n)
		} else {
			first = append(first, n)
		}
	}
	return append(first, later...)
}

// besideProbe reports whether a candidate is the run of an accused head that a probe will vouch for.
func (p *planner) besideProbe(n *planNode) bool {
	probe := p.probe()
	return probe != nil && n.ID > probe.ID && len(n.members) == 1 && p.awaiting[n.members[0].PR]
}

func (p *planner) startBatches(b *planBoard) {
	started := map[*schedule.Run]CandidateID{}
	for r, n := range b.nodes {
		started[r] = n.ID
	}
	for _, r := range b.Fill(p.free(), uint64(p.nextID())) {
		batch := p.membersAt(r.Batch)
		if n := p.cancelledTwin(started[r.Parent], batch); n != nil {
			n.dropped, started[r] = false, n.ID
			continue
		}
		started[r] = p.start(PurposeBatch, started[r.Parent], batch...)
	}
}

// cancelledTwin returns a run that this decision would cancel only to start it again, or nil.
func (p *planner) cancelledTwin(parent CandidateID, batch []Member) *planNode {
	for _, n := range p.nodes {
		sameParent := n.parent == nil && parent == 0 || n.parent != nil && n.parent.ID == parent
		if n.dropped && n.State == CandidateRunning && n.Purpose == PurposeBatch && n.current && !n.doomed() &&
			sameParent && slices.Equal(n.Batch, batch) {
			return n
		}
	}
	return nil
}
