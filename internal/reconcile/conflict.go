package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/queue"
)

// conflicted finds out why the last member of a stack does not apply on the others, and takes one
// of them out of the planner's sight.
func (p *pass) conflicted(ctx context.Context, q *branch, purpose queue.Purpose, stack []queue.Member, conflict *git.ConflictError) error {
	pulls := p.holders(stack)
	pr, below := pulls[len(pulls)-1], pulls[:len(pulls)-1]
	pr.Stale.Change = true
	if err := p.inspect(ctx, q, pr); err != nil {
		return err
	}
	if purpose == queue.PurposeTry {
		blocker := queue.Blocker{Kind: queue.BlockedConflict, Names: conflict.Files}
		if len(pr.Change.Commits) == 0 {
			blocker = queue.Blocker{Kind: queue.BlockedContained}
		}
		pr.Try = nil
		comment(pr, fmt.Sprint("try-after-", len(pr.Heard), "-", pr.Head), message.NoTryComment(blocker))
		return nil
	}
	if c := pr.Change; c.Conflicted() || len(c.Commits) == 0 || c.RulesError != "" || c.OwnersError != "" {
		return p.settleLabels(ctx, q, pr) // it is the branch that it conflicts with
	}

	near := slices.DeleteFunc(slices.Clone(below), func(other *pull) bool {
		return !slices.ContainsFunc(other.Change.Files, func(file string) bool { return slices.Contains(conflict.Files, file) })
	})
	if conflict.Rebase && len(near) == 0 {
		p.eject(pr, queue.Blocker{Kind: queue.EjectedMethod, Names: conflict.Files}, nil)
		return nil
	}
	if len(near) == 0 {
		near = below
	}
	if len(near) == 0 {
		return fmt.Errorf("pull request %d merges into %s but cannot be built on it: %w", pr.Number, q.Branch, conflict)
	}
	found := false
	for _, other := range near {
		_, err := p.mirror.MergeTree(ctx, other.Head, pr.Head)
		if _, clash := errors.AsType[*git.ConflictError](err); clash {
			first, second := inOrder(q, other, pr)
			second.Rivals, found = append(second.Rivals, first.Member()), true
		} else if err != nil {
			return err
		}
	}
	if !found { // no one of them is to blame, so it waits for all that it does not outrank
		for _, other := range near {
			first, second := other, pr
			if frozen := q.Frozen != nil; pr.Priority(frozen) > other.Priority(frozen) {
				first, second = pr, other
			}
			second.Rivals = append(second.Rivals, first.Member())
		}
	}
	return nil
}

// inOrder returns first the pull request that should go first.
func inOrder(q *branch, a, b *pull) (first, second *pull) {
	pa, pb := a.Priority(q.Frozen != nil), b.Priority(q.Frozen != nil)
	if pb > pa || pb == pa && b.Since.Before(a.Since) {
		return b, a
	}
	return a, b
}
