// Package schedule decides which runs deserve the CI slots.
//
// It plays the running runs forward in each sampled world of a belief. A further run is worth the
// pull requests that only it would land, plus what its result would teach. Batching, speculation,
// bisection and retries all follow from starting the run that is worth most.
package schedule

import (
	"math"
	"slices"

	"github.com/submit-queue/submit-queue/queue/internal/belief"
)

// PR is a queued pull request.
type PR struct {
	Weight float64
	Prior  float64
	// Sound holds the worlds in which it breaks nothing.
	Sound belief.Mask
	// Record is equal for pull requests that were in the same failed runs, and zero for none.
	Record uint64
	// Cleared says that it has passed in a run that did not land.
	Cleared bool
	// Barred keeps it out of new batches.
	Barred bool

	// risk is the chance that it is bad, and pull how far its weight moves it forward in a batch.
	risk, pull float64
}

// Run is a candidate that is running, has passed, or carries one that has.
type Run struct {
	// Parent is nil for a run that stands on a commit of the branch.
	Parent *Run
	// Batch indexes the board's pull requests, and so does PRs, which adds its ancestors'.
	Batch, PRs []int
	// Seed identifies it, so that it flakes in the same worlds from one call to the next.
	Seed uint64
	// Left is the share of a run length that it still needs.
	Left float64
	// Survival is the chance that a red run would have lasted this long.
	Survival float64

	Running, Passed bool
	// Stale says that the branch has moved away from it, so that it can teach but not land.
	Stale bool
	// Pinned says that it must not be cancelled.
	Pinned bool

	weight        float64
	sound, passes belief.Mask
	planned       bool
}

// On reports whether r is base or stands on it. Every run stands on nil, the branch.
func (r *Run) On(base *Run) bool {
	for r != nil && r != base {
		r = r.Parent
	}
	return r == base
}

// Board is a queue as the scheduler sees it.
type Board struct {
	// PRs are in the order in which they should land, other things being equal.
	PRs []PR
	// Runs are in the order in which they should end, parents first.
	Runs []*Run
	// Base, if set, is a run that all new ones must stand on.
	Base            *Run
	Slots, MaxBatch int
	// Flake is the chance that a run fails with nothing wrong.
	Flake float64
	// Arrivals is how many pull requests arrive in one run length.
	Arrivals float64
	// Crowding is how full the memory of unexplained failures is, from 0 to 1.
	Crowding float64
	// Conviction is the odds at which a pull request is ejected.
	Conviction float64

	// possible holds the worlds that agree with how long the runs have lasted, and unit is one's share.
	possible belief.Mask
	unit     float64
	// scale raises the prices with the weights, or an old queue would find any run worth starting.
	scale  float64
	lesson lessons
}

// fewestWorlds is the smallest sample that is still of use.
const fewestWorlds = belief.Worlds / 4

// Prepare must be called once the exported fields are set, before any other method.
func (b *Board) Prepare() {
	b.lesson = newLessons(b.Flake)
	if b.Crowding > Crowded {
		b.MaxBatch = min(b.MaxBatch, max(2, int(crowdedBatch*(1-b.Crowding))))
	}
	b.possible = belief.All()
	for _, r := range b.Runs {
		b.assess(r)
		if r.Running && r.Survival < 1 {
			// Red runs end early, so one that goes on is good news.
			if left := b.possible.And(r.passes.Or(belief.Coin(r.Survival, ^r.Seed))); left.Count() >= fewestWorlds {
				b.possible = left
			}
		}
	}
	b.unit = 1 / float64(b.possible.Count())
	total := 0.0
	for p := range b.PRs {
		pr := &b.PRs[p]
		pr.risk = max(1-float64(b.possible.Common(&pr.Sound))*b.unit, pr.Prior/4)
		pr.pull = math.Pow(pr.Weight, orderPower)
		total += pr.Weight
	}
	b.scale = math.Pow(total/float64(len(b.PRs)), priceScale)
}

func (b *Board) assess(r *Run) {
	r.weight, r.sound = 0, belief.All()
	for _, p := range r.PRs {
		r.weight += b.PRs[p].Weight
		r.sound = r.sound.And(b.PRs[p].Sound)
	}
	switch {
	case r.Passed:
		r.sound, r.passes = belief.All(), belief.All()
	case r.Running:
		r.passes = r.sound.And(belief.Coin(1-b.Flake, r.Seed))
	}
}

