package view

import (
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/store"
)

func TestDurationsAreWordedInAtMostTwoUnits(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0 s", 99 * time.Second: "99 s", 100 * time.Second: "2 min", time.Hour - time.Second: "1 h",
		185 * time.Minute: "3 h 5 min", 640 * time.Minute: "11 h", 70 * time.Hour: "3 days",
	} {
		if got := SecondsOf(d).String(); got != want {
			t.Errorf("%s is %q, want %q", d, got, want)
		}
	}
}

func TestFiguresChargeEveryRunToTheMerges(t *testing.T) {
	var merges []store.Span
	for minutes := 20; minutes > 0; minutes-- {
		merges = append(merges, store.Span{Duration: time.Duration(minutes) * time.Minute})
	}
	runs := []store.Span{{Duration: time.Hour}, {Duration: 30 * time.Minute}}
	want := Figures{Merged: 20, Runs: 2, MedianWait: 10 * 60, P95Wait: 19 * 60, CIMinutes: 90, CIMinutesPerPR: 4.5}
	if got := figures(time.Time{}, merges, nil, runs); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := figures(time.Time{}, nil, nil, runs); got != (Figures{Runs: 2, CIMinutes: 90}) {
		t.Errorf("with no merges: %+v", got)
	}
}
