package reconcile

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/command"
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

func (p *pass) noteDelivered(id queue.CommentID) {
	if ids := p.ledger.Comments.Delivered; id != 0 && !slices.Contains(ids, id) {
		ids = append(ids, id)
		p.ledger.Comments.Delivered = ids[max(0, len(ids)-maxDelivered):]
	}
}

// findMissedStops puts into the inbox each /hold and the like whose delivery has not come, since
// a landing will not wait for it. Other commands do wait for theirs: a listed comment may have
// been edited within its first second, and by somebody else.
func (p *pass) findMissedStops(ctx context.Context) error {
	log := &p.ledger.Comments
	since := log.Since
	if oldest := time.Now().Add(-redeliveryWindow).Truncate(time.Hour); since.Before(oldest) {
		since = oldest
	}
	comments, err := p.repo.CommentsSince(ctx, since)
	if err != nil {
		return p.forgo(fmt.Errorf("list the recent comments: %w", err), "list comments")
	}
	for _, comment := range comments {
		if comment.At.After(since) {
			since = comment.At
		}
		if slices.Contains(log.Delivered, comment.Comment) || comment.Actor.Is(p.bot) {
			continue
		}
		written := command.Parse(comment.Body)
		var lines []string
		for _, c := range written {
			if brakes(c) {
				lines = append(lines, c.Line)
			}
		}
		if len(lines) == 0 {
			continue
		}
		comment.Body = strings.Join(lines, "\n")
		payload, err := json.Marshal(event{Event: comment, Excerpt: len(lines) < len(written)})
		if err != nil {
			return err
		}
		id := store.DeliveryID(fmt.Sprint("comment-", comment.Comment))
		if _, err := p.Store.Receive(ctx, store.Delivery{ID: id, Lane: store.LaneQueue, Repo: p.lease.Repo, Payload: payload}); err != nil {
			return err
		}
	}
	log.Since = since
	return p.readInbox(ctx)
}
