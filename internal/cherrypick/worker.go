// Package cherrypick opens the pull requests that carry a merged change to other branches, or undo it.
//
// It works in a lane of its own, so nothing here delays the queue. The queue's lane sends it a
// [state.PickRequest] for each request and for each change of state that concerns it. The process may die
// between any two calls: a branch's name and commit are stored before the push, a branch is only
// ever created, and a pull request or a comment is looked for before it is made again.
package cherrypick

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/landed"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/outbox"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// With these, a step that keeps failing is given up after about an hour.
const (
	maxFailures = 17
	firstPause  = 250 * time.Millisecond
	maxPause    = 10 * time.Minute
)

// Worker makes picks and reverts.
type Worker struct {
	GitHub  *github.App
	Mirrors *git.Mirrors
	Log     *slog.Logger
	DryRun  bool
}

// A pass is one run over one repository's picks.
type pass struct {
	app     *github.App
	lease   *store.Lease
	repo    *github.Repo
	mirror  *git.Mirror
	outbox  *outbox.Outbox
	log     *slog.Logger
	records []*state.Picks
	// heard holds when each request that this pass took in was received.
	heard []time.Time
	// unsaved holds what the next save writes beside a record.
	unsaved store.Edits
	wake    time.Time
}

// Repository makes one pass over the leased repository. It is the worker of store.LanePicks.
func (w Worker) Repository(ctx context.Context, lease *store.Lease) (time.Time, error) {
	repository, records, err := lease.LoadPicks(ctx)
	if err != nil {
		return time.Time{}, err
	}
	ctx = github.WithWorth(ctx, github.WorthAnswer)
	repo := w.GitHub.Repo(repository)
	mirror := w.Mirrors.Open(git.NameOf(repository.ID), git.RemoteOf(repo))
	log := w.Log.With("repository", repository.FullName())
	p := &pass{
		app: w.GitHub, lease: lease, repo: repo, mirror: mirror, records: records, log: log,
		outbox: outbox.New(lease, repo, mirror, log, w.DryRun),
	}
	// In a dry run, picks that were asked for earlier wait instead of using up their attempts.
	if err := p.readInbox(ctx); err != nil || p.outbox.DryRun() {
		return time.Time{}, err
	}
	for _, picks := range p.records {
		if err := p.advance(ctx, picks); err != nil {
			return time.Time{}, fmt.Errorf("%s: the picks of %s: %w", repository.FullName(), picks.Source.Number, err)
		}
	}
	return p.wake, nil
}

func (p *pass) readInbox(ctx context.Context) error {
	events, err := p.lease.Events(ctx)
	if err != nil {
		return err
	}
	var consumed []store.EventID
	for _, stored := range events {
		var e state.PickRequest
		if err := json.Unmarshal(stored.Payload, &e); err != nil {
			p.log.Error("dropping an unreadable event", "delivery", stored.Delivery, "error", err)
		} else if err := p.take(ctx, e, stored.Received); err != nil {
			return err
		}
		consumed, p.heard = append(consumed, stored.ID), append(p.heard, stored.Received)
	}
	return p.lease.Save(ctx, store.Edits{Picks: p.records, Consumed: consumed})
}

// take applies an event to both records that it may concern, since a pick can be picked in turn.
func (p *pass) take(ctx context.Context, e state.PickRequest, at time.Time) error {
	own, err := p.record(ctx, e.Pull.Number)
	if err != nil {
		return err
	}
	if own == nil && (e.Kind == state.RequestPick || e.Kind == state.RequestRevert) {
		own = &state.Picks{}
		p.records = append(p.records, own)
	}
	if own != nil {
		own.Hear(e, at)
	}
	if source := state.PickSourceOf(e.HeadBranch); source != 0 {
		parent, err := p.record(ctx, source)
		if parent == nil {
			return err
		}
		parent.Follow(e)
	}
	return nil
}

// record brings a source's record into the pass. It returns nil if there is none.
func (p *pass) record(ctx context.Context, source queue.Number) (*state.Picks, error) {
	if i := slices.IndexFunc(p.records, func(r *state.Picks) bool { return r.Source.Number == source }); i >= 0 {
		return p.records[i], nil
	}
	picks, err := p.lease.PicksOf(ctx, source)
	if picks == nil || err != nil {
		return nil, err
	}
	picks.Settled = false
	p.records = append(p.records, picks)
	return picks, nil
}

