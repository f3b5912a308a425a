package inbox

import (
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// RedeliveryWindow is how long GitHub keeps a delivery.
	RedeliveryWindow = 3 * 24 * time.Hour
	// maxDelivered bounds the ids of delivered comments that a ledger keeps.
	maxDelivered = 200
)

func noteDelivered(ledger *state.Ledger, e state.Event) {
	// We may be told of a repository well before we get to it, and a stop may have followed meanwhile.
	if (e.Kind == state.EventCommented || e.Kind == state.EventLabeled) && !e.Excerpt && !e.At.IsZero() && e.At.Before(ledger.Began) {
		ledger.Began, ledger.Comments.Since, ledger.LineComments.Since = e.At, time.Time{}, time.Time{}
	}
	log := &ledger.Comments
	if e.OnLine {
		log = &ledger.LineComments
	}
	if ids := log.Delivered; e.Comment != 0 && !slices.Contains(ids, e.Comment) {
		ids = append(ids, e.Comment)
		log.Delivered = ids[max(0, len(ids)-maxDelivered):]
	}
}

// Horizon is how far back a missed stop is looked for: as far as GitHub keeps deliveries, or to the
// oldest standing approval or request if that is earlier, since a stop could have ended it. It is never
// before the repository was first served, for what was said then was not meant for us.
func (in *Inbox) Horizon(now time.Time) time.Time {
	horizon := now.Add(-RedeliveryWindow)
	for _, pr := range in.repo.Pulls {
		if pr.Live() && pr.Request != nil && pr.Request.At.Before(horizon) {
			horizon = pr.Request.At
		}
		if pr.Live() && len(pr.Pushers.By) > 0 && pr.CreatedAt.Before(horizon) { // an automatic request dates from its opening
			horizon = pr.CreatedAt
		}
		for _, a := range pr.Approvals {
			if pr.Live() && a.At.Before(horizon) {
				horizon = a.At
			}
		}
	}
	return slices.MaxFunc([]time.Time{horizon.Truncate(time.Hour), in.repo.Ledger.Began.Truncate(time.Second)}, time.Time.Compare)
}

// MissedStops gives the part of a post that stops a landing or lifts a stop, for a post whose delivery
// has not come. Other commands wait for their deliveries, which alone show what its author wrote.
func (in *Inbox) MissedStops(post state.Event, edited bool) (excerpt state.Event, found bool) {
	written := command.Parse(post.Body)
	var lines []string
	for _, c := range written {
		// Someone else may have made the edit, so take only what any writer could say, and what lifts nothing.
		if c.ConcernsStops() && (!edited || c.Stops() && c.Name != command.NameFreeze) {
			lines = append(lines, c.Line)
		}
	}
	if post.ReviewState != queue.ReviewChangesRequested {
		post.ReviewState = "" // an approval waits for its delivery
	}
	post.Body, post.Excerpt = strings.Join(lines, "\n"), edited || len(lines) < len(written)
	return post, (len(lines) > 0 || post.ReviewState != "") && !post.Actor.Is(in.facts.Bot)
}
