package reconcile

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// sweep cancels the runs that have ended for us, and deletes the branches of dropped candidates.
// Deleting a branch alone would leave its run going.
func (p *pass) sweep(ctx context.Context) error {
	unswept := func(c *state.Candidate) bool { return c.Cancel || c.Dropped && !c.Settled || misvouched(c) }
	if !slices.ContainsFunc(p.state.Candidates, unswept) {
		return nil
	}
	if err := p.commitTo(ctx); err != nil {
		return err
	}
	var errs []error
	var done []*state.Candidate
	var branches []queue.Branch
	for _, c := range p.state.Candidates {
		if !unswept(c) {
			continue
		}
		if err := p.silence(ctx, c); err != nil {
			errs = append(errs, fmt.Errorf("cancel candidate %d: %w", c.ID, err))
			break
		}
		if c.Dropped {
			done, branches = append(done, c), append(branches, c.Branch())
		}
	}
	if err := p.deleteBranches(ctx, branches); err != nil {
		return errors.Join(append(errs, err)...)
	}
	for _, c := range done {
		c.Settled = true
	}
	return errors.Join(errs...)
}

// misvouched reports whether our check may stand as a success on a commit that is not landing.
func misvouched(c *state.Candidate) bool {
	retrying := c.Retry.Count > 0 && c.State == queue.CandidatePassed && !c.Dropped
	return c.Vouched && c.Landing == nil && c.State != queue.CandidateLanded && !retrying
}

func (p *pass) silence(ctx context.Context, c *state.Candidate) error {
	if c.Cancel {
		if err := p.forgo(p.repo.CancelRuns(ctx, c.Branch(), c.Commit), "cancel a run"); err != nil {
			return err
		}
		c.Cancel = false
	}
	if misvouched(c) {
		_, err := p.repo.CreateCheck(ctx, c.Commit, checkReport(message.Unvouch(), ""))
		if err := p.forgo(err, "take back our check"); err != nil {
			return err
		}
		c.Vouched = false
	}
	return nil
}

func (p *pass) deleteBranches(ctx context.Context, branches []queue.Branch) error {
	if len(branches) == 0 {
		return nil
	}
	if err := p.forgo(p.mirror.Delete(ctx, branches...), "delete candidate branches"); err != nil {
		return fmt.Errorf("delete candidate branches: %w", err)
	}
	return nil
}

var candidateBranch = regexp.MustCompile(`^` + state.CandidatePrefix + `.+/[0-9]+$`)

// sweepStrays deletes candidate branches that no record accounts for, such as those of a replica
// that pushed after it had been replaced, or of a database that was restored.
func (p *pass) sweepStrays(ctx context.Context) error {
	if !p.ledger.Stale.Branches || p.Settings.DryRun || p.queue(p.state.Repository.DefaultBranch).Tip == "" {
		return nil
	}
	remote, err := p.mirror.Branches(ctx, state.CandidatePrefix)
	if err != nil {
		return fmt.Errorf("list candidate branches: %w", err)
	}
	for _, c := range p.state.Candidates {
		delete(remote, c.Branch())
	}
	var strays []queue.Branch
	for name, commit := range remote {
		if !candidateBranch.MatchString(string(name)) {
			continue
		}
		if err := p.lease.Held(); err != nil {
			return err
		}
		if err := p.forgo(p.repo.CancelRuns(ctx, name, commit), "cancel a run"); err != nil {
			return err
		}
		strays = append(strays, name)
	}
	if err := p.deleteBranches(ctx, strays); err != nil {
		return err
	}
	p.ledger.Stale.Branches = false
	return nil
}

// forgo gives up on something that GitHub will never allow and that the queue can do without.
func (p *pass) forgo(err error, what string) error {
	_, byAPI := errors.AsType[*github.RefusedError](err)
	_, byGit := errors.AsType[*git.RefusedError](err)
	if byAPI || byGit {
		p.log.Warn("GitHub refused to "+what, "error", err)
		return nil
	}
	return err
}
