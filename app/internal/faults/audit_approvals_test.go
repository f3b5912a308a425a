package faults

import (
	"slices"
	"strings"
)

// What commands give to the head that they are written on, and what they withdraw from it.
var (
	gives     = map[string][]string{"/lgtm": {"lgtm"}, "/approve": {"approved"}, "/queue": requiredLabels, "/queue alone": requiredLabels}
	withdraws = map[string][]string{"/lgtm cancel": {"lgtm"}, "/approve cancel": {"approved"}, "/dequeue": requiredLabels}
)

// grants are the acts with which someone who may approve gave a label.
func grants(all acts, label string) acts {
	return all.where(func(a act) bool {
		return slices.Contains(approvers, a.who) &&
			(a.verb == labelled && a.text == label || a.verb == commanded && slices.Contains(gives[a.text], label))
	})
}

func withdrawals(all acts, label string) acts {
	return all.byPeople().where(func(a act) bool {
		return a.verb == unlabelled && a.text == label || a.verb == commanded && slices.Contains(withdraws[a.text], label)
	})
}

// headBound lists the labels that a push or a dequeue ends. An owner's approval is for files instead.
func (b *books) headBound() []string {
	if b.hasOwners && !b.byReviews {
		return []string{"lgtm"}
	}
	return requiredLabels
}

// parentOn gives the pull request whose head a branch is, or nil.
func (b *books) parentOn(branch string) *dossier {
	return b.find(func(d *dossier) bool { return d.Head.Ref == branch })
}

// leadsTo reports whether what is based on one branch is meant for another, directly or as part of a stack.
func (b *books) leadsTo(base, branch string) bool {
	parent := b.parentOn(base)
	return base == branch || parent != nil && b.leadsTo(parent.acts[0].base, branch)
}

// approvalsFor gives the grants of a label for this head and branch, even if they were withdrawn since.
func (b *books) approvalsFor(p part, label string) acts {
	if b.byReviews {
		return b.admissions(p, label).where(b.vouches)
	}
	return grants(p.pull.acts.before(p.order), label).forHead(p.head).where(func(a act) bool { return b.leadsTo(a.base, p.branch) && b.vouches(a) })
}

// lacks names an approval that a part was never given, or is empty.
func (b *books) lacks(p part) string {
	for _, label := range b.headBound() {
		if len(b.approvalsFor(p, label)) == 0 {
			return label
		}
	}
	if b.unexcused(p) {
		return "an admin's override of its own check"
	}
	past := p.pull.acts.before(p.order)
	if b.needsReview && p.branch == "main" && len(past.of(reviewed).where(b.vouches)) == 0 {
		return "the review that the branch requires"
	}
	byOwners := grants(past, "approved")
	if b.byReviews {
		byOwners = b.admissions(p, "lgtm")
	}
	for path := range b.diff(p.before, p.after) {
		if b.hasOwners && !slices.ContainsFunc(byOwners, func(a act) bool { return a.who == b.ownerOf(path) && b.shown(a)[path] != edit{} }) {
			return "the owner's approval of " + path
		}
	}
	return ""
}

func (b *books) checkApproved(m move, p part) {
	if p.head == "" {
		b.checkContent(m, p, p.pull.acts.before(p.order))
	} else if lacked := b.lacks(p); lacked != "" {
		b.add(onlyApproved, p.pull.Number, "%s brings %.7s without %s", m, p.head, lacked)
	} else {
		b.checkContent(m, p, b.approvalsFor(p, "lgtm"))
	}
}

// checkApprovalKept allows the bot its doubts about an approval only until it has acted on it: by
// a run or, in a stack, by saying that only the parent is missing.
func (b *books) checkApprovalKept(d *dossier) {
	head := d.Head.SHA
	own := d.acts.forHead(head)
	if len(withdrawals(own, "lgtm"))+len(withdrawals(own, "approved"))+len(own.byPeople().of(retargeted)) > 0 {
		return
	}
	first := slices.IndexFunc(d.ran, func(p part) bool { return p.head == head })
	waited, undisturbed := false, b.undisturbed(d)
	for _, c := range b.chronicle.checks {
		ran := first >= 0 && b.chronicle.acts[d.ran[first].order].seen.Before(c.at)
		switch {
		case c.head != head:
		case strings.Contains(c.summary, "It needs the label") && (ran || waited):
			b.add(approvalKept, d.Number, "its approval had counted, and at %s it was said to need one", clock(c.at))
			return
		case undisturbed && strings.Contains(c.title, ": waiting for #") && !strings.Contains(c.title, ";"):
			waited = true
		}
	}
}

// undisturbed reports whether nothing below a pull request was rewritten or pushed to, which could
// change the commits that it brings.
func (b *books) undisturbed(d *dossier) bool {
	parent := b.parentOn(d.acts[0].base)
	if parent != nil {
		pushes := b.chronicle.acts.of(moved).byPeople().after(parent.acts[0].order)
		return !slices.ContainsFunc(pushes, func(a act) bool { return a.text == "refs/heads/"+parent.Head.Ref }) && b.undisturbed(parent)
	}
	base := "refs/heads/" + d.acts[0].base
	for _, u := range b.updates {
		if u.Forced && u.Ref == base && b.Contains(b.repo, d.Head.SHA, u.Old) {
			return false
		}
	}
	return true
}
