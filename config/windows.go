package config

import (
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// firstSunday starts the week in which weekly windows are laid out.
var firstSunday = time.Date(1970, time.January, 4, 0, 0, 0, 0, time.UTC)

func (p *parser) windows(v value) []Window {
	var windows []Window
	for _, item := range p.items(v) {
		item.name = "a freeze window"
		windows = append(windows, p.window(item))
	}
	return windows
}

func (p *parser) window(v value) Window {
	w := Window{Timezone: "UTC", Reason: "Scheduled freeze", zone: time.UTC}
	before := len(p.problems)
	var from, to moment
	for _, field := range p.fields(v, "from: Fri 16:00") {
		switch v := (value{field.Value, field.Key, field.Line}); field.Key {
		case "from":
			w.From, from = v.Text, p.moment(v)
		case "to":
			w.To, to = v.Text, p.moment(v)
		case "timezone":
			w.Timezone, w.zone = v.Text, p.zone(v)
		case "reason":
			w.Reason = p.text(v)
		default:
			p.unknownKey(field, []string{"from", "to", "timezone", "reason"}, nil)
		}
	}
	if len(p.problems) > before || v.Kind == yamlfile.Invalid {
		return w
	}

	w.start, w.end, w.weekly = from.reading, to.reading, from.weekly
	if to.wholeDay {
		w.end = w.end.Add(day)
	}
	if w.weekly && !w.end.After(w.start) {
		w.end = w.end.Add(week)
	}
	switch {
	case w.From == "" || w.To == "":
		p.problem(v.line, `a freeze window needs both ends; write them as "from: Fri 16:00" and "to: Mon 08:00"`)
	case from.weekly != to.weekly:
		p.problem(v.line, "this freeze window mixes a weekday with a date; use two weekdays or two dates")
	case w.weekly && w.end.Sub(w.start) >= week:
		p.problem(v.line, "this freeze window lasts the whole week; end it earlier, or use /freeze")
	case !w.end.After(w.start):
		p.problem(v.line, `this freeze window does not end after it starts; make "to" later than "from"`)
	}
	return w
}

// moment is one end of a window.
type moment struct {
	reading  time.Time
	weekly   bool
	wholeDay bool // no time of day was given
}

func (p *parser) moment(v value) moment {
	m, ok := parseMoment(v.Text)
	if !ok {
		p.want(v, `a weekday or a date with an optional 24-hour time, such as "Fri 16:00" or "2026-12-24"`)
	}
	return m
}

func parseMoment(text string) (m moment, ok bool) {
	text = strings.TrimSpace(text)
	date, clock, _ := strings.Cut(text, " ")
	if n := len(time.DateOnly); len(text) > n+1 && text[n] == 'T' {
		date, clock = text[:n], text[n+1:]
	}
	reading, err := time.Parse(time.DateOnly, date)
	m, ok = moment{reading: reading, wholeDay: clock == ""}, err == nil
	for d := time.Sunday; d <= time.Saturday; d++ {
		if len(date) >= 3 && strings.HasPrefix(strings.ToLower(d.String()), strings.ToLower(date)) {
			m.reading, m.weekly, ok = firstSunday.AddDate(0, 0, int(d)), true, true
		}
	}
	if !ok || m.wholeDay {
		return m, ok
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if t, err := time.Parse(layout, strings.TrimSpace(clock)); err == nil {
			m.reading = m.reading.Add(t.Sub(t.Truncate(day)))
			return m, true
		}
	}
	return m, false
}

func (p *parser) zone(v value) *time.Location {
	zone, err := time.LoadLocation(v.Text)
	// "Local" depends on the host, and "EST" ignores the summer time that its writer expects.
	if err != nil || v.Text != "UTC" && !strings.Contains(v.Text, "/") {
		p.want(v, "UTC or a time zone's name, such as Europe/Berlin or America/New_York")
	}
	return zone
}
