// Package simulate plays generated or replayed pull requests through the production planner and
// through models of other merge queues, and compares how long they wait and what CI costs.
package simulate

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

const (
	// DefaultRunLength is the median length of a green run in the named workloads.
	DefaultRunLength = 30 * time.Minute
	// RequeueDelay is how long an author takes to put a wrongly ejected pull request back.
	RequeueDelay = time.Hour
	// OutageStart is when a workload's outage begins.
	OutageStart = 5 * time.Hour

	day = 24 * time.Hour

	clashShare    = 0.2 // of all breakage
	clashDistance = 3   // places between the two that clash
)

// Workload is a stream of pull requests and the CI that serves it.
type Workload struct {
	Name string
	// Rate is how many pull requests arrive in an hour, at random, and PRs how many in all.
	Rate float64
	PRs  int
	// Arrivals, if set, gives the time of each pull request instead of Rate and PRs.
	Arrivals []time.Duration
	// Bad is the share of pull requests that break the build, alone or in a clash.
	Bad float64
	// Flake is the share of sound runs that fail.
	Flake     float64
	Slots     int
	RunLength time.Duration
	// Outage is for how long, from OutageStart, every run that begins fails.
	Outage time.Duration
	// OutageDaily repeats the outage every 24 hours.
	OutageDaily bool
	// Fresh is the share of pull requests whose head contains the tip when they arrive, so that their
	// own run has tested what would land. Above zero, the planner's rules set checks.reuse.
	Fresh float64
	// Checks, if set, divides CI into checks with inputs of their own, and gives each one's popularity.
	// The planner's rules then set checks.inputs and checks.reuse. A slot has a runner for each check.
	Checks []float64
}

// Workloads returns the named workloads.
func Workloads() []Workload {
	all := []Workload{
		{Name: "quiet", Rate: 2, Bad: 0.03, Flake: 0.03, Slots: 4, PRs: 400},
		{Name: "busy", Rate: 12, Bad: 0.05, Flake: 0.05, Slots: 4, PRs: 600},
		{Name: "flaky", Rate: 8, Bad: 0.03, Flake: 0.20, Slots: 4, PRs: 600},
		{Name: "monorepo", Rate: 40, Bad: 0.03, Flake: 0.05, Slots: 10, PRs: 1000},
		{Name: "backlog", Rate: 1e6, Bad: 0.05, Flake: 0.05, Slots: 4, PRs: 100},
		{Name: "outage", Rate: 8, Bad: 0.03, Flake: 0.05, Slots: 4, PRs: 150, Outage: 2 * time.Hour},
		{Name: "quiet-outage", Rate: 2, Bad: 0.03, Flake: 0.03, Slots: 4, PRs: 400, Outage: 3 * time.Hour, OutageDaily: true},
		{Name: "scoped", Rate: 40, Bad: 0.03, Flake: 0.05, Slots: 10, PRs: 1000, Checks: []float64{30, 20, 15, 10, 10, 5, 5, 5}},
	}
	for i := range all {
		all[i].RunLength = DefaultRunLength
	}
	return all
}

// Named returns the workload of that name.
func Named(name string) (Workload, error) {
	var names []string
	for _, w := range Workloads() {
		if w.Name == name {
			return w, nil
		}
		names = append(names, w.Name)
	}
	return Workload{}, fmt.Errorf("there is no workload %q; choose from %s", name, strings.Join(names, ", "))
}

