package app

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/alecthomas/kong"

	"github.com/submit-queue/submit-queue/internal/simulate"
)

type simulateCmd struct {
	Workload []string `placeholder:"NAME" xor:"source" help:"Play quiet, busy, flaky, monorepo, backlog, outage, quiet-outage or scoped. The default is all eight."`
	History  *string  `placeholder:"PATH" xor:"source,rate" help:"Replay the merge times of a local git repository, for each number of slots."`
	Speedup  *float64 `placeholder:"FACTOR" help:"Replay the history so many times faster, to plan for growth."`

	Rate          *float64 `group:"Custom workload" placeholder:"N" xor:"rate" help:"PRs an hour (12)."`
	Bad           *float64 `group:"Custom workload" placeholder:"SHARE" help:"Share of PRs that break the build (0.05)."`
	Flake         *float64 `group:"Custom workload" placeholder:"SHARE" help:"Share of sound runs that fail (0.05)."`
	Fresh         *float64 `group:"Custom workload" placeholder:"SHARE" help:"Share of PRs that contain the tip when approved, for checks.reuse (0). --history measures it."`
	Slots         *int     `group:"Custom workload" placeholder:"N" help:"CI runs at once (4). With --history, compares the strategies at this number."`
	PRs           *int     `group:"Custom workload" placeholder:"N" name:"prs" help:"PRs in one simulation (600). With --history, the latest so many."`
	CIMinutes     *float64 `group:"Custom workload" placeholder:"N" name:"ci-minutes" help:"Median length of a green run (30)."`
	OutageMinutes *float64 `group:"Custom workload" placeholder:"N" help:"Fail every run for so long, from hour five (0)."`

	Seeds     int          `default:"20" help:"Simulations to pool."`
	FirstSeed uint64       `placeholder:"N" help:"Seed of the first simulation (0)."`
	JSON      bool         `name:"json" help:"Print JSON instead of a table."`
	HTML      optionalFile `name:"html" help:"Write a self-contained report with charts: to a file with --html FILE, or else to standard output."`
}

// maxMinutes keeps a length of time from overflowing before the workload has checked it.
const maxMinutes = 365 * 24 * 60

// optionalFile is a flag that may be followed by a path.
type optionalFile struct {
	set  bool
	path string
}

// IsBool tells kong that the flag can stand alone.
func (*optionalFile) IsBool() bool { return true }

// Decode takes the path, if one follows.
func (f *optionalFile) Decode(ctx *kong.DecodeContext) error {
	f.set = true
	if !ctx.Scan.Peek().IsValue() {
		return nil
	}
	if f.path = ctx.Scan.Pop().String(); f.path == "-" {
		f.path = ""
	}
	return nil
}

// Validate refuses flags that make no sense, alone or together.
func (c *simulateCmd) Validate() error {
	switch {
	case c.Seeds < 1 || c.Seeds > 10_000:
		return fmt.Errorf("--seeds is %d; give 1 to 10000", c.Seeds)
	case c.History != nil && *c.History == "":
		return errors.New("--history is empty; give the folder of a git repository, such as the current one")
	case c.Speedup != nil && c.History == nil:
		return errors.New("--speedup needs --history; use --rate for a generated workload")
	case c.Speedup != nil && !(*c.Speedup > 0):
		return fmt.Errorf("--speedup is %g; give a factor above 0", *c.Speedup)
	case givenOr(c.CIMinutes, 0) > maxMinutes || givenOr(c.OutageMinutes, 0) > maxMinutes:
		return errors.New("--ci-minutes or --outage-minutes is over a year; give it in minutes")
	case c.JSON && c.HTML.set && c.HTML.path == "":
		return errors.New("--json and --html would both write to standard output; give --html a file")
	}
	if dir := filepath.Dir(c.HTML.path); c.HTML.path != "" {
		if _, err := os.Stat(dir); err != nil {
			return fmt.Errorf("--html needs a folder that exists: %w", err)
		}
	}
	if info, err := os.Stat(c.HTML.path); err == nil && info.IsDir() {
		return fmt.Errorf("--html names the folder %s; give a file, such as report.html", c.HTML.path)
	}
	_, err := c.workloads()
	return err
}

