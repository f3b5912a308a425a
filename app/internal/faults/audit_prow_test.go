package faults

import (
	"path"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// This file has the audit of owners without write access, and of overrides.

const (
	// Where the rules have anyOwnerRules, lodger owns the folder api in keeper's place, as a member who
	// may only read. OWNERS names squatter there too, who is a stranger.
	lodger, squatter = "lodger", "squatter"
	anyOwnerRules    = "owners: {need_write: false}\n"

	overrideCI, overrideCancel = "/override ci", "/override cancel"
)

// letLodgerOwn needs a repository with ownersFiles.
func (h hub) letLodgerOwn(repo string) {
	h.commit(repo, sandbox.Change{Files: files{
		rulesFile:    h.Files(repo, "main")[rulesFile] + anyOwnerRules,
		"api/OWNERS": strings.Replace(ownersFiles["api/OWNERS"], keeper, lodger+"\n- "+squatter, 1),
	}})
}

func (b *books) ownerOf(file string) string {
	switch {
	case path.Dir(file) != "api":
		return "reviewer"
	case b.anyOwner:
		return lodger
	default:
		return keeper
	}
}

// vouches reports whether an act may stand for more than its person's own files. Lodger's does so
// only as the lgtm of a change to one of those, and never as a review.
func (b *books) vouches(a act) bool {
	return a.who != lodger || !b.byReviews && b.shown(a).touches(func(file string) bool { return b.ownerOf(file) == lodger })
}

// isRed reports whether the own check of a part's head had failed by its move, and counts. One with
// inputs counts only for a change to those.
func (b *books) isRed(p part) bool {
	if b.chronicle.acts.before(p.order).of(ended).forHead(p.head).last().text != "failure" {
		return false
	}
	return !b.hasInputs || p.before == "" || !b.sameInputs("ci", p.before, p.after)
}

func overrides(all acts) acts {
	return all.commands(overrideCI).where(func(a act) bool { return a.who == "admin" })
}

// unexcused reports whether a part's head is red, and no admin ever overrode that.
func (b *books) unexcused(p part) bool {
	return b.isRed(p) && len(overrides(p.pull.acts.before(p.order)).where(func(a act) bool { return b.showed(a, p) })) == 0
}

// checkExcuses holds a landing's receipt to naming the override that it rests on.
func (b *books) checkExcuses(p part) {
	if len(b.approvalsFor(p, "lgtm").where(func(a act) bool { return a.who == lodger })) > 0 {
		b.saw("landed: with the lgtm of an owner without write access")
	}
	if !b.isRed(p) {
		return
	}
	b.saw("landed: with an override")
	if receipts := p.pull.thread.with("Landed: " + p.after); len(receipts) > len(receipts.with("`ci` by `admin`")) {
		b.add(truthful, p.pull.Number, "its own check had failed, and its receipt names no override")
	}
}
