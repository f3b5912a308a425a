// Package notify announces to Slack-compatible webhooks what people must not miss: a broken branch,
// a stall, a blocked queue, an interrupted landing, a freeze and, where a team asks, an ejection.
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

	"github.com/submit-queue/submit-queue/config"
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
	// blockedFor keeps quiet about a fault that the next run, or the admin who caused it, soon mends.
	blockedFor = 5 * time.Minute
)

// Options are what a Notifier works with.
type Options struct {
	// URL is the address, if any, of the webhook that hears of every repository. It is a secret.
	URL string
	// Webhooks are those that rules may pick.
	Webhooks []config.Webhook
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
	poster poster
	// stirred holds the repositories whose lanes are to be woken.
	stirred chan queue.RepoID
}

// New returns a Notifier. It does nothing until Run is called and the store works its Lane.
func New(o Options) *Notifier {
	return &Notifier{Options: o, poster: newPoster(), stirred: make(chan queue.RepoID, 1024)}
}

func (n *Notifier) off() bool { return n.URL == "" && len(n.Webhooks) == 0 }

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
	if n.off() {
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
	if n.off() {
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
		own := rules.For(string(q.Branch))
		watch, now := stall.Of(q, live.Candidates, own), time.Now()
		for _, due := range []time.Time{watch.Deadline, q.ObstaclesSince.Add(blockedFor)} {
			if due.After(now) && (wake.IsZero() || due.Before(wake)) {
				wake = due
			}
		}
		for _, to := range n.listeners(live.Repository, own.Notify) {
			s := subject{message.Announcer{Repo: live.Repository, Branch: q.Branch, PublicURL: n.PublicURL}, to}
			err = errors.Join(err, n.announceStall(ctx, lease, s, watch, now), n.announceBlocked(ctx, lease, s, q, now), n.announceMoments(ctx, lease, s))
		}
	}
	return wake, err
}

// news returns a queue's fresh moments that are later than the last of their kind to be announced,
// oldest first.
func (n *Notifier) news(ctx context.Context, s subject) ([]state.Moment, error) {
	since, pending := map[state.MomentKind]time.Time{}, false
	for _, kind := range s.to.kinds {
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
	moments, _, err := n.Store.History(ctx, store.Excerpt{Repo: s.Repo.ID, Branch: s.Branch, Kinds: s.to.kinds, Limit: mostAtOnce})
	slices.Reverse(moments)
	return slices.DeleteFunc(moments, func(m state.Moment) bool { return m.At.Before(since[m.Kind]) }), err
}

func (n *Notifier) announceMoments(ctx context.Context, lease *store.Lease, s subject) error {
	news, err := n.news(ctx, s)
	if err != nil {
		return err
	}
	for i, m := range news {
		// A checkpoint cannot part moments of one millisecond, so it passes them only with the last.
		told := m.At
		if slices.ContainsFunc(news[i+1:], func(next state.Moment) bool { return next.Kind == m.Kind && next.At.Equal(m.At) }) {
			told = told.Add(-time.Millisecond)
		}
		if err := n.announce(ctx, lease, s.to, s.Moment(m), s.checkpoint(string(m.Kind)), told); err != nil {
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
		return n.announce(ctx, lease, s.to, s.Stalled(watch, now), checkpoint, watch.Since)
	case !told.IsZero():
		return n.announce(ctx, lease, s.to, s.Unstalled(), checkpoint, time.Time{})
	default:
		return nil
	}
}

// announceBlocked announces that a queue has had obstacles for a while, or has none left.
func (n *Notifier) announceBlocked(ctx context.Context, lease *store.Lease, s subject, q *state.Queue, now time.Time) error {
	checkpoint := s.checkpoint("blocked")
	told, err := n.Store.Checkpoint(ctx, checkpoint)
	if err != nil {
		return err
	}
	switch blocked := !q.ObstaclesSince.IsZero(); {
	case blocked && told.IsZero() && now.Sub(q.ObstaclesSince) >= blockedFor:
		return n.announce(ctx, lease, s.to, s.Blocked(q.Obstacles), checkpoint, q.ObstaclesSince)
	case !blocked && !told.IsZero():
		return n.announce(ctx, lease, s.to, s.Unblocked(), checkpoint, time.Time{})
	default:
		return nil
	}
}

// announce sends a text or gives it up, and then moves a checkpoint past it.
func (n *Notifier) announce(ctx context.Context, lease *store.Lease, to listener, text, checkpoint string, told time.Time) error {
	if err := lease.Err(); err != nil {
		return err
	}
	err := to.send(ctx, text)
	if err != nil && ctx.Err() != nil {
		return ctx.Err() // whoever works the lane next sends it
	}
	if err != nil {
		n.Log.Error("gave up an announcement; check "+to.setting(), "webhook", to.name, "text", text, "error", err)
	}
	if n.Observe != nil {
		n.Observe(err)
	}
	if err := n.Store.SetCheckpoint(context.WithoutCancel(ctx), checkpoint, told); err != nil {
		return fmt.Errorf("note an announcement: %w", err)
	}
	return nil
}

// subject is the queue that an announcement is about, with who is to hear it.
type subject struct {
	message.Announcer
	to listener
}

func (s subject) checkpoint(topic string) string {
	if s.to.name != "" {
		topic += "@" + s.to.name
	}
	return fmt.Sprintf("announced/%d/%s/%s", s.Repo.ID, topic, s.Branch)
}
