package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/submit-queue/submit-queue/internal/inbox"
	"github.com/submit-queue/submit-queue/internal/state"
)

// keepOut is the whole pass of a repository that has not opted in. It reports false if the repository
// has, and then the pass goes on.
func (p *pass) keepOut(ctx context.Context, in *inbox.Inbox) (out bool, err error) {
	if !p.repo.Outside() {
		return false, nil
	}
	if err := p.observer.Inherit(ctx); err != nil {
		return true, err
	}
	if !p.repo.Listed() {
		if found, err := p.observer.SeekRules(ctx, p.lease.Resync); !found {
			p.repo.Ledger.Excluded, p.lease.Quiet = true, true
			return true, errors.Join(err, p.journal.Save(ctx))
		}
	}
	p.repo.Enter()
	in.Resync(true, false)
	return false, nil
}

// leave excludes a repository that is no longer opted in, once its pull requests have been told.
func (p *pass) leave() {
	if ledger := p.repo.Ledger; ledger.Rest == nil || ledger.Wait != nil || p.repo.OptedIn() {
		return
	}
	if !slices.ContainsFunc(p.repo.Pulls, func(pr *state.Pull) bool { return p.checks.Owes(pr) || p.outbox.Owes(pr) }) {
		p.repo.Leave()
	}
}
