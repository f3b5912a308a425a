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
	pr.SetChange(change)
	fx := s.Journal.Effects()
	if c.Purpose == queue.PurposeTry {
		candidate.CannotTry(pr, conflict.Files)
		return nil
	}
	if !pr.Applies() { // it is the branch that it conflicts with, and its labels must say so
		fx.Reread.News = true
		return nil
	}
	near := candidate.Touching(below, conflict.Files)
	if conflict.Rebase && len(near) == 0 {
		candidate.Eject(pr, queue.Blocker{Kind: queue.EjectedMethod, Names: conflict.Files}, nil, fx)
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
