// Package belief infers what is to blame for a set of failed runs.
//
// A cause, such as a pull request, is at fault or not. A run fails when one of its causes is at
// fault, and otherwise by chance. The package lists the explanations of the failures with their
// probabilities: exactly while they are few, and as a weighted sample beyond that.
package belief

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// beam is how many explanations are carried from one failure to the next.
const beam = 192

// Cause is something that may be at fault.
type Cause struct {
	// Prior is the chance that it is, before any failure is considered.
	Prior float64
	// Seed identifies it, so that it is sampled alike from one call to the next.
	Seed uint64
}

// Failure is a failed run.
type Failure struct {
	// Causes index the model's causes.
	Causes []int
	// Flake is the chance of this failure when none of them is at fault. It is above zero.
	Flake float64
}

// Model is the evidence to explain.
type Model struct {
	Causes   []Cause
	Failures []Failure
}

// Sample returns, for each cause, the worlds in which it is not at fault.
func (m Model) Sample() []Mask {
	sound := make([]Mask, len(m.Causes))
	for i, c := range m.Causes {
		sound[i] = Coin(1-c.Prior, c.Seed)
	}
	if len(m.Failures) == 0 {
		return sound
	}
	all, _ := m.explain()
	world, share := 0, 0.0
	for e, weight := range all.weights {
		share += weight
		for end := min(Worlds, int(share*Worlds+0.5)); world < end; world++ {
			for c := range all.guilty(e).each {
				sound[c].put(world, false)
			}
			for c := range all.innocent(e).each {
				sound[c].put(world, true)
			}
		}
	}
	return sound
}

// Odds returns the odds that a cause is at fault. It compares the likelihood of the failures with
// and without that fault, so unlike a count of worlds it stays accurate close to certainty.
func (m Model) Odds(cause int) float64 {
	prior := m.Causes[cause].Prior
	m.Causes = slices.Clone(m.Causes)
	m.Causes[cause].Prior = 0
	_, without := m.explain()
	m.Failures = slices.DeleteFunc(slices.Clone(m.Failures), func(f Failure) bool {
		return slices.Contains(f.Causes, cause)
	})
	_, with := m.explain()
	return prior / (1 - prior) * math.Exp(with-without)
}

// explanations exclude one another. Each finds some causes guilty and some innocent, and leaves the
// rest to their priors.
type explanations struct {
	weights []float64
	sets    []uint64 // two sets an explanation
	width   int      // words in a set
}

func (x *explanations) guilty(e int) set   { return x.sets[2*e*x.width:][:x.width] }
func (x *explanations) innocent(e int) set { return x.sets[(2*e+1)*x.width:][:x.width] }

// explain returns the explanations, whose weights sum to 1, and the log-likelihood of the failures.
func (m Model) explain() (*explanations, float64) {
	width := (len(m.Causes) + 63) / 64
	all := &explanations{weights: []float64{1}, sets: make([]uint64, 2*width), width: width}
	next := &explanations{width: width}
	// Small failures go first: their culprits explain the larger ones without any branching.
	failures := slices.Clone(m.Failures)
	slices.SortStableFunc(failures, func(a, b Failure) int { return cmp.Compare(len(a.Causes), len(b.Causes)) })

	rng := rand.New(rand.NewPCG(1, 1))
	var branches []branch
	likelihood := 0.0
	for _, f := range failures {
		var total float64
		branches, total = m.branch(branches[:0], all, f)
		likelihood += math.Log(total)
		next.grow(all, f, thin(branches, total, rng))
		all, next = next, all
	}
	return all, likelihood
}

// A branch extends an explanation to one more failure.
type branch struct {
	from int
	// culprit is the position of the failure's first guilty cause: all before it are innocent.
	// It is past the end for a flake, and -1 when the failure was already explained.
	culprit int
	weight  float64
}

func (m Model) branch(branches []branch, all *explanations, f Failure) (_ []branch, total float64) {
	causes := make(set, all.width)
	for _, c := range f.Causes {
		causes.add(c)
	}
	for e, weight := range all.weights {
		if all.guilty(e).meets(causes) {
			branches, total = append(branches, branch{e, -1, weight}), total+weight
			continue
		}
		innocent := all.innocent(e)
		for i, c := range f.Causes {
			if w := weight * m.Causes[c].Prior; w > 0 && !innocent.has(c) {
				branches, total = append(branches, branch{e, i, w}), total+w
				weight -= w
			}
		}
		weight *= f.Flake
		branches, total = append(branches, branch{e, len(f.Causes), weight}), total+weight
	}
	return branches, total
}

// thin keeps about beam branches: all the heavy ones, and a stratified sample of the light.
func thin(branches []branch, total float64, rng *rand.Rand) []branch {
	if len(branches) <= beam {
		return branches
	}
	unit := total / beam
	kept := branches[:0]
	light, strata, pick := 0.0, 0.0, rng.Float64()
	for _, b := range branches {
		if b.weight < unit {
			if light += b.weight / unit; light <= pick {
				continue
			}
			strata++
			b.weight, pick = unit, strata+rng.Float64()
		}
		kept = append(kept, b)
	}
	return kept
}

// grow replaces x with the explanations that the branches describe.
func (x *explanations) grow(from *explanations, f Failure, branches []branch) {
	total := 0.0
	for _, b := range branches {
		total += b.weight
	}
	x.weights = slices.Grow(x.weights[:0], len(branches))
	x.sets = slices.Grow(x.sets[:0], len(branches)*2*x.width)
	for e, b := range branches {
		x.weights = append(x.weights, b.weight/total)
		x.sets = append(x.sets, from.sets[2*b.from*x.width:][:2*x.width]...)
		if b.culprit < 0 {
			continue
		}
		innocent := x.innocent(e)
		for _, c := range f.Causes[:b.culprit] {
			innocent.add(c)
		}
		if b.culprit < len(f.Causes) {
			x.guilty(e).add(f.Causes[b.culprit])
		}
	}
}
