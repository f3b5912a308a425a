package config

import (
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// firstSunday starts the week in which daily and weekly windows are laid out.
var firstSunday = time.Date(1970, time.January, 4, 0, 0, 0, 0, time.UTC)

func readWindows(v value) []Window {
	var windows []Window
	for _, item := range v.items() {
		item.name = "a freeze window"
		windows = append(windows, readWindow(item))
	}
	return windows
}

func readWindow(v value) Window {
	w := Window{Timezone: "UTC", Reason: "Scheduled freeze", zone: time.UTC}
	before := len(*v.problems)
	var from, to moment
	for _, field := range v.fields("from: Fri 16:00") {
		switch field.name {
		case "from":
			w.From, from = field.Text, readMoment(field)
		case "to":
			w.To, to = field.Text, readMoment(field)
		case "timezone":
			w.Timezone, w.zone = field.Text, readZone(field)
		case "reason":
			w.Reason = field.text()
		default:
			field.unknownKey([]string{"from", "to", "timezone", "reason"}, nil)
		}
	}
	if len(*v.problems) > before || v.Kind == yamlfile.Invalid {
		return w
	}

	w.start, w.end, w.period = from.reading, to.reading, from.period
	if to.wholeDay {
		w.end = w.end.Add(day)
	}
	if !w.end.After(w.start) {
		w.end = w.end.Add(w.period)
	}
	switch {
	case w.From == "" || w.To == "":
		v.problem(`a freeze window needs both ends; write them as "from: Fri 16:00" and "to: Mon 08:00"`)
	case (from.period == day) != (to.period == day):
		v.problem("this freeze window names a day at one end only; name one at both, or at neither to repeat it daily")
	case from.period != to.period:
		v.problem("this freeze window mixes a weekday with a date; use two weekdays or two dates")
	case w.period == day && w.end.Sub(w.start) >= day:
		v.problem("this freeze window lasts the whole day; end it earlier, or use /freeze")
	case w.period == week && w.end.Sub(w.start) >= week:
		v.problem("this freeze window lasts the whole week; end it earlier, or use /freeze")
	case !w.end.After(w.start):
		v.problem(`this freeze window does not end after it starts; make "to" later than "from"`)
	}
	return w
}

// moment is one end of a window.
type moment struct {
	reading  time.Time
	period   time.Duration
	wholeDay bool // no time of day was given
}

func readMoment(v value) moment {
	m, ok := parseMoment(v.Text)
	if !ok {
		v.want(`a 24-hour time such as "18:00", or a weekday or a date with an optional time, such as "Fri 16:00" or "2026-12-24"`)
	}
	return m
}

func parseMoment(text string) (m moment, ok bool) {
	text = strings.TrimSpace(text)
	if since, ok := parseClock(text); ok {
		return moment{reading: firstSunday.Add(since), period: day}, true
	}
	date, clock, _ := strings.Cut(text, " ")
	if n := len(time.DateOnly); len(text) > n+1 && text[n] == 'T' {
		date, clock = text[:n], text[n+1:]
	}
	reading, err := time.Parse(time.DateOnly, date)
	m, ok = moment{reading: reading, wholeDay: clock == ""}, err == nil
	for d := time.Sunday; d <= time.Saturday; d++ {
		if len(date) >= 3 && strings.HasPrefix(strings.ToLower(d.String()), strings.ToLower(date)) {
			m.reading, m.period, ok = firstSunday.AddDate(0, 0, int(d)), week, true
		}
	}
	if !ok || m.wholeDay {
		return m, ok
	}
	since, ok := parseClock(strings.TrimSpace(clock))
	m.reading = m.reading.Add(since)
	return m, ok
}

// parseClock reads a time of day.
func parseClock(text string) (sinceMidnight time.Duration, ok bool) {
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.Sub(t.Truncate(day)), true
		}
	}
	return 0, false
}

func readZone(v value) *time.Location {
	zone, err := time.LoadLocation(v.Text)
	// "Local" depends on the host, and "EST" ignores the summer time that its writer expects.
	if err != nil || v.Text != "UTC" && !strings.Contains(v.Text, "/") {
		v.want("UTC or a time zone's name, such as Europe/Berlin or America/New_York")
	}
	return zone
}
