package queue

import (
	"cmp"
	"slices"

	"github.com/submit-queue/submit-queue/queue/internal/belief"
	"github.com/submit-queue/submit-queue/queue/internal/schedule"
)

// judge ejects the heads that the evidence convicts, and finds out whether the tip needs a probe.
func (p *planner) judge() {
	h := &p.memory.Health
	for h.Broken == nil && p.ejectOne() {
	}
	p.wantsProbe = p.wantsProbe || p.Unverified && !h.Verified ||
		h.Broken != nil && (len(p.queue) > 0 || h.Setbacks == 0) ||
		h.Broken == nil && !p.Frozen && p.outageLikely()
}

// ejectOne ejects the first head that can be convicted. If there is none, it leaves awaiting with
// those that lack only a green run on the tip.
func (p *planner) ejectOne() bool {
	p.awaiting, p.wantsProbe = nil, false
	for _, i := range p.accused() {
		m := p.queue[i].Member
		switch {
		case !p.vouched(m):
			p.awaitProbe(m)
		case p.lastFailureAlone(m) > p.memory.Health.Barrier && p.guilty(i, true):
			p.eject(m)
			return true
		}
	}
	return false
}

// accused returns the places of the heads that are guilty if the branch and CI are sound. Each has
// failed at least twice, and once with nothing else to blame.
func (p *planner) accused() []int {
	var accused []int
	for _, f := range p.memory.Failures {
		if len(f.Suspects) != 1 || f.Candidate != p.lastFailureAlone(f.Suspects[0]) {
			continue
		}
		if i, _ := p.find(f.Suspects[0]); len(p.failuresOf(f.Suspects[0])) >= 2 && p.guilty(i, false) {
			accused = append(accused, i)
		}
	}
	slices.Sort(accused)
	return accused
}

func (p *planner) failuresOf(m Member) []failedRun {
	var failures []failedRun
	for _, f := range p.memory.Failures {
		if slices.Contains(f.Suspects, m) {
			failures = append(failures, f)
		}
	}
	return failures
}

// lastFailureAlone returns the latest failed run with no other suspect, or 0.
func (p *planner) lastFailureAlone(m Member) (last CandidateID) {
	for _, f := range p.memory.Failures {
		if len(f.Suspects) == 1 && f.Suspects[0] == m {
			last = max(last, f.Candidate)
		}
	}
	return last
}

// vouched reports whether the tip has a green run, and no candidate unrelated to m has failed since.
func (p *planner) vouched(m Member) bool {
	green := p.memory.Health.Green
	return green != 0 && !slices.ContainsFunc(p.memory.Failures, func(f failedRun) bool {
		return f.Ended > green && !slices.Contains(f.Suspects, m) && !p.retrial(f)
	})
}

// retrial reports whether a failure only repeats one from before the latest green probe. That probe
// has answered the doubt already, and without this two culprits would shield each other for ever.
func (p *planner) retrial(f failedRun) bool {
	barrier := p.memory.Health.Barrier
	return f.Candidate > barrier && slices.ContainsFunc(p.memory.Failures, func(old failedRun) bool {
		return old.Candidate < barrier &&
			slices.ContainsFunc(old.Suspects, func(m Member) bool { return slices.Contains(f.Suspects, m) })
	})
}

// awaitProbe holds an accused head back until the tip has a green run.
func (p *planner) awaitProbe(m Member) {
	if p.awaiting == nil {
		p.awaiting = map[Number]bool{}
	}
	p.awaiting[m.PR] = true
	// A likely landing will give the tip a green run for nothing.
	p.wantsProbe = p.wantsProbe || p.critical(m) || !p.Frozen && !p.landingLikely()
}

// landingLikely reports whether a candidate is under way that no failure speaks against.
func (p *planner) landingLikely() bool {
	return slices.ContainsFunc(p.nodes, func(n *planNode) bool {
		return n.live() && !slices.ContainsFunc(p.memory.Failures, func(f failedRun) bool {
			return !slices.ContainsFunc(f.Suspects, func(m Member) bool { return !slices.Contains(n.members, m) })
		})
	})
}

// conviction is the odds at which a head is ejected. They rise with the rate of breakage, so that
// the share of good pull requests that are ejected does not.
func (p *planner) conviction() float64 {
	const least = 9
	return max(least, p.memory.Rates.Breakage()/schedule.Doubt)
}

// guilty reports whether the odds against an entry suffice, with or without the chance of an outage.
func (p *planner) guilty(place int, outages bool) bool {
	// A verdict allows for CI being flakier than it has seemed so far.
	model := p.model(p.memory.Rates.Flakiness() + p.memory.Rates.Uncertainty()/2)
	if outages {
		p.addOutages(&model, p.queue[place].Member)
	}
	return model.Odds(place) >= p.conviction()
}

