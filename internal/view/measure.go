package view

import (
	"math"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/store"
)

// Seconds is a duration as the API gives it.
type Seconds int64

// SecondsOf rounds a duration. A negative one is zero.
func SecondsOf(d time.Duration) Seconds { return Seconds(max(d, 0).Round(time.Second) / time.Second) }

// String gives at most two units, such as "45 s", "12 min" or "3 h 5 min".
func (s Seconds) String() string { return message.Length(time.Duration(s) * time.Second) }

// Ago words a time that has passed.
func Ago(t, now time.Time) string {
	if now.Sub(t) < 5*time.Second {
		return "just now"
	}
	return SecondsOf(now.Sub(t)).String() + " ago"
}

// percentiles gives the median and the 95th percentile by nearest rank, or zeros for no spans.
func percentiles(spans []store.Span) (median, p95 Seconds) {
	if len(spans) == 0 {
		return 0, 0
	}
	durations := make([]time.Duration, len(spans))
	for i, s := range spans {
		durations[i] = s.Duration
	}
	slices.Sort(durations)
	rank := func(p float64) Seconds { return SecondsOf(durations[int(math.Ceil(p*float64(len(durations))))-1]) }
	return rank(0.5), rank(0.95)
}

// bin sorts spans into n steps from start. Those outside, as another server's clock may put
// them, go to the nearest.
func bin(spans []store.Span, start time.Time, step time.Duration, n int) [][]store.Span {
	bins := make([][]store.Span, n)
	for _, s := range spans {
		i := min(max(int(s.At.Sub(start)/step), 0), n-1)
		bins[i] = append(bins[i], s)
	}
	return bins
}

// Page selects a part of a list. The first has the Number 1.
type Page struct{ Number, Size int }

// Bounds gives the page's place in a list of n items.
func (p Page) Bounds(n int) (from, to int) {
	return min((p.Number-1)*p.Size, n), min(p.Number*p.Size, n)
}

// Next is the number of the following page in a list of n items, or zero.
func (p Page) Next(n int) int {
	if p.Number*p.Size < n {
		return p.Number + 1
	}
	return 0
}
