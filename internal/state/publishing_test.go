package state

import (
	"testing"
	"time"
)

func TestWhenADestinationIsVisitedAndHowFarBehindItIs(t *testing.T) {
	const period = time.Minute
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	at := func(seconds float64) time.Time { return start.Add(time.Duration(seconds * float64(time.Second))) }
	var d Destination
	var none time.Time
	visit := func(goal string, began float64, kinds ...PublishProblemKind) {
		v := Visit{Goal: goal, Began: at(began), Ended: at(began + 1)}
		for _, kind := range kinds {
			v.Problems = append(v.Problems, PublishProblem{Kind: kind})
		}
		d.Note(v, period)
	}
	want := func(state PublishState, behind, next time.Time) {
		t.Helper()
		if d.State() != state || !d.Behind.Equal(behind) || !d.Next.Equal(next) {
			t.Fatalf("it is %s since %s until %s, want %s since %s until %s", d.State(), d.Behind, d.Next, state, behind, next)
		}
	}

	d.Aim("a", at(0))
	visit("a", 0, PublishFault)
	want(PublishRetrying, at(0), at(1.25))
	d.Aim("b", at(2))
	want(PublishRetrying, at(0), none)

	d.Aim("c", at(3.5)) // during the visit
	visit("b", 3)
	want(PublishBehind, at(3), none)
	visit("c", 4, PublishTagKept)
	d.Aim("c", at(6))
	want(PublishCurrent, none, at(605))

	for range 100 {
		visit("c", 700, PublishDiverged, PublishFault)
	}
	want(PublishStopped, none, at(761))
	d.Note(Visit{Goal: "c", Ended: at(800), Problems: []PublishProblem{{Kind: PublishFault}}, NotBefore: at(4000)}, period)
	want(PublishRetrying, none, at(4000))
}
