package pages

import (
	"fmt"
	"math"
	"slices"

	"github.com/submit-queue/submit-queue/internal/view"
)

// chart is a bar chart. Its lengths are percentages of the plot, so that it stretches to any
// width while its text keeps its size.
type chart struct {
	Title string
	// Legend names the layers of each column, the one at the back first. One layer needs no name.
	Legend  []string
	Columns []column
	// Levels label the grid, from the top, and Marks the time axis, from the left.
	Levels []level
	Marks  []string
}

type column struct {
	X, Width float64
	Tip      string
	Bars     []bar
}

type bar struct{ Y, Height float64 }

type level struct {
	Y     float64
	Label string
}

// charts draws the waits, the merges and the cost.
func charts(in view.Insight) []chart {
	per, layout := "day", "Jan 2"
	if in.Days == 1 {
		per, layout = "hour", "15:04"
	}
	unit, seconds := waitUnit(in.Steps)
	waits := plot(in.Steps, layout, unit, func(f view.Figures) ([]float64, string) {
		return []float64{float64(f.P95Wait) / seconds, float64(f.MedianWait) / seconds}, fmt.Sprintf("median %s, p95 %s", f.MedianWait, f.P95Wait)
	})
	waits.Title, waits.Legend = "Wait from queued to merged", []string{"95th percentile", "Median"}
	merges := plot(in.Steps, layout, "", func(f view.Figures) ([]float64, string) {
		return []float64{float64(f.Merged)}, fmt.Sprintf("%d merged, %d ejected", f.Merged, f.Ejected)
	})
	merges.Title = "Merges per " + per
	cost := plot(in.Steps, layout, " min", func(f view.Figures) ([]float64, string) {
		return []float64{f.CIMinutesPerPR}, fmt.Sprintf("%s min each, over %s", decimal(f.CIMinutesPerPR), count(f.Runs, "run"))
	})
	cost.Title = "CI minutes per merged pull request"
	return []chart{waits, merges, cost}
}

func waitUnit(steps []view.Figures) (name string, seconds float64) {
	var longest view.Seconds
	for _, f := range steps {
		longest = max(longest, f.P95Wait)
	}
	switch {
	case longest > 4*3600:
		return " h", 3600
	case longest > 4*60:
		return " min", 60
	default:
		return " s", 1
	}
}

// plot draws what measure gives for each step: its layers, the greatest first, and their tooltip.
// A chart with no unit counts.
func plot(steps []view.Figures, layout, unit string, measure func(view.Figures) ([]float64, string)) chart {
	const intervals = 4
	highest := 0.0
	for _, f := range steps {
		values, _ := measure(f)
		highest = max(highest, values[0])
	}
	interval := roundUp(highest / intervals)
	if unit == "" {
		interval = math.Ceil(interval)
	}
	var c chart
	for i := range intervals + 1 {
		c.Levels = append(c.Levels, level{100 * float64(i) / intervals, decimal(interval*float64(intervals-i)) + unit})
	}
	for i, f := range steps {
		values, tip := measure(f)
		if f.Merged == 0 && unit != "" {
			tip = "nothing merged"
		}
		col := columnAt(i, len(steps), interval*intervals, values...)
		col.Tip = f.Start.Format(layout) + ": " + tip
		c.Columns = append(c.Columns, col)
	}
	for _, i := range slices.Compact([]int{0, len(steps) / 2, len(steps) - 1}) {
		c.Marks = append(c.Marks, steps[i].Start.Format(layout))
	}
	return c
}

// roundUp gives the least round number that is not below x, and 1 for none.
func roundUp(x float64) float64 {
	if x <= 0 {
		return 1
	}
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, factor := range []float64{1, 1.5, 2, 3, 5} {
		if factor*power >= x {
			return max(factor*power, 0.02)
		}
	}
	return max(10*power, 0.02)
}

func columnAt(i, n int, top float64, values ...float64) column {
	const filled = 0.7
	percent := func(share float64) float64 { return math.Round(1e4*share) / 100 }
	col := column{X: percent((float64(i) + (1-filled)/2) / float64(n)), Width: percent(filled / float64(n))}
	for _, v := range values {
		col.Bars = append(col.Bars, bar{Y: percent(1 - v/top), Height: percent(v / top)})
	}
	return col
}

// sparkline draws counts with no axes. A count of none is a sliver.
func sparkline(counts []int) []column {
	top := float64(max(slices.Max(counts), 1))
	columns := make([]column, len(counts))
	for i, n := range counts {
		columns[i] = columnAt(i, len(counts), top, max(float64(n), top/16))
	}
	return columns
}
