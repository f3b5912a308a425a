package queue

import (
	"cmp"
	"slices"

	"github.com/submit-queue/submit-queue/queue/internal/belief"
	"github.com/submit-queue/submit-queue/queue/internal/schedule"
)

// judge ejects the heads that the evidence convicts, readmits one that a broken branch excuses, and
// finds out whether the tip needs a probe.
func (p *planner) judge() {
	h := &p.memory.Health
	if h.Broken != nil {
		p.readmit()
	}
	for more := h.Broken == nil; more; {
		more = p.ejectOne()
	}
	p.wantsProbe = p.wantsProbe || p.Unverified && !h.Verified || p.confirmationDue() ||
		h.Broken != nil && (len(p.queue) > 0 || h.Setbacks == 0) ||
		h.Broken == nil && !p.Frozen && (p.verdictNear() || p.outageOdds(len(p.memory.Greens), Member{}) >= schedule.ProbeOdds)
}

// verdictNear reports whether an untested tip is about to hold up an ejection.
func (p *planner) verdictNear() bool {
	return p.memory.Health.Green == 0 && slices.ContainsFunc(p.memory.Failures, func(f failedRun) bool {
		return len(f.Suspects) == 1 && len(p.failuresOf(f.Suspects[0])) >= 2
	}) && !p.landingLikely()
}

// ejectOne ejects the first head that can be convicted. If there is none, it leaves awaiting with
// those that lack only a green run on the tip.
func (p *planner) ejectOne() bool {
	p.awaiting, p.adjourned, p.wantsProbe = nil, nil, false
	for _, i := range p.accused() {
		m := p.queue[i].Member
		switch {
		case !p.vouched(m):
			p.hold(m)
			// A landing would give the tip a green run for nothing.
			p.wantsProbe = p.wantsProbe || p.critical(m) || !p.Frozen && !p.landingLikely()
		case p.lastFailureAlone(m) < p.memory.Health.Barrier || !p.guilty(i, true):
			// It has to fail once more.
		case p.witnessDue(m):
			p.adjourned = append(p.adjourned, m)
		default:
			p.eject(p.queue[i])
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
		if f.holds(m) {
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

// conviction is the odds at which a head is ejected. They rise with the rates of breakage and of
// flakes, so that the share of good pull requests that are ejected does not.
func (p *planner) conviction() float64 {
	const least = 9
	learned := &p.memory.Rates
	return max(least, learned.Breakage(0)/schedule.Doubt*(1+schedule.FlakyDoubt*learned.Flakiness()))
}

// guilty reports whether the odds against an entry suffice, with or without the chance of an outage.
func (p *planner) guilty(place int, outages bool) bool {
	// A verdict allows for CI being flakier than it has seemed so far.
	model := p.model(p.memory.Rates.Flakiness() + p.memory.Rates.Uncertainty()/2)
	if outages {
		p.allowForOutages(model, p.queue[place].Member)
	}
	return model.Exceeds(place, p.conviction())
}

// model puts the evidence in the terms of a belief.
func (p *planner) model(flake float64) belief.Model {
	learned := &p.memory.Rates
	model := belief.Model{PRs: make([]belief.PR, len(p.queue))}
	// The culprits that are not caught yet count too, or a bad spell would be noticed late.
	breakage := learned.Breakage(schedule.Uncaught * float64(len(unrelated(p.memory.Failures))))
	for i, e := range p.queue {
		model.PRs[i] = belief.PR{Prior: breakage, Seed: uint64(e.PR) << 32}
	}
	for _, pass := range p.memory.Passes {
		for _, i := range p.places(pass.Members) {
			model.PRs[i].Prior = breakage * schedule.ClashShare
		}
	}
	for _, f := range p.memory.Failures {
		model.Failures = append(model.Failures, belief.Failure{
			PRs:   p.places(f.Suspects),
			Flake: min(0.9, flake*learned.Lenience(f.Failure.Name)),
		})
	}
	return model
}

func (p *planner) eject(e Entry) {
	const mostRuns = 10
	m := e.Member
	failures := p.failuresOf(m)
	slices.SortFunc(failures, func(a, b failedRun) int { return cmp.Compare(a.Candidate, b.Candidate) })
	ejection := Ejection{Member: m, Clash: p.clash(m, failures)}
	for _, f := range failures[max(0, len(failures)-mostRuns):] {
		ejection.Runs = append(ejection.Runs, f.Evidence)
	}
	p.decision.Eject = append(p.decision.Eject, ejection)
	p.memory.Rates.Eject(failures[len(failures)-1].Failure.Name)
	p.noteEjection(e, failures)

	// Should the head come back, it starts afresh.
	passes := slices.Clone(p.memory.Passes)
	for i := range passes {
		passes[i].Members = deleteShared(passes[i].Members, func(o Member) bool { return o == m })
	}
	p.memory.Passes = passes
	p.memory.Failures = deleteShared(p.memory.Failures, func(f failedRun) bool { return f.holds(m) })
	p.rank(deleteShared(p.queue, func(o Entry) bool { return o.Member == m }))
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
