package outbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Sweep cancels the runs that have ended for us, and deletes the branches of dropped candidates.
// Deleting a branch alone would leave its run going.
func (o *Outbox) Sweep(ctx context.Context, candidates []*state.Candidate) error {
	ctx = github.WithWorth(ctx, github.WorthCandidate)
	var errs []error
	var dropped []*state.Candidate
	var branches []queue.Branch
	for _, c := range candidates {
		if !c.Unswept() {
			continue
		}
		if err := o.silence(ctx, c); err != nil {
			errs = append(errs, fmt.Errorf("cancel candidate %d: %w", c.ID, err))
			break
		}
		if c.Dropped {
			dropped, branches = append(dropped, c), append(branches, c.Branch())
		}
	}
	if err := o.deleteBranches(ctx, branches); err != nil {
		return errors.Join(append(errs, err)...)
	}
	for _, c := range dropped {
		c.Settled = true
	}
	return errors.Join(errs...)
}

func (o *Outbox) silence(ctx context.Context, c *state.Candidate) error {
	if c.Cancel {
		if err := o.cancelRuns(ctx, c.Branch(), c.Commit); err != nil {
			return err
		}
		c.Cancel = false
	}
	if c.FalselyPassed() {
		if err := o.optional("take back our check", o.mark(github.WithWorth(ctx, github.WorthLanding), c, message.NotLanded())); err != nil {
			return err
		}
		c.MarkedPassed = false
	}
	return nil
}

func (o *Outbox) cancelRuns(ctx context.Context, branch queue.Branch, commit queue.SHA) error {
	return o.optional("cancel a run", o.do(func() error { return o.github.CancelRuns(ctx, branch, commit) }))
}

func (o *Outbox) deleteBranches(ctx context.Context, branches []queue.Branch) error {
	if len(branches) == 0 {
		return nil
	}
	if err := o.optional("delete candidate branches", o.do(func() error { return o.mirror.Delete(ctx, branches...) })); err != nil {
		return fmt.Errorf("delete candidate branches: %w", err)
	}
	return nil
}

// SweepStrays deletes the candidate branches that no record accounts for, such as those of a replica
// that pushed after it had been replaced, or of a database that was restored.
func (o *Outbox) SweepStrays(ctx context.Context, repo *state.Repo) error {
	if !repo.Ledger.Stale.Branches || o.dryRun || repo.Default().Tip == "" {
		return nil
	}
	remote, err := o.mirror.Branches(ctx, state.CandidateRoot)
	if err != nil {
		return fmt.Errorf("list candidate branches: %w", err)
	}
	for _, c := range repo.Candidates {
		delete(remote, c.Branch())
	}
	var strays []queue.Branch
	for name, commit := range remote {
		if !state.IsCandidateBranch(name) {
			continue
		}
		if err := o.cancelRuns(ctx, name, commit); err != nil {
			return err
		}
		strays = append(strays, name)
	}
	if err := o.deleteBranches(ctx, strays); err != nil {
		return err
	}
	repo.Ledger.Stale.Branches = false
	return nil
}
