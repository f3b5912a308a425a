// Package outbox makes every write to GitHub, for the queue, picks, reverts and publishing. Each is made
// only under the lane's lease, and none in a dry run.
package outbox

import (
	"context"
	"errors"
	"log/slog"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// Outbox writes to one repository, for one run of a lane.
type Outbox struct {
	lease  *store.Lease
	github *github.Repo
	mirror *git.Mirror
	log    *slog.Logger
	dryRun bool
	// waiting holds each worth of which a write has had to wait for the budget.
	waiting []github.Worth
}

// New returns an Outbox.
func New(lease *store.Lease, repo *github.Repo, mirror *git.Mirror, log *slog.Logger, dryRun bool) *Outbox {
	return &Outbox{lease: lease, github: repo, mirror: mirror, log: log, dryRun: dryRun}
}

// DryRun reports whether every write is refused, so that there is no use in building anything.
func (o *Outbox) DryRun() bool { return o.dryRun }

// do is the one way out.
func (o *Outbox) do(write func() error) error {
	if o.dryRun {
		return github.ErrReadOnly
	}
	if err := o.lease.Err(); err != nil {
		return err
	}
	return write()
}

// doFor is do for a write that has an answer.
func doFor[T any](o *Outbox, write func() (T, error)) (answer T, err error) {
	err = o.do(func() (err error) {
		answer, err = write()
		return err
	})
	return answer, err
}

// optional gives up on something that GitHub will never allow and that the queue can do without.
func (o *Outbox) optional(what string, err error) error {
	_, byAPI := errors.AsType[*github.RefusedError](err)
	_, byGit := errors.AsType[*git.RefusedError](err)
	if byAPI || byGit {
		o.log.Warn("GitHub refused to "+what, "error", err)
		return nil
	}
	return err
}

// Address turns requests into deliveries for the picks' lane.
func (o *Outbox) Address(requests []state.PickRequest) (deliveries []store.Delivery) {
	if !o.dryRun {
		for _, request := range requests {
			deliveries = append(deliveries, store.PickDelivery(o.lease.Repo, request))
		}
	}
	return deliveries
}

// Push is [git.Mirror.Push].
func (o *Outbox) Push(ctx context.Context, updates ...git.Update) error {
	return o.do(func() error { return o.mirror.Push(ctx, updates...) })
}

// Advance is [git.Mirror.Advance].
func (o *Outbox) Advance(ctx context.Context, branch queue.Branch, from, to queue.SHA) error {
	return o.do(func() error { return o.mirror.Advance(ctx, branch, from, to) })
}

// Create is [git.Mirror.Create].
func (o *Outbox) Create(ctx context.Context, branch queue.Branch, commit queue.SHA) error {
	return o.do(func() error { return o.mirror.Create(ctx, branch, commit) })
}

// Send is [git.Mirror.Send].
func (o *Outbox) Send(ctx context.Context, ref git.Ref, object queue.SHA) error {
	return o.do(func() error { return o.mirror.Send(ctx, ref, object) })
}

// Merge is [github.Repo.Merge].
func (o *Outbox) Merge(ctx context.Context, n queue.Number, request github.MergeRequest) (queue.SHA, error) {
	return doFor(o, func() (queue.SHA, error) { return o.github.Merge(ctx, n, request) })
}

// OpenPull is [github.Repo.OpenPull].
func (o *Outbox) OpenPull(ctx context.Context, head, base queue.Branch, title, body string) (queue.PullRequest, error) {
	return doFor(o, func() (queue.PullRequest, error) { return o.github.OpenPull(ctx, head, base, title, body) })
}

// Close is [github.Repo.Close].
func (o *Outbox) Close(ctx context.Context, n queue.Number) error {
	return o.do(func() error { return o.github.Close(ctx, n) })
}

// Comment is [github.Repo.Comment].
func (o *Outbox) Comment(ctx context.Context, n queue.Number, text string) (queue.CommentID, error) {
	return doFor(o, func() (queue.CommentID, error) { return o.github.Comment(ctx, n, text) })
}

// EditComment is [github.Repo.EditComment].
func (o *Outbox) EditComment(ctx context.Context, id queue.CommentID, text string) error {
	return o.do(func() error { return o.github.EditComment(ctx, id, text) })
}

// savePull stores one record, before a write that must not be repeated blindly.
func (o *Outbox) savePull(ctx context.Context, pr *state.Pull) error {
	if err := o.lease.Save(ctx, store.Edits{Pulls: []*state.Pull{pr}}); err != nil {
		return err
	}
	return o.lease.Err()
}