// chance returns the chance that a run passes.
func (b *Board) chance(r *Run) float64 { return float64(b.possible.Common(&r.passes)) * b.unit }

// Cancel takes the runs that are no longer worth their slot off the board, and returns them.
func (b *Board) Cancel() []*Run {
	f := b.newForecast()
	var kept, cancelled []*Run
	for _, r := range b.Runs {
		if r.Passed || r.Running && (r.Pinned || f.worthOf(r) >= b.scale*(keepPrice+keepLoad*b.load())*r.Left) {
			kept = append(kept, r)
			f.add(r)
		}
	}
	b.Runs = slices.DeleteFunc(b.Runs, func(r *Run) bool {
		needed := slices.ContainsFunc(kept, func(k *Run) bool { return k.On(r) })
		if !needed && r.Running {
			cancelled = append(cancelled, r)
		}
		return !needed
	})
	return cancelled
}

// Fill plans at most free new runs, and returns them parents first. Seeds count up from seed.
func (b *Board) Fill(free int, seed uint64) []*Run {
	f := b.newForecast()
	for _, r := range b.Runs {
		f.add(r)
	}
	var planned []*Run
	for ; free > 0; free-- {
		best := f.best()
		idle := !slices.ContainsFunc(f.runs, func(r *Run) bool { return !r.Stale })
		if best.batch == nil || !idle && best.worth < b.price(free) {
			break
		}
		r := &Run{Parent: best.parent, Batch: best.batch, Seed: seed, Left: 1, Running: true, planned: true}
		slices.Sort(r.Batch)
		if r.Parent != nil {
			r.PRs = slices.Clone(r.Parent.PRs)
		}
		r.PRs = append(r.PRs, r.Batch...)
		b.assess(r)
		planned = b.insert(planned, r)
		f.add(r)
		seed++
	}
	return planned
}

// price is what a run must be worth to take one of the free slots. The last ones are dear in a busy
// queue, because the next arrivals will want them.
func (b *Board) price(free int) float64 {
	busy := 1 - float64(free)/float64(b.Slots)
	return b.scale * (basePrice + loadPrice*math.Pow(busy, busyPower)*b.load())
}

// load is how many pull requests arrive for each slot in a run length.
func (b *Board) load() float64 { return min(b.Arrivals/float64(b.Slots), loadCap) }

// Outweighs reports whether a rival is worth waiting for, although passed could land now. Whichever
// lands first sends the other's pull requests, and those stacked on them, back to the start.
func (b *Board) Outweighs(rival, passed *Run) bool {
	gain := 0.0
	for _, p := range rival.PRs {
		if !slices.Contains(passed.PRs, p) {
			gain += deferWorth * b.PRs[p].Weight * (1 - rival.Left)
		}
	}
	for _, p := range passed.PRs {
		if !slices.Contains(rival.PRs, p) {
			gain -= b.PRs[p].Weight
		}
	}
	for _, r := range b.Runs {
		if r.Running && r.On(passed) {
			for _, p := range r.Batch {
				gain -= b.chance(r) * b.PRs[p].Weight * (1 - r.Left)
			}
		}
	}
	return b.chance(rival)*gain > passed.weight*rival.Left
}

// insert adds r to the planned runs. Where it repeats part of a sibling, it goes beneath that one
// instead of beside it: the same two trees are tested, and neither's landing spoils the other.
func (b *Board) insert(planned []*Run, r *Run) []*Run {
	inBatch := func(p int) bool { return slices.Contains(r.Batch, p) }
	for i, sibling := range planned {
		if sibling.Parent != r.Parent {
			continue
		}
		rest := slices.DeleteFunc(slices.Clone(sibling.Batch), inBatch)
		if len(rest) > 0 && len(rest) == len(sibling.Batch)-len(r.Batch) && b.inOrder(r.Batch, rest) {
			sibling.Parent, sibling.Batch = r, rest
			return slices.Insert(planned, i, r)
		}
	}
	return append(planned, r)
}

// inOrder reports whether landing one batch before another keeps the order of all but suspects.
func (b *Board) inOrder(first, second []int) bool {
	return slices.IsSorted(slices.DeleteFunc(slices.Concat(first, second), func(p int) bool { return b.PRs[p].Record != 0 }))
}
