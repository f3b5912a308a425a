package store

import (
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

func TestWhenALaneRunsNext(t *testing.T) {
	const never = time.Duration(-1)
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	soon, late := now.Add(time.Second), now.Add(time.Hour)
	picks := laneKey{Lane: LanePicks}
	for name, c := range map[string]struct {
		lane    laneRow
		outcome outcome
		want    time.Duration
	}{
		"nothing to do":           {want: 30 * time.Second},
		"woken meanwhile":         {laneRow{dirty: true}, outcome{wake: soon}, 0},
		"timer before the resync": {outcome: outcome{wake: soon}, want: time.Second},
		"timer after the resync":  {outcome: outcome{wake: late}, want: 30 * time.Second},
		"first failure":           {outcome: outcome{failed: true}, want: 200 * time.Millisecond},
		"third failure":           {laneRow{failures: 2}, outcome{failed: true}, 800 * time.Millisecond},
		"a week of failures":      {laneRow{failures: 10_000}, outcome{failed: true}, time.Minute},
		"rate limit":              {outcome: outcome{failed: true, wake: late}, want: time.Hour},
		"failure, timer passed":   {outcome: outcome{failed: true, wake: now}, want: 200 * time.Millisecond},
		"idle picks":              {laneRow{laneKey: picks}, outcome{}, never},
		"picks with events":       {laneRow{laneKey: picks}, outcome{unconsumed: true}, 30 * time.Second},
		"picks with a timer":      {laneRow{laneKey: picks}, outcome{wake: late}, 30 * time.Second},
	} {
		c.lane.resyncAt = now.Add(30 * time.Second)
		got := never
		if next, ok := c.lane.finish(c.outcome, now, time.Minute); ok {
			got = next.Sub(now)
		}
		if got != c.want {
			t.Errorf("%s: next run in %s, want %s", name, got, c.want)
		}
	}
}

func TestAQuietLaneRestsForTenPeriodsOrUntilItRuns(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	lane := laneRow{laneKey: laneKey{LaneQueue, widgets}, resyncAt: now.Add(time.Second)}
	first, _ := lane.finish(outcome{quiet: true}, now, time.Minute)
	second, _ := lane.finish(outcome{quiet: true}, first, time.Minute)
	if first.Sub(now) > 10*time.Minute || second.Sub(first) != 10*time.Minute {
		t.Errorf("its resyncs come after %s and %s more", first.Sub(now), second.Sub(first))
	}
	if next, _ := lane.finish(outcome{}, first, time.Minute); next.Sub(first) > time.Minute {
		t.Errorf("after other work, its resync comes in %s", next.Sub(first))
	}
	lane.resyncAt = time.Time{} // asked for during the run
	if next, _ := lane.finish(outcome{quiet: true}, first, time.Minute); next.After(first) {
		t.Errorf("a resync that was asked for is put off until %s", next)
	}
}

func TestResyncsAreSpreadOverThePeriod(t *testing.T) {
	now := time.Now()
	perSecond := map[time.Duration]int{}
	for id := range queue.RepoID(600) {
		key := laneKey{LaneQueue, widgets + id}
		turn := key.nextResync(now, time.Minute)
		if wait := turn.Sub(now); wait <= 0 || wait > time.Minute || key.nextResync(turn, time.Minute).Sub(turn) != time.Minute {
			t.Fatalf("repository %d has its turn in %s, or not each minute", id, wait)
		}
		perSecond[turn.Sub(now).Truncate(time.Second)]++
	}
	for second, n := range perSecond {
		if n > 15 {
			t.Errorf("%d of 600 resyncs fall in second %s", n, second)
		}
	}
}
