package simulate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const never = time.Duration(math.MaxInt64)

// pull is a pull request in play.
type pull struct {
	PR
	// diff is what it adds to the fingerprints of the checks that it touches.
	diff uint64
	// since is its latest arrival.
	since          time.Duration
	queued, landed bool
	// caught is when it was rightly ejected, or zero.
	caught time.Duration
}

// run is a commit, and its CI run if it has one.
type run struct {
	// parent is the commit that it stands on, and depth the length of its history.
	parent  *run
	depth   int
	batch   []*pull
	content content
	// landed says that the commit is in the branch.
	landed bool

	checks checkSet
	jobs   []job
	// end is when the next of its jobs is over.
	start, end time.Duration
	// outlivesFailure lets the other jobs go on when one fails.
	outlivesFailure bool
	passed          bool
}

// on reports whether r is base or descends from it.
func (r *run) on(base *run) bool {
	for r.depth > base.depth {
		r = r.parent
	}
	return r == base
}

// pending returns the pull requests that r adds to the history that it shares with the branch.
func (r *run) pending() []*pull {
	if r.landed {
		return nil
	}
	return append(r.parent.pending(), r.batch...)
}

// A strategy runs a queue through the world's start, cancel, land, eject and readmit.
type strategy interface {
	// react answers an event: the end of some of a run's jobs, or with nil an arrival or an alarm.
	react(w *world, ended *run)
}

// world is the branch, the queue and the CI that every strategy plays against. It holds them all to
// the same rules.
type world struct {
	Workload
	tally
	rng   *rand.Rand
	now   time.Duration
	tip   *run
	pulls []pull
	// coming and queue are in order of arrival.
	coming, queue []*pull
	// backlog holds the runs that wait for runners, in order.
	running, backlog []*run
	busyRunners      int
	results          ledger
	// greenTrees holds the hashes of the trees that a run has passed on.
	greenTrees map[uint64]bool
	// alarm is when the strategy wants to react although nothing has happened.
	alarm time.Duration
	// foul is the first rule that the strategy broke.
	foul error
}

// play runs one seed of a workload until every pull request has landed or been rightly ejected.
func play(ctx context.Context, load Workload, s strategy, seed uint64) (tally, error) {
	w := &world{
		Workload: load, rng: rand.New(rand.NewPCG(seed, 2)), alarm: never,
		tip:     &run{landed: true, content: make(content, load.allChecks().size())},
		results: ledger{}, greenTrees: map[uint64]bool{},
	}
	diffs := rand.NewPCG(seed, 5)
	for _, pr := range load.Generate(seed) {
		w.pulls = append(w.pulls, pull{PR: pr, diff: diffs.Uint64(), since: pr.Arrival})
	}
	for i := range w.pulls {
		w.coming = append(w.coming, &w.pulls[i])
	}
	for len(w.coming)+len(w.queue)+len(w.running) > 0 {
		if ended := w.advance(); w.foul == nil {
			s.react(w, ended)
			w.dispatch()
		}
		if err := cmp.Or(w.foul, ctx.Err()); err != nil {
			return tally{}, err
		}
	}
	return w.tally, nil
}

// advance moves the clock to the next event, and returns the run with a job that ends then, if any.
func (w *world) advance() (ended *run) {
	w.now, w.alarm = w.alarm, never
	for _, r := range w.running {
		if r.end < w.now {
			w.now, ended = r.end, r
		}
	}
	if len(w.coming) > 0 && w.coming[0].since < w.now {
		p := w.coming[0]
		w.now, p.queued = p.since, true
		w.coming, w.queue = w.coming[1:], append(w.queue, p)
		w.noteOwnRun(p)
		return nil
	}
	w.require(w.now != never, "left the queue stalled")
	if ended != nil {
		w.endJobs(ended)
	}
	return ended
}

// noteOwnRun records the run that a fresh pull request brings along. One that breaks the tip cannot be
// fresh, since that run would have kept it out of the queue.
func (w *world) noteOwnRun(p *pull) {
	if !p.fresh || p.since != p.Arrival || w.breaks(p, nil) {
		return
	}
	tree := w.tip.content.with([]*pull{p})
	for check := range p.touches.each {
		w.results.record(tree, check, true, w.now)
	}
	w.greenTrees[tree.hash()] = true
}

// endJobs ends the jobs of a run that are due, and the run with its last job or its first failure.
func (w *world) endJobs(r *run) {
	failed := false
	r.end = never
	for i := range r.jobs {
		j := &r.jobs[i]
		switch {
		case j.end > w.now:
			r.end = min(r.end, j.end)
			continue
		case !j.over:
			j.over = true
			w.release(r)
			w.results.record(r.content, j.check, j.passes, w.now)
		}
		failed = failed || !j.passes
	}
	if r.passed = r.end == never && !failed; r.passed {
		w.greenTrees[r.content.hash()] = true
	}
	if r.end == never || failed && !r.outlivesFailure {
		w.cancel(r)
	}
}

func (w *world) require(ok bool, foul string) {
	if !ok && w.foul == nil {
		w.foul = fmt.Errorf("the strategy %s", foul)
	}
}

