// Package notify announces to a Slack-compatible webhook what people must not miss: a broken branch,
// a stall, an interrupted landing and a freeze.
//
// It works in a lane of its own, so it never holds up a queue, and only one replica at a time
// speaks for a repository. It reads what to say from the store, and notes there how far it has got.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/metrics/stall"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// Lane is the lane that [Notifier.Repository] works.
const Lane store.Lane = "notify"

const (
	// freshFor keeps a webhook that has just been set up from hearing all of history.
	freshFor = time.Hour
	// mostOfAKind bounds a backlog: of more, only the latest are announced.
	mostOfAKind = 20
)

// newsworthy are the moments to announce.
var newsworthy = []store.MomentKind{
	store.MomentInterrupted, store.MomentBroken, store.MomentRepaired, store.MomentFrozen, store.MomentUnfrozen,
}

// Options are what a Notifier works with.
type Options struct {
	// URL is the webhook's address, which is a secret. With none, nothing is announced.
	URL string
	// PublicURL, if set, makes each announcement link to the dashboard.
	PublicURL string
	Store     *store.Store
	Log       *slog.Logger
	// Observe, if set, hears of each announcement that was sent, or given up with an error.
	Observe func(error)
}

// Notifier makes the announcements.
type Notifier struct {
	Options
	webhook webhook
	// news holds the repositories whose lanes are to be woken.
	news chan queue.RepoID
}

// New returns a Notifier. It does nothing until Run is called and the store works its Lane.
func New(o Options) *Notifier {
	return &Notifier{Options: o, webhook: newWebhook(o.URL), news: make(chan queue.RepoID, 1024)}
}

// Wake says that something has happened in a repository. It never blocks. Even what is not
// announced may end a stall, or move its deadline.
func (n *Notifier) Wake(repo queue.RepoID) {
	select {
	case n.news <- repo:
	default: // a lane that has run once runs again at each resync
	}
}

// Run wakes the lane of each repository that may have news, until ctx ends.
func (n *Notifier) Run(ctx context.Context) {
	if n.URL == "" {
		return
	}
	report := func(err error) {
		if err != nil && ctx.Err() == nil {
			n.Log.Warn("cannot look for announcements", "error", err)
		}
	}
	repositories, err := n.Store.Repositories(ctx)
	report(err)
	for _, r := range repositories {
		if r.Served {
			report(n.Store.Wake(ctx, Lane, r.ID))
		}
	}
	for {
		select {
		case repo := <-n.news:
			report(n.Store.Wake(ctx, Lane, repo))
		case <-ctx.Done():
			return
		}
	}
}

// Repository announces what is new in the leased repository. It is the worker of [Lane].
func (n *Notifier) Repository(ctx context.Context, lease *store.Lease) (wake time.Time, err error) {
	if n.URL == "" {
		return time.Time{}, nil
	}
	state, err := n.Store.Read(ctx, lease.Repo)
	if err != nil {
		return time.Time{}, err
	}
	rules, err := stall.Rules(state)
	if err != nil {
		return time.Time{}, err
	}
	for _, q := range state.Queues {
		s := subject{repo: state.Repository, queue: q, publicURL: n.PublicURL}
		watch, now := stall.Of(state, q, rules.For(string(q.Branch))), time.Now()
		if watch.Deadline.After(now) && (wake.IsZero() || watch.Deadline.Before(wake)) {
			wake = watch.Deadline
		}
		err = errors.Join(err, n.announceStall(ctx, lease, s, watch, now), n.announceMoments(ctx, lease, s))
	}
	return wake, err
}

// announceMoments announces a queue's moments that are later than the last of their kind that was.
func (n *Notifier) announceMoments(ctx context.Context, lease *store.Lease, s subject) error {
	var news []store.Moment
	for _, kind := range newsworthy {
		told, err := n.Store.Checkpoint(ctx, s.checkpoint(string(kind)))
		if err != nil {
			return err
		}
		series := store.Series{Repo: s.repo.ID, Branch: s.queue.Branch, Kind: kind, Since: time.Now().Add(-freshFor)}
		moments, err := n.Store.Latest(ctx, series, mostOfAKind)
		if err != nil {
			return err
		}
		slices.Reverse(moments)
		news = append(news, slices.DeleteFunc(moments, func(m store.Moment) bool { return !m.At.After(told) })...)
	}
	slices.SortStableFunc(news, func(a, b store.Moment) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(s.rank(a), s.rank(b)))
	})
	for _, m := range news {
		if err := n.announce(ctx, lease, s.moment(m), s.checkpoint(string(m.Kind)), m.At); err != nil {
			return err
		}
	}
	return nil
}

// announceStall announces the start or the end of a stall, which is known by its last progress.
func (n *Notifier) announceStall(ctx context.Context, lease *store.Lease, s subject, watch stall.Watch, now time.Time) error {
	checkpoint := s.checkpoint("stalled")
	told, err := n.Store.Checkpoint(ctx, checkpoint)
	if err != nil {
		return err
	}
	switch known := told.Equal(watch.Since.Truncate(time.Millisecond)); {
	case known:
		return nil
	case watch.Stalled(now):
		return n.announce(ctx, lease, s.stalled(watch, now), checkpoint, watch.Since)
	case !told.IsZero():
		return n.announce(ctx, lease, s.unstalled(), checkpoint, time.Time{})
	default:
		return nil
	}
}

// announce sends a text or gives it up, and then moves a checkpoint past it.
func (n *Notifier) announce(ctx context.Context, lease *store.Lease, text, checkpoint string, to time.Time) error {
	if err := lease.Held(); err != nil {
		return err
	}
	err := n.webhook.send(ctx, text)
	if err != nil && ctx.Err() != nil {
		return ctx.Err() // whoever works the lane next sends it
	}
	if err != nil {
		n.Log.Error("gave up an announcement; check SUBMIT_QUEUE_NOTIFY_URL", "text", text, "error", err)
	}
	if n.Observe != nil {
		n.Observe(err)
	}
	if err := n.Store.SetCheckpoint(context.WithoutCancel(ctx), checkpoint, to); err != nil {
		return fmt.Errorf("note an announcement: %w", err)
	}
	return nil
}
