package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/inbox"
	"github.com/submit-queue/submit-queue/internal/state"
)

// rest ends a pass before any pull request is loaded, if the last one left nothing undone and there is
// no news: a plain comment or a quiet resync must not cost more as pull requests pile up. In a resync,
// steady says that the repository's pulse tells of nothing new.
func (p *pass) rest(ctx context.Context, in *inbox.Inbox) (rested, steady bool, err error) {
	ledger := p.repo.Ledger
	mayRest := ledger.Rest.Lasts(time.Now()) && p.repo.OptedIn()
	if p.lease.Resync {
		quiet, worth := mayRest && ledger.Rest.Quiet, github.WorthCandidate
		if quiet {
			worth = github.WorthIdle
		}
		// If the pulse has to wait for the budget, so does a quiet repository's resync. Any other
		// error is met again by the list of pull requests.
		steady, err = p.observer.Steady(github.WithWorth(ctx, worth))
		mayRest = quiet && (steady || github.Deferred(err))
	}
	if !mayRest {
		return false, steady, nil
	}
	if inert, err := p.observer.Skim(ctx); err != nil || !inert {
		return false, steady, err
	}
	if steady {
		in.Resync(false, steady) // for the next full pass to read
		p.lease.Quiet = true
	}
	return true, steady, p.journal.Save(ctx)
}

// firstReading says what a pass that has loaded the pull requests begins by reading. That is nothing if
// its only news is a change of the organization's rules, which leaves them all dormant: such a change
// comes to every repository at once, and most are idle. Rest is how the last pass ended.
func (p *pass) firstReading(ctx context.Context, rest *state.Rest) state.Reread {
	inUse := func() bool {
		return slices.ContainsFunc(p.repo.Pulls, func(pr *state.Pull) bool { return !pr.Dormant })
	}
	if !rest.Lasts(time.Now()) || !rest.Quiet || p.lease.Resync || p.repo.Ledger.Wait != nil || inUse() {
		return state.Reread{News: true}
	}
	only, err := p.observer.SkimInherited(ctx)
	if !p.journal.Note(err) || !only || inUse() || p.repo.RulesDue() {
		return state.Reread{News: true}
	}
	p.journal.Effects().WakeAt(rest.Until)
	return state.Reread{}
}