func (w *world) idleRunners() int { return w.Slots*w.allChecks().size() - w.busyRunners }

// slotFree reports whether there are runners for a run of every check.
func (w *world) slotFree() bool { return w.idleRunners() >= w.allChecks().size() }

// breaks reports whether p fails CI in a tree of the branch and the pending pull requests.
func (w *world) breaks(p *pull, pending []*pull) bool {
	if p.Bad || p.Clash == 0 {
		return p.Bad
	}
	other := &w.pulls[p.Clash-1]
	return other.landed || slices.Contains(pending, other)
}

func (w *world) commit(parent *run, batch []*pull) *run {
	return &run{parent: parent, depth: parent.depth + 1, batch: slices.Clone(batch), content: parent.content.with(batch)}
}

// test runs the checks that a batch touches, directly on the branch.
func (w *world) test(batch []*pull) *run { return w.start(w.commit(w.tip, batch), touchedBy(batch)) }

// start asks for some checks on a commit, and returns it. They begin when there are runners for all.
func (w *world) start(r *run, checks checkSet) *run {
	r.checks, w.backlog = checks, append(w.backlog, r)
	w.dispatch()
	return r
}

func (w *world) dispatch() {
	for len(w.backlog) > 0 && w.backlog[0].checks.size() <= w.idleRunners() {
		w.begin(w.backlog[0])
		w.backlog = w.backlog[1:]
	}
}

func (w *world) begin(r *run) {
	var broken checkSet
	pending := r.pending()
	for _, p := range pending {
		if w.breaks(p, pending) {
			broken |= 1 << p.failsCheck
		}
	}
	r.jobs, r.start, r.end = w.drawJobs(w.rng, w.now, r.checks, broken), w.now, never
	for _, j := range r.jobs {
		r.end = min(r.end, j.end)
	}
	w.running = append(w.running, r)
	w.busyRunners += len(r.jobs)
	w.runs++
}

// cancel frees the runners that a run still holds.
func (w *world) cancel(r *run) {
	w.backlog = slices.DeleteFunc(w.backlog, func(o *run) bool { return o == r })
	i := slices.Index(w.running, r)
	if i < 0 {
		return
	}
	w.running = slices.Delete(w.running, i, i+1)
	for _, j := range r.jobs {
		if !j.over {
			w.release(r)
		}
	}
}

// release frees one runner of a run, and charges its time as that check's share of a whole run.
func (w *world) release(r *run) {
	w.busyRunners--
	w.ciMinutes += (w.now - r.start).Minutes() / float64(w.allChecks().size())
}

// tested reports whether each check has passed on what it reads in a commit, or reads the tip's.
func (w *world) tested(r *run) bool {
	return w.results.untested(r.content, r.content.differs(w.tip.content)) == 0
}

// merge lands pull requests in a new commit, if that is tested, and reports whether it was.
func (w *world) merge(batch []*pull) bool {
	r := w.commit(w.tip, batch)
	if !w.tested(r) {
		return false
	}
	w.land(r)
	return true
}

func (w *world) land(r *run) {
	w.require(w.tested(r) && r.on(w.tip), "landed untested content")
	w.landings++
	if !w.greenTrees[r.content.hash()] {
		w.untestedTrees++
	}
	for _, p := range r.pending() {
		w.require(p.queued, "landed a pull request that is not queued")
		p.queued, p.landed = false, true
		w.waits = append(w.waits, (w.now - p.Arrival).Minutes())
	}
	w.tip = r
	for ; !r.landed; r = r.parent {
		r.landed = true
	}
	w.queue = slices.DeleteFunc(w.queue, func(p *pull) bool { return p.landed })
}

// eject takes p out of the queue. If it did no wrong it comes back, and its wait goes on counting.
func (w *world) eject(p *pull) {
	w.require(p.queued, "ejected a pull request that is not queued")
	p.queued = false
	w.queue = slices.DeleteFunc(w.queue, func(q *pull) bool { return q == p })
	if w.breaks(p, nil) {
		p.caught = w.now
		w.caught++
		w.verdictMinutes += (w.now - p.Arrival).Minutes()
		return
	}
	w.wronged++
	p.since = w.now + RequeueDelay
	w.coming = insertByArrival(w.coming, p)
}

// readmit undoes an ejection, unless the author has got there first. A bad pull request then counts
// as not yet told.
func (w *world) readmit(p *pull, since time.Duration) {
	switch i := slices.Index(w.coming, p); {
	case i >= 0:
		w.coming = slices.Delete(w.coming, i, i+1)
		w.wronged--
		w.readmitted++
	case p.caught != 0:
		w.caught--
		w.verdictMinutes -= (p.caught - p.Arrival).Minutes()
	default:
		return
	}
	p.since, p.queued, p.caught = since, true, 0
	w.queue = insertByArrival(w.queue, p)
}

func insertByArrival(pulls []*pull, p *pull) []*pull {
	i, _ := slices.BinarySearchFunc(pulls, p, func(a, b *pull) int { return cmp.Compare(a.since, b.since) })
	return slices.Insert(pulls, i, p)
}
