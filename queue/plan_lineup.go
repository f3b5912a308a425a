package queue

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue/internal/lineup"
)

// byCheck reports whether checks are scheduled one by one. The line is one batch at most, so batches
// smaller than the number of slots do better stacked. A broken tip, an entry that goes alone, or a
// failure of a check that reads everything calls for whole runs.
func (p *planner) byCheck() bool {
	m := &p.memory
	return p.Reuse && p.scoped() && p.MaxBatch >= max(2, p.Slots) && m.Health.Broken == nil &&
		!slices.ContainsFunc(p.queue, func(e Entry) bool { return e.Alone }) &&
		!slices.ContainsFunc(m.Failures, func(f failedRun) bool { return f.Scope == wholeRun })
}

// newLineup puts the queue in the terms of the scheduler of single checks.
func (p *planner) newLineup() *lineup.Board {
	b := &lineup.Board{
		PRs:    make([]lineup.PR, len(p.queue)),
		Checks: len(p.Checks), MaxBatch: p.MaxBatch,
	}
	for i, e := range p.queue {
		pr := &b.PRs[i]
		pr.Barred = p.barred(e)
		for check, name := range p.Checks {
			if !slices.Contains(p.touches(e.PR), name) {
				continue
			}
			pr.Checks = append(pr.Checks, check)
			if p.fresh(e.Member) {
				b.Passed = append(b.Passed, lineup.Test{Check: check, PRs: lineup.Set{i}})
			}
		}
	}
	for check := range p.Checks {
		p.addTests(b, check)
	}
	b.Prepare()
	return b
}

// addTests puts all that is known of one check on the board.
func (p *planner) addTests(b *lineup.Board, check int) {
	s := scope(p.Checks[check])
	add := func(tests *[]lineup.Test, run CandidateID, members []Member, current func() bool) {
		if prs := p.placesIn(s, members); len(prs) > 0 {
			*tests = append(*tests, lineup.Test{Run: int64(run), Check: check, PRs: prs, Outdated: !current()})
		}
	}
	for _, n := range p.nodes {
		if n.Purpose == PurposeBatch && n.awaits(s) {
			add(&b.Running, n.ID, n.members, func() bool { return p.onlyAdds(s, n.base, n.members) })
		}
	}
	for _, pass := range p.memory.Passes {
		if pass.covers(s) {
			add(&b.Passed, 0, pass.Members, func() bool { return !pass.Spent && p.onlyAdds(s, pass.Base, pass.Members) })
		}
	}
	for _, f := range p.memory.Failures {
		if f.Scope == s {
			b.Failed = append(b.Failed, lineup.Test{Run: int64(f.Candidate), Check: check, PRs: lineup.SetOf(p.places(f.Suspects))})
		}
	}
}

// placesIn returns where those of the members stand that are queued and touch a scope.
func (p *planner) placesIn(s scope, members []Member) lineup.Set {
	return lineup.SetOf(p.places(p.readBy(s, members)))
}

// fresh reports whether a head, alone on the tip, should pass with no run.
func (p *planner) fresh(m Member) bool { return p.Fresh[m.PR] && !p.suspected(m) }

func (p *planner) membersAt(places []int) []Member {
	members := make([]Member, len(places))
	for i, place := range places {
		members[i] = p.queue[place].Member
	}
	return members
}

// shortcut returns the live candidate that was started to land on earlier results, or nil. If the
// server finds one of those wanting, the candidate has a run after all.
func (p *planner) shortcut() *planNode {
	for _, n := range p.nodes {
		if n.ID == p.memory.Shortcut && n.live() {
			return n
		}
	}
	return nil
}

// carriesProved reports whether a passed candidate is the one to land, when checks are scheduled one by one.
func (p *planner) carriesProved(n *planNode) bool {
	if shortcut := p.shortcut(); shortcut != nil {
		return n == shortcut
	}
	return slices.Equal(p.newLineup().Proved(), lineup.SetOf(p.places(n.members)))
}

// cancelChecks gives up the batches whose checks are of no more use. What has passed is remembered.
func (p *planner) cancelChecks() {
	b := p.newLineup()
	for _, n := range p.nodes {
		pinned := n == p.shortcut() || p.besideProbe(n) || n.live() && slices.ContainsFunc(n.members, p.critical)
		if n.Purpose == PurposeBatch && !pinned && !b.Needs(int64(n.ID)) && !p.carriesOthers(n) {
			n.dropped = true
		}
	}
}

// carriesOthers reports whether a candidate that is not given up stands on n.
func (p *planner) carriesOthers(n *planNode) bool {
	return slices.ContainsFunc(p.nodes, func(above *planNode) bool { return above.parent == n && !above.dropped })
}

// startChecks starts a candidate of all that is proved, or else runs for the checks that are missing.
func (p *planner) startChecks() {
	b := p.newLineup()
	if proved := b.Proved(); len(proved) > 0 && p.shortcut() == nil {
		p.memory.Shortcut = p.start(PurposeBatch, 0, p.membersAt(proved)...)
		return
	}
	for p.free() > 0 {
		run, ok := b.Next(int64(p.nextID()), p.free())
		if !ok {
			return
		}
		if due := p.nextTurn(); instantOf(p.Now) < due {
			p.wake(due)
			return
		}
		start := Start{ID: p.nextID(), Purpose: PurposeBatch, Batch: p.membersAt(run.PRs)}
		for check, name := range p.Checks {
			if !slices.Contains(run.Checks, check) {
				start.LeaveOut = append(start.LeaveOut, name)
			}
		}
		p.decision.Start = append(p.decision.Start, start)
	}
}

// nextTurn returns when another run may start. Runs that start together also end together, and leave
// no slot for whatever happens in between, so they are spaced out as the slots fill.
func (p *planner) nextTurn() instant {
	var latest instant
	for _, n := range p.nodes {
		if n.running() {
			latest = max(latest, instantOf(n.Started))
		}
	}
	if len(p.decision.Start) > 0 {
		latest = instantOf(p.Now)
	}
	return latest.add(time.Duration(lineup.Spacing(p.free(), p.Slots) * float64(p.memory.Rates.RunLength())))
}
