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
	// since is its latest arrival.
	since          time.Duration
	queued, landed bool
	// caught is when it was rightly ejected, or zero.
	caught time.Duration
}

// run is one CI run of a commit.
type run struct {
	// parent is the commit that it stands on, and depth the length of its history.
	parent *run
	depth  int
	batch  []*pull
	// landed says that the commit is in the branch.
	landed     bool
	start, end time.Duration
	// willPass is hidden from the strategies, which learn passed once the run is over.
	willPass, passed bool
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
	// react answers an event: the end of a run, or with nil an arrival or an alarm.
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
	running       []*run
	// alarm is when the strategy wants to react although nothing has happened.
	alarm time.Duration
	// foul is the first rule that the strategy broke.
	foul error
}

// play runs one seed of a workload until every pull request has landed or been rightly ejected.
func play(ctx context.Context, load Workload, s strategy, seed uint64) (tally, error) {
	w := &world{Workload: load, rng: rand.New(rand.NewPCG(seed, 2)), tip: &run{landed: true}, alarm: never}
	for _, pr := range load.Generate(seed) {
		w.pulls = append(w.pulls, pull{PR: pr, since: pr.Arrival})
	}
	for i := range w.pulls {
		w.coming = append(w.coming, &w.pulls[i])
	}
	for len(w.coming)+len(w.queue)+len(w.running) > 0 {
		if ended := w.advance(); w.foul == nil {
			s.react(w, ended)
		}
		if err := cmp.Or(w.foul, ctx.Err()); err != nil {
			return tally{}, err
		}
	}
	return w.tally, nil
}

// advance moves the clock to the next event, and returns the run that ends then, if one does.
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
		return nil
	}
	w.require(w.now != never, "left the queue stalled")
	if ended != nil {
		ended.passed = ended.willPass
		w.cancel(ended)
	}
	return ended
}

func (w *world) require(ok bool, foul string) {
	if !ok && w.foul == nil {
		w.foul = fmt.Errorf("the strategy %s", foul)
	}
}

func (w *world) free() int { return w.Slots - len(w.running) }

// breaks reports whether p fails CI in a tree of the branch and the pending pull requests.
func (w *world) breaks(p *pull, pending []*pull) bool {
	if p.Bad || p.Clash == 0 {
		return p.Bad
	}
	other := &w.pulls[p.Clash-1]
	return other.landed || slices.Contains(pending, other)
}

func (w *world) start(parent *run, batch []*pull) *run {
	w.require(w.free() > 0, "used more slots than there are")
	r := &run{parent: parent, depth: parent.depth + 1, batch: slices.Clone(batch), start: w.now}
	pending := r.pending()
	sound := !slices.ContainsFunc(pending, func(p *pull) bool { return w.breaks(p, pending) })
	passes, length := w.DrawRun(w.rng, w.now, sound)
	r.willPass, r.end = passes, w.now+length
	w.running = append(w.running, r)
	w.runs++
	return r
}

// cancel frees a run's slot, if it holds one, and charges the time that it used.
func (w *world) cancel(r *run) {
	if i := slices.Index(w.running, r); i >= 0 {
		w.running = slices.Delete(w.running, i, i+1)
		w.ciMinutes += (w.now - r.start).Minutes()
	}
}

func (w *world) land(r *run) {
	w.require(r.passed && r.on(w.tip), "landed an untested commit")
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
