// Package reconcile is the loop that reads GitHub, asks package queue what to do, and does it.
//
// One pass works on one repository, under its lease, so every record has a single writer.
// Deliveries only mark what to read again, apart from what people say in them. The process may die
// between any two calls: each change to GitHub is stored before it is made, and is safe to repeat.
package reconcile

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

const firstRetry = 200 * time.Millisecond

// Options are what a Reconciler works with.
type Options struct {
	Settings config.Server
	Store    *store.Store
	GitHub   *github.App
	Mirrors  *git.Mirrors
	Log      *slog.Logger
	// Observe, if set, hears of each moment of history once it is stored. It must not block.
	Observe func(queue.Repository, state.Moment)
}

// Reconciler keeps every repository's queues moving.
type Reconciler struct {
	Options

	owners       *lru.Cache[ownersKey, ownersAt]
	redeliveries *lru.Cache[github.DeliveryID, redelivery]
	// visited holds the ids of the repositories that this process has worked on.
	visited sync.Map
	// warned holds the ids of the installations that have been seen, so that one is refused only once.
	warned sync.Map
}

// New returns a Reconciler. It does nothing until its methods are given to the store as workers.
func New(opts Options) *Reconciler {
	// The constructor fails only for a size below one.
	owners, _ := lru.New[ownersKey, ownersAt](512)
	redeliveries, _ := lru.New[github.DeliveryID, redelivery](10_000)
	return &Reconciler{Options: opts, owners: owners, redeliveries: redeliveries}
}

// Repository makes one pass over the leased repository. It is the worker of store.LaneQueue.
func (r *Reconciler) Repository(ctx context.Context, lease *store.Lease) (time.Time, error) {
	p, err := r.begin(ctx, lease)
	if err != nil {
		return time.Time{}, err
	}
	err = p.run(ctx)
	if errors.Is(err, github.ErrMoved) || errors.Is(err, github.ErrGone) || errors.Is(err, github.ErrNotFound) {
		err = errors.Join(err, r.Store.Wake(ctx, store.LaneApp, 0))
	}
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		p.wakeAt(limit.Until)
	} else if t := p.ledger.Trouble; t != nil {
		p.wakeAt(time.Now().Add(min(time.Since(t.Since), r.Settings.Resync)))
	}
	// A fault in one place must neither cancel the timers of the others nor make a busy loop.
	if soonest := time.Now().Add(firstRetry); err != nil && p.wake.Before(soonest) {
		return soonest, err
	}
	return p.wake, err
}

// deliveryGrace is how long to wait for a delivery that could settle a doubt.
func (r *Reconciler) deliveryGrace() time.Duration {
	return min(5*time.Second, 2*r.Settings.Resync)
}

// githubGrace is how long GitHub may lag or fail before we say so: in marking a pull request as
// merged, or in answering at all.
func (r *Reconciler) githubGrace() time.Duration {
	return min(2*time.Minute, 3*r.Settings.Resync)
}