// advance takes each target as far as it will go, and then tells of them all.
func (p *pass) advance(ctx context.Context, picks *state.Picks) error {
	log := p.log.With("pr", int(picks.Source.Number))
	if doubted := p.doubted(picks); len(doubted) > 0 {
		// If the comment stays unreadable, the record is all that there is to go by.
		_ = p.attempt(ctx, log, &picks.Comment.Retry, func() error { return p.catchUp(ctx, picks, doubted) })
		if !picks.Comment.Retry.At.IsZero() || ctx.Err() != nil {
			return p.save(ctx, picks)
		}
	}
	for _, pick := range picks.Targets {
		step := p.fulfil
		if pick.State == state.PickCancelling {
			step = p.withdraw
		} else if pick.State != state.PickAsked {
			continue
		}
		log := log.With("branch", pick.Branch, "revert", pick.Revert)
		if cause := p.attempt(ctx, log, &pick.Retry, func() error { return step(ctx, picks, pick) }); cause != nil {
			fail(pick, cause)
		}
		if err := p.save(ctx, picks); err != nil {
			return err
		}
		if pick.Retry.At.IsZero() {
			log.Info("pick", "state", pick.State, "pick_pr", int(pick.PR))
		}
	}
	text := message.PicksComment(picks)
	if text != picks.Comment.Text {
		if p.attempt(ctx, log, &picks.Comment.Retry, func() error { return p.comment(ctx, picks, text) }) != nil {
			picks.Comment.Text = text // there is nowhere left to say so but the log
		}
	}
	picks.Settled = text == picks.Comment.Text && len(picks.Outstanding()) == 0
	return p.save(ctx, picks)
}

func fail(pick *state.Pick, cause error) {
	pick.State, pick.Cause = state.PickFailed, cause.Error()
	if !permanent(cause) { // its text is for the operator, and may name their machines
		pick.Cause = message.PickGivenUp
	}
	if pick.PR != 0 { // it could not be closed
		pick.State = state.PickOpen
	}
}

// attempt runs a step if it is due, and plans another try if it fails. It returns an error only
// when it gives up.
func (p *pass) attempt(ctx context.Context, log *slog.Logger, retry *state.PickRetry, step func() error) error {
	if !time.Now().Before(retry.At) {
		err := step()
		if ctx.Err() != nil {
			return nil //nolint:nilerr // a shutdown is no failure of the step, and the next save ends the pass
		}
		next, again := afterAttempt(*retry, err, time.Now())
		*retry = next
		if err != nil && !github.Deferred(err) {
			log.Warn("a step of a pick failed", "error", err, "again", again)
		}
		if !again {
			return err
		}
	}
	if p.wake.IsZero() || retry.At.Before(p.wake) {
		p.wake = retry.At
	}
	return nil
}

// afterAttempt says whether and when to try a step again.
func afterAttempt(retry state.PickRetry, err error, now time.Time) (next state.PickRetry, again bool) {
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		return state.PickRetry{Failures: retry.Failures, At: limit.Until}, true
	}
	if err == nil || permanent(err) || retry.Failures+1 >= maxFailures {
		return state.PickRetry{}, false
	}
	return state.PickRetry{Failures: retry.Failures + 1, At: now.Add(min(firstPause<<retry.Failures, maxPause))}, true
}

func permanent(err error) bool {
	_, byAPI := errors.AsType[*github.RefusedError](err)
	_, byGit := errors.AsType[*git.RefusedError](err)
	return byAPI || byGit || errors.Is(err, git.ErrInvalid) || errors.Is(err, landed.ErrUntraceable) || errors.Is(err, errNoName)
}

func (p *pass) save(ctx context.Context, picks *state.Picks) error {
	change := p.unsaved
	change.Picks = []*state.Picks{picks}
	if err := p.lease.Save(ctx, change); err != nil {
		return err
	}
	p.unsaved = store.Edits{}
	return ctx.Err()
}
