package queue_test

import (
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// seedsWanted lets SUBMIT_QUEUE_TEST_SEEDS ask for a longer search.
func seedsWanted() int {
	seeds, _ := strconv.Atoi(os.Getenv("SUBMIT_QUEUE_TEST_SEEDS"))
	return seeds
}

// The rig checks each decision: only passed descendants of the tip land, the slots are never
// exceeded, planning settles, and a restart changes nothing. Here it meets all that a server can do
// to a queue, after which the queue must empty.
func TestThePlannerKeepsItsContractInAnyOrderOfEvents(t *testing.T) {
	for seed := range max(seedsWanted(), 30) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(uint64(seed), 0))
			r := newRig(t, 1+rng.IntN(5))
			bad := func(pr queue.Number) bool { return pr%5 == 0 }
			r.ci = func(_ queue.Candidate, tree []queue.Number) queue.CandidateState {
				return redIf(slices.ContainsFunc(tree, bad))
			}
			for range 60 {
				r.Now = r.Now.Add(time.Duration(rng.Int64N(int64(r.length/4))) + 1)
				disturb(r, rng)
				r.settle()
			}

			r.Frozen, r.Unverified, r.ejected = false, false, nil
			r.settle()
			r.drain()
			if slices.ContainsFunc(r.landed, bad) {
				t.Errorf("landed %v", r.landed)
			}
			for _, e := range r.ejected {
				if last := e.Runs[len(e.Runs)-1]; !slices.Contains(last.PRs, e.PR) {
					t.Errorf("%v is convicted by %+v", e.PR, last)
				}
			}
		})
	}
}

// disturb does one random thing to the queue.
func disturb(r *rig, rng *rand.Rand) {
	pr := queue.Number(1 + rng.IntN(25))
	queued := slices.IndexFunc(r.Entries, func(e queue.Entry) bool { return e.PR == pr })
	priority := []queue.Priority{-1, 0, 0, 0, 0, 0, 0, 1, 2}[rng.IntN(9)]
	switch event := rng.IntN(30); {
	case event < 10:
		if queued < 0 && !slices.Contains(r.trees[r.Tip], pr) {
			r.enqueue(priority, pr)
			r.Entries[len(r.Entries)-1].Alone = pr%7 == 3
		}
	case event < 22:
		if running := r.running(); len(running) > 0 {
			c := running[rng.IntN(len(running))]
			earned := r.ci(c, r.trees[c.Commit])
			r.end(c.ID, []queue.CandidateState{earned, earned, earned, earned, queue.CandidateFailed, queue.CandidateVoid}[rng.IntN(6)])
		}
	case event == 22:
		r.remove(pr)
	case event == 23 && queued >= 0:
		r.Entries[queued].Head += "'"
	case event == 24 && queued >= 0:
		r.Entries[queued].Priority, r.Entries[queued].Alone = priority, priority < 0
	case event == 25:
		r.push()
	case event == 26:
		r.Slots, r.MaxBatch = 1+rng.IntN(5), 1+rng.IntN(6)
	case event == 27:
		r.Frozen = !r.Frozen && rng.IntN(2) == 0
	case event == 28:
		r.Unverified = !r.Unverified && rng.IntN(2) == 0
	case !slices.Contains(r.Tries, headOf(pr)):
		r.Tries = append(r.Tries, headOf(pr))
	}
}

func TestWhileAllIsGreenPRsLandInArrivalOrder(t *testing.T) {
	for seed := range uint64(max(seedsWanted(), 20)) {
		rng := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t, 1+rng.IntN(6))
		for pr := queue.Number(1); pr < 30 || len(r.Entries) > 0; {
			r.Now = r.Now.Add(time.Duration(rng.Int64N(int64(r.length/3))) + 1)
			if running := r.running(); len(running) > 0 && (pr >= 30 || rng.IntN(2) == 0) {
				r.end(running[rng.IntN(len(running))].ID, queue.CandidatePassed)
				continue
			}
			for range min(rng.IntN(12), int(30-pr)) {
				r.enqueue(queue.PriorityNormal, pr)
				pr++
			}
			r.settle()
		}
		if !slices.IsSorted(r.landed) {
			t.Errorf("seed %d landed %v after %v", seed, r.landed, r.story())
		}
	}
}
