package simulate

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"
)

// Of the pull requests in a workload with several checks, so many touch two, and so many all.
const (
	touchTwoShare = 0.15
	touchAllShare = 0.05
)

// proofLife is the default of checks.reuse_for.
const proofLife = day

// checkSet holds some of a workload's checks, by their index.
type checkSet uint64

func (s checkSet) size() int          { return bits.OnesCount64(uint64(s)) }
func (s checkSet) has(check int) bool { return s>>check&1 != 0 }

func (s checkSet) each(yield func(int) bool) {
	for s != 0 && yield(bits.TrailingZeros64(uint64(s))) {
		s &= s - 1
	}
}

func touchedBy(pulls []*pull) (touched checkSet) {
	for _, p := range pulls {
		touched |= p.touches
	}
	return touched
}

func (w Workload) allChecks() checkSet { return 1<<max(1, len(w.Checks)) - 1 }

// scoped reports whether the checks have inputs of their own.
func (w Workload) scoped() bool { return len(w.Checks) > 0 }

// reuses reports whether the queue's rules set checks.reuse.
func (w Workload) reuses() bool { return w.scoped() || w.Fresh > 0 }

// drawScopes decides what each pull request touches, and which of that it breaks if it breaks any.
func (w Workload) drawScopes(rng *rand.Rand, prs []PR) {
	for i := range prs {
		pr := &prs[i]
		pr.failsCheck = w.drawCheck(rng, w.allChecks())
		if pr.Clash != 0 && pr.Clash < pr.Number {
			pr.failsCheck = prs[pr.Clash-1].failsCheck // a clash needs a check that reads both
		}
		pr.touches = 1 << pr.failsCheck
		switch draw := rng.Float64(); {
		case draw < touchAllShare:
			pr.touches = w.allChecks()
		case draw < touchAllShare+touchTwoShare:
			pr.touches |= 1 << w.drawCheck(rng, w.allChecks()&^pr.touches)
		}
	}
}

// drawCheck picks one of some checks by its popularity.
func (w Workload) drawCheck(rng *rand.Rand, among checkSet) (picked int) {
	total := 0.0
	for check, popularity := range w.Checks {
		if !among.has(check) {
			continue
		}
		if total += popularity; rng.Float64()*total < popularity {
			picked = check
		}
	}
	return picked
}

// job is one check of one run. It holds a runner until it is over.
type job struct {
	check int
	end   time.Duration
	// passes is hidden from the strategies until it is over.
	passes, over bool
}

// drawJobs draws the results and ends of a run's checks. They run side by side, and the green ones
// take equally long. Each flakes on its own, so that all together flake as often as the workload says.
func (w Workload) drawJobs(rng *rand.Rand, start time.Duration, checks, broken checkSet) []job {
	const sigma = 0.15
	flake := w.Flake
	if w.scoped() {
		flake = 1 - math.Pow(1-w.Flake, 1/float64(len(w.Checks)))
	}
	jobs := make([]job, 0, checks.size())
	for check := range checks.each {
		jobs = append(jobs, job{check: check, passes: !broken.has(check) && rng.Float64() >= flake && !w.down(start)})
	}
	green := math.Exp(sigma * rng.NormFloat64())
	for i := range jobs {
		share := green
		if !jobs[i].passes {
			share *= 0.4 + 0.6*rng.Float64()
		}
		jobs[i].end = start + time.Duration(share*float64(w.RunLength))
	}
	return jobs
}

// content stands for a tree: it has a fingerprint of what each check reads.
type content []uint64

// with returns the tree that has these pull requests too, in whatever order.
func (c content) with(pulls []*pull) content {
	c = slices.Clone(c)
	for _, p := range pulls {
		for check := range p.touches.each {
			c[check] += p.diff
		}
	}
	return c
}

// hash identifies the whole tree.
func (c content) hash() (hash uint64) {
	for _, fingerprint := range c {
		hash = hash*0x9e3779b97f4a7c15 + fingerprint
	}
	return hash
}

// differs returns the checks that read something else in the other tree.
func (c content) differs(other content) (checks checkSet) {
	for check := range c {
		if c[check] != other[check] {
			checks |= 1 << check
		}
	}
	return checks
}

// inputs is what one check read.
type inputs struct {
	check       int
	fingerprint uint64
}

// success is the latest green result on some inputs.
type success struct {
	at time.Duration
	// refuted says that a failure on the same inputs came after it.
	refuted bool
}

// ledger holds the green results of all runs.
type ledger map[inputs]success

func (l ledger) record(c content, check int, passed bool, now time.Duration) {
	key := inputs{check, c[check]}
	if _, known := l[key]; passed || known {
		l[key] = success{at: now, refuted: !passed}
	}
}

// untested returns those of the checks that have never passed on what they read in c.
func (l ledger) untested(c content, checks checkSet) checkSet {
	for check := range checks.each {
		if _, ok := l[inputs{check, c[check]}]; ok {
			checks &^= 1 << check
		}
	}
	return checks
}

// unproved is the server's stricter rule: a success that is old, or was refuted, proves nothing.
func (l ledger) unproved(c content, checks checkSet, now time.Duration) checkSet {
	for check := range checks.each {
		if s, ok := l[inputs{check, c[check]}]; ok && !s.refuted && now-s.at <= proofLife {
			checks &^= 1 << check
		}
	}
	return checks
}
