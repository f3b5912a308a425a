// Package belief infers which pull requests are to blame for a set of failed runs.
//
// A run fails when one of its pull requests is bad, and otherwise by chance. The package draws
// possible worlds that agree with the failures, by Gibbs sampling from a fixed seed: the same
// evidence always gives the same belief.
package belief

import (
	"math/bits"
	"math/rand/v2"
	"slices"
)

// MostFailures is how many failures a model can hold: a set of them is one word.
const MostFailures = 64

// PR is a pull request that may be bad.
type PR struct {
	// Prior is the chance that it is, before any failure is considered. It is between 0 and 1.
	Prior float64
	// Seed identifies it, so that it is sampled alike from one call to the next.
	Seed uint64
}

// Failure is a failed run.
type Failure struct {
	// PRs index the model's pull requests.
	PRs []int
	// Flake is the chance of this failure when none of them is bad. It is above zero.
	Flake float64
}

// Model is the evidence to explain.
type Model struct {
	PRs      []PR
	Failures []Failure
}

// Sample returns, for each pull request, the worlds in which it is sound.
func (m Model) Sample() []Mask {
	c := m.newChain()
	bad := make([]Mask, len(m.PRs))
	for world := 0; world < Worlds && len(c.suspects) > 0; world++ {
		c.sweep()
		for _, pr := range c.guilty {
			bad[pr].add(world)
		}
	}
	for pr, state := range c.prs {
		if state.failures == 0 {
			bad[pr] = Coin(m.PRs[pr].Prior, m.PRs[pr].Seed)
		}
		bad[pr] = bad[pr].Not()
	}
	return bad
}

// Exceeds reports whether the odds that a pull request is bad reach a threshold. Unlike a count of
// worlds it is accurate close to certainty: failures that had no other suspect are weighed exactly.
func (m Model) Exceeds(pr int, threshold float64) bool {
	alone, shared := 1.0, 1.0
	m.Failures = slices.DeleteFunc(slices.Clone(m.Failures), func(f Failure) bool {
		if !slices.Contains(f.PRs, pr) {
			return false
		}
		if len(f.PRs) > 1 {
			shared /= f.Flake
			return false
		}
		alone /= f.Flake
		return true
	})
	// A shared failure counts for nothing at least, and at most for as much as one of its own.
	least := alone * m.PRs[pr].Prior / (1 - m.PRs[pr].Prior)
	if least >= threshold || least*shared < threshold {
		return least >= threshold
	}
	c := m.newChain()
	var bad, sound float64
	for range Worlds / 2 {
		c.sweep()
		odds := c.odds(pr)
		bad, sound = bad+odds/(1+odds), sound+1/(1+odds)
	}
	return alone*bad >= threshold*sound
}

// A chain wanders among the explanations of the failures, visiting each as often as it is likely.
type chain struct {
	Model
	rng rand.PCG
	prs []state
	// suspects were in some failure, and guilty are those that are bad in the current world.
	suspects, guilty []int
	// explained holds the failures with a guilty pull request, and twice those with several.
	explained, twice uint64
	// surprise is what leaving each failure unexplained costs: 1/Flake.
	surprise [MostFailures]float64
	turn     int
	weights  []float64
}

type state struct {
	failures uint64
	odds     float64
	guilty   bool
}

func (m Model) newChain() *chain {
	const burnIn = 24
	c := &chain{Model: m, rng: *rand.NewPCG(1, 1), prs: make([]state, len(m.PRs))}
	for i, f := range m.Failures {
		c.surprise[i] = 1 / f.Flake
		for _, pr := range f.PRs {
			c.prs[pr].failures |= 1 << i
		}
	}
	for pr := range c.prs {
		c.prs[pr].odds = m.PRs[pr].Prior / (1 - m.PRs[pr].Prior)
		if c.prs[pr].failures != 0 {
			c.suspects = append(c.suspects, pr)
		}
	}
	for range min(burnIn, burnIn*len(c.suspects)) {
		c.sweep()
	}
	return c
}

func (c *chain) uniform() float64 { return float64(c.rng.Uint64()>>11) / (1 << 53) }

// odds returns the odds that a pull request is bad, given who else is.
func (c *chain) odds(pr int) float64 {
	s := &c.prs[pr]
	byOthers := c.explained
	if s.guilty {
		byOthers = c.twice
	}
	odds := s.odds
	for open := s.failures &^ byOthers; open != 0; open &= open - 1 {
		odds *= c.surprise[bits.TrailingZeros64(open)]
	}
	return odds
}

// sweep redraws each suspect, and then the culprits of a few failures.
func (c *chain) sweep() {
	const redraws = 3
	for _, pr := range c.suspects {
		odds := c.odds(pr)
		if guilty := c.uniform()*(1+odds) < odds; guilty != c.prs[pr].guilty {
			c.set(pr, guilty)
		}
	}
	for range min(redraws, len(c.Failures)) {
		if c.turn++; c.turn == len(c.Failures) {
			c.turn = 0
		}
		c.redraw(c.turn)
	}
}

// redraw picks anew who is to blame for a failure that has one culprit. Without it, blame could
// move only by way of an unlikely world in which nobody, or two, are guilty.
func (c *chain) redraw(failure int) {
	prs := c.Failures[failure].PRs
	if len(prs) < 2 || (c.explained&^c.twice)>>failure&1 == 0 {
		return
	}
	c.set(prs[slices.IndexFunc(prs, func(pr int) bool { return c.prs[pr].guilty })], false)
	total := 0.0
	c.weights = c.weights[:0]
	for _, pr := range prs {
		total += c.odds(pr)
		c.weights = append(c.weights, total)
	}
	i, draw := 0, c.uniform()*total
	for i < len(prs)-1 && c.weights[i] < draw {
		i++
	}
	c.set(prs[i], true)
}

func (c *chain) set(pr int, guilty bool) {
	c.prs[pr].guilty = guilty
	if guilty {
		c.guilty = append(c.guilty, pr)
		c.explain(pr)
		return
	}
	i, last := slices.Index(c.guilty, pr), len(c.guilty)-1
	c.guilty[i], c.guilty = c.guilty[last], c.guilty[:last]
	c.explained, c.twice = 0, 0
	for _, other := range c.guilty {
		c.explain(other)
	}
}

func (c *chain) explain(pr int) {
	c.twice |= c.explained & c.prs[pr].failures
	c.explained |= c.prs[pr].failures
}
