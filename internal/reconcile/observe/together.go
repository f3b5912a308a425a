package observe

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/submit-queue/submit-queue/internal/state"
)

const (
	// atOnce is how many pull requests are read at one time.
	atOnce = 48
	// maxFailures is how many pull requests may fail in one step before the step gives up: by then
	// the fault is GitHub's.
	maxFailures = 3
)

// together fetches something for many pull requests at once, and absorbs the answers one at a time.
// Fetch must change no record.
func together[T any](ctx context.Context, s pulls, all []*state.Pull,
	fetch func(context.Context, *state.Pull) (T, error), absorb func(*state.Pull, T) error,
) {
	failures := 0
	for some := range slices.Chunk(all, atOnce) {
		answers, errs := make([]T, len(some)), make([]error, len(some))
		var fetching sync.WaitGroup
		for i, pr := range some {
			if pr.Stale != (state.PullStale{}) {
				fetching.Go(func() { answers[i], errs[i] = fetch(ctx, pr) })
			}
		}
		fetching.Wait()
		for i, pr := range some {
			if errs[i] == nil {
				errs[i] = absorb(pr, answers[i])
			}
			if errs[i] != nil && failures < maxFailures {
				failures++
				s.fail(ctx, pr, errs[i])
			}
		}
		if failures == maxFailures {
			return
		}
	}
}

// fail counts a failure against a pull request if the repository itself can be read. One that keeps
// failing is set aside, so that it holds up no other; an outage sets none aside.
func (s pulls) fail(ctx context.Context, pr *state.Pull, err error) {
	s.journal.Note(fmt.Errorf("pull request %d: %w", pr.Number, err))
	if pr.Failures < state.MaxReadFailures && s.reachable(ctx) == nil {
		pr.Failures++
	}
}