// model puts the evidence as a belief whose causes are the entries.
func (p *planner) model(flake float64) belief.Model {
	learned := &p.memory.Rates
	model := belief.Model{Causes: make([]belief.Cause, len(p.queue))}
	breakage := learned.Breakage()
	for i, e := range p.queue {
		model.Causes[i] = belief.Cause{Prior: breakage, Seed: uint64(e.PR) << 32}
	}
	for _, pass := range p.memory.Passes {
		for _, i := range p.places(pass.Members) {
			model.Causes[i].Prior = breakage * schedule.ClashShare
		}
	}
	for _, f := range p.memory.Failures {
		model.Failures = append(model.Failures, belief.Failure{
			Causes: p.places(f.Suspects),
			Flake:  min(0.9, flake*learned.Lenience(f.Failure.Name)),
		})
	}
	return model
}

// streak numbers the spell between the starts of two green runs in which a failure began.
// The latest spell, which no green run has ended yet, is len(Greens).
func (p *planner) streak(f failedRun) int {
	i, _ := slices.BinarySearch(p.memory.Greens, f.Started+1)
	return i
}

// addOutages adds a cause for each streak of failures that reaches beyond the accused: that the
// branch or CI was broken throughout. It returns the cause of the latest streak, or -1.
func (p *planner) addOutages(model *belief.Model, accused Member) (latest int) {
	greens, failures := p.memory.Greens, p.memory.Failures
	streaks := map[int][]int{}
	var order []int
	for i, f := range failures {
		if !p.retrial(f) {
			s := p.streak(f)
			if streaks[s] = append(streaks[s], i); len(streaks[s]) == 2 {
				order = append(order, s)
			}
		}
	}
	latest = -1
	for _, s := range order {
		if !slices.ContainsFunc(streaks[s], func(i int) bool { return !slices.Contains(failures[i].Suspects, accused) }) {
			continue
		}
		prior := schedule.OutagePrior
		switch {
		case s == len(greens):
			latest = len(model.Causes)
			if p.memory.Health.Green == 0 {
				prior *= 5 // nobody has tested this tip
			}
		case s > 0:
			span := p.runLengths(greens[s].sub(greens[s-1]))
			prior *= min(1, span*span) // few outages are shorter than a run
		}
		for _, i := range streaks[s] {
			model.Failures[i].Causes = append(model.Failures[i].Causes, len(model.Causes))
		}
		model.Causes = append(model.Causes, belief.Cause{Prior: prior})
	}
	return latest
}

// outageLikely reports whether unrelated candidates keep failing.
func (p *planner) outageLikely() bool {
	recent := 0
	for _, f := range p.memory.Failures {
		if p.streak(f) == len(p.memory.Greens) {
			recent++
		}
	}
	if recent < 2 {
		return false
	}
	model := p.model(p.memory.Rates.Flakiness())
	outage := p.addOutages(&model, Member{})
	return outage >= 0 && model.Odds(outage) >= schedule.ProbeOdds
}

func (p *planner) eject(m Member) {
	const mostRuns = 10
	failures := p.failuresOf(m)
	slices.SortFunc(failures, func(a, b failedRun) int { return cmp.Compare(a.Candidate, b.Candidate) })
	ejection := Ejection{Member: m, Clash: p.clash(m, failures)}
	for _, f := range failures[max(0, len(failures)-mostRuns):] {
		ejection.Runs = append(ejection.Runs, f.Evidence)
	}
	p.decision.Eject = append(p.decision.Eject, ejection)
	p.memory.Rates.Eject(failures[len(failures)-1].Failure.Name)

	// Should the head come back, it starts afresh.
	passes := slices.Clone(p.memory.Passes)
	for i := range passes {
		passes[i].Members = deleteShared(passes[i].Members, func(o Member) bool { return o == m })
	}
	p.memory.Passes = passes
	p.memory.Failures = deleteShared(p.memory.Failures, func(f failedRun) bool { return slices.Contains(f.Suspects, m) })
	p.rank(deleteShared(p.queue, func(e Entry) bool { return e.Member == m }))
	p.news = true
	p.dropUseless()
	p.forget()
}

// clash returns the one pull request that was in all the failures of m and in none of its passes.
// A head that never passed may simply be broken, so that names nobody.
func (p *planner) clash(m Member, failures []failedRun) Number {
	var common []Number
	first := true
	for _, pass := range p.memory.Passes {
		if !slices.Contains(pass.Members, m) {
			continue
		}
		for _, f := range failures {
			extra := p.beyond(f, pass)
			if first {
				common, first = extra, false
			}
			common = deleteShared(common, func(pr Number) bool { return !slices.Contains(extra, pr) })
		}
	}
	slices.Sort(common)
	if common = slices.Compact(common); len(common) != 1 {
		return 0
	}
	return common[0]
}
