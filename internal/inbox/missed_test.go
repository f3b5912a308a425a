package inbox

import (
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
)

func TestMissedStopsAreLookedForSinceTheFirstDeliveredComment(t *testing.T) {
	served := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	written := served.Add(-time.Minute)
	for name, c := range map[string]struct {
		event state.Event
		want  time.Time
	}{
		"a comment":                    {state.Event{Kind: state.EventCommented, At: written}, written},
		"a later comment":              {state.Event{Kind: state.EventCommented, At: served.Add(time.Minute)}, served},
		"an excerpt that we found":     {state.Event{Kind: state.EventCommented, At: written, Excerpt: true}, served},
		"news with an old change time": {state.Event{Kind: state.EventPullChanged, At: written}, served},
	} {
		repo := &state.Repo{}
		repo.Ledger = &state.Ledger{Began: served}
		noteDelivered(repo.Ledger, c.event)
		if got := New(repo, nil).Horizon(served.Add(time.Hour)); !got.Equal(c.want) {
			t.Errorf("after %s the horizon is %s, want %s", name, got, c.want)
		}
	}
}
