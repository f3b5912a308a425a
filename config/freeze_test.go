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
		evenings = "{from: 18:00, to: 08:00, timezone: Europe/Berlin, reason: evening}"
		backup   = "{from: 02:10, to: 02:40, timezone: Europe/Berlin, reason: backup}"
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
		{"daily, before midnight", evenings, "2026-01-06 17:00", "evening", "2026-01-07 07:00", "2026-01-07 07:00"},
		{"daily, after midnight", evenings, "2026-01-07 06:59", "evening", "2026-01-07 07:00", "2026-01-07 07:00"},
		{"daily, by day", evenings, "2026-01-07 07:00", "", "", "2026-01-07 17:00"},
		{"a short night", evenings, "2026-03-28 17:00", "evening", "2026-03-29 06:00", "2026-03-29 06:00"},
		{"a long night", evenings, "2026-10-24 16:00", "evening", "2026-10-25 07:00", "2026-10-25 07:00"},
		{"daily, and wholly skipped", backup, "2026-03-29 01:00", "", "", "2026-03-30 00:10"},
		{"daily, and not a second time", backup, "2026-10-25 01:20", "", "", "2026-10-26 01:10"},
		{"nights run into the weekend", evenings + ", {from: Sat, to: Sun, timezone: Europe/Berlin}", "2026-01-09 20:00", "evening", "2026-01-12 07:00", "2026-01-09 23:00"},
		{"daily, far west", "{from: 23:00, to: 22:00, timezone: Pacific/Pago_Pago}", "2026-01-07 08:00", "Scheduled freeze", "2026-01-07 09:00", "2026-01-07 09:00"},
		{"daily, far east", "{from: 0:00, to: 1:00, timezone: Pacific/Kiritimati}", "2026-01-07 11:00", "", "", "2026-01-08 10:00"},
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
