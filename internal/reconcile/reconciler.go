// Package reconcile is the loop that reads GitHub, asks the pure core what to do, and does it.
//
// One pass works on one repository, under its lease, so every record has a single writer. The process
// may die between any two calls: each change to GitHub is stored before it is made, and is safe to repeat.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/inbox"
	"github.com/submit-queue/submit-queue/internal/outbox"
	"github.com/submit-queue/submit-queue/internal/reconcile/build"
	"github.com/submit-queue/submit-queue/internal/reconcile/inspect"
	"github.com/submit-queue/submit-queue/internal/reconcile/journal"
	"github.com/submit-queue/submit-queue/internal/reconcile/land"
	"github.com/submit-queue/submit-queue/internal/reconcile/observe"
	"github.com/submit-queue/submit-queue/internal/reconcile/organization"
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

	organizations organization.Reader
	cache         inspect.Cache
	redeliveries  *lru.Cache[github.DeliveryID, redelivery]
	// visited holds the ids of the repositories that this process has worked on.
	visited sync.Map
	// warned holds the ids of the installations that have been seen, so that one is refused only once.
	warned sync.Map
}

// New returns a Reconciler. It does nothing until its methods are given to the store as workers.
func New(opts Options) *Reconciler {
	redeliveries, _ := lru.New[github.DeliveryID, redelivery](10_000) // it fails only for a size below one
	return &Reconciler{
		Options: opts, cache: inspect.NewCache(), redeliveries: redeliveries,
		organizations: organization.Reader{Store: opts.Store, GitHub: opts.GitHub, Mirrors: opts.Mirrors, Log: opts.Log},
	}
}

// Repository makes one pass over the leased repository. It is the worker of store.LaneQueue.
func (r *Reconciler) Repository(ctx context.Context, lease *store.Lease) (time.Time, error) {
	p, in, err := r.begin(ctx, lease)
	if err != nil {
		return time.Time{}, err
	}
	if out, err := p.keepOut(ctx, in); out {
		if wait, only := github.WaitOf(err); only {
			return wait.Until, nil
		}
		return time.Time{}, err
	}
	rest := p.repo.Ledger.Rest
	rested, steady, err := p.rest(ctx, in)
	if err != nil || rested {
		return rest.Until, err
	}
	pulls, err := lease.LoadPulls(ctx)
	if err != nil {
		return time.Time{}, err
	}
	p.repo.Begin(pulls, time.Now())
	if lease.Resync {
		_, visited := r.visited.LoadOrStore(lease.Repo, true)
		in.Resync(!visited, steady)
	}

	if p.journal.Note(p.run(ctx, p.firstReading(ctx, rest))) {
		p.flush(ctx)
	}
	fx := p.journal.Effects()
	if in.Mark(fx.Reread); fx.Reread.Any() {
		fx.WakeAt(fx.Now)
	}
	if p.repo.Ledger.NoteWait(fx) {
		r.Log.Info("calls wait for GitHub's rate limits", "repository", p.repo.Repository.FullName(), "worth", fx.Wait.Worth, "until", fx.Wait.Until)
	}
	p.repo.Ledger.End(p.journal.Failures(), p.facts, fx)
	p.repo.NoteRest()
	p.leave()
	if p.journal.Note(p.journal.Save(ctx)) {
		lease.Resync = false // what could not be read is stored as stale, so only that is tried again
	}
	if err := errors.Join(p.journal.Failures()...); err != nil {
		return r.afterFailure(ctx, fx, fmt.Errorf("%s: %w", p.repo.Repository.FullName(), err))
	}
	return fx.Wake, nil
}

func (r *Reconciler) afterFailure(ctx context.Context, fx *state.Effects, err error) (time.Time, error) {
	if errors.Is(err, github.ErrMoved) || errors.Is(err, github.ErrGone) || errors.Is(err, github.ErrNotFound) {
		err = errors.Join(err, r.Store.Wake(ctx, store.LaneApp, 0))
	}
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		fx.WakeAt(limit.Until)
	}
	// A fault in one place must neither cancel the timers of the others nor make a busy loop.
	if soonest := time.Now().Add(firstRetry); fx.Wake.Before(soonest) {
		return soonest, err
	}
	return fx.Wake, err
}

// begin loads all but the pull requests, and gives each part of a pass what it may touch.
func (r *Reconciler) begin(ctx context.Context, lease *store.Lease) (*pass, *inbox.Inbox, error) {
	records, err := lease.LoadQueues(ctx)
	if err != nil {
		return nil, nil, err
	}
	bot, err := r.GitHub.Bot(ctx)
	if err != nil {
		return nil, nil, err
	}
	log := r.Log.With("repository", records.Repository.FullName())
	repo, problem := state.NewRepo(records)
	if problem != nil {
		log.Warn("the stored rules are no longer valid", "error", problem)
	}
	repo.MustOptIn = r.Settings.OptsIn()
	// While GitHub hangs, a pass takes minutes to end, and the pages must not say that all is well meanwhile.
	troubled := func(t state.Trouble) {
		if err := lease.SaveTrouble(ctx, t); err != nil && ctx.Err() == nil {
			log.Warn("cannot store that calls are failing", "error", err)
		}
	}
	var (
		gh        = r.GitHub.Repo(records.Repository.Repository)
		mirror    = r.Mirrors.Open(git.NameOf(lease.Repo), git.RemoteOf(gh))
		facts     = state.NewFacts(r.GitHub.ID(), bot, r.Settings.Resync, lease.Resync)
		in        = inbox.New(repo, facts)
		inspector = inspect.New(mirror, repo, facts, r.cache, log)
		out       = outbox.New(lease, gh, mirror, log, r.Settings.DryRun)
		checks    = out.Checks(repo, r.Settings.PublicURL)
		j         = journal.New(journal.Options{Lease: lease, Repo: repo, Inbox: in, Log: log, Address: out.Address, Observe: r.Observe, Troubled: troubled})
	)
	return &pass{
		lease: lease, repo: repo, facts: facts, journal: j, outbox: out, checks: checks, began: time.Now(),
		observer: observe.New(observe.Options{
			Store: r.Store, Lease: lease, GitHub: gh, Mirror: mirror, Inspector: inspector, Repo: repo, Facts: facts, Inbox: in, Journal: j, Log: log,
			Organizations: r.organizations,
		}),
		builder: build.Builder{Lease: lease, Mirror: mirror, Inspector: inspector, Outbox: out, Journal: j, Committer: gh},
		lander:  land.Lander{Lease: lease, GitHub: gh, Mirror: mirror, Inspector: inspector, Outbox: out, Checks: checks, Journal: j, Log: log},
	}, in, nil
}
