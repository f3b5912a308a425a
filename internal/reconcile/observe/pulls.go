package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/inbox"
	"github.com/submit-queue/submit-queue/internal/label"
	"github.com/submit-queue/submit-queue/internal/reconcile/inspect"
	"github.com/submit-queue/submit-queue/internal/reconcile/journal"
	"github.com/submit-queue/submit-queue/internal/request"
	"github.com/submit-queue/submit-queue/internal/stack"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// pulls reads pull requests.
type pulls struct {
	lease     *store.Lease
	github    *github.Repo
	inspector *inspect.Inspector
	events    events
	repo      *state.Repo
	facts     *state.Facts
	inbox     *inbox.Inbox
	journal   *journal.Journal
}

// list finds the pull requests that changed without a delivery.
func (s pulls) list(ctx context.Context) error {
	if !s.repo.Ledger.Stale.Pulls {
		return nil
	}
	open, err := s.github.OpenPulls(ctx)
	if err != nil {
		return fmt.Errorf("list the pull requests: %w", err)
	}
	listed := make(map[queue.Number]bool, len(open))
	for _, live := range open {
		listed[live.Number] = true
		known := s.repo.Pull(live.Number) != nil
		pr, err := load(ctx, s.lease, s.repo, live.Number)
		if err != nil {
			return err
		}
		// A list may lag, so it overrides neither a newer reading nor the call for one.
		if known && pr.Stale.Pull || !known && pr.State != "" || live.UpdatedAt.Before(pr.UpdatedAt) {
			continue
		}
		if !known {
			s.repo.Discover(pr, live, s.facts, s.journal.Effects())
			continue
		}
		pr.Stale.Reviews = pr.Stale.Reviews || live.UpdatedAt.After(pr.UpdatedAt)
		pr.Absorb(live, s.facts, s.journal.Effects())
	}
	for _, pr := range s.repo.Pulls {
		if pr.State == queue.PullOpen && !listed[pr.Number] {
			pr.Stale.Pull = true
		}
	}
	s.repo.Ledger.Stale.Pulls = false
	return nil
}

// reading is GitHub's answer about a pull request, with its log if a change of label is in doubt.
type reading struct {
	live queue.PullRequest
	log  []queue.Activity
}

// read reads those of the pull requests that are stale.
func (s pulls) read(ctx context.Context, all []*state.Pull) {
	for _, pr := range all {
		pr.Stale.Pull = pr.Stale.Pull || pr.Outbox.LabelInDoubt()
	}
	stale := slices.DeleteFunc(slices.Clone(all), func(pr *state.Pull) bool { return !pr.Stale.Pull })
	together(ctx, s, stale, s.fetch, func(_ context.Context, pr *state.Pull, r reading) error {
		if pr.Outbox.LabelInDoubt() {
			pr.Outbox.ResolveLabel(r.log, s.facts.Bot)
		}
		pr.Absorb(r.live, s.facts, s.journal.Effects())
		return nil
	})
}

func (s pulls) fetch(ctx context.Context, pr *state.Pull) (r reading, err error) {
	if pr.Outbox.LabelInDoubt() {
		// Without a log there is no pull request, which the next call finds.
		if r.log, err = s.github.Activity(ctx, pr.Number); err != nil && !errors.Is(err, github.ErrNotFound) {
			return r, err
		}
	}
	r.live, err = s.github.Pull(ctx, pr.Number)
	// The API may not know yet of a pull request that has just been announced.
	announced := slices.ContainsFunc(pr.Unheard, func(e state.Event) bool { return time.Since(e.Received) < time.Minute })
	if errors.Is(err, github.ErrNotFound) && !announced {
		// GitHub deletes spam, but gives the same answer when it is the repository that is out of reach.
		r.live, err = pr.PullRequest, s.reachable(ctx)
		r.live.State = queue.PullClosed
	}
	return r, err
}

func (s pulls) reachable(ctx context.Context) error {
	_, err := s.github.Labels(ctx)
	return err
}

// learn reads what else is stale about the pull requests, and then, in that light, hears what people
// have said on them.
func (s pulls) learn(ctx context.Context, all []*state.Pull) {
	all = slices.DeleteFunc(slices.Clone(all), func(pr *state.Pull) bool { return pr.Dormant })
	s.inspector.Prefetch(ctx, all)
	readable := slices.DeleteFunc(slices.Clone(all), func(pr *state.Pull) bool {
		b := s.repo.QueueOf(pr)
		return pr.Stale.Pull || b != nil && !b.Known
	})
	var followed []*state.Pull // on what has just been heard, so that their checks are still to be read
	together(ctx, s, readable, s.fetchDetails, func(ctx context.Context, pr *state.Pull, d details) error {
		err := s.learnOne(ctx, pr, d)
		if err == nil && pr.Due().Checks {
			followed = append(followed, pr)
		}
		return err
	})
	together(ctx, s, followed, s.fetchDetails, s.learnOne)
	for _, pr := range all {
		s.journal.Note(s.decide(raise(ctx, github.WorthLanding), func(fx *state.Effects) error { return s.inbox.HearFreezes(pr, fx) }))
	}
}

func (s pulls) learnOne(ctx context.Context, pr *state.Pull, d details) error {
	if b := s.repo.QueueOf(pr); b != nil {
		return s.learnQueued(ctx, b, pr, d)
	}
	err := s.decide(ctx, func(fx *state.Effects) error { return s.inbox.Hear(pr, fx) })
	pr.Stale.Pull = err != nil // or a closed one would be settled, and never looked at again
	return err
}

func (s pulls) learnQueued(ctx context.Context, b *state.Branch, pr *state.Pull, d details) error {
	if err := s.inspector.Update(ctx, b, pr, s.journal.Effects()); err != nil {
		return err
	}
	if err := s.absorbDetails(ctx, b, pr, d); err != nil {
		return err
	}
	if err := s.cover(ctx, b, pr); err != nil {
		return err
	}
	if err := s.decide(ctx, func(fx *state.Effects) error { return s.inbox.Hear(pr, fx) }); err != nil {
		return err
	}
	pr.Failures, pr.Trouble, pr.RetryAt = 0, nil, time.Time{}
	stack.CarryApprovals(pr)
	if err := s.inspector.KeepApprovals(ctx, b, pr, s.journal.Effects()); err != nil {
		return err
	}
	if err := s.decide(ctx, func(fx *state.Effects) error { return request.Sync(pr, b, s.facts, fx) }); err != nil {
		return err
	}
	if err := s.cover(ctx, b, pr); err != nil { // a late label may name an earlier head
		return err
	}
	if err := s.decide(ctx, func(fx *state.Effects) error { return label.Sync(pr, b, s.facts, fx) }); err != nil {
		return err
	}
	if err := s.decide(ctx, func(fx *state.Effects) error { return s.inspector.OwnRun(ctx, b, pr, fx.Now) }); err != nil {
		return err
	}
	return supply(ctx, s.github, s.facts, func() error { return s.inspector.NoteRange(ctx, pr) })
}

func (s pulls) cover(ctx context.Context, b *state.Branch, pr *state.Pull) error {
	err := s.inspector.EarlierHeads(ctx, b, pr)
	if err == nil {
		pr.Coverage = approval.Coverage(pr, b.Owners)
	}
	return err
}

func (s pulls) decide(ctx context.Context, decision func(*state.Effects) error) error {
	return supply(ctx, s.github, s.facts, func() error { return decision(s.journal.Effects()) })
}
