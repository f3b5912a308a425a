package inspect

import (
	"context"
	"errors"
	"slices"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/stack"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// KeepApprovals moves approvals to a new head that changes nothing, where the rules allow that.
func (in *Inspector) KeepApprovals(ctx context.Context, b *state.Branch, pr *state.Pull, fx *state.Effects) error {
	p := approval.Of(pr, b, fx)
	if p.AwaitsUpdate() {
		return nil
	}
	base := b.Tip
	if parent := in.repo.Pull(pr.Parent); parent != nil {
		base = parent.Head
	}
	for _, approved := range p.Updated() {
		update := git.Addition{Head: pr.Head, Method: pr.Method, Copied: stack.Copied(pr, nil)}
		err := in.mirror.CheckUpdate(ctx, base, base, approved, update)
		if _, differs := errors.AsType[*git.ConflictError](err); err != nil && !differs {
			return err
		}
		if err == nil {
			p.Keep(approved)
		}
	}
	return nil
}

// CheckUpdates returns a [*git.ConflictError] for the first step of a batch that adds something else
// than the head that was approved would. Two heads that agree on the tip may differ on another parent.
func (in *Inspector) CheckUpdates(ctx context.Context, b *state.Branch, c *state.Candidate) error {
	for i, step := range c.Steps {
		pr := b.Pull(step.PR)
		update := git.Addition{Head: step.Head, Method: step.Method, Copied: stack.Copied(pr, candidate.Ahead(b, c, pr))}
		if b.TestedTip() != b.Tip {
			update.Base = b.Tip
		}
		checked := []queue.SHA{"", step.Head}
		for _, a := range pr.Approvals {
			if slices.Contains(checked, a.Seen) {
				continue
			}
			checked = append(checked, a.Seen)
			err := in.mirror.CheckUpdate(ctx, step.Before, b.Tip, a.Seen, update)
			if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
				conflict.Index = i
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// noteRewind ends the approvals of an updated head if the branch has been rewritten too: the head that
// was approved would then bring commits that its diff did not show, and prove nothing.
func (in *Inspector) noteRewind(ctx context.Context, b *state.Branch, pr *state.Pull, fx *state.Effects) error {
	p, was := approval.Of(pr, b, fx), pr.Change.Tip
	if !p.AwaitsUpdate() || was == "" || was == b.Tip {
		return nil
	}
	m, err := in.move(ctx, was, b.Tip)
	if err == nil && m.rewritten {
		p.EndAll(queue.LapseRewound)
	}
	return err
}
