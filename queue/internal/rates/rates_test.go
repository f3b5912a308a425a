package rates_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/queue/internal/rates"
)

func TestAFlakyCheckIsTrustedLessThanASteadyOne(t *testing.T) {
	var l rates.Learned
	for range 20 {
		l.Flake("e2e")
		l.Eject("lint")
	}
	if e2e, lint, unseen := l.Lenience("e2e"), l.Lenience("lint"), l.Lenience("new"); e2e < 3 || lint > 0.3 || unseen < lint || unseen > e2e {
		t.Errorf("lenience: e2e %.2f, lint %.2f, an unseen check %.2f", e2e, lint, unseen)
	}
}

func TestChecksAreBoundedAndTheBusiestKept(t *testing.T) {
	var l rates.Learned
	for i := range 200 {
		l.Flake("e2e")
		l.Flake("shard " + strconv.Itoa(i))
	}
	if len(l.Checks) > 32 || l.Checks[0].Name != "e2e" {
		t.Errorf("%d checks, led by %q", len(l.Checks), l.Checks[0].Name)
	}
}

func TestRunLengthFollowsChange(t *testing.T) {
	var l rates.Learned
	l.Green.Add(time.Hour)
	if got := l.RunLength(); got != time.Hour {
		t.Errorf("after one run of an hour: %v", got)
	}
	for range 60 {
		l.Green.Add(10 * time.Minute)
	}
	if got := l.RunLength(); got > 11*time.Minute {
		t.Errorf("after many runs of ten minutes: %v", got)
	}
}
