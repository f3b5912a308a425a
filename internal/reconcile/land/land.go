// Package land moves a branch to a passed candidate, by a fast-forward or through the merge API, and
// finds out how far a landing got whose outcome was never recorded. Every move passes [state.MayLand].
package land

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/landing"
	"github.com/submit-queue/submit-queue/internal/outbox"
	"github.com/submit-queue/submit-queue/internal/reconcile/inspect"
	"github.com/submit-queue/submit-queue/internal/reconcile/journal"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// maxPushRetries is how often a refused push is tried again because our check may not have taken effect.
const maxPushRetries = 2

// Lander lands for one pass over one repository.
type Lander struct {
	Lease     *store.Lease
	GitHub    *github.Repo
	Mirror    *git.Mirror
	Inspector *inspect.Inspector
	Outbox    *outbox.Outbox
	Checks    *outbox.Checks
	Journal   *journal.Journal
	Log       *slog.Logger
}

// Land takes a candidate as far towards its branch as it can go now. What it has begun, it finishes
// even if the server is asked to stop.
func (s Lander) Land(ctx context.Context, b *state.Branch, c *state.Candidate) error {
	if !s.Journal.Effects().Due(c.Retry.At) {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := s.Lease.Detach(ctx)
	defer cancel()
	ctx = github.WithWorth(ctx, github.WorthLanding)
	// If the landing needs a write that the rate limits would delay, its many reads can wait as well.
	if c.Landing == nil && b.Protection.RequiresOurCheck() || c.Landing != nil && c.Landing.Way == config.LandingAPI {
		if err := s.GitHub.MayWrite(ctx); err != nil {
			return err
		}
	}
	if err := s.land(ctx, landing.Landing{Branch: b, Top: c}); err != nil {
		return fmt.Errorf("land candidate %d: %w", c.ID, err)
	}
	return s.Journal.Save(ctx)
}

func (s Lander) land(ctx context.Context, l landing.Landing) error {
	if progress := l.Top.Landing; progress != nil && progress.Way == config.LandingAPI {
		return s.mergeEach(ctx, l)
	} else if progress != nil {
		return s.recoverFastForward(ctx, l)
	}
	switch way, ok := l.Begin(s.Journal.Effects()); {
	case !ok:
		return nil
	case way == config.LandingFastForward:
		return s.fastForward(ctx, l)
	default:
		l.Top.Landing = &state.Landing{Way: way, From: l.Branch.Tip}
		return s.mergeEach(ctx, l)
	}
}

func (s Lander) fastForward(ctx context.Context, l landing.Landing) error {
	b, c := l.Branch, l.Top
	if b.Protection.RequiresOurCheck() {
		c.MarkedPassed = true
		if err := s.Journal.Save(ctx); err != nil {
			return err
		}
		if err := s.Checks.PassCandidate(ctx, c); err != nil {
			return err
		}
	}
	c.Landing = &state.Landing{Way: config.LandingFastForward, From: b.Tip}
	refusal, err := s.Journal.Intend(ctx, state.MayLand, b, c)
	if err != nil {
		return err
	}
	if refusal != nil {
		c.Landing = nil
		s.Journal.Effects().Reread.Landing = c.ID
		return nil
	}
	err = s.Outbox.Advance(ctx, b.Branch, b.Tip, c.Commit)

	fx := s.Journal.Effects()
	refused, isRefused := errors.AsType[*git.RefusedError](err)
	switch {
	case err == nil:
		l.FastForwarded(fx)
	case errors.Is(err, git.ErrMoved):
		return s.recoverFastForward(ctx, l)
	case isRefused && c.MarkedPassed && c.Retry.Count < maxPushRetries:
		c.Landing = nil
		l.RetryLater(err, fx)
	case isRefused && b.Rules.Merge.Landing == config.LandingAuto:
		s.Log.Warn("GitHub refused a fast-forward, so the queue lands through the merge API", "branch", b.Branch, "reason", refused.Reason)
		c.Landing, c.Retry, c.Confirmed, b.PushRefused = nil, state.LandingRetry{}, false, fx.Now
		fx.Reread.Landing = c.ID
	case isRefused:
		l.Abandon(&queue.Blocker{Kind: queue.FaultRefused, Detail: refused.Reason}, fx)
	case git.IsMissing(err), errors.Is(err, git.ErrNotFastForward):
		l.Abandon(nil, fx)
	default:
		return fmt.Errorf("move %s to %s: %w", b.Branch, c.Commit, err)
	}
	return nil
}

// recoverFastForward asks git whether a push went through.
func (s Lander) recoverFastForward(ctx context.Context, l landing.Landing) error {
	tip, arrived, err := s.onBranch(ctx, l.Branch, l.Top.Commit)
	if err != nil {
		return err
	}
	l.Recovered(tip, arrived, s.Journal.Effects())
	return nil
}

// tip asks git for a branch's tip, which is "" if the branch is gone.
func (s Lander) tip(ctx context.Context, b *state.Branch) (queue.SHA, error) {
	tip, err := s.Mirror.Tip(ctx, b.Branch)
	if errors.Is(err, git.ErrNoBranch) {
		return "", nil
	}
	return tip, err
}

// onBranch gives a branch's tip, and whether a commit is in its history.
func (s Lander) onBranch(ctx context.Context, b *state.Branch, commit queue.SHA) (tip queue.SHA, there bool, err error) {
	if tip, err = s.tip(ctx, b); err != nil || tip == "" {
		return "", false, err
	}
	if there, err = s.Mirror.IsAncestor(ctx, commit, tip); git.IsMissing(err) {
		return tip, false, nil
	}
	return tip, there, err
}
