package belief_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/submit-queue/submit-queue/queue/internal/belief"
)

// exactRisks sums over every way in which the pull requests can be bad.
func exactRisks(m belief.Model) []float64 {
	risks, total := make([]float64, len(m.PRs)), 0.0
	for world := range 1 << len(m.PRs) {
		bad := func(pr int) bool { return world>>pr&1 == 1 }
		chance := 1.0
		for pr, p := range m.PRs {
			if bad(pr) {
				chance *= p.Prior
			} else {
				chance *= 1 - p.Prior
			}
		}
		for _, f := range m.Failures {
			if !slices.ContainsFunc(f.PRs, bad) {
				chance *= f.Flake
			}
		}
		total += chance
		for pr := range risks {
			if bad(pr) {
				risks[pr] += chance
			}
		}
	}
	for pr := range risks {
		risks[pr] /= total
	}
	return risks
}

func randomModel(seed uint64) belief.Model {
	rng := rand.New(rand.NewPCG(seed, 0))
	m := belief.Model{PRs: make([]belief.PR, 10)}
	for i := range m.PRs {
		m.PRs[i] = belief.PR{Prior: 0.05, Seed: uint64(i)}
	}
	for range rng.IntN(8) {
		m.Failures = append(m.Failures, belief.Failure{PRs: rng.Perm(10)[:1+rng.IntN(6)], Flake: 0.1})
	}
	return m
}

func TestTheBeliefAgreesWithBruteForce(t *testing.T) {
	for seed := range uint64(100) {
		m := randomModel(seed)
		sound := m.Sample()
		for pr, risk := range exactRisks(m) {
			if got := 1 - float64(sound[pr].Count())/belief.Worlds; math.Abs(got-risk) > 0.15 {
				t.Errorf("seed %d: PR %d is bad in %.2f of the worlds, want %.2f", seed, pr, got, risk)
			}
			if odds := risk / (1 - risk); !m.Exceeds(pr, odds/2) || m.Exceeds(pr, odds*2) {
				t.Errorf("seed %d: the odds against PR %d are not near %.3g", seed, pr, odds)
			}
		}
	}
}

func TestACoinHasItsShareOfTheWorlds(t *testing.T) {
	for _, p := range []float64{0, 0.125, 0.5, 0.75, 1} {
		if coin := belief.Coin(p, 7); coin.Count() != int(p*belief.Worlds) {
			t.Errorf("a coin of %g has %d worlds", p, coin.Count())
		}
	}
}
