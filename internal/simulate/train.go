package simulate

import "slices"

// trainSettings are what the operator of a train chooses.
type trainSettings struct {
	// size is the most in a batch, and ways the pieces that a failed one is cut into.
	size, ways int
	// retries is how often a single may fail without being ejected.
	retries int
	// aside tests the pieces beside the train, in up to half of the runners, instead of in it.
	aside bool
	// lanes stacks a batch only on those that share a check with it, and batches only pull requests
	// that touch the same checks. A fresh one with nothing ahead of it merges directly.
	lanes bool
}

// tunings returns the settings that a tuned strategy is chosen from.
func tunings(lanes bool) []trainSettings {
	var all []trainSettings
	for _, size := range []int{1, 2, 4, 6, 8, 12} {
		for _, ways := range []int{2, 3, 4} {
			all = append(all, trainSettings{size, ways, 1, false, lanes}, trainSettings{size, ways, 1, true, lanes})
		}
	}
	return all
}

// train stacks batches in arrival order, and each runs the checks that it touches. A pass lands all
// ahead of it whose checks have passed, and after a failure all behind it are rebuilt at once. With
// batches of one it is GitHub's merge queue and Zuul; with larger ones, bisection and a retry it is
// Mergify and Trunk.
type train struct {
	trainSettings
	cars []*car
	// derailed cars have failed, and are judged once all that they stood on has landed.
	derailed []*car
	// pieces of failed batches wait for a run, and sidings are those being tested aside.
	pieces   [][]*pull
	sidings  []*car
	failures map[*pull]int
}

// car is a batch and its run.
type car struct {
	run   *run
	batch []*pull
	// ahead are all the cars that it stands on, in order.
	ahead []*car
}

func (c *car) landed() bool { return c.batch[0].landed }

// load returns the pull requests that would land with it.
func (c *car) load() []*pull {
	load := make([]*pull, 0, len(c.ahead)+len(c.batch))
	for _, other := range c.ahead {
		if !other.landed() {
			load = append(load, other.batch...)
		}
	}
	return append(load, c.batch...)
}

func newTrain(settings trainSettings) *train {
	return &train{trainSettings: settings, failures: map[*pull]int{}}
}

func (t *train) react(w *world, ended *run) {
	if ended != nil {
		t.finish(w, ended)
	}
	t.derailed = slices.DeleteFunc(t.derailed, func(c *car) bool {
		c.ahead = slices.DeleteFunc(c.ahead, (*car).landed)
		if len(c.ahead) == 0 {
			t.blame(w, c.batch)
			return true
		}
		// If what it stood on has failed too, it proves nothing.
		return slices.ContainsFunc(c.ahead, func(other *car) bool { return !slices.Contains(t.cars, other) })
	})
	for more := true; more; {
		more = t.startOne(w)
	}
}

func (t *train) finish(w *world, ended *run) {
	itsCar := func(c *car) bool { return c.run == ended }
	switch i := slices.IndexFunc(t.sidings, itsCar); {
	case i >= 0:
		if !ended.passed {
			t.blame(w, t.sidings[i].batch)
		}
		t.sidings = slices.Delete(t.sidings, i, i+1)
	case ended.passed:
		for _, c := range slices.Clone(t.cars) {
			if c.run.passed && !c.landed() && w.merge(c.load()) {
				t.uncouple(w, (*car).landed)
			}
		}
	default:
		failed := t.cars[slices.IndexFunc(t.cars, itsCar)]
		t.derailed = append(t.derailed, failed)
		t.uncouple(w, func(c *car) bool { return c == failed || slices.Contains(c.ahead, failed) })
	}
}

// uncouple takes cars out of the train, and cancels their runs.
func (t *train) uncouple(w *world, unwanted func(*car) bool) {
	t.cars = slices.DeleteFunc(t.cars, func(c *car) bool {
		if unwanted(c) {
			w.cancel(c.run)
		}
		return unwanted(c)
	})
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

// startOne gives the next batch a run or merges it directly, and reports whether it could.
func (t *train) startOne(w *world) bool {
	isPiece := len(t.pieces) > 0 && (!t.aside || t.sidingFree(w))
	var c car
	if isPiece {
		c.batch = t.pieces[0]
	} else if c.batch = t.unassigned(w); c.batch == nil {
		return false
	}
	cars := &t.sidings
	if !isPiece || !t.aside {
		cars, c.ahead = &t.cars, t.aheadOf(c.batch)
	}
	if t.lanes && !isPiece && len(c.ahead) == 0 && c.batch[0].fresh && w.merge(c.batch[:1]) {
		return true
	}
	checks := touchedBy(c.batch)
	if checks.size() > w.idleRunners() {
		return false
	}
	if isPiece {
		t.pieces = t.pieces[1:]
	}
	c.run = w.start(w.commit(w.tip, c.load()), checks)
	*cars = append(*cars, &c)
	return true
}

func (t *train) sidingFree(w *world) bool {
	held := 0
	for _, c := range t.sidings {
		held += len(c.run.jobs)
	}
	return held < max(1, w.Slots/2)*w.allChecks().size()
}

// aheadOf returns the cars that a new batch must stand on.
func (t *train) aheadOf(batch []*pull) []*car {
	checks := touchedBy(batch)
	var ahead []*car
	for _, c := range slices.Backward(t.cars) {
		if own := touchedBy(c.batch); !t.lanes || own&checks != 0 {
			ahead, checks = append(ahead, c), checks|own
		}
	}
	slices.Reverse(ahead)
	return ahead
}

// unassigned returns a batch of the oldest pull requests that are in no run and no piece.
func (t *train) unassigned(w *world) []*pull {
	taken := make([]bool, len(w.pulls)+1)
	take := func(batch []*pull) {
		for _, p := range batch {
			taken[p.Number] = true
		}
	}
	for _, piece := range t.pieces {
		take(piece)
	}
	for _, c := range slices.Concat(t.cars, t.derailed, t.sidings) {
		take(c.batch)
	}
	var batch []*pull
	for _, p := range w.queue {
		if len(batch) == t.size {
			break
		}
		if (!t.lanes || batch == nil || p.touches == batch[0].touches) && !taken[p.Number] {
			batch = append(batch, p)
		}
	}
	return batch
}
