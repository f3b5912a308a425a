package simulate

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// Report is what an experiment found.
type Report struct {
	Seeds    int
	Sections []Section
}

// Section holds the results of one workload: by strategy, or of the planner by number of slots.
type Section struct {
	Workload Workload
	BySlots  bool
	Results  []Result
}

// A column is one figure of a result.
type column struct {
	title string
	// chart is the title of its chart, if it has one.
	chart  string
	format string
	value  func(Result) float64
}

var columns = []column{
	{"mean wait", "", "%.0f", func(r Result) float64 { return r.MeanWait }},
	{"p95 wait", "p95 wait, minutes", "%.0f", func(r Result) float64 { return r.P95Wait }},
	{"longest", "", "%.0f", func(r Result) float64 { return r.LongestWait }},
	{"CI min/PR", "CI minutes for each PR", "%.1f", func(r Result) float64 { return r.CIMinutes }},
	{"runs/PR", "", "%.2f", func(r Result) float64 { return r.CIRuns }},
	{"good ejected", "Good PRs ejected", "%.2f%%", func(r Result) float64 { return r.WrongEjections }},
	{"bad told after", "Minutes until a bad PR is told", "%.0f", func(r Result) float64 { return r.Verdict }},
}

func (c column) text(r Result) string { return fmt.Sprintf(c.format, c.value(r)) }

// description says what the workload is.
func (s Section) description() string {
	w := s.Workload
	var parts []string
	switch span := time.Duration(float64(w.PRs) / w.Rate * float64(time.Hour)); {
	case w.Arrivals != nil:
		parts = append(parts, fmt.Sprintf("%d PRs over %.1f days", len(w.Arrivals), slices.Max(w.Arrivals).Hours()/24))
	case span < time.Minute:
		parts = append(parts, fmt.Sprintf("%d PRs at once", w.PRs))
	default:
		parts = append(parts, fmt.Sprintf("%d PRs at %g an hour", w.PRs, w.Rate))
	}
	parts = append(parts, fmt.Sprintf("%.3g%% bad, %.3g%% flakes, runs of %.4g min", 100*w.Bad, 100*w.Flake, w.RunLength.Minutes()))
	if w.scoped() {
		parts = append(parts, fmt.Sprintf("%d checks", len(w.Checks)))
	}
	if w.Fresh > 0 {
		parts = append(parts, fmt.Sprintf("%.3g%% fresh", 100*w.Fresh))
	}
	if !s.BySlots {
		parts = append(parts, slotsText(w.Slots))
	}
	if w.Outage > 0 {
		outage := fmt.Sprintf("CI down for %g min", w.Outage.Minutes())
		if w.OutageDaily {
			outage += " a day"
		}
		parts = append(parts, outage)
	}
	return strings.Join(parts, ", ")
}

func slotsText(n int) string {
	if n == 1 {
		return "1 slot"
	}
	return strconv.Itoa(n) + " slots"
}

func (s Section) label(r Result) string {
	if s.BySlots {
		return slotsText(r.Slots)
	}
	return string(r.Strategy)
}

// enough returns the result with the fewest slots whose p95 wait is within a tenth of the shortest.
func (s Section) enough() Result {
	shortest := s.Results[0].P95Wait
	for _, r := range s.Results {
		shortest = min(shortest, r.P95Wait)
	}
	return s.Results[slices.IndexFunc(s.Results, func(r Result) bool { return r.P95Wait <= 1.1*shortest })]
}

// findings says what the figures come to.
func (s Section) findings() []string {
	if s.BySlots {
		return []string{fmt.Sprintf("With %s the p95 wait is within 10%% of the shortest here.", slotsText(s.enough().Slots))}
	}
	by := map[Strategy]Result{}
	for _, r := range s.Results {
		by[r.Strategy] = r
	}
	var lines []string
	ours := by[Planner]
	for _, peer := range []Result{by[Tuned], by[Lanes]} {
		if peer.P95Wait == 0 {
			continue
		}
		line := fmt.Sprintf("planner/%s: p95 wait %.2f, CI %.2f", peer.Strategy, ours.P95Wait/peer.P95Wait, ours.CIMinutes/peer.CIMinutes)
		if peer.Verdict > 0 {
			line += fmt.Sprintf(", bad told after %.2f", ours.Verdict/peer.Verdict)
		}
		lines = append(lines, fmt.Sprintf("%s (%s: %s).", line, peer.Strategy, peer.Settings))
	}
	if lanes := by[Lanes]; lanes.UntestedTrees+ours.UntestedTrees > 0 {
		lines = append(lines, fmt.Sprintf("No run tested the whole tree of %.0f%% of the landings of lanes, and %.0f%% of the planner's. Each check had passed on its inputs.",
			lanes.UntestedTrees, ours.UntestedTrees))
	}
	if ours.Readmitted > 0 {
		lines = append(lines, fmt.Sprintf("The planner ejected another %.2f%% of good PRs, and readmitted them by itself.", ours.Readmitted))
	}
	if ours.EstimateErrorP90 > 0 {
		lines = append(lines, fmt.Sprintf("The merge time estimated on arrival is within %.0f min for half of the PRs, and %.0f min for nine in ten.",
			ours.EstimateError, ours.EstimateErrorP90))
	}
	return lines
}

// notes says how to read the report.
func (r Report) notes() []string {
	notes := []string{fmt.Sprintf("Times are in minutes. Seeds pooled: %d.", r.Seeds)}
	if slices.ContainsFunc(r.Sections, func(s Section) bool { return !s.BySlots }) {
		notes = append(notes,
			"tide, bors, train (GitHub, Zuul) and tuned (Mergify, Trunk) are models of published algorithms.",
			"tuned has the best of 36 settings for each workload, chosen with hindsight.")
	}
	if slices.ContainsFunc(r.Sections, func(s Section) bool { return !s.BySlots && s.Workload.reuses() }) {
		notes = append(notes, "lanes is tuned in parallel mode, with direct merges.")
	}
	if slices.ContainsFunc(r.Sections, func(s Section) bool { return s.Workload.reuses() }) {
		notes = append(notes, "With fresh PRs or several checks, the planner has checks.reuse set. A check's minutes count as its share of a run.")
	}
	return notes
}

// WriteTable writes the report for a terminal.
func (r Report) WriteTable(out io.Writer) error {
	var text strings.Builder
	for _, s := range r.Sections {
		fmt.Fprintf(&text, "%s: %s\n\n", s.Workload.Name, s.description())
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
		row := func(label string, cell func(column) string) {
			fmt.Fprintf(table, "%-8s\t", label)
			for _, c := range columns {
				fmt.Fprintf(table, "%s\t", cell(c))
			}
			fmt.Fprintln(table)
		}
		row("", func(c column) string { return c.title })
		for _, result := range s.Results {
			row(s.label(result), func(c column) string { return c.text(result) })
		}
		if err := table.Flush(); err != nil {
			return err
		}
		text.WriteString("\n")
		for _, line := range s.findings() {
			fmt.Fprintf(&text, "  %s\n", line)
		}
		text.WriteString("\n")
	}
	_, err := fmt.Fprintln(out, text.String()+strings.Join(r.notes(), "\n"))
	return err
}

// WriteJSON writes the results as one list.
func (r Report) WriteJSON(out io.Writer) error {
	results := []Result{}
	for _, s := range r.Sections {
		results = append(results, s.Results...)
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(results)
}