// Run plays the workloads and writes the report.
func (c *simulateCmd) Run(ctx context.Context, out streams) error {
	workloads, err := c.workloads()
	if err != nil {
		return err
	}
	report := simulate.Report{Seeds: c.Seeds}
	progress := &simulateProgress{out: out.Err, last: time.Now()}
	for _, w := range workloads {
		section, err := c.play(ctx, w, progress)
		if err != nil {
			return err
		}
		report.Sections = append(report.Sections, section)
	}
	return c.write(report, out)
}

// workloads returns the named workloads with the custom flags applied. With no name, those flags and
// --history start from the busy one.
func (c *simulateCmd) workloads() ([]simulate.Workload, error) {
	custom := c.History != nil || c.Rate != nil || c.Bad != nil || c.Flake != nil || c.Slots != nil ||
		c.Fresh != nil || c.PRs != nil || c.CIMinutes != nil || c.OutageMinutes != nil
	names := c.Workload
	if len(names) == 0 {
		if !custom {
			return simulate.Workloads(), nil
		}
		names = []string{"busy"}
	}
	var workloads []simulate.Workload
	for _, name := range names {
		w, err := simulate.Named(name)
		if err != nil {
			return nil, err
		}
		if len(c.Workload) == 0 {
			w.Name = "custom"
		}
		w.Rate, w.Bad, w.Flake = givenOr(c.Rate, w.Rate), givenOr(c.Bad, w.Bad), givenOr(c.Flake, w.Flake)
		w.Slots, w.PRs, w.Fresh = givenOr(c.Slots, w.Slots), givenOr(c.PRs, w.PRs), givenOr(c.Fresh, w.Fresh)
		w.RunLength = time.Duration(givenOr(c.CIMinutes, w.RunLength.Minutes()) * float64(time.Minute))
		w.Outage = time.Duration(givenOr(c.OutageMinutes, w.Outage.Minutes()) * float64(time.Minute))
		if err := w.Validate(); err != nil {
			return nil, err
		}
		workloads = append(workloads, w)
	}
	return workloads, nil
}

func givenOr[T any](flag *T, fallback T) T {
	if flag == nil {
		return fallback
	}
	return *flag
}

func (c *simulateCmd) play(ctx context.Context, w simulate.Workload, progress *simulateProgress) (simulate.Section, error) {
	if c.History != nil {
		history, err := simulate.ReadHistory(ctx, *c.History, w.PRs, givenOr(c.Speedup, 1))
		if err != nil {
			return simulate.Section{}, err
		}
		w.Name, w.Arrivals, w.Fresh = "history", history.Arrivals, givenOr(c.Fresh, history.Fresh)
	}
	strategies, slots := simulate.Strategies(w), []int{w.Slots}
	if c.History != nil && c.Slots == nil {
		strategies, slots = []simulate.Strategy{simulate.Planner}, []int{1, 2, 3, 4, 5, 6, 8, 12, 16}
	}
	section := simulate.Section{Workload: w, BySlots: len(slots) > 1}
	for _, w.Slots = range slots {
		for _, strategy := range strategies {
			experiment := simulate.Experiment{FirstSeed: c.FirstSeed, Seeds: c.Seeds, Progress: func(done, total int) {
				progress.show(fmt.Sprintf("%s, slots %d, %s: %d of %d simulations", w.Name, w.Slots, strategy, done, total))
			}}
			result, err := experiment.Measure(ctx, w, strategy)
			if err != nil {
				return simulate.Section{}, err
			}
			section.Results = append(section.Results, result)
		}
	}
	return section, nil
}

func (c *simulateCmd) write(report simulate.Report, out streams) error {
	write := report.WriteTable
	switch {
	case c.JSON:
		write = report.WriteJSON
	case c.HTML.set && c.HTML.path == "":
		write = report.WriteHTML
	}
	if err := write(out.Out); err != nil || c.HTML.path == "" {
		return err
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	if err := os.WriteFile(c.HTML.path, page.Bytes(), 0o644); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	_, err := fmt.Fprintf(out.Err, "Wrote %s\n", c.HTML.path)
	return err
}

// simulateProgress prints a line every two seconds, and so nothing for a short run.
type simulateProgress struct {
	out  io.Writer
	last time.Time
}

func (p *simulateProgress) show(line string) {
	if time.Since(p.last) >= 2*time.Second {
		p.last = time.Now()
		fmt.Fprintln(p.out, line)
	}
}