// Validate reports all that keeps a workload from being played. It names each setting by its flag.
func (w Workload) Validate() error {
	const (
		mostPRs   = 100_000
		mostSlots = 100
		mostHours = 100 * 365 * 24 // a time.Duration holds three times as many
	)
	var errs []error
	need := func(ok bool, format string, value float64) {
		if !ok {
			errs = append(errs, fmt.Errorf(format, value))
		}
	}
	if w.Arrivals == nil {
		need(w.Rate > 0, "--rate is %g; give the PRs an hour, above 0", w.Rate)
		need(w.PRs >= 1 && w.PRs <= mostPRs, "--prs is %g; give 1 to 100000", float64(w.PRs))
		need(!(w.Rate > 0) || float64(w.PRs)/w.Rate < mostHours/10, "--rate %g is too low for so many PRs; raise it or lower --prs", w.Rate)
	}
	need(w.Bad >= 0 && w.Bad <= 1, "--bad is %g; give a share from 0 to 1, such as 0.05", w.Bad)
	need(w.Flake >= 0 && w.Flake <= 0.8, "--flake is %g; give a share from 0 to 0.8, such as 0.05", w.Flake)
	need(w.Fresh >= 0 && w.Fresh <= 1, "--fresh is %g; give a share from 0 to 1, such as 0.45", w.Fresh)
	need(w.Slots >= 1 && w.Slots <= mostSlots, "--slots is %g; give 1 to 100", float64(w.Slots))
	need(w.RunLength >= time.Second && w.RunLength <= 24*time.Hour, "--ci-minutes is %g; give 0.02 to 1440", w.RunLength.Minutes())
	need(w.Outage >= 0 && w.Outage <= 7*24*time.Hour, "--outage-minutes is %g; give 0 to 10080", w.Outage.Minutes())
	need(!w.OutageDaily || w.Outage <= day/2, "--outage-minutes is %g; give 0 to 720, since this outage comes every day", w.Outage.Minutes())
	return errors.Join(errs...)
}

// PR is a generated pull request. No strategy sees whether or what it breaks.
type PR struct {
	// Number counts from 1 in order of arrival.
	Number  queue.Number
	Arrival time.Duration
	// Bad says that every tree with it fails.
	Bad bool
	// Clash is the pull request that it fails together with, though each is fine alone, or zero.
	Clash queue.Number

	touches checkSet
	// failsCheck is the check that it fails, if it is bad or clashes.
	failsCheck int
	fresh      bool
}

// Generate returns the pull requests that a seed gives.
func (w Workload) Generate(seed uint64) []PR {
	rng := rand.New(rand.NewPCG(seed, 1))
	prs := make([]PR, w.PRs)
	if w.Arrivals != nil {
		prs = make([]PR, len(w.Arrivals))
	}
	var at time.Duration
	for i := range prs {
		if w.Arrivals != nil {
			at = w.Arrivals[i]
		} else {
			at += time.Duration(rng.ExpFloat64() / w.Rate * float64(time.Hour))
		}
		pr := &prs[i]
		pr.Number, pr.Arrival = queue.Number(i+1), at
		switch draw := rng.Float64(); {
		case draw < w.Bad*(1-clashShare):
			pr.Bad = true
		case draw < w.Bad && i >= clashDistance && prs[i-clashDistance].Clash == 0:
			other := &prs[i-clashDistance]
			pr.Clash, other.Clash = other.Number, pr.Number
		}
	}
	// These have streams of their own, so that the same seed gives the same traffic without them.
	w.drawScopes(rand.New(rand.NewPCG(seed, 3)), prs)
	rng = rand.New(rand.NewPCG(seed, 4))
	for i := range prs {
		prs[i].fresh = rng.Float64() < w.Fresh
	}
	return prs
}

// DrawRun draws the result and the length of a run that begins at start, on a tree that is sound or
// not. Lengths are log-normal, and a red run ends with its first red check, at 40 to 100% of that.
func (w Workload) DrawRun(rng *rand.Rand, start time.Duration, sound bool) (passed bool, length time.Duration) {
	var broken checkSet
	if !sound {
		broken = 1
	}
	w.Checks = nil
	whole := w.drawJobs(rng, start, 1, broken)[0]
	return whole.passes, whole.end - start
}

// down reports whether a run that begins at start falls in an outage.
func (w Workload) down(start time.Duration) bool {
	since := start - OutageStart
	if w.OutageDaily {
		since %= day
	}
	return start >= OutageStart && since < w.Outage
}
