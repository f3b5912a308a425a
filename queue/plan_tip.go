package queue

import (
	"math"
	"slices"

	"github.com/submit-queue/submit-queue/queue/internal/belief"
	"github.com/submit-queue/submit-queue/queue/internal/schedule"
)

// doubtsTip reports whether the tip needs a probe, once all who can be are ejected.
func (j *judge) doubtsTip() bool {
	h := &j.memory.Health
	return j.unverified && !h.Verified || j.confirmationDue() ||
		h.Broken != nil && (len(j.queue.entries) > 0 || h.Setbacks == 0) ||
		h.Broken == nil && !j.frozen && (j.verdictNear() || j.outageLikely())
}

// verdictNear reports whether an untested tip is about to delay an ejection.
func (j *judge) verdictNear() bool {
	return slices.ContainsFunc(j.memory.Failures, func(f failedRun) bool {
		return j.tipGreen(f.Scope) == 0 && len(f.Suspects) == 1 && len(j.memory.Failures.of(f.Suspects[0], f.Scope)) >= 2 &&
			!j.landingLikely(f.Scope)
	})
}

// tipGreen returns when the tip was last seen to be green in a scope, or zero. Once a check is known
// to pass on the tip's content, any success of it shows that it still works.
func (j *judge) tipGreen(s scope) instant {
	h := &j.memory.Health
	if h.Green == 0 && !slices.Contains(h.Proved, string(s)) {
		return 0
	}
	return max(h.Green, j.memory.ByCheck[s].Ended)
}

// vouched reports whether the tip has a green run that was still fresh when m failed, and nothing
// unrelated to m has failed since. An unconfirmed ejection stands for such a failure.
func (j *judge) vouched(m Member, s scope) bool {
	green := j.tipGreen(s)
	if green == 0 || j.memory.Unconfirmed != nil {
		return false
	}
	stale := green.add(schedule.StaleAfter * j.memory.atLeastASecond(1))
	return !slices.ContainsFunc(j.memory.Failures.in(s), func(f failedRun) bool {
		if f.suspects(m) {
			return f.Started > stale
		}
		return f.Ended > green && !j.retrial(f)
	})
}

// retrial reports whether a failure only repeats one from before the latest green probe. That probe
// has answered the doubt already, and without this two culprits would shield each other for ever.
func (j *judge) retrial(f failedRun) bool {
	barrier := j.memory.Health.Barrier
	return f.Candidate > barrier && slices.ContainsFunc(j.memory.Failures, func(old failedRun) bool {
		return old.Candidate < barrier && old.overlaps(f)
	})
}

// witnessDue reports whether a run without m is about to show, for nothing, if an outage has just
// begun. That matters when no green run has begun since m first failed. The wait ends at the deadline.
func (j *judge) witnessDue(m Member, s scope) (deadline instant, due bool) {
	failures := j.memory.Failures.of(m, s)
	first := earliest(failures)
	deadline = failures[len(failures)-1].Ended.add(j.memory.atLeastASecond(schedule.WitnessWait))
	if j.queue.critical(m) || j.memory.greenSince(first) || j.now >= deadline {
		return 0, false
	}
	return deadline, slices.ContainsFunc(j.tree, func(n *planNode) bool {
		started := instantOf(n.Started)
		return n.awaits(s) && n.Purpose != PurposeTry && !slices.Contains(n.members, m) &&
			started >= first.Started && started.add(j.memory.Rates.RunLength()) <= deadline
	})
}

// landingLikely reports whether a candidate is under way that no failure in a scope speaks against,
// and that would show the tip to be green there.
func (j *judge) landingLikely(s scope) bool {
	failures := j.memory.Failures.in(s)
	return slices.ContainsFunc(j.tree, func(n *planNode) bool {
		underWay := n.live()
		if s != wholeRun {
			underWay = n.Purpose == PurposeBatch && n.awaits(s) && j.onlyAdds(s, n.base, n.members)
		}
		return underWay && !slices.ContainsFunc(failures, func(f failedRun) bool { return within(f.Suspects, n.members) })
	})
}

// outageLikely reports whether the latest failures of some scope call for a probe.
func (j *judge) outageLikely() bool {
	var asked []scope
	for _, f := range j.memory.Failures {
		if slices.Contains(asked, f.Scope) {
			continue
		}
		if asked = append(asked, f.Scope); j.outageOdds(f.Scope, len(j.memory.greens(f.Scope)), Member{}) >= schedule.ProbeOdds {
			return true
		}
	}
	return false
}

// outageOdds returns the odds that the branch or CI was broken in a scope throughout a streak, judged
// by how surprising its unrelated failures would be otherwise. Those of the accused, if any, are left out.
func (j *judge) outageOdds(s scope, streak int, accused Member) float64 {
	m, greens := &j.memory, j.memory.greens(s)
	failures := unrelated(deleteShared(m.Failures, func(f failedRun) bool {
		return f.Scope != s || j.memory.streak(f) != streak || f.suspects(accused) || j.retrial(f)
	}))
	if len(failures) == 0 || accused == (Member{}) && len(failures) == 1 {
		return 0
	}
	odds := schedule.OutagePrior
	switch {
	case streak == len(greens) && j.tipGreen(s) == 0:
		odds *= 5 // nobody has tested this tip
	case streak < len(greens) && streak > 0:
		span := j.memory.runLengths(greens[streak].sub(greens[streak-1]))
		odds *= min(1, span*span/4) // few outages are shorter than two runs
	}
	for _, f := range failures {
		odds /= 1 - (1-j.memory.ratesOf(s).Flakiness())*math.Pow(1-m.Rates.Breakage(0), float64(len(f.Suspects)))
	}
	return odds
}

// allowForOutages weakens the failures of the accused, so that those of one streak together count
// for no more than the chance that it was not an outage.
func (j *judge) allowForOutages(model belief.Model, accused Member, s scope) {
	byStreak := map[int][]int{}
	for i, f := range j.memory.Failures {
		if f.Scope == s && f.suspects(accused) && !j.retrial(f) {
			byStreak[j.memory.streak(f)] = append(byStreak[j.memory.streak(f)], i)
		}
	}
	for streak, failures := range byStreak {
		odds := j.outageOdds(s, streak, accused)
		excuse := math.Pow(odds/(1+odds), 1/float64(len(failures)))
		for _, i := range failures {
			model.Failures[i].Flake = max(model.Failures[i].Flake, excuse)
		}
	}
}
