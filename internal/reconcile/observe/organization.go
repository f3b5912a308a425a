package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/reconcile/organization"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Inherit takes in the organization's rules as they are stored, or before a landing as they are on
// GitHub. It fails if a repository that is outside would have to do without them.
func (o *Observer) Inherit(ctx context.Context) error {
	installation, stale := o.repo.Repository.Installation, &o.repo.Ledger.Stale
	if stale.Organization {
		if org, err := o.organizations.Refresh(ctx, installation); o.journal.Note(err) {
			stale.Organization = false
			o.repo.Inherit(org)
			return nil
		}
	}
	org, err := o.organizations.Store.Organization(ctx, installation)
	if err != nil {
		return err
	}
	if org.Unread() && o.repo.Outside() {
		return organization.ErrUnreadable
	}
	o.repo.Inherit(org)
	return nil
}

// SeekRules looks for the rules file of an excluded repository, through the API, since that has no
// mirror. If there is none it drops the waiting events.
func (o *Observer) SeekRules(ctx context.Context, resync bool) (found bool, err error) {
	events, err := o.events.fresh(ctx)
	if err != nil {
		return false, err
	}
	ctx = github.WithWorth(ctx, github.WorthIdle)
	tip, err := o.tipToSearch(ctx, events, resync)
	if err != nil {
		return false, err
	}
	if tip != "" && tip != o.repo.Ledger.Rules.Commit {
		if found, err = o.branches.github.HasFile(ctx, tip, config.RulesPaths); found || err != nil {
			return found, err
		}
		o.repo.StayOut(tip)
	}
	return false, o.events.drop(ctx, events)
}

// tipToSearch believes a push's delivery, which costs no call and cannot lag. A resync corrects it.
func (o *Observer) tipToSearch(ctx context.Context, events []state.Event, resync bool) (queue.SHA, error) {
	home, tip := o.repo.Repository.DefaultBranch, o.repo.Ledger.Rules.Commit
	for _, e := range events {
		if e.Kind == state.EventBranchPushed && e.Base == home {
			tip = e.Head
		}
	}
	if tip != "" && !resync {
		return tip, nil
	}
	tip, err := o.branches.github.Tip(ctx, home)
	if err != nil && !errors.Is(err, github.ErrNotFound) {
		return "", fmt.Errorf("read the tip of %s: %w", home, err)
	}
	return tip, nil
}

// SkimInherited takes in a change of the organization's rules if there is no other news, and reports
// whether it has.
func (o *Observer) SkimInherited(ctx context.Context) (only bool, err error) {
	events, err := o.events.fresh(ctx)
	changed := func(e state.Event) bool { return e.Kind == state.EventOrganizationChanged }
	if err != nil || !slices.ContainsFunc(events, changed) ||
		slices.ContainsFunc(events, func(e state.Event) bool { return !changed(e) && !o.inbox.Inert(e) }) {
		return false, err
	}
	if err := o.Inherit(ctx); err != nil {
		return false, err
	}
	return true, o.events.take(ctx, events)
}
