package outbox

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Compare orders pull requests by the dearest write that each is owed. Of two that are worth the same,
// one that has no check yet goes first.
func Compare(a, b *state.Pull) int {
	worth := func(pr *state.Pull) github.Worth { return max(worthOfCheck(pr), worthOfWrites(pr)) }
	checks := func(pr *state.Pull) queue.CheckRunID { return min(pr.Report.ID, 1) }
	return cmp.Or(cmp.Compare(worth(b), worth(a)), cmp.Compare(checks(a), checks(b)))
}

// Waits reports whether a write of this worth would have to wait for the budget, as an earlier one has.
func (o *Outbox) Waits(worth github.Worth) bool {
	return slices.ContainsFunc(o.waiting, func(dearer github.Worth) bool { return worth <= dearer })
}

// spend is do for a write of a given worth.
func (o *Outbox) spend(ctx context.Context, worth github.Worth, write func(context.Context) error) error {
	ctx = github.WithWorth(ctx, worth)
	err := o.do(func() error {
		if err := o.github.MayWrite(ctx); err != nil { // before the attempt is stored, which would put it in doubt
			return err
		}
		return write(ctx)
	})
	if github.Deferred(err) {
		o.waiting = append(o.waiting, worth)
	}
	return err
}

func worthOfCheck(pr *state.Pull) github.Worth {
	switch r := pr.Report; {
	case pr.Live() && (r.Overshadowed || r.Head == pr.Head && r.Completed && pr.Ejected == nil):
		return github.WorthLanding // it may show a success, with which it could be merged by hand
	case pr.Followed(), pr.Receipt != nil:
		return github.WorthAnswer
	default:
		return github.WorthIdle
	}
}

// worthOfWrites gives all of a record's writes one worth, since they are made in order.
func worthOfWrites(pr *state.Pull) github.Worth {
	worth := github.WorthIdle
	for _, w := range pr.Outbox {
		switch {
		case w.Kind == state.WriteLabel && w.Text == queue.LabelHold, w.Key == state.KeyTooLate, w.Key == state.KeyStrayed:
			return github.WorthLanding
		case w.Kind == state.WriteRetarget, w.Kind == state.WriteMilestone:
			worth = github.WorthCandidate
		case pr.Followed() || !unasked(w):
			worth = max(worth, github.WorthAnswer)
		}
	}
	return worth
}

// unasked reports whether a write is of a label that we keep true by ourselves.
func unasked(w state.Write) bool {
	return w.Labels() && (w.Text == queue.LabelNeedsRebase || strings.Contains(w.Text, releasenotes.LabelNote))
}
