package approval

import (
	"cmp"
	"slices"

	"github.com/submit-queue/submit-queue/queue"
)

// Updated gives the heads that people approved before an update, where the rules keep an approval
// through one that changes nothing. Git must compare each with the present head, for [Pull.Keep].
func (p Pull) Updated() (approved []queue.SHA) {
	for _, a := range p.Approvals {
		if p.mayKeep(a) && !slices.Contains(approved, seen(a)) {
			approved = append(approved, seen(a))
		}
	}
	return approved
}

// AwaitsUpdate reports whether approvals may yet be kept, once git has inspected the new head.
func (p Pull) AwaitsUpdate() bool { return p.Change.Head != p.Head && len(p.Updated()) > 0 }

// Keep moves the approvals of an earlier head to the present one, which brings the same change.
func (p Pull) Keep(approved queue.SHA) {
	p.Approvals = slices.Clone(p.Approvals)
	for i, a := range p.Approvals {
		if !p.mayKeep(a) || seen(a) != approved {
			continue
		}
		if p.Request != nil && p.Request.Head == a.Head {
			p.Request.Head = p.Head
		}
		a.Head, a.Seen, a.Kept = p.Head, approved, p.fx.Now
		p.Approvals[i] = a
	}
	p.Cover()
}

// EndKept ends the approvals that were kept through an update, which has turned out to change
// something on the branch as it is now.
func (p Pull) EndKept() {
	// A request on a fork may have come through the update only with them.
	if r := p.Request; r != nil && p.Fork && slices.ContainsFunc(p.Approvals, func(a queue.Approval) bool { return a.Kept.After(r.At) }) {
		p.Request, p.RequestLapse = nil, queue.LapsePushed
	}
	p.Revoke(queue.LapsePushed, func(a queue.Approval) bool { return a.Seen != "" })
}

func (p Pull) mayKeep(a queue.Approval) bool {
	return p.Conditions.Rules.Admission.KeepsApproval() && a.Head != p.Head && a.Base == p.Base && !p.Outlives(a.Label)
}

// seen gives the head that an approver saw.
func seen(a queue.Approval) queue.SHA { return cmp.Or(a.Seen, a.Head) }
