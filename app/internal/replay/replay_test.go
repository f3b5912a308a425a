package replay

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/simulate"
)

func TestBothMergeTheGoodAndConvictTheBad(t *testing.T) {
	w := simulate.Workload{Name: "pair", Arrivals: []time.Duration{0, 0}, PRs: 2, Bad: 0.5, Slots: 1, RunLength: simulate.DefaultRunLength}
	o := Options{Workload: w, Seeds: 1, RunLength: 100 * time.Millisecond, Log: io.Discard}
	for prs := w.Generate(0); prs[0].Bad || !prs[1].Bad; prs = w.Generate(o.FirstSeed) {
		o.FirstSeed++
	}
	c, err := Compare(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	// One merges, and it takes two failures to convict the other.
	for name, r := range map[string]simulate.Result{"simulator": c.Simulator, "product": c.Product} {
		if r.CIRuns < 3 || r.CIRuns > 10 || r.WrongEjections != 0 || r.MeanWait < w.RunLength.Minutes()/2 {
			t.Errorf("the %s came to %+v", name, r)
		}
	}
}

func TestADisagreementIsShownAndFails(t *testing.T) {
	for product, agrees := range map[float64]bool{0.75: false, 0.85: true, 1.15: true, 1.25: false} {
		c := Comparison{Options: Options{RunLength: time.Second}, Simulator: simulate.Result{CIRuns: 1}, Product: simulate.Result{CIRuns: product}}
		var out strings.Builder
		if err := c.Write(&out); err != nil {
			t.Fatal(err)
		}
		want := fmt.Sprintf("CI runs per PR 1.00 %.2f %+.0f%%", product, 100*(product-1))
		if err := c.Check(); (err == nil) != agrees || !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
			t.Errorf("%g runs against 1 gave %v and:\n%s", product, err, &out)
		}
	}
}

func TestASlowServerIsPointedOut(t *testing.T) {
	for build, pointedOut := range map[time.Duration]bool{50 * time.Millisecond: false, 200 * time.Millisecond: true} {
		var out strings.Builder
		err := Comparison{Options: Options{RunLength: time.Second}, Build: build}.Write(&out)
		if err != nil || strings.Contains(out.String(), "Raise --run-seconds") != pointedOut {
			t.Errorf("a delay of %s gave %v and:\n%s", build, err, &out)
		}
	}
}
