package simulate

import "slices"

// The strategies here are models of published algorithms. No other merge queue's code is run.

// tide is Prow's Tide: a batch of the oldest five, and beside it the oldest alone. A failed batch is
// not split, and a single that passed waits for the batch's result.
type tide struct {
	batch, single *run
	// singlesTurn makes the two alternate when they have to share one slot.
	singlesTurn bool
}

func (t *tide) react(w *world, ended *run) {
	const size = 5
	switch {
	case ended == nil:
	case ended == t.batch:
		t.batch, t.singlesTurn = nil, w.Slots == 1 && !ended.passed
		if ended.passed {
			w.land(ended)
			w.cancel(t.single)
			t.single = nil
		}
	case !ended.passed:
		t.single = nil
		w.eject(ended.batch[0])
		if t.batch != nil && slices.Contains(t.batch.batch, ended.batch[0]) {
			w.cancel(t.batch)
			t.batch = nil
		}
	}
	if t.single != nil && t.single.passed && t.batch == nil {
		w.land(t.single)
		t.single = nil
	}
	if t.batch == nil && len(w.queue) > 1 && w.free() > 0 && !t.singlesTurn {
		t.batch = w.start(w.tip, w.queue[:min(size, len(w.queue))])
	}
	if t.single == nil && len(w.queue) > 0 && w.free() > 0 {
		t.single, t.singlesTurn = w.start(w.tip, w.queue[:1]), false
	}
}

// bors is bors-ng: one run at a time, of all that waits, and a failed batch is halved.
type bors struct{ pieces [][]*pull }

func (b *bors) react(w *world, ended *run) {
	switch {
	case ended == nil:
	case ended.passed:
		w.land(ended)
	case len(ended.batch) == 1:
		w.eject(ended.batch[0])
	default:
		b.pieces = append(b.pieces, split(ended.batch, 2)...)
	}
	if len(w.running) > 0 || len(w.queue) == 0 {
		return
	}
	next := w.queue
	if len(b.pieces) > 0 {
		next, b.pieces = b.pieces[0], b.pieces[1:]
	}
	w.start(w.tip, next)
}

// split cuts a batch into at most n even pieces.
func split(batch []*pull, n int) [][]*pull {
	pieces := make([][]*pull, min(n, len(batch)))
	for i := range pieces {
		pieces[i] = batch[len(batch)*i/len(pieces) : len(batch)*(i+1)/len(pieces)]
	}
	return pieces
}

// trainSettings are what the operator of a train chooses.
type trainSettings struct {
	// size is the most in a batch, and ways the pieces that a failed one is cut into.
	size, ways int
	// retries is how often a single may fail without being ejected.
	retries int
	// aside tests the pieces beside the train, in up to half of the slots, instead of in it.
	aside bool
}

// tunings returns the settings that the tuned strategy is chosen from.
func tunings() []trainSettings {
	var all []trainSettings
	for _, size := range []int{1, 2, 4, 6, 8, 12} {
		for _, ways := range []int{2, 3, 4} {
			all = append(all, trainSettings{size, ways, 1, false}, trainSettings{size, ways, 1, true})
		}
	}
	return all
}

// train stacks batches in arrival order, one a slot. A pass lands all ahead of it, and after a
// failure all behind it are rebuilt at once. With batches of one it is GitHub's merge queue and Zuul;
// with larger ones, bisection and a retry it is Mergify and Trunk.
type train struct {
	trainSettings
	cars []*run
	// derailed runs have failed, and are judged once all that they stood on has landed.
	derailed []*run
	// pieces of failed batches wait for a run, and sidings are those being tested aside.
	pieces   [][]*pull
	sidings  []*run
	failures map[*pull]int
}

func newTrain(settings trainSettings) *train {
	return &train{trainSettings: settings, failures: map[*pull]int{}}
}

func (t *train) react(w *world, ended *run) {
	if ended != nil {
		t.finish(w, ended)
	}
	t.derailed = slices.DeleteFunc(t.derailed, func(r *run) bool {
		if r.parent.landed {
			t.blame(w, r.batch)
		}
		// If what it stood on has failed too, it proves nothing.
		return !slices.Contains(t.cars, r.parent)
	})
	for more := true; more && w.free() > 0; {
		more = t.startOne(w)
	}
}

func (t *train) finish(w *world, ended *run) {
	i := slices.Index(t.cars, ended)
	var obsolete []*run
	switch {
	case i < 0:
		t.sidings = slices.DeleteFunc(t.sidings, func(r *run) bool { return r == ended })
		if !ended.passed {
			t.blame(w, ended.batch)
		}
	case ended.passed:
		w.land(ended)
		obsolete, t.cars = t.cars[:i], t.cars[i+1:]
	default:
		t.derailed = append(t.derailed, ended)
		t.cars, obsolete = t.cars[:i], t.cars[i:]
	}
	for _, r := range obsolete {
		w.cancel(r)
	}
}

func (t *train) blame(w *world, batch []*pull) {
	if p := batch[0]; len(batch) == 1 {
		if t.failures[p]++; t.failures[p] > t.retries {
			delete(t.failures, p)
			w.eject(p)
			return
		}
	}
	t.pieces = append(t.pieces, split(batch, t.ways)...)
}

func (t *train) startOne(w *world) bool {
	last := w.tip
	if len(t.cars) > 0 {
		last = t.cars[len(t.cars)-1]
	}
	switch {
	case len(t.pieces) > 0 && !t.aside:
		t.cars, t.pieces = append(t.cars, w.start(last, t.pieces[0])), t.pieces[1:]
	case len(t.pieces) > 0 && len(t.sidings) < max(1, w.Slots/2):
		t.sidings, t.pieces = append(t.sidings, w.start(w.tip, t.pieces[0])), t.pieces[1:]
	default:
		batch := t.unassigned(w)
		if len(batch) == 0 {
			return false
		}
		t.cars = append(t.cars, w.start(last, batch))
	}
	return true
}

// unassigned returns a batch of the oldest pull requests that are in no run and no piece.
func (t *train) unassigned(w *world) []*pull {
	taken := slices.Concat(t.pieces...)
	for _, r := range slices.Concat(t.cars, t.derailed, t.sidings) {
		taken = append(taken, r.batch...)
	}
	var batch []*pull
	for _, p := range w.queue {
		if len(batch) == t.size {
			break
		}
		if !slices.Contains(taken, p) {
			batch = append(batch, p)
		}
	}
	return batch
}
