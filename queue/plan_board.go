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

// boardMaker puts the queue in the terms of the scheduler of whole runs.
type boardMaker struct {
	planView
	memory          memoryState
	standby         standby
	slots, maxBatch int
}

func (p *planner) newBoardMaker(s standby) *boardMaker {
	return &boardMaker{planView: p.view, memory: p.memory, standby: s, slots: p.snapshot.Slots, maxBatch: p.snapshot.MaxBatch}
}

// newBoard makes a board of the candidates as they stand. If base is set, new runs stand on it.
func (bm *boardMaker) newBoard(base *planNode, yielding []*planNode) *planBoard {
	learned := &bm.memory.Rates
	b := &planBoard{
		nodes: map[*schedule.Run]*planNode{},
		runs:  map[*planNode]*schedule.Run{},
		Board: schedule.Board{
			PRs:        bm.boardPRs(),
			Slots:      bm.slots,
			MaxBatch:   bm.maxBatch,
			Flake:      learned.Flakiness(),
			Arrivals:   learned.ArrivalsPerRun(),
			Crowding:   bm.crowding(),
			Conviction: bm.memory.conviction(wholeRun),
		},
	}
	for _, n := range bm.tree.byTurn(yielding) {
		if n.Purpose != PurposeBatch || n.dropped || n.State == CandidateLanded {
			continue
		}
		elapsed := max(0, bm.memory.Clock.sub(instantOf(n.Started)))
		r := &schedule.Run{
			Parent:   b.runs[n.parent],
			Batch:    bm.queue.places(n.Batch),
			PRs:      bm.queue.places(n.members),
			Seed:     uint64(n.ID),
			Left:     max(0.1, 1-bm.memory.runLengths(elapsed)),
			Survival: learned.Survival(elapsed),
			Running:  n.running(),
			Passed:   n.live() && n.State == CandidatePassed,
			Stale:    !n.current || n.doomed() || !n.live() && slices.ContainsFunc(n.members, bm.queue.alone),
			Pinned:   n == base || bm.standby.besideProbe(n, bm.tree.probe()),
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

func (bm *boardMaker) boardPRs() []schedule.PR {
	model := bm.memory.model(bm.planView, wholeRun, 0)
	prs := make([]schedule.PR, len(bm.queue.entries))
	nextAlone := bm.queue.nextAlone(bm.tree, bm.standby)
	for i, sound := range model.Sample() {
		e := bm.queue.entries[i]
		prs[i] = schedule.PR{
			Weight: bm.queue.weight(e, bm.memory.runLengths(bm.memory.Clock.sub(instantOf(e.Since)))),
			Prior:  model.PRs[i].Prior,
			Sound:  sound,
			Barred: bm.standby.barred(e) || e.Alone || i > nextAlone,
		}
	}
	for _, pass := range bm.memory.Passes {
		for _, i := range bm.queue.places(pass.Members) {
			prs[i].Cleared = prs[i].Cleared || pass.Scope == wholeRun
		}
	}
	for _, f := range bm.memory.Failures {
		for _, i := range bm.queue.places(f.Suspects) {
			prs[i].Record = schedule.Extend(prs[i].Record, uint64(f.Candidate))
		}
	}
	// More failures than the memory holds would be forgotten and then repeated, so those at hand are
	// cleared up first.
	if bm.crowding() > schedule.Crowded {
		for i, e := range bm.queue.entries {
			prs[i].Barred = prs[i].Barred || prs[i].Record == 0 && !prs[i].Cleared && bm.queue.priority(e) < PriorityHigh
		}
	}
	return prs
}

// crowding is the share of the memory that is taken by failures which further runs could explain.
func (bm *boardMaker) crowding() float64 {
	open := deleteShared(bm.memory.Failures, func(f failedRun) bool {
		return slices.ContainsFunc(f.Suspects, func(m Member) bool { return bm.standby.awaits(m.PR) })
	})
	return float64(len(open)) / belief.MostFailures
}

// byTurn returns the candidates in the order in which they get their chance to land.
func (t planTree) byTurn(yielding []*planNode) []*planNode {
	var first, later []*planNode
	for _, n := range t {
		if slices.Contains(yielding, n) || n.parent != nil && slices.Contains(later, n.parent) {
			later = append(later, n)
		} else {
			first = append(first, n)
		}
	}
	return append(first, later...)
}
