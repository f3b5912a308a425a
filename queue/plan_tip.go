package queue

import (
	"cmp"
	"math"
	"slices"

	"github.com/submit-queue/submit-queue/queue/internal/belief"
	"github.com/submit-queue/submit-queue/queue/internal/rates"
	"github.com/submit-queue/submit-queue/queue/internal/schedule"
)

func (f failedRun) suspects(m Member) bool { return slices.Contains(f.Suspects, m) }

func (f failedRun) overlaps(other failedRun) bool {
	return f.Scope.meets(other.Scope) && slices.ContainsFunc(other.Suspects, f.suspects)
}

// tipGreen returns when the tip was last seen to be green in a scope, or zero. Once a check is known
// to pass on the tip's content, any success of it shows that it still works.
func (p *planner) tipGreen(s scope) instant {
	h := &p.memory.Health
	if h.Green == 0 && !slices.Contains(h.Proved, string(s)) {
		return 0
	}
	return max(h.Green, p.memory.ByCheck[s].Ended)
}

// greens returns when the latest runs began that were green in a scope.
func (p *planner) greens(s scope) []instant {
	if s == wholeRun {
		return p.memory.Greens
	}
	return p.memory.ByCheck[s].Greens
}

// ratesOf returns what has been learned about the runs of a scope.
func (p *planner) ratesOf(s scope) *rates.Learned {
	if s == wholeRun {
		return &p.memory.Rates
	}
	return p.memory.Rates.Of(string(s))
}

// vouched reports whether the tip has a green run that was still fresh when m failed, and nothing
// unrelated to m has failed since. An unconfirmed ejection stands for such a failure.
func (p *planner) vouched(m Member, s scope) bool {
	green := p.tipGreen(s)
	if green == 0 || p.memory.Unconfirmed != nil {
		return false
	}
	stale := green.add(schedule.StaleAfter * p.atLeastASecond(1))
	return !slices.ContainsFunc(p.failuresIn(s), func(f failedRun) bool {
		if f.suspects(m) {
			return f.Started > stale
		}
		return f.Ended > green && !p.retrial(f)
	})
}

// retrial reports whether a failure only repeats one from before the latest green probe. That probe
// has answered the doubt already, and without this two culprits would shield each other for ever.
func (p *planner) retrial(f failedRun) bool {
	barrier := p.memory.Health.Barrier
	return f.Candidate > barrier && slices.ContainsFunc(p.memory.Failures, func(old failedRun) bool {
		return old.Candidate < barrier && old.overlaps(f)
	})
}

// witnessDue reports whether a run without m is about to show, for nothing, if an outage has just
// begun. That matters when no green run has begun since m first failed.
func (p *planner) witnessDue(m Member, s scope) bool {
	failures := p.failuresOf(m, s)
	first := earliest(failures)
	deadline := failures[len(failures)-1].Ended.add(p.atLeastASecond(schedule.WitnessWait))
	if p.critical(m) || p.greenSince(first) || instantOf(p.Now) >= deadline {
		return false
	}
	due := slices.ContainsFunc(p.nodes, func(n *planNode) bool {
		started := instantOf(n.Started)
		return n.awaits(s) && n.Purpose != PurposeTry && !slices.Contains(n.members, m) &&
			started >= first.Started && started.add(p.memory.Rates.RunLength()) <= deadline
	})
	if due {
		p.wake(deadline)
	}
	return due
}

// awaitProbe keeps a head out of new runs until a probe is green.
func (p *planner) awaitProbe(m Member) {
	if p.awaiting == nil {
		p.awaiting = map[Number]bool{}
	}
	p.awaiting[m.PR] = true
}

