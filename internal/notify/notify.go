// Package notify announces to a Slack-compatible webhook what people must not miss: a broken branch,
// a stall, an interrupted landing and a freeze.
//
// It works in a lane of its own, so it never delays a queue, and only one replica at a time
// speaks for a repository. It reads what to say from the store, and notes there how far it has got.
package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/stall"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// Lane is the lane that [Notifier.Repository] works.
const Lane store.Lane = "notify"

const (
	// freshFor keeps a webhook that has just been set up from hearing all of history.
	freshFor = time.Hour
	// mostAtOnce bounds a backlog: of more, only the latest are announced.
	mostAtOnce = 50
)

// newsworthy are the moments to announce.
var newsworthy = []state.MomentKind{
	state.MomentInterrupted, state.MomentBroken, state.MomentRepaired, state.MomentFrozen, state.MomentUnfrozen,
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
	// stirred holds the repositories whose lanes are to be woken.
	stirred chan queue.RepoID
}

// New returns a Notifier. It does nothing until Run is called and the store works its Lane.
func New(o Options) *Notifier {
	return &Notifier{Options: o, webhook: newWebhook(o.URL), stirred: make(chan queue.RepoID, 1024)}
}

// Wake says that something has happened in a repository. It never blocks. Even what is not
// announced may end a stall, or move its deadline.
func (n *Notifier) Wake(repo queue.RepoID) {
	select {
	case n.stirred <- repo:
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
		if r.Active() {
			report(n.Store.Wake(ctx, Lane, r.ID))
		}
	}
	for {
		select {
		case repo := <-n.stirred:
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
	live, err := n.Store.Read(ctx, lease.Repo)
	if err != nil {
		return time.Time{}, err
	}
	rules, err := live.Repository.Rules()
	if err != nil {
		return time.Time{}, err
	}
	for _, q := range live.Queues {
		s := subject{Announcer: message.Announcer{Repo: live.Repository, Branch: q.Branch, PublicURL: n.PublicURL}, queue: q}
		watch, now := stall.Of(q, live.Candidates, rules.For(string(q.Branch))), time.Now()
		if watch.Deadline.After(now) && (wake.IsZero() || watch.Deadline.Before(wake)) {
			wake = watch.Deadline
		}
		err = errors.Join(err, n.announceStall(ctx, lease, s, watch, now), n.announceMoments(ctx, lease, s))
	}
	return wake, err
}

// news returns a queue's fresh moments that are later than the last of their kind to be announced,
// oldest first.
func (n *Notifier) news(ctx context.Context, s subject) ([]state.Moment, error) {
	since, pending := map[state.MomentKind]time.Time{}, false
	for _, kind := range newsworthy {
		told, err := n.Store.Checkpoint(ctx, s.checkpoint(string(kind)))
		if err != nil {
			return nil, err
		}
		since[kind] = slices.MaxFunc([]time.Time{told.Add(time.Millisecond), time.Now().Add(-freshFor)}, time.Time.Compare)
		latest, err := n.Store.Latest(ctx, store.Series{Repo: s.Repo.ID, Branch: s.Branch, Kind: kind, Since: since[kind]}, 1)
		if err != nil {
			return nil, err
		}
		pending = pending || len(latest) > 0
	}
	if !pending {
		return nil, nil
	}
	// This read costs more, but only it has all kinds in their order and as of one moment.
	moments, _, err := n.Store.History(ctx, store.Excerpt{Repo: s.Repo.ID, Branch: s.Branch, Kinds: newsworthy, Limit: mostAtOnce})
	slices.Reverse(moments)
	return slices.DeleteFunc(moments, func(m state.Moment) bool { return m.At.Before(since[m.Kind]) }), err
}

func (n *Notifier) announceMoments(ctx context.Context, lease *store.Lease, s subject) error {
	news, err := n.news(ctx, s)
	if err != nil {
		return err
	}
	for _, m := range news {
		if err := n.announce(ctx, lease, s.Moment(m), s.checkpoint(string(m.Kind)), m.At); err != nil {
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
		return n.announce(ctx, lease, s.Stalled(watch, now), checkpoint, watch.Since)
	case !told.IsZero():
		return n.announce(ctx, lease, s.Unstalled(), checkpoint, time.Time{})
	default:
		return nil
	}
}

// announce sends a text or gives it up, and then moves a checkpoint past it.
func (n *Notifier) announce(ctx context.Context, lease *store.Lease, text, checkpoint string, to time.Time) error {
	if err := lease.Err(); err != nil {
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

// subject is the queue that an announcement is about.
type subject struct {
	message.Announcer
	queue *state.Queue
}

func (s subject) checkpoint(topic string) string {
	return fmt.Sprintf("announced/%d/%s/%s", s.Repo.ID, topic, s.Branch)
}
