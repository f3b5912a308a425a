package simulate_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/simulate"
)

func named(t *testing.T, name string) simulate.Workload {
	t.Helper()
	w, err := simulate.Named(name)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func measure(t *testing.T, w simulate.Workload, s simulate.Strategy, seeds int) simulate.Result {
	t.Helper()
	r, err := simulate.Experiment{Seeds: seeds}.Measure(t.Context(), w, s)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// A weaker baseline would flatter the planner, so their figures are pinned.
func TestTheBaselinesKeepTheirStrength(t *testing.T) {
	for _, want := range []simulate.Result{
		{Workload: "quiet", Strategy: simulate.Tide, P95Wait: 75, CIMinutes: 30.5},
		{Workload: "quiet", Strategy: simulate.Bors, P95Wait: 93, CIMinutes: 23.3},
		{Workload: "quiet", Strategy: simulate.Train, P95Wait: 44, CIMinutes: 31.8},
		{Workload: "backlog", Strategy: simulate.Tuned, P95Wait: 472, CIMinutes: 20.2},
		{Workload: "backlog", Strategy: simulate.Lanes, P95Wait: 472, CIMinutes: 20.2},
	} {
		got := measure(t, named(t, want.Workload), want.Strategy, 20)
		if math.Abs(got.P95Wait/want.P95Wait-1) > 0.05 || math.Abs(got.CIMinutes/want.CIMinutes-1) > 0.05 {
			t.Errorf("got %+v, want about %+v", got, want)
		}
	}
}

// The backlog is the cheapest workload to play in full. These are its targets.
func TestThePlannerBeatsTheTunedTrain(t *testing.T) {
	w := named(t, "backlog")
	ours, tuned := measure(t, w, simulate.Planner, 20), measure(t, w, simulate.Tuned, 20)
	if ours.P95Wait > 0.8*tuned.P95Wait || ours.CIMinutes > tuned.CIMinutes || ours.Verdict > 1.1*tuned.Verdict || ours.WrongEjections > 0.2 {
		t.Errorf("planner %+v\ntuned %+v", ours, tuned)
	}
}

// More failures than the planner can remember must not make it repeat them without end.
func TestACrowdedQueueDoesNotThrash(t *testing.T) {
	w := named(t, "backlog")
	w.PRs, w.Bad, w.Slots = 300, 0.1, 20
	// Seeds give 2.9 to 3.4 runs a PR, and any change to the planner draws another of those.
	if r := measure(t, w, simulate.Planner, 1); r.CIRuns > 3.5 {
		t.Errorf("%+v", r)
	}
}

func TestAnOutageCostsFewPRsTheirPlace(t *testing.T) {
	if r := measure(t, named(t, "outage"), simulate.Planner, 20); r.WrongEjections > 0.3 {
		t.Errorf("%+v", r)
	}
}

func TestAnOutageOnAQuietQueueLeavesFewPRsEjected(t *testing.T) {
	if r := measure(t, named(t, "quiet-outage"), simulate.Planner, 10); r.WrongEjections > 0.3 || r.Readmitted == 0 {
		t.Errorf("%+v", r)
	}
}

func TestFreshPRsSaveTheirRunsOnAQuietQueue(t *testing.T) {
	w := named(t, "quiet")
	w.Rate = 0.5
	without := measure(t, w, simulate.Planner, 2)
	w.Fresh = 0.45
	for _, s := range []simulate.Strategy{simulate.Planner, simulate.Lanes} {
		if r := measure(t, w, s, 2); r.MeanWait > 0.7*without.MeanWait || r.CIMinutes > 0.7*without.CIMinutes || r.UntestedTrees > 0 {
			t.Errorf("with reuse %+v\nwithout %+v", r, without)
		}
	}
}

func TestChecksWithInputsShortenTheWait(t *testing.T) {
	w := named(t, "scoped")
	w.PRs = 300
	if r := measure(t, w, simulate.Planner, 2); r.P95Wait > 75 || r.CIMinutes > 7 || r.WrongEjections > 0.2 {
		t.Errorf("%+v", r)
	}
}

// Suspects that were tested again and again on top of other culprits once kept such a queue from ending.
func TestAnOverloadedQueueOfChecksDoesNotThrash(t *testing.T) {
	w := named(t, "scoped")
	w.PRs, w.Rate, w.Bad, w.Flake, w.Slots, w.Checks = 100, 12, 0.08, 0.2, 2, []float64{30, 20}
	if r, err := (simulate.Experiment{FirstSeed: 7001, Seeds: 1}).Measure(t.Context(), w, simulate.Planner); err != nil || r.CIRuns > 3 {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestEveryStrategyFinishesExtremeWorkloads(t *testing.T) {
	for _, w := range []simulate.Workload{
		{Name: "one slot", Rate: 10, PRs: 30, Bad: 0.2, Flake: 0.1, Slots: 1},
		{Name: "all bad", Rate: 10, PRs: 12, Bad: 1, Slots: 2},
		{Name: "very flaky", Rate: 10, PRs: 20, Bad: 0.1, Flake: 0.8, Slots: 3},
		{Name: "one PR", Rate: 1, PRs: 1, Slots: 100},
		{Name: "all fresh", Rate: 10, PRs: 20, Bad: 0.2, Flake: 0.1, Slots: 2, Fresh: 1},
		{Name: "checks in one slot", Rate: 300, PRs: 30, Bad: 0.2, Flake: 0.3, Slots: 1, Checks: []float64{2, 1, 1}},
		{Name: "checks gone bad", Rate: 300, PRs: 40, Bad: 0.5, Flake: 0.5, Slots: 3, Fresh: 0.5, Checks: []float64{2, 1, 1}},
	} {
		w.RunLength = time.Minute
		for _, s := range simulate.Strategies(w) {
			if r := measure(t, w, s, 2); r.MeanWait+r.Verdict <= 0 {
				t.Errorf("nothing was decided: %+v", r)
			}
		}
	}
}

func TestResultsAreRepeatable(t *testing.T) {
	w := named(t, "backlog")
	if a, b := measure(t, w, simulate.Planner, 2), measure(t, w, simulate.Planner, 2); a != b {
		t.Errorf("%+v\n%+v", a, b)
	}
}

func TestAnExperimentCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	e := simulate.Experiment{Seeds: 20, Progress: func(int, int) { cancel() }}
	if _, err := e.Measure(ctx, named(t, "monorepo"), simulate.Tuned); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
