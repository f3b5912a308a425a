package observe

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/submit-queue/submit-queue/internal/github"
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
	fetch func(context.Context, *state.Pull) (T, error), absorb func(context.Context, *state.Pull, T) error,
) {
	all = slices.DeleteFunc(slices.Clone(all), func(pr *state.Pull) bool { return !s.journal.Effects().Due(pr.RetryAt) })
	failures := 0
	for some := range slices.Chunk(all, atOnce) {
		answers, errs := make([]T, len(some)), make([]error, len(some))
		var fetching sync.WaitGroup
		for i, pr := range some {
			if pr.Due() != (state.PullStale{}) {
				fetching.Go(func() { answers[i], errs[i] = fetch(raise(ctx, worthOfPull(pr)), pr) })
			}
		}
		fetching.Wait()
		reachable := sync.OnceValue(func() bool { return s.reachable(raise(ctx, worthOfPull(some[0]))) == nil })
		for i, pr := range some {
			if errs[i] == nil {
				errs[i] = absorb(raise(ctx, worthOfPull(pr)), pr, answers[i])
			}
			if errs[i] != nil && !s.setAside(pr, errs[i], reachable) && failures < maxFailures {
				failures++
				s.journal.Note(fmt.Errorf("pull request %d: %w", pr.Number, errs[i]))
			}
		}
		if failures == maxFailures {
			return
		}
	}
}

// setAside counts a failure against a pull request if the repository itself can be read. One that keeps
// failing is set aside, so that it delays no other; an outage sets none aside.
func (s pulls) setAside(pr *state.Pull, err error, reachable func() bool) bool {
	if github.Deferred(err) || !reachable() || !pr.FailedAlone(err, s.facts, s.journal.Effects()) {
		return false
	}
	s.events.log.Warn("a pull request cannot be read, and is set aside until it can", "pr", int(pr.Number), "error", err)
	return true
}
