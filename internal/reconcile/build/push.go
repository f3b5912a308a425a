package build

import (
	"context"
	"errors"
	"fmt"

	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Push hands the candidates that CI has not seen to CI, and reports whether any candidate has changed.
func (s Builder) Push(ctx context.Context, b *state.Branch) (changed bool, err error) {
	fresh, voided := candidate.Pushable(b, s.Journal.Effects())
	if len(fresh) == 0 {
		return voided, nil
	}
	return true, s.push(ctx, b, fresh)
}

// push sends candidates together. GitHub may reject that for one of them, or for their number, and
// then each is sent alone. Every one of those pushes passes the gate again.
func (s Builder) push(ctx context.Context, b *state.Branch, fresh []*state.Candidate) error {
	refusal, err := s.Journal.Intend(ctx, state.MayPush, b, fresh...)
	if err != nil {
		return err
	}
	if refusal != nil {
		s.Journal.Effects().Reread.News = true
		return nil
	}
	updates := make([]git.Update, len(fresh))
	for i, c := range fresh {
		updates[i] = git.Update{Branch: c.Branch(), SHA: c.Commit}
	}
	err = s.Outbox.Push(ctx, updates...)

	fx := s.Journal.Effects()
	refused, isRefused := errors.AsType[*git.RefusedError](err)
	switch {
	case err == nil:
		for _, c := range fresh {
			candidate.Pushed(b, c, fx)
		}
	case git.Rejected(err) && len(fresh) > 1:
		return s.pushSingly(ctx, b, fresh)
	case isRefused && refused.Workflows:
		candidate.PushRefused(b, fresh[0], queue.Blocker{Kind: queue.FaultWorkflows}, fx)
	case isRefused:
		candidate.PushRefused(b, fresh[0], queue.Blocker{Kind: queue.FaultRefused, Detail: refused.Reason}, fx)
	case git.IsMissing(err): // they were built in a mirror that is gone
		for _, c := range fresh {
			candidate.End(b, c, queue.CandidateVoid, fx)
		}
	default:
		return fmt.Errorf("push candidates: %w", err)
	}
	return nil
}

func (s Builder) pushSingly(ctx context.Context, b *state.Branch, fresh []*state.Candidate) error {
	for _, c := range fresh {
		if c.State != queue.CandidateRunning { // one below it was refused
			continue
		}
		if err := s.push(ctx, b, []*state.Candidate{c}); err != nil {
			return err
		}
	}
	return nil
}
