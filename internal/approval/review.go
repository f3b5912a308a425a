package approval

import (
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// CountsReviews reports whether a review may approve the pull request, or stand behind its lgtm.
func CountsReviews(pr *state.Pull, rules config.Rules) bool {
	return rules.Admission.ByReviews() || rules.Commands.ReviewIsLGTM && len(pr.Approvals.For(queue.LabelLGTM)) > 0
}

// SetReviews keeps the verdicts of those with write access, and ends an approval whose review was dismissed.
func (p Pull) SetReviews(all []queue.Review, vetting queue.Vetting, facts *state.Facts) error {
	var reviews []queue.Review
	for _, review := range all {
		if review.State == queue.ReviewCommented {
			continue
		}
		role, err := facts.Role(p.Conditions.Rules, review.By)
		if err != nil {
			return err
		}
		if role >= queue.RoleWrite {
			reviews = append(reviews, review)
		}
	}
	p.Reviews, p.Vetting = reviews, vetting
	if p.Conditions.Rules.Admission.ByReviews() {
		return p.syncReviews(all, facts)
	}
	if CountsReviews(p.Pull, p.Conditions.Rules) {
		p.Revoke("", func(a queue.Approval) bool {
			return a.Backs(queue.LabelLGTM) && slices.ContainsFunc(reviews, func(r queue.Review) bool {
				return r.State == queue.ReviewDismissed && r.By.Is(a.By) && r.At.Equal(a.At)
			})
		})
	}
	return nil
}

// CheckRoles learns the author's role where they may count as an owner. If the roles are stale, it also
// withdraws the approvals and the request of people who have lost write access.
func (p Pull) CheckRoles(facts *state.Facts) error {
	if !p.owners.Empty() && (p.Stale.Roles || p.AuthorRole == queue.RoleNone) {
		role, err := facts.Role(p.Conditions.Rules, p.Author)
		if err != nil {
			return err
		}
		p.AuthorRole = max(role, queue.RoleRead)
	}
	if !p.Stale.Roles {
		return nil
	}
	people := p.Approvals.Without(func(a queue.Approval) bool { return a.Backs(queue.ApprovalByRequest) }).People()
	if p.Request != nil {
		people = append(people, p.Request.By)
	}
	for _, person := range people {
		role, err := facts.Role(p.Conditions.Rules, person)
		if err != nil {
			return err
		}
		if role < queue.RoleWrite {
			p.Revoke(queue.LapseAccess, func(a queue.Approval) bool { return a.By.Is(person) })
			if p.Request != nil && p.Request.By.Is(person) {
				p.Request, p.RequestLapse = nil, queue.LapseAccess
			}
		}
	}
	p.Stale.Roles = false
	return nil
}
