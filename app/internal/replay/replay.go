// Package replay checks the simulator against the product: it plays one of the simulator's workloads
// through the real server and the sandbox, on a shortened clock.
package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/submit-queue/submit-queue/internal/simulate"
)

const (
	// tolerance is how far the product's CI runs per pull request may be from the simulator's.
	tolerance = 0.2
	// fairDelay is the share of a run beyond which the server's own delays spoil the comparison.
	fairDelay = 0.1
)

// Options say what to replay.
type Options struct {
	Workload simulate.Workload
	// Seeds are played one after another, from FirstSeed, and pooled.
	FirstSeed uint64
	Seeds     int
	// RunLength is the real time that stands for the workload's run length.
	RunLength time.Duration
	// Log takes the progress and the server's warnings.
	Log io.Writer
}

// scale is how many times faster than life the clock runs.
func (o Options) scale() float64 { return float64(o.Workload.RunLength) / float64(o.RunLength) }

// Comparison is what the simulator and the product made of the same pull requests.
type Comparison struct {
	Options
	// Both are on the workload's clock. The product's has only the figures that Write shows.
	Simulator, Product simulate.Result
	// The server's own median delays, in real time: from a run's end until it had stored the
	// result, and from deciding on a candidate until it had pushed it.
	Notice, Build time.Duration
}

// Compare plays the workload through both.
func Compare(ctx context.Context, o Options) (Comparison, error) {
	c := Comparison{Options: o}
	var err error
	experiment := simulate.Experiment{FirstSeed: o.FirstSeed, Seeds: o.Seeds}
	if c.Simulator, err = experiment.Measure(ctx, o.Workload, simulate.Planner); err != nil {
		return c, err
	}
	var t tally
	for seed := o.FirstSeed; seed < o.FirstSeed+uint64(o.Seeds); seed++ {
		if err := play(ctx, o, seed, &t); err != nil {
			return c, fmt.Errorf("replay seed %d: %w", seed, err)
		}
	}
	if len(t.waits) == 0 {
		return c, errors.New("no pull request merged, so there is nothing to compare; raise --prs")
	}
	landed := float64(len(t.waits))
	var waited time.Duration
	for _, wait := range t.waits {
		waited += wait
	}
	c.Product = simulate.Result{
		CIRuns:         float64(t.runs) / landed,
		CIMinutes:      t.ci.Minutes() * o.scale() / landed,
		MeanWait:       waited.Minutes() * o.scale() / landed,
		P95Wait:        percentile(t.waits, 95).Minutes() * o.scale(),
		WrongEjections: 100 * float64(t.wronged) / landed,
	}
	c.Notice, c.Build = percentile(t.notices, 50), percentile(t.builds, 50)
	return c, nil
}

func percentile(durations []time.Duration, p int) time.Duration {
	if len(durations) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(durations))[len(durations)*p/100]
}

// Check fails if the two disagree on the CI runs for each pull request.
func (c Comparison) Check() error {
	if gap := math.Abs(c.Product.CIRuns/c.Simulator.CIRuns - 1); !(gap <= tolerance) {
		return fmt.Errorf("CI runs per PR are %.0f%% apart, and should be within %.0f%%; "+
			"more --seeds rule out chance, and more --run-seconds the server's own delays", 100*gap, 100*tolerance)
	}
	return nil
}

// Write prints the figures side by side.
func (c Comparison) Write(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %d × %d PRs on %d slots. A run of %.0f minutes took %s.\n\n",
		c.Workload.Name, c.Seeds, c.Workload.PRs, c.Workload.Slots, c.Workload.RunLength.Minutes(), c.RunLength)
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "%-22s\tsimulator\tproduct\tdifference\t\n", "")
	row := func(name string, decimals int, simulated, measured float64) {
		difference := "-"
		if simulated > 0 {
			difference = fmt.Sprintf("%+.0f%%", 100*(measured/simulated-1))
		}
		fmt.Fprintf(table, "%-22s\t%.*f\t%.*f\t%s\t\n", name, decimals, simulated, decimals, measured, difference)
	}
	row("CI runs per PR", 2, c.Simulator.CIRuns, c.Product.CIRuns)
	row("CI minutes per PR", 1, c.Simulator.CIMinutes, c.Product.CIMinutes)
	row("mean wait, minutes", 1, c.Simulator.MeanWait, c.Product.MeanWait)
	row("p95 wait, minutes", 1, c.Simulator.P95Wait, c.Product.P95Wait)
	row("good PRs ejected, %", 1, c.Simulator.WrongEjections, c.Product.WrongEjections)
	if err := table.Flush(); err != nil {
		return err
	}
	delay := float64(c.Notice+c.Build) / float64(c.RunLength)
	fmt.Fprintf(&b, "\nThe server took a median of %s to notice a result and %s to push a candidate:\n%.1f%% of a run, which the simulator leaves out.\n",
		c.Notice.Round(time.Millisecond), c.Build.Round(time.Millisecond), 100*delay)
	if delay > fairDelay {
		b.WriteString("That is too much for a fair comparison. Raise --run-seconds, or use a machine that is less busy.\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}
