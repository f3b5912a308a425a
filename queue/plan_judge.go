package queue

import (
	"cmp"
	"slices"
	"time"
)

// judge weighs the evidence against the heads and against the tip. It changes nothing.
type judge struct {
	planView
	memory             memoryState
	now                instant
	frozen, unverified bool
}

func (p *planner) newJudge() *judge {
	s := &p.snapshot
	return &judge{planView: p.view, memory: p.memory, now: instantOf(s.Now), frozen: s.Frozen, unverified: s.Unverified}
}

// hearing is the outcome of going through the charges once.
type hearing struct {
	// culprit is the first head that can be convicted, or nil. The charges after its own are not heard.
	culprit *culprit
	standby standby
	// wantsProbe says that only a probe will end the wait of some head.
	wantsProbe bool
	wake       time.Time
}

// culprit is a head to eject.
type culprit struct {
	Ejection
	// since is when it joined the queue.
	since instant
	// failures are all that convict it, in order of candidate.
	failures failureLog
}

// standby holds the heads that wait for a verdict, in the order of the queue.
type standby struct {
	// awaiting lack only a green run on the tip, and stay out of new runs until a probe is green.
	awaiting []Number
	// adjourned wait for the result of another run.
	adjourned []Member
}

func (s standby) awaits(pr Number) bool { return slices.Contains(s.awaiting, pr) }

// sidelined reports whether an entry waits for a verdict, and so gets no ordinary run.
func (s standby) sidelined(e Entry) bool {
	return s.awaits(e.PR) || slices.Contains(s.adjourned, e.Member)
}

// barred reports whether an entry is to be kept out of ordinary batches.
func (s standby) barred(e Entry) bool { return e.Priority >= PriorityCritical || s.sidelined(e) }

// besideProbe reports whether a candidate is the run of an accused head that the probe, if any, will vouch for.
func (s standby) besideProbe(n, probe *planNode) bool {
	return probe != nil && n.ID > probe.ID && len(n.members) == 1 && s.awaits(n.members[0].PR)
}

// hear goes through the charges until one convicts.
func (j *judge) hear() (h hearing) {
	for _, c := range j.charges() {
		e := j.queue.entries[c.place]
		if !j.vouched(e.Member, c.scope) {
			if !h.standby.awaits(e.PR) {
				h.standby.awaiting = append(h.standby.awaiting, e.PR)
			}
			// A landing would give the tip a green run for nothing.
			h.wantsProbe = h.wantsProbe || j.queue.critical(e.Member) || !j.frozen && !j.landingLikely(c.scope)
			continue
		}
		if j.memory.Failures.lastAlone(e.Member, c.scope) < j.memory.Health.Barrier || !j.guilty(c, true) {
			continue // it has to fail once more
		}
		deadline, due := j.witnessDue(e.Member, c.scope)
		if !due {
			h.culprit = j.convict(e, c.scope)
			break
		}
		h.standby.adjourned, h.wake = append(h.standby.adjourned, e.Member), sooner(h.wake, deadline.time())
	}
	return h
}

// A charge says that the entry in a place breaks a scope.
type charge struct {
	place int
	scope scope
}

// charges returns those that are true if the branch and CI are sound. Each head has failed at least
// twice in the scope, and once with nothing else to blame.
func (j *judge) charges() []charge {
	var charges []charge
	for _, f := range j.memory.Failures {
		if len(f.Suspects) != 1 || f.Candidate != j.memory.Failures.lastAlone(f.Suspects[0], f.Scope) {
			continue
		}
		place, _ := j.queue.find(f.Suspects[0])
		if c := (charge{place, f.Scope}); len(j.memory.Failures.of(f.Suspects[0], f.Scope)) >= 2 && j.guilty(c, false) {
			charges = append(charges, c)
		}
	}
	slices.SortStableFunc(charges, func(a, b charge) int { return cmp.Compare(a.place, b.place) })
	return charges
}

// guilty reports whether the odds of a charge suffice, with or without the chance of an outage.
func (j *judge) guilty(c charge, outages bool) bool {
	const caution = 0.5 // a verdict allows for CI being flakier than it has seemed so far
	model := j.memory.model(j.planView, c.scope, caution)
	if outages {
		j.allowForOutages(model, j.queue.entries[c.place].Member, c.scope)
	}
	return model.Exceeds(c.place, j.memory.conviction(c.scope))
}

// convict gathers the evidence against an entry.
func (j *judge) convict(e Entry, s scope) *culprit {
	const mostRuns = 10
	failures := j.memory.Failures.of(e.Member, s)
	slices.SortFunc(failures, func(a, b failedRun) int { return cmp.Compare(a.Candidate, b.Candidate) })
	ejection := Ejection{Member: e.Member, Clash: j.clash(e.Member, s, failures)}
	for _, f := range failures[max(0, len(failures)-mostRuns):] {
		ejection.Runs = append(ejection.Runs, f.Evidence)
	}
	return &culprit{Ejection: ejection, since: instantOf(e.Since), failures: failures}
}

// clash returns the one pull request that was in all the failures of m and in none of its passes.
// A head that never passed may simply be broken, so that names nobody.
func (j *judge) clash(m Member, s scope, failures []failedRun) Number {
	var common []Number
	first := true
	for _, pass := range j.memory.Passes {
		if !pass.covers(s) || !slices.Contains(pass.Members, m) {
			continue
		}
		for _, f := range failures {
			extra := j.beyond(f, pass)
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
