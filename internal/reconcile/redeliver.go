package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/inbox"
	"github.com/submit-queue/submit-queue/internal/store"
)

const (
	searchedCheckpoint = "deliveries"
	beganCheckpoint    = "began"
	// clockSlack allows for the difference between GitHub's clock and ours.
	clockSlack      = time.Minute
	maxRedeliveries = 200 // in one resync
	maxAttempts     = 10  // for one delivery, with the pause doubling each time
)

// wordyEvents are those in which people say things. A resync finds all that the others announce.
var wordyEvents = []string{"issue_comment", "pull_request", "pull_request_review", "pull_request_review_comment"}

// redelivery is how far we have got with one missed delivery.
type redelivery struct {
	attempts int
	next     time.Time
}

// NoteFirstStart records from when on missed deliveries are asked for, unless an earlier start has.
// It comes before the server listens, since the first search may be long in coming.
func NoteFirstStart(ctx context.Context, s *store.Store) error {
	if searched, err := s.Checkpoint(ctx, searchedCheckpoint); err != nil || !searched.IsZero() {
		return err
	}
	now := time.Now()
	if err := s.SetCheckpoint(ctx, beganCheckpoint, now); err != nil {
		return err
	}
	return s.SetCheckpoint(ctx, searchedCheckpoint, now)
}

// redeliver asks GitHub for the deliveries that never reached us, so that no command is lost.
func (r *Reconciler) redeliver(ctx context.Context) error {
	if r.Settings.DryRun {
		return nil
	}
	searched, err := r.Store.Checkpoint(ctx, searchedCheckpoint)
	if err != nil {
		return err
	}
	now := time.Now()
	began, err := r.Store.Checkpoint(ctx, beganCheckpoint) // nothing was meant for us before our first start
	if err != nil {
		return err
	}
	failed, cut, err := r.GitHub.FailedDeliveries(ctx, now.Add(-min(now.Sub(searched)+clockSlack, now.Sub(began), inbox.RedeliveryWindow)))
	if err != nil {
		return fmt.Errorf("list the missed deliveries: %w", err)
	}
	if !cut.IsZero() {
		r.Log.Warn("too many deliveries were missed to ask for all; people may have to repeat commands", "from", searched, "until", cut)
	}
	searched, asked := now, 0
	var errs []error
	for _, d := range failed {
		state, _ := r.redeliveries.Get(d.ID)
		if !slices.Contains(wordyEvents, d.Event) || state.attempts >= maxAttempts {
			continue
		}
		if d.At.Before(searched) {
			searched = d.At
		}
		if asked == maxRedeliveries || len(errs) == maxFailures || now.Before(state.next) {
			continue
		}
		r.redeliveries.Add(d.ID, redelivery{state.attempts + 1, now.Add(r.Settings.Resync << state.attempts / 2)})
		asked++
		r.Log.Info("asking for a missed delivery", "delivery", d.ID, "event", d.Event)
		if err := r.GitHub.Redeliver(ctx, d); err != nil {
			errs = append(errs, fmt.Errorf("ask for delivery %s: %w", d.ID, err))
		}
	}
	return errors.Join(append(errs, r.Store.SetCheckpoint(ctx, searchedCheckpoint, searched))...)
}
