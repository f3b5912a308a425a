package queue_test

import (
	"slices"
	"testing"

	"github.com/submit-queue/submit-queue/queue"
)

func TestOneThatGoesAloneKeepsItsTurn(t *testing.T) {
	r := newRig(t, 4)
	r.enqueue(queue.PriorityNormal, 1, 2, 3, 4, 5)
	r.Entries[2].Alone = true
	r.settle()
	r.drain()

	if !slices.Equal(r.landed, []queue.Number{1, 2, 3, 4, 5}) {
		t.Errorf("landed %v after %v", r.landed, r.story())
	}
	own := r.started[slices.IndexFunc(r.started, func(c queue.Candidate) bool { return slices.Contains(c.Batch, headOf(3)) })]
	if len(own.Batch) != 1 || !slices.ContainsFunc(r.started, func(c queue.Candidate) bool { return c.Parent == own.Commit && c.Started.Equal(own.Started) }) {
		t.Errorf("want 3 in a batch of its own, with the rest on top of it at once: %v", r.story())
	}
}

func TestAPassAboveOneThatGoesAloneDoesNotLandIt(t *testing.T) {
	r := newRig(t, 2)
	r.enqueue(queue.PriorityNormal, 1, 2)
	r.Entries[0].Alone = true
	r.settle()
	r.end(2, queue.CandidatePassed)
	r.end(1, queue.CandidateFailed)
	if len(r.landed) > 0 {
		t.Fatalf("landed %v", r.landed)
	}
	if r.drain(); len(r.landed) != 2 {
		t.Errorf("landed %v after %v", r.landed, r.story())
	}
}

func TestABadOneThatGoesAloneIsEjected(t *testing.T) {
	r := newRig(t, 3)
	r.ci = failing(1)
	r.add(1, 2, 3)
	r.Entries[0].Alone = true // too late for the first run
	r.settle()
	r.drain()
	if len(r.ejected) != 1 || !slices.Equal(r.landed, []queue.Number{2, 3}) {
		t.Errorf("ejected %v and landed %v after %v", r.ejected, r.landed, r.story())
	}
}
