package observe

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/inbox"
	"github.com/submit-queue/submit-queue/internal/reconcile/journal"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// events reads the inbox, and puts into it the stops whose deliveries have not come.
type events struct {
	store   *store.Store
	lease   *store.Lease
	github  *github.Repo
	repo    *state.Repo
	inbox   *inbox.Inbox
	journal *journal.Journal
	log     *slog.Logger
}

func (s events) read(ctx context.Context) error {
	events, err := s.fresh(ctx)
	if err != nil {
		return err
	}
	return s.take(ctx, events)
}

func (s events) fresh(ctx context.Context) ([]state.Event, error) {
	waiting, err := s.lease.Events(ctx)
	if err != nil {
		return nil, err
	}
	all, err := store.Decode(waiting)
	if err != nil {
		s.log.Error("dropping unreadable events", "error", err)
	}
	return s.inbox.Fresh(all), nil
}

func (s events) take(ctx context.Context, events []state.Event) error {
	for _, e := range events {
		s.log.Debug("event", "delivery", e.Delivery, "kind", e.Kind, "pr", int(e.PR))
		if n := s.inbox.Subject(e); n != 0 {
			if _, err := load(ctx, s.lease, s.repo, n); err != nil {
				return err
			}
		}
		if err := s.passOn(ctx, e); err != nil {
			return err
		}
		s.inbox.Take(e, s.journal.Effects())
	}
	return nil
}

// drop consumes events without taking them in.
func (s events) drop(ctx context.Context, events []state.Event) error {
	for _, e := range events {
		if err := s.passOn(ctx, e); err != nil {
			return err
		}
		fx := s.journal.Effects()
		fx.Consumed = append(fx.Consumed, e.ID)
	}
	return nil
}

// passOn wakes the App's lane for an event that may have changed the repository's name and the like,
// or the organization's rules.
func (s events) passOn(ctx context.Context, e state.Event) error {
	r := s.repo.Repository.Repository
	if e.Kind == state.EventSettingsChanged || e.Kind == state.EventBranchPushed && e.Base == r.DefaultBranch && state.HoldsOrganization(r) {
		return s.store.Wake(ctx, store.LaneApp, 0)
	}
	return nil
}

// load returns a pull request's record. That of one that we have never read is blank and stale.
func load(ctx context.Context, lease *store.Lease, repo *state.Repo, n queue.Number) (*state.Pull, error) {
	if pr := repo.Pull(n); pr != nil {
		return pr, nil
	}
	pr, err := lease.Pull(ctx, n)
	if err != nil {
		return nil, err
	}
	if pr == nil {
		pr = &state.Pull{}
		pr.Number = n
	}
	repo.Adopt(pr)
	return pr, nil
}

// searchComments puts into the inbox each /hold and the like whose delivery has not come, since a
// landing will not wait for it. It reports whether there was any.
func (s events) searchComments(ctx context.Context) (found bool, err error) {
	ledger := s.repo.Ledger
	if !ledger.Stale.Comments {
		return false, nil
	}
	var plain, onLines bool
	var searches errgroup.Group
	searches.Go(func() (err error) { plain, err = s.search(ctx, &ledger.Comments, s.github.CommentsSince); return err })
	searches.Go(func() (err error) {
		onLines, err = s.search(ctx, &ledger.LineComments, s.github.LineCommentsSince)
		return err
	})
	err = searches.Wait()
	ledger.Stale.Comments = err != nil
	return plain || onLines, err
}

func (s events) search(ctx context.Context, log *state.Comments, list func(context.Context, time.Time) ([]github.Post, error)) (found bool, err error) {
	since := log.Since
	if horizon := s.inbox.Horizon(time.Now()); since.Before(horizon) {
		since = horizon
	}
	comments, err := list(ctx, since)
	if err != nil {
		return false, fmt.Errorf("list the recent comments: %w", err)
	}
	for _, comment := range comments {
		if comment.At.After(since) {
			since = comment.At
		}
		if !slices.Contains(log.Delivered, comment.Comment) {
			stops, err := s.receiveStops(ctx, comment)
			if err != nil {
				return found, err
			}
			found = found || stops
		}
	}
	log.Since = since
	return found, nil
}

// searchReviews does the same for a pull request's reviews, which no list of comments has. What it
// finds waits in the inbox, where it keeps the landing from being stored.
func (s events) searchReviews(ctx context.Context, pr *state.Pull, reviews []github.Post) error {
	for _, review := range reviews {
		if !slices.Contains(pr.Heard, review.PostKey()) && !review.At.Before(s.inbox.Horizon(time.Now())) {
			if _, err := s.receiveStops(ctx, review); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s events) receiveStops(ctx context.Context, post github.Post) (found bool, err error) {
	excerpt, found := s.inbox.MissedStops(post.Event, post.Edited)
	if !found {
		return false, nil
	}
	payload, err := json.Marshal(excerpt)
	if err != nil {
		return false, err
	}
	_, err = s.store.Receive(ctx, store.Delivery{ID: store.DeliveryID(post.PostKey()), Lane: store.LaneQueue, Repo: s.lease.Repo, Payload: payload})
	return true, err
}
