package queue_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// A push breaks the branch, a good pull request fails on it, and a repair comes before the probe
// has ended. The repaired branch is green, but that says nothing of the failures before it.
func TestFailuresOnABranchThatWasSinceRepairedConvictNobody(t *testing.T) {
	const breaker, repair = 666, 9
	seasoned := newRig(t, 4)
	for i := range queue.Number(60) {
		seasoned.add(100 + i)
		seasoned.drain()
	}
	for how, mend := range map[string]func(*rig){
		"by a pull request": func(r *rig) { r.add(repair) },
		"by a push":         func(r *rig) { r.push(repair); r.add(2) },
	} {
		for seed := range uint64(60) {
			random := rand.New(rand.NewPCG(seed, 1))
			minutes := func(n float64) time.Duration { return time.Duration(n * float64(time.Minute)).Truncate(time.Second) }
			r := newRig(t, 4)
			r.Snapshot = seasoned.Snapshot
			r.Entries, r.Candidates = nil, nil
			r.push(breaker)
			mendAt := r.Now.Add(minutes(15 * random.Float64()))
			r.add(1)

			ends := map[queue.CandidateID]time.Time{}
			for range 100 {
				var at time.Time
				var next func()
				soonest := func(t time.Time, do func()) {
					if !t.IsZero() && (next == nil || t.Before(at)) {
						at, next = t, do
					}
				}
				for _, c := range r.running() {
					red := slices.Contains(r.trees[c.Commit], breaker) && !slices.Contains(r.trees[c.Commit], repair)
					if ends[c.ID].IsZero() {
						length := 10 * (1 + 0.15*random.NormFloat64())
						if red {
							length *= 0.4 + 0.6*random.Float64()
						}
						ends[c.ID] = c.Started.Add(minutes(length))
					}
					soonest(ends[c.ID], func() { r.end(c.ID, redIf(red)) })
				}
				soonest(r.last.Wake, r.settle)
				soonest(mendAt, func() { mendAt = time.Time{}; mend(r) })
				if next == nil {
					break
				}
				r.Now = at
				next()
			}
			if len(r.ejected) > 0 {
				t.Errorf("repaired %s, seed %d: %v", how, seed, r.story())
			}
		}
	}
}
