package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/landed"
	"github.com/submit-queue/submit-queue/internal/landing"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Recall searches a move of the branch for fast-forwards of ours that the records of these pull
// requests lack, as after a restore from a backup. Until it reports true, one could land twice.
func (in *Inspector) Recall(ctx context.Context, b *state.Branch, pulls []*state.Pull, fx *state.Effects) (done bool, err error) {
	unlisted := in.repo.Ledger.Stale.Pulls
	if b.MovedFrom == "" || b.Tip == "" || len(pulls) == 0 && !unlisted {
		b.MovedFrom = ""
		return true, nil
	}
	pushed, err := landed.PushedBy(ctx, in.mirror, in.facts.Bot, b.MovedFrom, b.Tip)
	if err != nil {
		return false, err
	}
	if pushed.Empty() {
		b.MovedFrom = ""
		return true, nil
	}
	if unlisted || slices.ContainsFunc(pulls, func(pr *state.Pull) bool { return pr.Stale.Pull && pr.Failures < state.MaxReadFailures }) {
		fx.WakeAt(fx.Now.Add(time.Second))
		return false, nil
	}
	heads := make([]queue.Member, len(pulls))
	for i, pr := range pulls {
		heads[i] = pr.Member()
	}
	landings, err := pushed.Landings(ctx, heads)
	if err != nil {
		return false, err
	}
	for _, pr := range pulls {
		if l, ok := landings[pr.Number]; ok {
			landing.Recall(in.repo, pr, l, config.LandingFastForward, fx.Now)
			// The receipt's own key, and Tried, keep this from being posted beside the receipt.
			pr.Owe(state.Write{Kind: state.WriteComment, Key: "merged-" + string(l.After), Text: message.RecalledComment(l.After), Tried: true})
		}
	}
	b.MovedFrom = ""
	return true, nil
}
