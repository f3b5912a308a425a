package queue

import (
	"slices"
	"time"
)

// Plan decides what a queue does next. It is pure: equal snapshots give equal decisions, and the
// snapshot is left as it was. The caller carries out the decision and plans again, until a decision
// no longer [Decision.Acts]. From then on only an event, or reaching Wake, brings a new action.
//
// docs/scheduling.md explains the method.
func Plan(s Snapshot) Decision {
	p := observe(s)
	landing := p.newLander().choose()
	if landing.candidate != nil {
		// What was just observed is observed again after the landing.
		return Decision{Land: landing.candidate.ID, Broken: s.Memory.state.Health.Broken, Memory: s.Memory}
	}
	ruling := p.rule()
	allocation := p.newAllocator(ruling, landing.yielding).allocate()
	p.remember(allocation)
	return Decision{
		Eject:      ruling.eject,
		Readmit:    ruling.readmit,
		Drop:       allocation.drop,
		Start:      allocation.start,
		Flakes:     p.flakes,
		Broken:     p.memory.Health.Broken,
		AwaitProbe: slices.Concat(ruling.standby.awaiting, allocation.noRepairs),
		Wake:       sooner(landing.wake, sooner(ruling.wake, allocation.wake)),
		Memory:     Memory{p.memory},
	}
}

// planner holds the view and the memory during one call of Plan. It hands each step what that reads,
// and records what the step decides.
type planner struct {
	snapshot Snapshot
	view     planView
	memory   memoryState
	// flakes are the failures that this call has excused.
	flakes []Evidence
	// news says that the evidence has changed, so that the runs under way should be reviewed.
	news bool
}

// observe takes in all that has happened since the previous decision.
func observe(s Snapshot) *planner {
	s.Slots, s.MaxBatch = max(s.Slots, 1), max(s.MaxBatch, 1)
	p := &planner{snapshot: s, memory: s.Memory.state}
	m, v := &p.memory, &p.view
	m.noteTime(s)
	p.rank(s.Entries)
	moved := m.noteMoves(s, v.scopes)
	v.moves, v.tree = m.Moves, link(s.Candidates, s.Tip, m.Moves)

	l := learner{planView: *v, memory: m, now: instantOf(s.Now), unverified: s.Unverified}
	learned := l.learn(s.Tip)
	cancelled := p.dropUseless()
	cancelled = v.tree.dropAccompanied(v.queue) || cancelled
	excused, forgot := m.forget(*v)

	p.flakes = slices.Concat(learned.flakes, excused)
	p.news = moved || learned.news || cancelled || forgot
	if p.news {
		m.Clock = instantOf(s.Now)
	}
	return p
}

// rank makes the entries the queue.
func (p *planner) rank(entries []Entry) {
	queue := newWaitlist(entries, p.memory.Oldest, p.memory.Overtaken)
	p.view.queue = queue
	p.view.scopes = scopes{checks: p.snapshot.Checks, place: queue.place, ofQueued: p.snapshot.Touches, ofOthers: p.memory.Touches}
}

// ruling is what the evidence calls for.
type ruling struct {
	eject   []Ejection
	readmit []Entry
	standby standby
	// wantsProbe says that the tip is in doubt.
	wantsProbe bool
	wake       time.Time
}

// rule ejects the heads that the evidence convicts, readmits one that a broken branch excuses, and
// finds out whether the tip needs a probe.
func (p *planner) rule() (r ruling) {
	broken := p.memory.Health.Broken != nil
	if broken {
		r.readmit = p.memory.readmit(p.view.queue)
	}
	for !broken { // an ejection changes the evidence against the others, so they are heard again
		h := p.newJudge().hear()
		r.standby, r.wantsProbe, r.wake = h.standby, h.wantsProbe, sooner(r.wake, h.wake)
		if h.culprit == nil {
			break
		}
		r.eject = append(r.eject, h.culprit.Ejection)
		p.eject(*h.culprit)
	}
	r.wantsProbe = r.wantsProbe || p.newJudge().doubtsTip()
	return r
}

// eject takes a culprit out of the queue, the candidates and the evidence.
func (p *planner) eject(c culprit) {
	m, v := &p.memory, &p.view
	if p.byCheck() {
		m.Ejected = append(slices.Clip(m.Ejected), c.Member)
		m.Touches = withKey(m.Touches, c.PR, v.scopes.touches(c.PR))
	}
	m.noteEjection(c, v.scopes)
	p.rank(deleteShared(v.queue.entries, func(e Entry) bool { return e.Member == c.Member }))
	p.dropUseless()
	excused, _ := m.forget(*v)
	p.flakes, p.news = append(p.flakes, excused...), true
}

// remember keeps in the memory what later decisions must know of the candidates that stay.
func (p *planner) remember(a allocation) {
	m := &p.memory
	m.Shortcut, m.Noted = a.shortcut, nil
	oldestBase := m.Moves.height(p.snapshot.Tip)
	for _, n := range a.kept {
		oldestBase = min(oldestBase, n.base)
		if n.State != CandidateRunning {
			m.Noted = append(m.Noted, n.ID)
		}
	}
	m.forgetMoves(oldestBase)
	m.rememberChecks(p.view, a.kept, a.start)
}

// byCheck reports whether checks are scheduled one by one. The line is one batch at most, so batches
// smaller than the number of slots do better stacked. A broken tip, an entry that goes alone, or a
// failure of a check that reads everything calls for whole runs.
func (p *planner) byCheck() bool {
	s, m := &p.snapshot, &p.memory
	return s.Reuse && p.view.scopes.scoped() && s.MaxBatch >= max(2, s.Slots) && m.Health.Broken == nil &&
		!slices.ContainsFunc(p.view.queue.entries, func(e Entry) bool { return e.Alone }) &&
		!slices.ContainsFunc(m.Failures, func(f failedRun) bool { return f.Scope == wholeRun })
}

// sooner returns the earlier of two times to wake, where zero is never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
