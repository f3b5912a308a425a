package cherrypick

import (
	"errors"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
)

func TestRetriesEndAfterAboutAnHourButOutlastARateLimit(t *testing.T) {
	start := time.Unix(0, 0)
	retry, limit := state.PickRetry{Failures: maxFailures - 1}, &github.RateLimitError{Until: start.Add(time.Hour)}
	if next, again := afterAttempt(retry, limit, start); !again || next.Failures != retry.Failures || !next.At.Equal(limit.Until) {
		t.Errorf("after a rate limit: %+v, again: %v", next, again)
	}
	now, retry := start, state.PickRetry{At: start}
	for again := true; again && now.Sub(start) < 24*time.Hour; {
		now = retry.At
		retry, again = afterAttempt(retry, errors.New("502"), now)
	}
	if took := now.Sub(start); took < 45*time.Minute || took > 75*time.Minute {
		t.Errorf("it gave up after %s", took)
	}
}
