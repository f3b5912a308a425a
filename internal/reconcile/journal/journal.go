// Package journal stands between the pure decisions and the store: it gives them the time, and
// stores the records together with their effects.
package journal

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/inbox"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// Options are what a Journal works with.
type Options struct {
	Lease *store.Lease
	Repo  *state.Repo
	Inbox *inbox.Inbox
	Log   *slog.Logger
	// Address turns requests into deliveries for the picks' lane.
	Address func([]state.PickRequest) []store.Delivery
	// Observe, if set, hears of each moment of history once it is stored.
	Observe func(queue.Repository, state.Moment)
	// Troubled hears at once of a trouble that has just begun.
	Troubled func(state.Trouble)
}

// Journal holds what one pass has decided and not yet stored, and the failures that it went on past.
type Journal struct {
	o    Options
	fx   state.Effects
	errs []error
}

// New returns an empty journal.
func New(o Options) *Journal {
	o.Repo.ToldPublishNews() // by the save that stored these records
	return &Journal{o: o}
}

// Effects returns the pass's effects, for a decision that is made now.
func (j *Journal) Effects() *state.Effects {
	j.fx.Now = time.Now()
	return &j.fx
}

// Note keeps an error for the end of the pass, and reports whether there was none. A call that has
// to wait for the budget has not failed: it only sets the time of the next pass.
func (j *Journal) Note(err error) bool {
	if wait, only := github.WaitOf(err); only {
		j.Effects().Defer(wait.Worth, wait.Until)
	} else if err != nil {
		j.errs = append(j.errs, err)
		if ledger := j.o.Repo.Ledger; ledger.Trouble == nil {
			ledger.Trouble = &state.Trouble{Since: time.Now(), Cause: err.Error()}
			j.o.Troubled(*ledger.Trouble)
		}
	}
	return err == nil
}

// Failures returns the errors that have been noted, in order.
func (j *Journal) Failures() []error { return j.errs }

// Save stores every record, with the events that they have taken in, in one transaction. It also
// checks that the repository is still ours, so a write to GitHub may follow.
func (j *Journal) Save(ctx context.Context) error { return j.save(ctx, nil) }

// A Gate is [state.MayPush] or [state.MayLand].
type Gate func(*state.Branch, *state.Candidate, time.Time) *state.Refusal

// Intend stores the intent to push or land candidates, if each passes the gate and no stop waits
// unread in the inbox. That check and the save are one transaction, so a stop is either stored before
// it and wins, or comes too late. The caller acts at once, with no other call in between.
func (j *Journal) Intend(ctx context.Context, gate Gate, b *state.Branch, candidates ...*state.Candidate) (*state.Refusal, error) {
	for _, c := range candidates {
		if refusal := gate(b, c, time.Now()); refusal != nil {
			return refusal, nil
		}
	}
	err := j.save(ctx, func(waiting []store.Event) bool {
		events, _ := store.Decode(waiting) // one that cannot be read says nothing, and the next pass drops it
		return slices.ContainsFunc(candidates, func(c *state.Candidate) bool { return j.o.Inbox.HasStop(events, b, c) })
	})
	if errors.Is(err, store.ErrVetoed) {
		return &state.Refusal{Cause: state.CauseStopWaiting}, nil
	}
	return nil, err
}

func (j *Journal) save(ctx context.Context, veto func([]store.Event) bool) error {
	repo, moments := j.o.Repo, j.fx.Moments
	send := j.o.Address(j.fx.Picks)
	if repo.HasPublishNews() {
		send = append(send, store.Delivery{Lane: store.LanePublish, Repo: j.o.Lease.Repo})
	}
	err := j.o.Lease.Save(ctx, store.Edits{
		Ledger: repo.Ledger, Queues: repo.Queues, Pulls: repo.Pulls, Candidates: repo.Candidates,
		Consumed: j.fx.Consumed, Moments: moments, Send: send, Veto: veto,
	})
	if err != nil {
		return err
	}
	j.fx.Consumed, j.fx.Moments, j.fx.Picks = nil, nil, nil
	repo.ToldPublishNews()
	for _, m := range moments {
		j.o.Log.LogAttrs(ctx, slog.LevelInfo, string(m.Kind), attrs(m, repo.Candidate(m.Candidate))...)
		if j.o.Observe != nil {
			j.o.Observe(repo.Repository.Repository, m)
		}
	}
	return j.o.Lease.Err()
}

// attrs describes a moment for the log. C is its candidate, or nil.
func attrs(m state.Moment, c *state.Candidate) []slog.Attr {
	all := []slog.Attr{
		slog.String("branch", string(m.Queue)), slog.Int("pr", int(m.PR)), slog.Int64("candidate", int64(m.Candidate)),
		slog.String("actor", string(m.Actor)), slog.String("subject", m.Subject), slog.String("commit", m.Commit.Short()),
	}
	if c != nil && m.Kind == state.MomentRun {
		var fault queue.Blocker
		if c.Fault != nil {
			fault = *c.Fault
		}
		all = append(all, slog.Any("prs", c.PRs), slog.String("check", cmp.Or(append([]string{c.Failure.Name}, fault.Names...)...)))
	}
	return slices.DeleteFunc(all, func(a slog.Attr) bool { return slices.Contains([]string{"", "0", "[]"}, a.Value.String()) })
}
