package config

import (
	"testing"
	"time"
)

func TestFreezeWindows(t *testing.T) {
	const (
		weekend  = "{from: Fri 16:00, to: Mon 08:00, timezone: Europe/Berlin, reason: weekend}"
		holidays = "{from: 2026-12-21, to: 2026-12-25, reason: holidays}"
		night    = "{from: Sun 02:30, to: Sunday 04:00, timezone: Europe/Berlin, reason: night}"
		midnight = "{from: sun, to: sun, timezone: America/Santiago, reason: sunday}"
	)
	// Times are UTC. Berlin's clocks change on 29 March and 25 October, Santiago's on 6 September.
	for _, test := range []struct{ name, windows, now, reason, until, next string }{
		{"just before", weekend, "2026-01-09 14:59", "", "", "2026-01-09 15:00"},
		{"as it opens", weekend, "2026-01-09 15:00", "weekend", "2026-01-12 07:00", "2026-01-12 07:00"},
		{"as it closes", weekend, "2026-01-12 07:00", "", "", "2026-01-16 15:00"},
		{"into summer time", weekend, "2026-03-28 12:00", "weekend", "2026-03-30 06:00", "2026-03-30 06:00"},
		{"out of summer time", weekend, "2026-10-24 12:00", "weekend", "2026-10-26 07:00", "2026-10-26 07:00"},
		{"a start that the clock skips", night, "2026-03-29 00:00", "", "", "2026-03-29 01:00"},
		{"a start that the clock shows twice", night, "2026-10-25 00:00", "", "", "2026-10-25 00:30"},
		{"while the clock is back before the start", night, "2026-10-25 01:10", "night", "2026-10-25 03:00", "2026-10-25 03:00"},
		{"a day without a midnight", midnight, "2026-09-06 03:30", "", "", "2026-09-06 04:00"},
		{"the last date is included", holidays, "2026-12-25 23:59", "holidays", "2026-12-26 00:00", "2026-12-26 00:00"},
		{"over for good", holidays, "2026-12-26 00:00", "", "", ""},
		{"one runs into another", weekend + "," + holidays, "2026-12-22 00:00", "holidays", "2026-12-28 07:00", "2026-12-25 15:00"},
		{"a date and time", "{from: 2026-05-01T10:00, to: 2026-05-01 11:30:00}", "2026-05-01 10:00", "Scheduled freeze", "2026-05-01 11:30", "2026-05-01 11:30"},
		{"no gap at all", "{from: Mon, to: Wed}, {from: Thu, to: Sun}", "2026-01-05 00:00", "Scheduled freeze", "2027-01-07 00:00", "2026-01-08 00:00"},
	} {
		t.Run(test.name, func(t *testing.T) {
			at := func(text string) time.Time {
				parsed, err := time.Parse("2006-01-02 15:04", text)
				if err != nil && text != "" {
					t.Fatal(err)
				}
				return parsed
			}
			freeze := mustParse(t, "freeze: {windows: ["+test.windows+"]}").For("main").Freeze
			reason, until, ok := freeze.Active(at(test.now))
			if reason != test.reason || ok != (test.reason != "") || !until.Equal(at(test.until)) {
				t.Errorf("Active = %q, %v, %v", reason, until.UTC(), ok)
			}
			if next := freeze.NextChange(at(test.now)); !next.Equal(at(test.next)) {
				t.Errorf("NextChange = %v", next.UTC())
			}
		})
	}
}
