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
		h.Broken == nil && !p.Frozen && (p.verdictNear() || p.outageLikely())
}

// verdictNear reports whether an untested tip is about to delay an ejection.
func (p *planner) verdictNear() bool {
	return slices.ContainsFunc(p.memory.Failures, func(f failedRun) bool {
		return p.tipGreen(f.Scope) == 0 && len(f.Suspects) == 1 && len(p.failuresOf(f.Suspects[0], f.Scope)) >= 2 &&
			!p.landingLikely(f.Scope)
	})
}

// ejectOne ejects the first head that can be convicted. If there is none, it leaves awaiting with
// those that lack only a green run on the tip.
func (p *planner) ejectOne() bool {
	p.awaiting, p.adjourned, p.wantsProbe = nil, nil, false
	for _, c := range p.charges() {
		m := p.queue[c.place].Member
		switch {
		case !p.vouched(m, c.scope):
			p.awaitProbe(m)
			// A landing would give the tip a green run for nothing.
			p.wantsProbe = p.wantsProbe || p.critical(m) || !p.Frozen && !p.landingLikely(c.scope)
		case p.lastFailureAlone(m, c.scope) < p.memory.Health.Barrier || !p.guilty(c, true):
			// It has to fail once more.
		case p.witnessDue(m, c.scope):
			p.adjourned = append(p.adjourned, m)
		default:
			p.eject(p.queue[c.place], c.scope)
			return true
		}
	}
	return false
}

// A charge says that the entry in a place breaks a scope.
type charge struct {
	place int
	scope scope
}

// charges returns those that are true if the branch and CI are sound. Each head has failed at least
// twice in the scope, and once with nothing else to blame.
func (p *planner) charges() []charge {
	var charges []charge
	for _, f := range p.memory.Failures {
		if len(f.Suspects) != 1 || f.Candidate != p.lastFailureAlone(f.Suspects[0], f.Scope) {
			continue
		}
		place, _ := p.find(f.Suspects[0])
		if c := (charge{place, f.Scope}); len(p.failuresOf(f.Suspects[0], f.Scope)) >= 2 && p.guilty(c, false) {
			charges = append(charges, c)
		}
	}
	slices.SortStableFunc(charges, func(a, b charge) int { return cmp.Compare(a.place, b.place) })
	return charges
}

// failuresIn returns the failures that bear on a scope. The result must not be written to.
func (p *planner) failuresIn(s scope) []failedRun {
	return deleteShared(p.memory.Failures, func(f failedRun) bool { return !f.Scope.meets(s) })
}

// failuresOf returns a head's failures in a scope, one for each run.
func (p *planner) failuresOf(m Member, s scope) []failedRun {
	var failures []failedRun
	for _, f := range p.memory.Failures {
		if f.suspects(m) && f.Scope.meets(s) && !slices.ContainsFunc(failures, func(o failedRun) bool { return o.Candidate == f.Candidate }) {
			failures = append(failures, f)
		}
	}
	return failures
}

// lastFailureAlone returns the latest run that failed in a scope with no other suspect, or 0.
func (p *planner) lastFailureAlone(m Member, s scope) (last CandidateID) {
	for _, f := range p.memory.Failures {
		if len(f.Suspects) == 1 && f.Suspects[0] == m && f.Scope.meets(s) {
			last = max(last, f.Candidate)
		}
	}
	return last
}

// conviction is the odds at which a head is ejected. They rise with the rates of breakage and of
// flakes, so that the share of good pull requests that are ejected does not.
func (p *planner) conviction(s scope) float64 {
	const least = 9
	learned := p.ratesOf(s)
	return max(least, learned.Breakage(0)/schedule.Doubt*(1+schedule.FlakyDoubt*learned.Flakiness()))
}

// guilty reports whether the odds of a charge suffice, with or without the chance of an outage.
func (p *planner) guilty(c charge, outages bool) bool {
	const caution = 0.5 // a verdict allows for CI being flakier than it has seemed so far
	model := p.model(c.scope, caution)
	if outages {
		p.allowForOutages(model, p.queue[c.place].Member, c.scope)
	}
	return model.Exceeds(c.place, p.conviction(c.scope))
}

// model puts the evidence about a scope in the terms of a belief, taking flakes to be so many standard
// errors likelier than they have been. Its failures match the memory's one for one.
func (p *planner) model(s scope, caution float64) belief.Model {
	learned := &p.memory.Rates
	model := belief.Model{PRs: make([]belief.PR, len(p.queue))}
	// The culprits that are not caught yet count too, or a bad spell would be noticed late.
	breakage := learned.Breakage(schedule.Uncaught * float64(len(unrelated(p.memory.Failures))))
	for i, e := range p.queue {
		model.PRs[i] = belief.PR{Prior: breakage, Seed: uint64(e.PR) << 32}
		if s != wholeRun { // a bad one may as well break any other check that it touches
			model.PRs[i].Prior /= float64(max(1, len(p.touches(e.PR))))
		}
	}
	for _, pass := range p.memory.Passes {
		if !pass.covers(s) {
			continue
		}
		for _, i := range p.places(pass.Members) {
			model.PRs[i].Prior = breakage * schedule.ClashShare
		}
	}
	for _, f := range p.memory.Failures {
		own := p.ratesOf(f.Scope)
		failure := belief.Failure{Flake: min(0.9, (own.Flakiness()+caution*own.Uncertainty())*own.Lenience(f.Failure.Name))}
		if f.Scope.meets(s) {
			failure.PRs = p.places(f.Suspects)
		}
		model.Failures = append(model.Failures, failure)
	}
	return model
}

func (p *planner) eject(e Entry, s scope) {
	const mostRuns = 10
	m := e.Member
	failures := p.failuresOf(m, s)
	slices.SortFunc(failures, func(a, b failedRun) int { return cmp.Compare(a.Candidate, b.Candidate) })
	ejection := Ejection{Member: m, Clash: p.clash(m, s, failures)}
	for _, f := range failures[max(0, len(failures)-mostRuns):] {
		ejection.Runs = append(ejection.Runs, f.Evidence)
	}
	p.decision.Eject = append(p.decision.Eject, ejection)
	p.memory.Rates.Eject(failures[len(failures)-1].check())
	p.noteEjection(e, failures)

	// Should the head come back, it starts afresh.
	p.spendPasses(func(pass passedRun) bool { return slices.Contains(pass.Members, m) })
	passes := slices.Clone(p.memory.Passes)
	for i := range passes {
		passes[i].Members = deleteShared(passes[i].Members, func(o Member) bool { return o == m })
	}
	p.memory.Passes = passes
	if p.byCheck() {
		p.memory.Ejected = append(slices.Clip(p.memory.Ejected), m)
		p.memory.Touches = withKey(p.memory.Touches, m.PR, p.touches(m.PR))
	}
	p.memory.Failures = deleteShared(p.memory.Failures, func(f failedRun) bool { return f.suspects(m) })
	p.rank(deleteShared(p.queue, func(o Entry) bool { return o.Member == m }))
	p.news = true
	p.dropUseless()
	p.forget()
}

// clash returns the one pull request that was in all the failures of m and in none of its passes.
// A head that never passed may simply be broken, so that names nobody.
func (p *planner) clash(m Member, s scope, failures []failedRun) Number {
	var common []Number
	first := true
	for _, pass := range p.memory.Passes {
		if !pass.covers(s) || !slices.Contains(pass.Members, m) {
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
