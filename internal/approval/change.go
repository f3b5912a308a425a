package approval

import (
	"slices"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// SetChange takes in what git says that the head would bring to its branch. One head brings more
// than it did only if the branch has lost commits, which its reviewers never saw in its diff. Their
// approvals end in this same step, so the gate never meets them beside the larger change.
func (p Pull) SetChange(change queue.Change) {
	was := p.Change
	p.Change, p.Stale.Change = change, false
	switch {
	case was.Head == "":
	case was.Head != change.Head:
		if !change.Conflicted() {
			p.SetLabel(queue.LabelNeedsRebase, false)
		}
	case was.Tip == "", p.Parent != 0: // its diff is against another base
	case !queue.Carries(change.Commits, was.Commits, nil):
		p.EndAll(queue.LapseRewound)
	}
}

// EndAll ends every approval that has been given so far, also those whose deliveries have yet to come.
func (p Pull) EndAll(lapse queue.Lapse) {
	until := state.Timestamp{At: p.fx.Now}
	if p.UpdatedAt.After(until.At) { // GitHub's clock is ahead of ours
		until.At = p.UpdatedAt
	}
	required := p.Conditions.Required()
	for _, label := range required {
		p.Supersede(state.TopicTake(label, ""), until)
	}
	if p.Conditions.Rules.Admission.ByReviews() {
		p.Supersede(state.TopicTake(queue.ApprovalByReview, ""), until)
	}
	if len(p.Approvals.For(queue.ApprovalByRequest)) > 0 { // the request would only approve it again
		p.Supersede(state.TopicWithdraw, until)
		p.Request, p.RequestLapse, p.Dequeued = nil, lapse, true
	}
	if slices.ContainsFunc(required, p.HasLabel) {
		p.Lapse = lapse
	}
	p.Revoke(lapse, func(queue.Approval) bool { return true })
}
