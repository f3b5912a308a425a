package pages

import (
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/view"
)

func TestACountAgreesWithItsNoun(t *testing.T) {
	cost := charts(view.Insight{Steps: []view.Figures{{Merged: 1, Runs: 1}, {Merged: 1, Runs: 2}}})[2]
	for i, want := range []string{"over 1 run", "over 2 runs"} {
		if got := cost.Columns[i].Tip; !strings.HasSuffix(got, want) {
			t.Errorf("%q does not end in %q", got, want)
		}
	}
}

func TestEachDayHasOneHeadingThoughClocksDisagree(t *testing.T) {
	midnight := time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)
	var events []view.Event
	for _, after := range []time.Duration{time.Hour, 0, -time.Second, time.Second, -time.Hour} {
		events = append(events, view.Event{At: midnight.Add(after)})
	}
	if days := byDay(events); len(days) != 2 || len(days[0].Events) != 2 || len(days[1].Events) != 3 {
		t.Errorf("the days are %+v", days)
	}
}
