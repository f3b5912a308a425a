package approval

import (
	"slices"

	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Named gives what OWNERS makes someone to the change, where the rules let that stand in for write access.
func (p Pull) Named(login queue.Login) owners.Standing {
	if p.Conditions.Rules.Owners.NeedWrite {
		return owners.StandingNone
	}
	return p.owners.Standing(login, filesToApprove(p.Pull))
}

// Standing is [Pull.Named] for an insider. Anyone else has none, since a stranger can register a login
// that an owner has given up. It may return a [state.Need].
func (p Pull) Standing(login queue.Login, facts *state.Facts) (owners.Standing, error) {
	named := p.Named(login)
	if named == owners.StandingNone {
		return named, nil
	}
	if insider, err := facts.Insider(login); !insider {
		return owners.StandingNone, err
	}
	return named, nil
}

// ApprovedAsOwner reports whether someone without write access has an approval that they could withdraw.
func ApprovedAsOwner(pr *state.Pull, login queue.Login) bool {
	return slices.ContainsFunc(pr.Approvals, func(a queue.Approval) bool { return a.AsOwner && a.By.Is(login) })
}

// suffices reports whether a standing lets someone without write access give an approval.
func suffices(standing owners.Standing, a queue.Approval) bool {
	if a.Backs(queue.LabelLGTM) {
		return standing >= owners.StandingReviewer
	}
	return standing == owners.StandingApprover && (a.Backs(queue.LabelApproved) || a.Backs(queue.ApprovalByReview))
}

// endUnnamed ends the approvals that OWNERS or the rules no longer allow without write access.
func (p Pull) endUnnamed() {
	unnamed := func(a queue.Approval) bool { return a.AsOwner && !suffices(p.Named(a.By), a) }
	p.Revoke(queue.LapsePushed, func(a queue.Approval) bool { return a.Head != p.Head && unnamed(a) })
	p.Revoke(queue.LapseAccess, unnamed)
}

// demote leaves someone who lacks write access only the approvals that they may give as an owner.
func (p Pull) demote(person queue.Login, facts *state.Facts) error {
	standing, err := p.Standing(person, facts)
	if err != nil {
		return err
	}
	theirs := func(a queue.Approval) bool { return a.By.Is(person) }
	p.Revoke(queue.LapseAccess, func(a queue.Approval) bool {
		return theirs(a) && (!suffices(standing, a) || a.Backs(queue.LabelLGTM) && person.Is(p.Author))
	})
	p.Approvals = slices.Clone(p.Approvals)
	for i, a := range p.Approvals {
		p.Approvals[i].AsOwner = a.AsOwner || theirs(a)
	}
	p.Cover()
	if p.Request != nil && p.Request.By.Is(person) {
		p.Request, p.RequestLapse = nil, queue.LapseAccess
	}
	return nil
}

// learnAuthor finds out whether the author approves the files that they own implicitly.
func (p Pull) learnAuthor(facts *state.Facts) error {
	if !p.owners.Empty() && (p.Stale.Roles || p.AuthorRole == queue.RoleNone) {
		role, err := facts.Role(p.Conditions.Rules, p.Author)
		if err != nil {
			return err
		}
		p.AuthorRole = max(role, queue.RoleRead)
	}
	switch {
	case p.AuthorRole >= queue.RoleWrite || p.Named(p.Author) != owners.StandingApprover:
		p.AuthorInsider = nil
	case p.AuthorInsider == nil || p.Stale.Roles:
		insider, err := facts.Insider(p.Author)
		if err != nil {
			return err
		}
		p.AuthorInsider = &insider
	}
	return nil
}
