package app

import (
	"context"
	"fmt"
	"time"

	"github.com/submit-queue/submit-queue/app/internal/replay"
	"github.com/submit-queue/submit-queue/internal/simulate"
)

type replayCmd struct {
	Workload   string  `default:"busy" placeholder:"NAME" help:"Play quiet, busy, flaky, monorepo, backlog, outage or quiet-outage (busy)."`
	PRs        int     `default:"100" name:"prs" placeholder:"N" help:"PRs for each seed (100)."`
	RunSeconds float64 `default:"10" placeholder:"N" help:"Real seconds that stand for one CI run (10)."`
	Seeds      int     `default:"1" placeholder:"N" help:"Plays to pool, one after another (1)."`
	FirstSeed  uint64  `placeholder:"N" help:"Seed of the first play (0)."`
}

// Validate refuses flags that make no sense.
func (c *replayCmd) Validate() error {
	switch {
	case !(c.RunSeconds >= 0.1 && c.RunSeconds <= 1800):
		return fmt.Errorf("--run-seconds is %g; give 0.1 to 1800", c.RunSeconds)
	case c.Seeds < 1 || c.Seeds > 100:
		return fmt.Errorf("--seeds is %d; give 1 to 100", c.Seeds)
	}
	_, err := c.workload()
	return err
}

func (c *replayCmd) workload() (simulate.Workload, error) {
	w, err := simulate.Named(c.Workload)
	if err != nil {
		return w, err
	}
	if len(w.Checks) > 0 {
		return w, fmt.Errorf("replay has one check, so it cannot play %s; use simulate, or choose another workload", w.Name)
	}
	w.PRs = c.PRs
	return w, w.Validate()
}

// Run prints the comparison, and fails if the two disagree.
func (c *replayCmd) Run(ctx context.Context, out streams) error {
	workload, err := c.workload()
	if err != nil {
		return err
	}
	comparison, err := replay.Compare(ctx, replay.Options{
		Workload: workload, FirstSeed: c.FirstSeed, Seeds: c.Seeds,
		RunLength: time.Duration(c.RunSeconds * float64(time.Second)), Log: out.Err,
	})
	if err != nil {
		return err
	}
	if err := comparison.Write(out.Out); err != nil {
		return err
	}
	return comparison.Check()
}
