package build

import (
	"context"
	"errors"
	"fmt"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// conflicted finds out why a member of a candidate does not apply on those before it, and takes one
// of them out of the planner's sight.
func (s Builder) conflicted(ctx context.Context, b *state.Branch, c *state.Candidate, conflict *git.ConflictError) error {
	members := b.Chain(c).Members()
	at := len(members) - len(c.Batch) + conflict.Index
	pr, below := b.Pull(members[at].PR), b.Members(members[:at])
	change, err := s.Inspector.Change(ctx, b, pr)
	if err != nil {
		return err
	}
	fx, blocker := s.Journal.Effects(), blockerFor(conflict)
	approval.Of(pr, b, fx).SetChange(change)
	if c.Purpose == queue.PurposeTry {
		candidate.CannotTry(b, pr, blocker)
		return nil
	}
	if !candidate.Applies(pr.Change) { // it is the branch that it conflicts with, and its labels must say so
		fx.Reread.News = true
		return nil
	}
	if conflict.Mismatch == git.MismatchUpdate && len(below) == 0 {
		approval.Of(pr, b, fx).EndKept()
		fx.Reread.News = true
		return nil
	}
	if blocker.Kind == queue.EjectedRenames && candidate.KeepFromAPI(b, c, pr) {
		return nil
	}
	near := candidate.Touching(below, conflict.Files)
	if blocker.Kind != queue.BlockedConflict && len(near) == 0 {
		candidate.Eject(b, pr, blocker, nil, fx)
		return nil
	}
	if len(near) == 0 {
		near = below
	}
	if len(near) == 0 {
		return fmt.Errorf("pull request %d merges into %s but cannot be built on it: %w", pr.Number, b.Branch, conflict)
	}
	var clashing []*state.Pull
	for _, other := range near {
		_, err := s.Mirror.MergeTree(ctx, other.Head, pr.Head)
		if _, clash := errors.AsType[*git.ConflictError](err); clash {
			clashing = append(clashing, other)
		} else if err != nil {
			return err
		}
	}
	candidate.MakeRivals(b, pr, near, clashing)
	return nil
}

// blockerFor gives the reason that a conflict is for its pull request, if no other has a part in it.
func blockerFor(conflict *git.ConflictError) queue.Blocker {
	blocker := queue.Blocker{Kind: queue.BlockedConflict, Names: conflict.Files}
	switch {
	case conflict.Rebase:
		blocker.Kind = queue.EjectedMethod
	case conflict.Mismatch == git.MismatchRebase:
		blocker.Kind = queue.EjectedRebase
	case conflict.Mismatch == git.MismatchLanded:
		blocker.Kind = queue.BlockedContained
	case conflict.Mismatch == git.MismatchBases:
		blocker.Kind = queue.EjectedCrissCross
	case conflict.Mismatch == git.MismatchRenames:
		blocker.Kind = queue.EjectedRenames
	}
	return blocker
}
