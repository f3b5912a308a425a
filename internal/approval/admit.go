package approval

import (
	"slices"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Where reviews admit, GitHub's list of reviews says whose approval stands. Which head and base it is for
// comes from our record: the list names no base, and after a rebase it names a head that the reviewer never saw.

// HearReview records an approving review from its delivery, which names the head and the base as they
// were. It may return a [state.Need].
func (p Pull) HearReview(e state.Event, facts *state.Facts) error {
	review := queue.Review{By: e.Actor, State: e.ReviewState, Head: e.Head, At: e.At}
	if !p.Conditions.Rules.Admission.ByReviews() || review.State != queue.ReviewApproved && review.State != queue.ReviewChangesRequested {
		return nil
	}
	writer, owner, err := p.reviewer(review.By, facts)
	if !writer && !owner {
		return err
	}
	p.Follow()
	known := slices.ContainsFunc(p.Approvals, func(a queue.Approval) bool { return a.Records(review) && seen(a) == e.Head })
	// A list that is still to be read may be older than this review. Reading it ends what it overrules.
	if a := approvalOf(review, e.Base, owner); !known && p.mayCount(review) && (p.Stale.Reviews || !p.overruled(a)) {
		p.Approve(a, e.Received)
	}
	return nil
}

// syncReviews makes the approvals agree with the reviews that have just been read. All has those of
// people without write access too.
func (p Pull) syncReviews(all []queue.Review, facts *state.Facts) error {
	p.Withdraw(queue.LapseAccess, func(a queue.Approval) bool {
		return slices.ContainsFunc(all, a.Records) && !slices.ContainsFunc(slices.Concat(p.Reviews, p.OwnerReviews), a.Records)
	})
	p.Withdraw("", p.overruled)
	for _, review := range p.verdicts() {
		recorded := slices.ContainsFunc(p.Approvals, func(a queue.Approval) bool { return a.Records(review) })
		delivered := slices.ContainsFunc(p.Unheard, func(e state.Event) bool {
			return e.ReviewState == queue.ReviewApproved && e.Actor.Is(review.By) && e.At.Equal(review.At)
		})
		if recorded || delivered || review.Head != p.Head || !p.mayCount(review) {
			continue
		}
		log, err := facts.Log(p.Number)
		if err != nil {
			return err
		}
		rewritten := slices.ContainsFunc(log, func(a queue.Activity) bool {
			return (a.Kind == queue.ActivityForcePushed || a.Kind == queue.ActivityRetargeted) && !a.At.Before(review.At)
		})
		if !rewritten && p.Sightings.Saw(&p.Record, log, review.At) != queue.WitnessNo {
			p.Approve(approvalOf(review, p.Base, slices.Contains(p.OwnerReviews, review)), review.At)
		}
	}
	return nil
}

func (p Pull) mayCount(review queue.Review) bool {
	return review.State == queue.ReviewApproved && !review.By.Is(p.Author) && review.At.After(p.LastTaken(queue.ApprovalByReview, review.By))
}

// overruled reports whether an approval's review has been dismissed, or replaced by a later one.
func (p Pull) overruled(a queue.Approval) bool {
	return a.Backs(queue.ApprovalByReview) && slices.ContainsFunc(p.verdicts(), func(last queue.Review) bool {
		return last.By.Is(a.By) && (last.At.After(a.At) || a.Records(last) && last.State != queue.ReviewApproved)
	})
}

// verdicts gives the last review of each writer and each owner.
func (p Pull) verdicts() []queue.Review {
	both := queue.Record{PullRequest: p.PullRequest, Reviews: slices.Concat(p.Reviews, p.OwnerReviews)}
	return both.Verdicts()
}

func approvalOf(review queue.Review, base queue.Branch, asOwner bool) queue.Approval {
	return queue.Approval{Label: queue.ApprovalByReview, Head: review.Head, Base: base, By: review.By, At: review.At, AsOwner: asOwner}
}

// DropForeign forgets the approvals that date from the other way of admission.
func (p Pull) DropForeign() {
	p.Withdraw("", func(a queue.Approval) bool {
		ofReviews := a.Backs(queue.ApprovalByReview) || a.Backs(queue.ApprovalByRequest)
		return ofReviews != p.Conditions.Rules.Admission.ByReviews() && !p.Conditions.Requires(a.Label)
	})
}
