package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/reconcile/organization"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	prunedCheckpoint = "pruned"
	pruneEvery       = time.Hour
)

// App does the work that belongs to no repository: it finds the repositories to serve, asks for
// missed deliveries and prunes what is old. It is the worker of store.LaneApp.
func (r *Reconciler) App(ctx context.Context, lease *store.Lease) (time.Time, error) {
	events, err := lease.Events(ctx)
	if err != nil {
		return time.Time{}, err
	}
	var heard store.Edits
	for _, e := range events {
		heard.Consumed = append(heard.Consumed, e.ID)
	}
	var wake time.Time
	err = r.discover(ctx)
	if wait, only := github.WaitOf(err); only {
		wake, err = wait.Until, nil
	}
	err = errors.Join(err, lease.Save(ctx, heard))
	// One installation that cannot be listed must not cost the others their missed deliveries.
	if lease.Resync {
		lease.Resync = false
		// Neither is urgent, and both take up where they left off.
		if err := errors.Join(r.redeliver(ctx), r.prune(ctx)); err != nil && ctx.Err() == nil {
			r.Log.Warn("left for the next resync", "error", err)
		}
	}
	return wake, err
}

// discover makes the served repositories those that the allowed installations cover.
func (r *Reconciler) discover(ctx context.Context) error {
	identity, err := r.GitHub.Identity(ctx)
	if err != nil {
		return err
	}
	installations, err := r.GitHub.Installations(ctx)
	if err != nil {
		return err
	}
	var errs []error
	found := map[queue.RepoID]queue.Repository{}
	unread := map[queue.InstallationID]bool{}
	for _, installation := range installations {
		allowed := identity.Serves(installation.Account, r.Settings.AllowAccounts)
		if _, warned := r.warned.LoadOrStore(installation.ID, true); !allowed && !warned && installation.Account != "" {
			r.Log.Warn("not serving an account that is not the App's owner; add it to SUBMIT_QUEUE_ALLOW_ACCOUNTS", "account", installation.Account)
		}
		if !allowed || installation.Suspended {
			continue
		}
		repositories, err := r.GitHub.Repositories(ctx, installation.ID)
		if err != nil {
			unread[installation.ID] = true
			errs = append(errs, fmt.Errorf("list the repositories of %s: %w", installation.Account, err))
		}
		// The organization's rules come first, since they say which repositories to leave alone.
		if len(repositories) > 0 {
			if err := r.organizations.Discover(ctx, installation.ID, repositories); errors.Is(err, organization.ErrUnreadable) || github.Deferred(err) {
				errs = append(errs, fmt.Errorf("%s: %w", installation.Account, err))
			} else if err != nil {
				return err
			}
		}
		for _, repository := range repositories {
			found[repository.ID] = repository
		}
	}

	known, err := r.Store.Repositories(ctx)
	if err != nil {
		return err
	}
	for _, was := range known {
		switch now, ok := found[was.ID]; {
		case ok && now == was.Repository && was.Served != now.Archived:
			delete(found, was.ID)
		case !ok && was.Served && !unread[was.Installation]:
			r.Log.Info("no longer serving", "repository", was.FullName())
			errs = append(errs, r.Store.PutRepository(ctx, was.Repository, false))
		}
	}
	for _, repository := range found {
		if !repository.Archived {
			r.Log.Info("serving", "repository", repository.FullName())
		}
		errs = append(errs, r.Store.PutRepository(ctx, repository, !repository.Archived))
	}
	return errors.Join(errs...)
}

func (r *Reconciler) prune(ctx context.Context) error {
	last, err := r.Store.Checkpoint(ctx, prunedCheckpoint)
	if err != nil || time.Since(last) < pruneEvery {
		return err
	}
	if err := r.Store.Prune(ctx, time.Now().Add(-r.Settings.Retention)); err != nil {
		return fmt.Errorf("prune the store: %w", err)
	}
	return r.Store.SetCheckpoint(ctx, prunedCheckpoint, time.Now())
}

// PruneMirrors deletes old and unused mirrors until ctx ends. Every replica runs it, since each has its own.
func (r *Reconciler) PruneMirrors(ctx context.Context) {
	ticker := time.NewTicker(pruneEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if err := r.pruneMirrors(ctx); err != nil && ctx.Err() == nil {
			r.Log.Warn("cannot prune the mirrors", "error", err)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// pruneMirrors keeps no code of a repository that is no longer ours to read, or has no queue.
func (r *Reconciler) pruneMirrors(ctx context.Context) error {
	known, err := r.Store.Repositories(ctx)
	for _, repository := range known {
		if !repository.Active() {
			err = errors.Join(err, r.Mirrors.Remove(git.NameOf(repository.ID)), r.Mirrors.Remove(git.PublishingNameOf(repository.ID)))
		}
	}
	return errors.Join(err, r.Mirrors.Prune(r.Settings.Retention))
}
