package state_test

import (
	"slices"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestHistorySaysHowEachFreezeBeganAndEnded(t *testing.T) {
	g := newAtGate(t, queue.CandidateRunning)
	after := func(hours time.Duration, want ...string) {
		t.Helper()
		fx := &state.Effects{Now: noon.Add(hours * time.Hour)}
		g.UpdateFreeze(fx)
		var got []string
		for _, m := range fx.Moments {
			got = append(got, string(m.Kind)+": "+message.Moment(m))
		}
		if !slices.Equal(got, want) {
			t.Errorf("after %d h history gains %q, want %q", hours, got, want)
		}
	}
	setRules := func(text string) {
		g.ledger.Rules.Text = []byte(text)
		rules, err := g.Repo().Repository.Rules()
		if err != nil {
			t.Fatal(err)
		}
		g.Rules = rules.For("main")
	}

	g.ledger.MergeBlockers = []state.MergeBlocker{{Issue: 9, Title: "On fire", By: "filer", Label: "merge-blocker"}}
	after(0, "frozen: Frozen by the merge blocker #9: `On fire`.")
	g.ledger.MergeBlockers[0].Title = "Still on fire"
	after(0)
	g.Freeze = &queue.Freeze{Source: queue.FreezeCommand, By: "ann", Reason: "audit", Until: noon.Add(time.Hour)}
	after(0, "freeze_replaced: The freeze gave way to another.", "frozen: Frozen by `ann`: `audit`.")
	after(1, "freeze_replaced: The freeze ran out.", "frozen: Frozen by the merge blocker #9: `Still on fire`.")
	g.ledger.MergeBlockers = nil
	after(2, "unfrozen: The freeze ended, since #9 was closed or no longer blocks this branch.")

	setRules(`freeze: {windows: [{from: "18:00", to: "08:00", timezone: UTC, reason: night}]}`)
	after(7, "frozen: Frozen by a window in the rules: `night`.")
	after(20, "unfrozen: The freeze window closed.")
	after(31, "frozen: Frozen by a window in the rules: `night`.")
	setRules("slots: 1")
	after(32, "unfrozen: The freeze ended, since the rules no longer have its window.")
}

func TestCITimeEndsWithTheLastCheckAndNotWhenWeNotice(t *testing.T) {
	ended := func(is queue.CheckState, after time.Duration) queue.Check {
		return queue.Check{State: is, Updated: noon.Add(after)}
	}
	pending := queue.Check{State: queue.CheckPending}
	for name, test := range map[string]struct {
		checks []queue.Check
		fault  *queue.Blocker
		want   time.Duration
	}{
		"noticed late":    {checks: []queue.Check{ended(queue.CheckSucceeded, 9*time.Minute), ended(queue.CheckFailed, time.Minute)}, want: 9 * time.Minute},
		"stopped by us":   {checks: []queue.Check{ended(queue.CheckFailed, time.Minute), pending}, want: time.Hour},
		"never started":   {checks: []queue.Check{pending}, fault: &queue.Blocker{Kind: queue.FaultNotStarted}},
		"taken by nobody": {checks: []queue.Check{{State: queue.CheckPending, Queued: true}}},
		"GitHub is ahead": {checks: []queue.Check{ended(queue.CheckSucceeded, 2*time.Hour)}, want: time.Hour},
		"GitHub is late":  {checks: []queue.Check{ended(queue.CheckSucceeded, -time.Second)}},
	} {
		c := state.Candidate{Candidate: queue.Candidate{Started: noon, Ended: noon.Add(time.Hour)}, Checks: test.checks, Fault: test.fault}
		if got := c.CITime(); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
