package approval

import (
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// CountsReviews reports whether a review may approve the pull request, or stand behind its lgtm.
func CountsReviews(pr *state.Pull, rules config.Rules) bool {
	return rules.Admission.ByReviews() || rules.Commands.ReviewIsLGTM && len(pr.Approvals.For(queue.LabelLGTM)) > 0
}

// SetReviews keeps the verdicts of writers and owners, and ends an approval whose review was dismissed.
func (p Pull) SetReviews(all []queue.Review, vetting queue.Vetting, facts *state.Facts) error {
	var reviews, ofOwners []queue.Review
	for _, review := range all {
		if review.State == queue.ReviewCommented {
			continue
		}
		switch writer, owner, err := p.reviewer(review.By, facts); {
		case err != nil:
			return err
		case writer:
			reviews = append(reviews, review)
		case owner:
			ofOwners = append(ofOwners, review)
		}
	}
	p.Reviews, p.OwnerReviews, p.Vetting = reviews, ofOwners, vetting
	if p.Conditions.Rules.Admission.ByReviews() {
		return p.syncReviews(all, facts)
	}
	if CountsReviews(p.Pull, p.Conditions.Rules) {
		p.Revoke("", func(a queue.Approval) bool {
			return a.Backs(queue.LabelLGTM) && slices.ContainsFunc(all, func(r queue.Review) bool {
				return r.State == queue.ReviewDismissed && r.By.Is(a.By) && r.At.Equal(a.At)
			})
		})
	}
	return nil
}

// reviewer says whether someone's review counts as a writer's or, failing that, as an owner's approval.
func (p Pull) reviewer(login queue.Login, facts *state.Facts) (writer, owner bool, err error) {
	role, err := facts.Role(p.Conditions.Rules, login)
	if err != nil || role >= queue.RoleWrite || !p.Conditions.Rules.Admission.ByReviews() {
		return role >= queue.RoleWrite, false, err
	}
	standing, err := p.Standing(login, facts)
	return false, standing == owners.StandingApprover, err
}

// CheckRoles learns whether the author counts as an owner, and ends the approvals of those who no longer do.
// If the roles are stale, it also withdraws all else that people have lost the right to.
func (p Pull) CheckRoles(facts *state.Facts) error {
	p.endUnnamed()
	if err := p.learnAuthor(facts); err != nil || !p.Stale.Roles {
		return err
	}
	people := p.Approvals.Without(func(a queue.Approval) bool { return a.Backs(queue.ApprovalByRequest) }).People()
	if p.Request != nil {
		people = append(people, p.Request.By)
	}
	for _, person := range people {
		role, err := facts.Role(p.Conditions.Rules, person)
		if err == nil && role < queue.RoleWrite {
			err = p.demote(person, facts)
		}
		if err != nil {
			return err
		}
	}
	for _, o := range p.Overrides {
		role, err := facts.Role(p.Conditions.Rules, o.By)
		if err != nil {
			return err
		}
		if role < queue.RoleAdmin {
			p.Overrides = slices.DeleteFunc(slices.Clone(p.Overrides), func(other queue.Override) bool { return other == o })
		}
	}
	p.Stale.Roles = false
	return nil
}
