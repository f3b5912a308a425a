// Package organization keeps the stored rules of each organization up to date with its .github
// repository. A change is read once, by whoever meets it first, and announced to every repository.
package organization

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/repofile"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// Reader reads organizations' rules. It is safe for concurrent use, also among replicas.
type Reader struct {
	Store   *store.Store
	GitHub  *github.App
	Mirrors *git.Mirrors
	Log     *slog.Logger
}

// ErrUnreadable wraps a failure to read the rules, after which they are stored as they last stood.
var ErrUnreadable = errors.New("cannot read the organization's rules")

// Discover finds the source among all of an installation's repositories, and reads it.
func (r Reader) Discover(ctx context.Context, id queue.InstallationID, repositories []queue.Repository) error {
	_, err := r.update(ctx, id, func(o *state.Organization) { o.Locate(repositories) })
	return err
}

// Refresh returns the rules as they are at the source's tip.
func (r Reader) Refresh(ctx context.Context, id queue.InstallationID) (state.Organization, error) {
	return r.update(ctx, id, func(*state.Organization) {})
}

// ReadAhead makes the call that [Reader.Refresh] will, for a context that remembers its answer.
func (r Reader) ReadAhead(ctx context.Context, id queue.InstallationID) {
	if o, err := r.Store.Organization(ctx, id); err == nil && o.Reachable() {
		_, _ = r.GitHub.Repo(o.Source).Tip(ctx, o.Source.DefaultBranch)
	}
}

// update asks git for the tip after it has loaded the record, and stores the result only if nobody
// else has stored one since. So older rules never replace newer ones.
func (r Reader) update(ctx context.Context, id queue.InstallationID, locate func(*state.Organization)) (state.Organization, error) {
	for {
		was, err := r.Store.Organization(ctx, id)
		if err != nil {
			return was, err
		}
		now := was
		locate(&now)
		unread := r.read(ctx, &now)
		if !reflect.DeepEqual(now, was) {
			err = r.Store.PutOrganization(ctx, now, now.Differs(was))
		}
		switch {
		case errors.Is(err, store.ErrOvertaken):
		case err != nil:
			return was, err
		case unread != nil && !github.Deferred(unread):
			return now, fmt.Errorf("%w: %w", ErrUnreadable, unread)
		default:
			return now, unread
		}
	}
}

func (r Reader) read(ctx context.Context, o *state.Organization) error {
	if !o.Reachable() {
		return nil
	}
	source := r.GitHub.Repo(o.Source)
	tip, err := source.Tip(ctx, o.Source.DefaultBranch)
	if err != nil && !errors.Is(err, github.ErrNotFound) {
		return err
	}
	if tip == o.Rules.Commit && !o.Unread() {
		return nil
	}
	// The API may lag, and its "not found" cannot tell an empty repository from a lost permission.
	mirror := r.Mirrors.Open(git.NameOf(o.Source.ID), git.RemoteOf(source))
	var file repofile.File
	switch tip, err = mirror.Tip(ctx, o.Source.DefaultBranch); {
	case errors.Is(err, git.ErrNoBranch) && o.Rules.Commit == "":
		err = nil
	case err == nil:
		file, _, err = mirror.ReadFirst(ctx, tip, config.OrganizationPaths, config.MaxRulesSize)
	}
	if err != nil {
		return err
	}
	if problem := o.SetRules(tip, file); problem != nil {
		r.Log.Warn("the organization's rules file is invalid, so the last good rules hold", "repository", o.Source.FullName(), "error", problem)
	}
	return nil
}