// landingLikely reports whether a candidate is under way that no failure in a scope speaks against,
// and that would show the tip to be green there.
func (p *planner) landingLikely(s scope) bool {
	failures := p.failuresIn(s)
	return slices.ContainsFunc(p.nodes, func(n *planNode) bool {
		underWay := n.live()
		if s != wholeRun {
			underWay = n.Purpose == PurposeBatch && n.awaits(s) && p.onlyAdds(s, n.base, n.members)
		}
		return underWay && !slices.ContainsFunc(failures, func(f failedRun) bool { return within(f.Suspects, n.members) })
	})
}

// streak numbers the spell between the starts of two green runs in which a failure began.
// The latest spell, which no green run has ended yet, is the number of greens.
func (p *planner) streak(f failedRun) int {
	i, _ := slices.BinarySearch(p.greens(f.Scope), f.Started+1)
	return i
}

// greenSince reports whether a green run began after a failed one did.
func (p *planner) greenSince(f failedRun) bool { return p.streak(f) < len(p.greens(f.Scope)) }

// earliest returns the failure that began first.
func earliest(failures []failedRun) failedRun {
	return slices.MinFunc(failures, func(a, b failedRun) int { return cmp.Compare(a.Started, b.Started) })
}

// unrelated picks failures that share no suspect, preferring small ones.
func unrelated(failures []failedRun) []failedRun {
	failures = slices.Clone(failures)
	slices.SortStableFunc(failures, func(a, b failedRun) int { return cmp.Compare(len(a.Suspects), len(b.Suspects)) })
	picked := failures[:0]
	for _, f := range failures {
		if !slices.ContainsFunc(picked, f.overlaps) {
			picked = append(picked, f)
		}
	}
	return picked
}

// outageLikely reports whether the latest failures of some scope call for a probe.
func (p *planner) outageLikely() bool {
	var asked []scope
	for _, f := range p.memory.Failures {
		if slices.Contains(asked, f.Scope) {
			continue
		}
		if asked = append(asked, f.Scope); p.outageOdds(f.Scope, len(p.greens(f.Scope)), Member{}) >= schedule.ProbeOdds {
			return true
		}
	}
	return false
}

// outageOdds returns the odds that the branch or CI was broken in a scope throughout a streak, judged
// by how surprising its unrelated failures would be otherwise. Those of the accused, if any, are left out.
func (p *planner) outageOdds(s scope, streak int, accused Member) float64 {
	m, greens := &p.memory, p.greens(s)
	failures := unrelated(deleteShared(m.Failures, func(f failedRun) bool {
		return f.Scope != s || p.streak(f) != streak || f.suspects(accused) || p.retrial(f)
	}))
	if len(failures) == 0 || accused == (Member{}) && len(failures) == 1 {
		return 0
	}
	odds := schedule.OutagePrior
	switch {
	case streak == len(greens) && p.tipGreen(s) == 0:
		odds *= 5 // nobody has tested this tip
	case streak < len(greens) && streak > 0:
		span := p.runLengths(greens[streak].sub(greens[streak-1]))
		odds *= min(1, span*span/4) // few outages are shorter than two runs
	}
	for _, f := range failures {
		odds /= 1 - (1-p.ratesOf(s).Flakiness())*math.Pow(1-m.Rates.Breakage(0), float64(len(f.Suspects)))
	}
	return odds
}

// allowForOutages weakens the failures of the accused, so that those of one streak together count
// for no more than the chance that it was not an outage.
func (p *planner) allowForOutages(model belief.Model, accused Member, s scope) {
	byStreak := map[int][]int{}
	for i, f := range p.memory.Failures {
		if f.Scope == s && f.suspects(accused) && !p.retrial(f) {
			byStreak[p.streak(f)] = append(byStreak[p.streak(f)], i)
		}
	}
	for streak, failures := range byStreak {
		odds := p.outageOdds(s, streak, accused)
		excuse := math.Pow(odds/(1+odds), 1/float64(len(failures)))
		for _, i := range failures {
			model.Failures[i].Flake = max(model.Failures[i].Flake, excuse)
		}
	}
}
