package reconcile

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// maxDelivered bounds the ids of delivered comments that a ledger keeps.
const maxDelivered = 200

// brakes reports whether a command stops a landing, or lifts a stop.
func brakes(c command.Command) bool {
	switch c.Name {
	case command.NameHold, command.NameFreeze, command.NameDequeue:
		return true
	case command.NameLGTM, command.NameApprove:
		return c.Cancel
	default:
		return false
	}
}

// onlyStops reports whether a brake is safe to take from a post that someone else may have edited:
// any writer could have given it, and it lifts nothing.
func onlyStops(c command.Command) bool {
	return c.Name != command.NameFreeze && (c.Name != command.NameHold || !c.Cancel)
}

func (p *pass) noteDelivered(e event) {
	log := &p.ledger.Comments
	if e.OnLine {
		log = &p.ledger.LineComments
	}
	if ids := log.Delivered; e.Comment != 0 && !slices.Contains(ids, e.Comment) {
		ids = append(ids, e.Comment)
		log.Delivered = ids[max(0, len(ids)-maxDelivered):]
	}
}

// stopHorizon is how far back a missed stop is looked for: as far as a delivery could still be on
// its way, and to every approval that one could end, however long the server was down. What was
// said before the repository was first served was not meant for us.
func (p *pass) stopHorizon() time.Time {
	horizon := time.Now().Add(-redeliveryWindow)
	for _, pr := range p.state.Pulls {
		for _, a := range pr.Approvals {
			if pr.Live() && a.At.Before(horizon) {
				horizon = a.At
			}
		}
	}
	return slices.MaxFunc([]time.Time{horizon.Truncate(time.Hour), p.ledger.Began.Truncate(time.Second)}, time.Time.Compare)
}

// searchComments puts into the inbox each /hold and the like whose delivery has not come, since
// a landing will not wait for it. Other commands do wait for their deliveries, which alone show
// what a post's author wrote.
func (p *pass) searchComments(ctx context.Context) error {
	if err := p.searchList(ctx, &p.ledger.Comments, p.repo.CommentsSince); err != nil {
		return err
	}
	return p.searchList(ctx, &p.ledger.LineComments, p.repo.LineCommentsSince)
}

func (p *pass) searchList(ctx context.Context, log *state.Comments, list func(context.Context, time.Time) ([]github.Post, error)) error {
	since := log.Since
	if horizon := p.stopHorizon(); since.Before(horizon) {
		since = horizon
	}
	comments, err := list(ctx, since)
	if err != nil {
		return fmt.Errorf("list the recent comments: %w", err)
	}
	for _, comment := range comments {
		if comment.At.After(since) {
			since = comment.At
		}
		if slices.Contains(log.Delivered, comment.Comment) {
			continue
		}
		if err := p.receiveStops(ctx, comment); err != nil {
			return err
		}
	}
	log.Since = since
	return nil
}

// searchReviews does the same for one pull request's reviews, which no list of comments has.
func (p *pass) searchReviews(ctx context.Context, _ *branch, pr *pull) error {
	if !pr.Stale.Stops {
		return nil
	}
	reviews, err := p.repo.ReviewPosts(ctx, pr.Number)
	if err != nil {
		return err
	}
	for _, review := range reviews {
		if slices.Contains(pr.Heard, postKey(review.Event)) || review.At.Before(p.stopHorizon()) {
			continue
		}
		if err := p.receiveStops(ctx, review); err != nil {
			return err
		}
	}
	pr.Stale.Stops = false
	return nil
}

// receiveStops stores the part of a post that stops a landing or lifts a stop, if any.
func (p *pass) receiveStops(ctx context.Context, post github.Post) error {
	written := command.Parse(post.Body)
	var lines []string
	for _, c := range written {
		if brakes(c) && (!post.Edited || onlyStops(c)) {
			lines = append(lines, c.Line)
		}
	}
	if post.ReviewState != queue.ReviewChangesRequested {
		post.ReviewState = "" // an approval waits for its delivery
	}
	if len(lines) == 0 && post.ReviewState == "" || post.Actor.Is(p.bot) {
		return nil
	}
	post.Body = strings.Join(lines, "\n")
	payload, err := json.Marshal(event{Event: post.Event, Excerpt: post.Edited || len(lines) < len(written)})
	if err != nil {
		return err
	}
	id := store.DeliveryID(postKey(post.Event))
	stored, err := p.Store.Receive(ctx, store.Delivery{ID: id, Lane: store.LaneQueue, Repo: p.lease.Repo, Payload: payload})
	if err != nil || stored == 0 {
		return err
	}
	return p.readInbox(ctx)
}
