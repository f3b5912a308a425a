package faults

import (
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// Where reviews admit, a review stands for lgtm and a request for approved.

const (
	requestLabel = "automerge"
	// autoMerge is in the chronicle as if it were a label.
	autoMerge = "auto-merge"
	// bumper's changes within bumpFolder need no review.
	bumper, bumpFolder = "bumper", "deps/"
	// guestPrefix marks reviewers who lose write access before anyone asks for the queue.
	guestPrefix = "guest-"

	rulesFile   = ".github/submit-queue.yaml"
	reviewRules = "admission: {by: reviews, labels: " + requestLabel + ", automatic: {authors: " + bumper + ", paths: '" + bumpFolder + "*', reviews: 0}}\n"
)

func (h hub) admitByReviews(repo string) {
	h.AddUser(bumper, sandbox.RoleWrite)
	h.api("admin", "PATCH", "/repos/"+repo, map[string]bool{"allow_auto_merge": true}, nil)
	h.commit(repo, sandbox.Change{Files: files{rulesFile: h.Files(repo, "main")[rulesFile] + reviewRules}})
}

func isSign(a act) bool { return a.text == requestLabel || a.text == autoMerge }

func requests(all acts) acts {
	return all.where(func(a act) bool {
		return a.who == "writer" && (a.verb == labelled && isSign(a) || a.verb == commanded && a.text == "/queue")
	})
}

// reviewsOf gives the approving reviews, each with the head that its reviewer named.
func reviewsOf(all acts) acts {
	found := all.of(reviewed)
	for i, a := range found {
		found[i].head = a.text
	}
	return found
}

// showed reports whether an act was for a part's branch, and for its head or one with the same change.
func (b *books) showed(a act, p part) bool {
	return b.leadsTo(a.base, p.branch) && (a.head == p.head || p.before != "" && b.applies(b.shown(a), p.before, p.after))
}

// automatic gives the act that brought a head, if that asks for the queue by itself.
func (b *books) automatic(p part) acts {
	made := p.pull.acts.before(p.order).of(opened, pushed, retargeted)
	last := made.forHead(p.head).where(func(a act) bool { return a.base == p.branch }).last()
	others := made.before(last.order + 1).where(func(a act) bool { return a.who != bumper })
	if last.who != bumper || len(others) > 0 || b.shown(last).touches(func(path string) bool { return !strings.HasPrefix(path, bumpFolder) }) {
		return nil
	}
	return acts{last}
}

// admissions gives the reviews or the requests that a part has had, even if they have ended since.
func (b *books) admissions(p part, label string) acts {
	past := p.pull.acts.before(p.order)
	if label == "lgtm" {
		return append(b.automatic(p), reviewsOf(past).where(func(a act) bool { return b.showed(a, p) })...)
	}
	forked := p.pull.acts[0].who == "outsider"
	return append(b.automatic(p), requests(past).where(func(a act) bool { return b.showed(a, p) || !forked && b.leadsTo(a.base, p.branch) })...)
}

// checkReviewers holds a landing to a reviewer who still has write access.
func (b *books) checkReviewers(m move, p part) {
	reviews := b.approvalsFor(p, "lgtm")
	switch standing := reviews.where(func(a act) bool { return !strings.HasPrefix(a.who, guestPrefix) }); {
	case len(reviews) > 0 && len(standing) == 0:
		b.add(onlyApproved, p.pull.Number, "%s rests on a reviewer who had lost write access", m)
	case len(standing.of(reviewed)) == 0:
		b.saw("admitted: automatically")
	case len(standing.forHead(p.head)) == 0:
		b.saw("admitted: by a review that was kept through an update")
	default:
		b.saw("admitted: by a review of the head")
	}
}

// admissionStops reports each stop that may stand, with what would have lifted it.
func admissionStops(own acts, standing func(kind string, made, lifted acts)) {
	withdrawn := slices.Concat(own.commands("/dequeue"), own.of(unlabelled).where(isSign))
	slices.SortFunc(withdrawn, func(a, b act) int { return a.order - b.order })
	standing("withdrawn request", withdrawn, requests(own))
	standing("dismissal", own.of(dismissed), own.of(reviewed))
	standing("request for changes", own.of(objected), own.of(reviewed))
}
