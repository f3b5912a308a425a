package queue

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue/internal/lineup"
)

// slotPool counts the slots while runs are started and cancelled.
type slotPool struct {
	size int
	tree planTree
	// firstID is the id of the first of started.
	firstID CandidateID
	started []Start
}

func (p *slotPool) free() int { return p.size - p.tree.running() - len(p.started) }

func (p *slotPool) nextID() CandidateID { return p.firstID + CandidateID(len(p.started)) }

func (p *slotPool) start(purpose Purpose, parent CandidateID, batch ...Member) CandidateID {
	id := p.nextID()
	p.started = append(p.started, Start{ID: id, Purpose: purpose, Parent: parent, Batch: batch})
	return id
}

func (p *slotPool) startedBatch() bool {
	return slices.ContainsFunc(p.started, func(s Start) bool { return s.Purpose == PurposeBatch })
}

// preempt cancels the run that can best be spared: the newest batch, else a try, else a probe, else
// a critical fix.
func (p *slotPool) preempt(critical func(Member) bool) {
	for _, spare := range []func(*planNode) bool{
		func(n *planNode) bool { return n.Purpose == PurposeBatch && !slices.ContainsFunc(n.Batch, critical) },
		func(n *planNode) bool { return n.Purpose == PurposeTry },
		func(n *planNode) bool { return n.Purpose == PurposeProbe },
		func(*planNode) bool { return true },
	} {
		for _, n := range slices.Backward(p.tree) {
			if n.running() && spare(n) {
				p.tree.drop(n)
				return
			}
		}
	}
}

// startTries starts the oldest tries, until limit of them are running.
func (p *slotPool) startTries(tries []Member, limit int) {
	var begun []Member
	for _, n := range p.tree {
		if n.Purpose == PurposeTry {
			begun = append(begun, n.Batch...)
			if n.running() {
				limit--
			}
		}
	}
	for _, s := range p.started {
		if s.Purpose == PurposeTry {
			begun, limit = append(begun, s.Batch...), limit-1
		}
	}
	for _, m := range tries {
		if limit > 0 && p.free() > 0 && !slices.Contains(begun, m) {
			p.start(PurposeTry, 0, m)
			begun, limit = append(begun, m), limit-1
		}
	}
}

// nextTurn returns when another run may start. Runs that start together also end together, and leave
// no slot for whatever happens in between, so they are spaced out as the slots fill.
func (p *slotPool) nextTurn(now instant, runLength time.Duration) instant {
	var latest instant
	for _, n := range p.tree {
		if n.running() {
			latest = max(latest, instantOf(n.Started))
		}
	}
	if len(p.started) > 0 {
		latest = now
	}
	return latest.add(time.Duration(lineup.Spacing(p.free(), p.size) * float64(runLength)))
}
