package simulate

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Strategy names a way of running a queue.
type Strategy string

// The strategies. All but Planner are models of other queues.
const (
	Tide    Strategy = "tide"
	Bors    Strategy = "bors"
	Train   Strategy = "train"
	Tuned   Strategy = "tuned" // the best of 36 settings of a batching train, chosen with hindsight
	Lanes   Strategy = "lanes" // the same in parallel lanes, with direct merges
	Planner Strategy = "planner"
)

// Strategies returns those that differ on a workload, in the order of a report.
func Strategies(w Workload) []Strategy {
	if w.reuses() {
		return []Strategy{Tide, Bors, Train, Tuned, Lanes, Planner}
	}
	return []Strategy{Tide, Bors, Train, Tuned, Planner}
}

// Result is how one strategy did on one workload, with all seeds pooled. Figures "per PR" are for
// each pull request that landed, and a figure with nothing to measure is zero.
type Result struct {
	Workload string   `json:"workload"`
	Strategy Strategy `json:"strategy"`
	Slots    int      `json:"slots"`
	// Settings are those that Tuned or Lanes did best with.
	Settings string `json:"settings,omitempty"`

	MeanWait    float64 `json:"mean_wait_minutes"`
	P95Wait     float64 `json:"p95_wait_minutes"`
	LongestWait float64 `json:"longest_wait_minutes"`
	// CIMinutes counts each check's time as its share of a run of all the checks.
	CIMinutes float64 `json:"ci_minutes_per_pr"`
	// CIRuns counts the runs that were started, cancelled ones and probes included.
	CIRuns float64 `json:"ci_runs_per_pr"`
	// WrongEjections counts the ejections of good pull requests that their authors had to undo, and
	// Readmitted those that the strategy undid first.
	WrongEjections float64 `json:"wrong_ejection_percent"`
	Readmitted     float64 `json:"readmitted_percent,omitempty"`
	// Verdict is the mean time from a bad pull request's arrival to its ejection.
	Verdict float64 `json:"verdict_minutes"`
	// UntestedTrees is the share of landings whose tree no run had passed on. Each check has still
	// passed on what it reads there: the simulator holds every strategy to that.
	UntestedTrees float64 `json:"untested_tree_percent,omitempty"`
	// EstimateError is the median distance between the merge time that Planner estimated on a pull
	// request's arrival and the real one. EstimateErrorP90 is its 90th percentile.
	EstimateError    float64 `json:"estimate_error_minutes,omitempty"`
	EstimateErrorP90 float64 `json:"estimate_error_p90_minutes,omitempty"`
}

// tally is what one or more plays came to. Times are in minutes.
type tally struct {
	waits, estimateErrors             []float64
	ciMinutes, verdictMinutes         float64
	runs, caught, wronged, readmitted int
	landings, untestedTrees           int
}

func pool(tallies []tally) Result {
	var all tally
	for _, t := range tallies {
		all.waits = append(all.waits, t.waits...)
		all.estimateErrors = append(all.estimateErrors, t.estimateErrors...)
		all.ciMinutes += t.ciMinutes
		all.verdictMinutes += t.verdictMinutes
		all.runs += t.runs
		all.caught += t.caught
		all.wronged += t.wronged
		all.readmitted += t.readmitted
		all.landings += t.landings
		all.untestedTrees += t.untestedTrees
	}
	slices.Sort(all.waits)
	slices.Sort(all.estimateErrors)
	waited := 0.0
	for _, wait := range all.waits {
		waited += wait
	}
	landed := len(all.waits)
	return Result{
		MeanWait:         per(waited, landed),
		P95Wait:          percentile(all.waits, 95),
		LongestWait:      percentile(all.waits, 100),
		CIMinutes:        per(all.ciMinutes, landed),
		CIRuns:           per(float64(all.runs), landed),
		WrongEjections:   per(100*float64(all.wronged), landed),
		Readmitted:       per(100*float64(all.readmitted), landed),
		Verdict:          per(all.verdictMinutes, all.caught),
		UntestedTrees:    per(100*float64(all.untestedTrees), all.landings),
		EstimateError:    percentile(all.estimateErrors, 50),
		EstimateErrorP90: percentile(all.estimateErrors, 90),
	}
}

func per(total float64, n int) float64 {
	if n == 0 {
		return 0
	}
	return total / float64(n)
}

func percentile(sorted []float64, p int) float64 {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[min(len(sorted)*p/100, len(sorted)-1)]
}

// Experiment says which seeds to play. Its results do not depend on how many cores play them.
type Experiment struct {
	FirstSeed uint64
	Seeds     int
	// Progress, if set, is told how much of one Measure is done. Calls do not overlap.
	Progress func(done, total int)
}

// Measure plays a workload with one strategy.
func (e Experiment) Measure(ctx context.Context, w Workload, s Strategy) (Result, error) {
	if err := w.Validate(); err != nil {
		return Result{}, err
	}
	variants := variantsOf(s)
	if len(variants) == 0 || e.Seeds < 1 {
		return Result{}, fmt.Errorf("nothing to measure with strategy %q and %d seeds", s, e.Seeds)
	}
	var mu sync.Mutex
	done := 0
	progress := func() {
		mu.Lock()
		defer mu.Unlock()
		if done++; e.Progress != nil {
			e.Progress(done, len(variants)*e.Seeds)
		}
	}
	var best Result
	for i, v := range variants {
		r, err := e.playSeeds(ctx, w, v, progress)
		if err != nil {
			return Result{}, fmt.Errorf("play %s with %s: %w", w.Name, s, err)
		}
		if i == 0 || r.MeanWait < best.MeanWait {
			best = r
			best.Workload, best.Strategy, best.Slots, best.Settings = w.Name, s, w.Slots, v.settings
		}
	}
	return best, nil
}

func (e Experiment) playSeeds(ctx context.Context, w Workload, v variant, progress func()) (Result, error) {
	tallies := make([]tally, e.Seeds)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range tallies {
		group.Go(func() (err error) {
			defer progress()
			tallies[i], err = play(ctx, w, v.fresh(), e.FirstSeed+uint64(i))
			return err
		})
	}
	err := group.Wait()
	return pool(tallies), err
}

// variant is a strategy with its settings.
type variant struct {
	settings string
	fresh    func() strategy
}

func variantsOf(s Strategy) []variant {
	switch s {
	case Tide:
		return []variant{{fresh: func() strategy { return &tide{} }}}
	case Bors:
		return []variant{{fresh: func() strategy { return &bors{} }}}
	case Train:
		return []variant{{fresh: func() strategy { return newTrain(trainSettings{size: 1}) }}}
	case Planner:
		return []variant{{fresh: func() strategy { return newPlanner() }}}
	case Tuned, Lanes:
		var variants []variant
		for _, t := range tunings(s == Lanes) {
			settings := fmt.Sprintf("batches of %d, split %d ways", t.size, t.ways)
			if t.aside {
				settings += " aside"
			}
			variants = append(variants, variant{settings, func() strategy { return newTrain(t) }})
		}
		return variants
	default:
		return nil
	}
}
