package reconcile

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/landed"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// recallLandings searches a move of the branch for fast-forwards of ours that the records lack, as
// after a restore from a backup. Until it reports true, the queue could land something twice.
func (p *pass) recallLandings(ctx context.Context, q *branch) (done bool, err error) {
	pulls := slices.DeleteFunc(p.allPulls(), func(pr *pull) bool { return !pr.MayHaveLanded(q.Branch) || p.isLanding(pr) })
	if slices.ContainsFunc(pulls, func(pr *pull) bool { return !pr.Live() }) { // the queue may be idle, and its tip unread
		if err := p.readTip(ctx, q); err != nil {
			return false, err
		}
	}
	if q.MovedFrom == "" || q.Tip == "" || len(pulls) == 0 && !p.ledger.Stale.Pulls {
		q.MovedFrom = ""
		return true, nil
	}
	pushed, err := landed.PushedBy(ctx, p.mirror, p.bot, q.MovedFrom, q.Tip)
	if err != nil {
		return false, fmt.Errorf("search the history of %s: %w", q.Branch, err)
	}
	if !pushed.Empty() {
		if p.ledger.Stale.Pulls || slices.ContainsFunc(pulls, func(pr *pull) bool { return pr.Stale.Pull && pr.Failures < maxReadFailures }) {
			p.wakeAt(time.Now().Add(time.Second))
			return false, nil
		}
		if err := p.recall(ctx, pushed, pulls); err != nil {
			return false, fmt.Errorf("search the history of %s: %w", q.Branch, err)
		}
	}
	q.MovedFrom = ""
	return true, nil
}

func (p *pass) recall(ctx context.Context, pushed landed.Pushed, pulls []*pull) error {
	heads := make([]queue.Member, len(pulls))
	for i, pr := range pulls {
		heads[i] = queue.Member{PR: pr.Number, Head: pr.Head}
	}
	landings, err := pushed.Landings(ctx, heads)
	for _, pr := range pulls {
		if l, ok := landings[pr.Number]; ok {
			pr.Recall(l, config.LandingFastForward, time.Now())
			// The receipt's own key, and Tried, keep this from being posted beside the receipt.
			pr.Outbox = append(pr.Outbox, state.Write{Kind: state.WriteComment, Key: "merged-" + string(l.After), Text: message.RecalledComment(l.After), Tried: true})
			p.restack(pr)
		}
	}
	return err
}
