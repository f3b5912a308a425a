package config

import (
	"iter"
	"time"
	_ "time/tzdata" // a window means the same on a host without a zone database
)

// Freeze says when landing stops, besides on a /freeze command.
type Freeze struct {
	Windows []Window `yaml:"windows"`
	// BlockerLabels are the labels that make an open issue stop landing.
	BlockerLabels []string `yaml:"blocker_labels,flow"`
}

// Window is a daily, weekly or dated span of time in which landing stops. Only Parse makes one.
type Window struct {
	// From and To are as the file has them, such as "18:00", "Fri 16:00" or "2026-12-24".
	From     string `yaml:"from"`
	To       string `yaml:"to"`
	Timezone string `yaml:"timezone"`
	Reason   string `yaml:"reason"`

	// start and end are readings of the zone's clock, held as UTC so that a day is always 24 hours.
	// For a window that repeats they are those of one period, long past.
	start, end time.Time
	period     time.Duration // a day, a week, or zero for a dated window
	zone       *time.Location
}

const (
	day  = 24 * time.Hour
	week = 7 * day
	// horizon is how far Active follows windows that run into each other.
	horizon = 366 * day
)

// Active reports whether a window is open, with the reason of the first that is. Until is when
// landing resumes, after any windows that overlap or adjoin; it is a year or more away when they
// leave no gap.
func (f Freeze) Active(now time.Time) (reason string, until time.Time, ok bool) {
	w, until, ok := f.openAt(now)
	for ok && until.Sub(now) < horizon {
		_, end, open := f.openAt(until)
		if !open {
			break
		}
		until = end
	}
	return w.Reason, until, ok
}

// NextChange returns the first time after now at which a window opens or closes, or zero if
// none ever will.
func (f Freeze) NextChange(now time.Time) time.Time {
	var next time.Time
	for _, w := range f.Windows {
		for start, end := range w.spansNear(now) {
			for _, t := range []time.Time{start, end} {
				if t.After(now) && (next.IsZero() || t.Before(next)) {
					next = t
				}
			}
		}
	}
	return next
}

func (f Freeze) openAt(t time.Time) (w Window, end time.Time, ok bool) {
	for _, w := range f.Windows {
		for start, end := range w.spansNear(t) {
			if !t.Before(start) && t.Before(end) {
				return w, end, true
			}
		}
	}
	return Window{}, time.Time{}, false
}

// spansNear yields a dated window's one span, or the spans of the periods around t.
func (w Window) spansNear(t time.Time) iter.Seq2[time.Time, time.Time] {
	return func(yield func(start, end time.Time) bool) {
		if w.zone == nil {
			return
		}
		first, last := 0, 0
		if w.period > 0 {
			// The zone's clock may be most of a day from UTC.
			periods := int((t.Unix() - w.start.Unix()) / int64(w.period.Seconds()))
			first, last = periods-2, periods+2
		}
		for n := first; n <= last; n++ {
			days := n * int(w.period/day)
			if !yield(w.instant(w.start.AddDate(0, 0, days)), w.instant(w.end.AddDate(0, 0, days))) {
				return
			}
		}
	}
}

// instant returns when the zone's clock first shows the reading, or jumps past it.
// time.Date leaves both cases open.
func (w Window) instant(reading time.Time) time.Time {
	var t time.Time
	for _, near := range []time.Duration{-day, day} {
		_, offset := reading.Add(near).In(w.zone).Zone()
		t = reading.Add(-time.Duration(offset) * time.Second).In(w.zone)
		if _, actual := t.Zone(); actual == offset {
			return t
		}
	}
	_, jump := t.ZoneBounds()
	return jump
}
