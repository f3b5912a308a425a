package simulate

import "slices"

// The strategies here and in train.go are models of published algorithms. No other merge queue's code is run.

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
	if t.batch == nil && len(w.queue) > 1 && w.slotFree() && !t.singlesTurn {
		t.batch = w.test(w.queue[:min(size, len(w.queue))])
	}
	if t.single == nil && len(w.queue) > 0 && w.slotFree() {
		t.single, t.singlesTurn = w.test(w.queue[:1]), false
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
	w.test(next)
}

// split cuts a batch into at most n even pieces.
func split(batch []*pull, n int) [][]*pull {
	pieces := make([][]*pull, min(n, len(batch)))
	for i := range pieces {
		pieces[i] = batch[len(batch)*i/len(pieces) : len(batch)*(i+1)/len(pieces)]
	}
	return pieces
}
