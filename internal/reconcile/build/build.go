// Package build makes candidates' commits and hands them to CI. Every push passes [state.MayPush].
package build

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/outbox"
	"github.com/submit-queue/submit-queue/internal/reconcile/inspect"
	"github.com/submit-queue/submit-queue/internal/reconcile/journal"
	"github.com/submit-queue/submit-queue/internal/stack"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// Builder builds for one pass over one repository.
type Builder struct {
	Lease     *store.Lease
	Mirror    *git.Mirror
	Inspector *inspect.Inspector
	Outbox    *outbox.Outbox
	Journal   *journal.Journal
	Committer git.Account
}

// Start builds candidates, parents first. At one that cannot be built it records who has to wait, and
// leaves the rest to the next plan.
func (s Builder) Start(ctx context.Context, b *state.Branch, starts []queue.Start) error {
	for _, start := range starts {
		c, onto := candidate.New(b, start, time.Now())
		err := s.build(ctx, b, c, onto)
		if err == nil && c.Purpose == queue.PurposeBatch {
			err = s.check(ctx, b, c)
		}
		if err == nil {
			err = s.Inspector.Checklist(ctx, b, c, start.LeaveOut, time.Now())
		}
		if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
			return s.conflicted(ctx, b, c, conflict)
		}
		if contained, ok := errors.AsType[*git.ContainedError](err); ok {
			return s.conflicted(ctx, b, c, &git.ConflictError{Index: contained.Index})
		}
		if missing, ok := errors.AsType[*git.MissingError](err); ok && candidate.WriteOff(b, missing.SHAs, s.Journal.Effects()) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("build candidate %d: %w", start.ID, err)
		}
		b.Add(c, time.Now())
	}
	return nil
}

// check returns a [*git.ConflictError] for the first member of a built batch that could not land.
func (s Builder) check(ctx context.Context, b *state.Branch, c *state.Candidate) error {
	if err := s.Inspector.CheckFiles(ctx, b, c); err != nil {
		return err
	}
	if err := s.Inspector.CheckUpdates(ctx, b, c); err != nil {
		return err
	}
	if way, _ := candidate.Way(b, c, time.Now()); way != config.LandingAPI {
		return nil
	}
	// GitHub must repeat each merge, also those of the ancestors, which count back from the batch.
	steps := b.Chain(c).Steps()
	for i, step := range steps {
		files, err := s.Mirror.NeedsRenames(ctx, step.Before, step.Head, b.Tip)
		if err != nil {
			return err
		}
		if len(files) > 0 {
			return &git.ConflictError{Index: i - len(steps) + len(c.Steps), Files: files, Mismatch: git.MismatchRenames}
		}
	}
	return nil
}

// build makes the candidate's commits. Each run needs a commit that has never been tested, or an old
// result would be read as its own, so the date advances until the commit is new.
func (s Builder) build(ctx context.Context, b *state.Branch, c *state.Candidate, onto queue.SHA) error {
	changes := make([]git.Addition, len(c.Batch))
	for i, m := range c.Batch {
		pr := b.Pull(m.PR)
		text, err := s.Inspector.Message(ctx, b, c, pr)
		if err != nil {
			return err
		}
		changes[i] = git.Addition{
			Head: m.Head, Method: pr.Method, Message: text.String(), Rewrite: queue.Defuse,
			Copied: stack.Copied(pr, candidate.Ahead(b, c, pr)),
		}
		if len(text.Commits) > 0 {
			changes[i].Author = text.Commits[0].Author
		}
		if onto != b.Tip && b.TestedTip() != b.Tip {
			changes[i].Base = b.Tip
		}
		if c.Purpose == queue.PurposeTry {
			changes[i].Message = message.TryCommit(m.PR)
		}
	}
	stamp, err := git.StampOf(ctx, s.Committer, c.Started)
	if err != nil {
		return err
	}
	for ; ; stamp.When = stamp.When.Add(time.Second) {
		if err := s.commit(ctx, c, onto, changes, stamp); err != nil {
			return err
		}
		used, err := s.Lease.Built(ctx, c.Commit)
		if err != nil || !used && b.Repo().CandidateAt(c.Commit) == nil {
			return err
		}
	}
}

func (s Builder) commit(ctx context.Context, c *state.Candidate, onto queue.SHA, changes []git.Addition, stamp git.Stamp) (err error) {
	if c.Purpose == queue.PurposeProbe {
		c.Commit, err = s.Mirror.Empty(ctx, onto, message.ProbeCommit, stamp)
		return err
	}
	steps, err := s.Mirror.Build(ctx, onto, changes, stamp)
	if err != nil {
		return err
	}
	c.Steps, c.Commit = nil, onto
	for i, step := range steps {
		c.Steps = append(c.Steps, state.Step{Member: c.Batch[i], Method: changes[i].Method, Before: c.Commit, Commit: step.Commit, Tree: step.Tree})
		c.Commit = step.Commit
	}
	return nil
}
