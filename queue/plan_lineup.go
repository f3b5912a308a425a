package queue

import (
	"slices"

	"github.com/submit-queue/submit-queue/queue/internal/lineup"
)

// lineMaker puts the queue in the terms of the scheduler of single checks.
type lineMaker struct {
	planView
	failures failureLog
	passes   []passedRun
	standby  standby
	// testedOnTip is Snapshot.Fresh.
	testedOnTip map[Number]bool
	maxBatch    int
}

func (p *planner) newLineMaker(s standby) *lineMaker {
	return &lineMaker{
		planView: p.view, failures: p.memory.Failures, passes: p.memory.Passes, standby: s,
		testedOnTip: p.snapshot.Fresh, maxBatch: p.snapshot.MaxBatch,
	}
}

// newLineup makes a board of the candidates as they stand.
func (lm *lineMaker) newLineup() *lineup.Board {
	b := &lineup.Board{
		PRs:    make([]lineup.PR, len(lm.queue.entries)),
		Checks: len(lm.scopes.checks), MaxBatch: lm.maxBatch,
	}
	for i, e := range lm.queue.entries {
		pr := &b.PRs[i]
		pr.Barred = lm.standby.barred(e)
		for check, name := range lm.scopes.checks {
			if !slices.Contains(lm.scopes.touches(e.PR), name) {
				continue
			}
			pr.Checks = append(pr.Checks, check)
			if lm.fresh(e.Member) {
				b.Passed = append(b.Passed, lineup.Test{Check: check, PRs: lineup.Set{i}})
			}
		}
	}
	for check := range lm.scopes.checks {
		lm.addTests(b, check)
	}
	b.Prepare()
	return b
}

// addTests puts all that is known of one check on the board.
func (lm *lineMaker) addTests(b *lineup.Board, check int) {
	s := scope(lm.scopes.checks[check])
	add := func(tests *[]lineup.Test, run CandidateID, members []Member, current func() bool) {
		if prs := lm.placesIn(s, members); len(prs) > 0 {
			*tests = append(*tests, lineup.Test{Run: int64(run), Check: check, PRs: prs, Outdated: !current()})
		}
	}
	for _, n := range lm.tree {
		if n.Purpose == PurposeBatch && n.awaits(s) {
			add(&b.Running, n.ID, n.members, func() bool { return lm.onlyAdds(s, n.base, n.members) })
		}
	}
	for _, pass := range lm.passes {
		if pass.covers(s) {
			add(&b.Passed, 0, pass.Members, func() bool { return !pass.Spent && lm.onlyAdds(s, pass.Base, pass.Members) })
		}
	}
	for _, f := range lm.failures {
		if f.Scope == s {
			b.Failed = append(b.Failed, lineup.Test{Run: int64(f.Candidate), Check: check, PRs: lineup.SetOf(lm.queue.places(f.Suspects))})
		}
	}
}

// fresh reports whether a head, alone on the tip, should pass with no run.
func (lm *lineMaker) fresh(m Member) bool { return lm.testedOnTip[m.PR] && !lm.failures.suspected(m) }
