package view

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// Insight is how a queue has performed over some days.
type Insight struct {
	Repository Repository   `json:"repository"`
	Branch     queue.Branch `json:"branch"`
	Days       int          `json:"days"`
	Total      Figures      `json:"total"`
	// Steps has one item for each day in UTC, or for each hour when Days is 1, oldest first. The
	// first and the last are only partly within the period.
	Steps []Figures `json:"steps"`
	// Flakes are the checks that cost the most, dearest first.
	Flakes []Flake `json:"flakes"`
	// SavedRuns counts the landings that had no run of their own, and SavedChecks the checks that
	// landings did not run, since they were proved or not needed.
	SavedRuns   int `json:"saved_runs"`
	SavedChecks int `json:"saved_checks"`
}

// Figures describe one stretch of time. With no merges, the waits and the minutes a pull request are zero.
type Figures struct {
	Start   time.Time `json:"start"`
	Merged  int       `json:"merged"`
	Ejected int       `json:"ejected"`
	Runs    int       `json:"runs"`
	// A wait lasts from joining the queue to merging.
	MedianWait Seconds `json:"median_wait_seconds"`
	P95Wait    Seconds `json:"p95_wait_seconds"`
	// CIMinutes is the CI time of all runs, whatever came of them.
	CIMinutes      float64 `json:"ci_minutes"`
	CIMinutesPerPR float64 `json:"ci_minutes_per_pr"`
}

// Flake is a check that has failed through nobody's fault.
type Flake struct {
	Check string `json:"check"`
	Count int    `json:"count"`
	// Percent is the share of all runs that it failed so, and Cost the length of those runs.
	Percent float64   `json:"percent_of_runs"`
	Cost    Seconds   `json:"cost_seconds"`
	Last    time.Time `json:"last_at"`
}

const maxFlakes = 20

// Insight measures a queue over the last days, of 24 hours each.
func (s *Source) Insight(ctx context.Context, branch queue.Branch, days int) (Insight, error) {
	const day = 24 * time.Hour
	step := day
	if days == 1 {
		step = time.Hour
	}
	start := s.now.Add(-time.Duration(days) * day).Truncate(time.Second)
	first := start.Truncate(step)
	steps := int(s.now.Sub(first)/step) + 1
	var spans [3][]store.Span
	var bins [3][][]store.Span
	for i, kind := range []state.MomentKind{state.MomentMerged, state.MomentEjected, state.MomentRun} {
		var err error
		if spans[i], err = s.reader.Store.Spans(ctx, s.series(branch, kind, start)); err != nil {
			return Insight{}, err
		}
		bins[i] = bin(spans[i], first, step, steps)
	}
	insight := Insight{Repository: s.Repository(), Branch: branch, Days: days, Total: figures(start, spans[0], spans[1], spans[2])}
	for i := range steps {
		insight.Steps = append(insight.Steps, figures(first.Add(time.Duration(i)*step), bins[0][i], bins[1][i], bins[2][i]))
	}
	insight.Steps[0].Start = start
	saved, err := s.reader.Store.Totals(ctx, s.series(branch, state.MomentSaved, start))
	if err != nil {
		return Insight{}, err
	}
	for _, total := range saved {
		if total.Subject == "" {
			insight.SavedRuns = total.Count
		} else {
			insight.SavedChecks += total.Count
		}
	}
	totals, err := s.reader.Store.Totals(ctx, s.series(branch, state.MomentFlake, start))
	insight.Flakes = flakes(totals, insight.Total.Runs)
	return insight, err
}

func figures(start time.Time, merges, ejections, runs []store.Span) Figures {
	f := Figures{Start: start, Merged: len(merges), Ejected: len(ejections), Runs: len(runs)}
	f.MedianWait, f.P95Wait = percentiles(merges)
	var ci time.Duration
	for _, run := range runs {
		ci += run.Duration
	}
	f.CIMinutes = hundredths(ci.Minutes())
	if f.Merged > 0 {
		f.CIMinutesPerPR = hundredths(ci.Minutes() / float64(f.Merged))
	}
	return f
}

func flakes(totals []store.Total, runs int) []Flake {
	slices.SortFunc(totals, func(a, b store.Total) int {
		return cmp.Or(cmp.Compare(b.Duration, a.Duration), cmp.Compare(a.Subject, b.Subject))
	})
	all := []Flake{}
	for _, t := range totals[:min(len(totals), maxFlakes)] {
		share := float64(t.Count) / float64(max(runs, t.Count))
		all = append(all, Flake{Check: t.Subject, Count: t.Count, Percent: hundredths(100 * share), Cost: SecondsOf(t.Duration), Last: t.Last})
	}
	return all
}

func hundredths(x float64) float64 { return math.Round(100*x) / 100 }
