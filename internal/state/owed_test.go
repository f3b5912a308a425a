package state_test

import (
	"slices"
	"testing"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestOnlyARemovalThatTheRecordLacksIsTakenForARestore(t *testing.T) {
	const bot = "queue[bot]"
	for name, test := range map[string]struct {
		removals, triesOfEach, inTheLog int
		forgot                          bool
	}{
		"one":                         {1, 1, 1, false},
		"two within a second":         {2, 1, 2, false},
		"one that the record lacks":   {0, 0, 1, true},
		"a second that it lacks":      {1, 1, 2, true},
		"and the first took two goes": {1, 2, 2, true},
	} {
		pr := &state.Pull{}
		pr.UpdatedAt = noon
		for range test.removals {
			pr.Labels, pr.Outbox = []string{"lgtm"}, nil
			pr.SetLabel("lgtm", false)
			for range test.triesOfEach {
				pr.TryLabel()
			}
		}
		log := slices.Repeat([]queue.Activity{{Kind: queue.ActivityUnlabeled, Label: "lgtm", By: bot, At: noon}}, test.inTheLog)

		if got := pr.ForgotRemoval("lgtm", log, bot); got != test.forgot {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
