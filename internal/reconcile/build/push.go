package build

import (
	"context"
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
	refusal, err := s.Journal.Intend(ctx, state.MayPush, b, fresh...)
	if err != nil {
		return false, err
	}
	if refusal != nil {
		s.Journal.Effects().Reread.News = true
		return true, nil
	}
	updates := make([]git.Update, len(fresh))
	for i, c := range fresh {
		updates[i] = git.Update{Branch: c.Branch(), SHA: c.Commit}
	}
	refused, err := s.Outbox.PushEach(ctx, updates...)

	fx := s.Journal.Effects()
	switch {
	case git.IsMissing(err): // they were built in a mirror that is gone
		for _, c := range fresh {
			candidate.End(b, c, queue.CandidateVoid, fx)
		}
	case err != nil:
		return false, fmt.Errorf("push candidates: %w", err)
	default:
		candidate.AfterPush(b, fresh, faults(fresh, refused), fx)
	}
	return true, nil
}

func faults(pushed []*state.Candidate, refused map[queue.Branch]*git.RefusedError) map[queue.CandidateID]queue.Blocker {
	faults := map[queue.CandidateID]queue.Blocker{}
	for _, c := range pushed {
		switch refusal := refused[c.Branch()]; {
		case refusal == nil:
		case refusal.Workflows:
			faults[c.ID] = queue.Blocker{Kind: queue.FaultWorkflows}
		default:
			faults[c.ID] = queue.Blocker{Kind: queue.FaultRefused, Detail: refusal.Reason}
		}
	}
	return faults
}
