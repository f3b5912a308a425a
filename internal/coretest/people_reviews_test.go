package coretest

import (
	"slices"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// This file has what people do where reviews admit.

const (
	requestLabel             = "automerge"
	bumper       queue.Login = "bumper[bot]"
	// byReviews lets the bot's changes of good files land with no review.
	byReviews = "admission: {by: reviews, labels: [automerge], automatic: {authors: 'bumper[bot]', paths: good*, reviews: 0}}"
)

// dismiss dismisses one person's reviews.
func (p *pull) dismiss(of queue.Login) {
	p.reviews = slices.Clone(p.reviews)
	var dismissed bool
	for i, r := range p.reviews {
		if r.By == of && r.State != queue.ReviewDismissed {
			p.reviews[i].State, dismissed = queue.ReviewDismissed, true
		}
	}
	if dismissed {
		p.gh.tell("%s: admin dismisses the reviews of %s", p, of)
		p.changed(state.Event{Kind: state.EventDismissed, Actor: "admin", Reviewer: of}, p.gh.audit.reviewed(p, of, p.Head, queue.ReviewDismissed)...)
	}
}

// setAutoMerge leaves no trace if auto-merge is that way already.
func (p *pull) setAutoMerge(by queue.Login, on bool) {
	if p.State != queue.PullOpen || on == (p.AutoMergeBy != "") {
		return
	}
	event, activity, enabler := state.EventAutoMergeOff, queue.ActivityAutoMergeOff, queue.Login("")
	if on {
		event, activity, enabler = state.EventAutoMergeOn, queue.ActivityAutoMergeOn, by
	}
	p.gh.tell("%s: %s: %s", p, by, event)
	p.AutoMergeBy = enabler
	p.log = append(p.log, queue.Activity{Kind: activity, By: by, At: p.gh.second()})
	p.changed(state.Event{Kind: event, Actor: by}, p.gh.audit.signed(p, by, "auto-merge", on)...)
}

// update brings the base's tip into the branch, by a merge or a rebase, with something hidden in it or
// not. GitHub moves the approving reviews along with a rebase, and the model does so whatever that changes.
func (p *pull) update(by queue.Login, rebase bool, hidden files) {
	tip, was := p.gh.branches[p.Base], p.gh.commits[p.Head]
	edit, _ := merge(tip, was)
	head := p.gh.commits.add("update", tip, edit.with(hidden))
	head.faithful = hidden == nil
	if p.reviews = slices.Clone(p.reviews); rebase {
		for i, r := range p.reviews {
			if r.State == queue.ReviewApproved && r.Head == was.sha {
				p.reviews[i].Head = head.sha
			}
		}
	} else {
		head.parent, head.merged = was, tip
	}
	p.setHeadAs(by, head)
	p.status("ci", queue.CheckSucceeded)
}

// demote takes write access away, of which no delivery tells.
func (gh *github) demote(login queue.Login) {
	gh.tell("%s loses write access", login)
	gh.audit.demoted(login)
	gh.roles[login] = queue.RoleRead
}

func (gh *github) pushesTo(branch queue.Branch) []state.Push {
	i := slices.IndexFunc(gh.pulls, func(p *pull) bool { return p.HeadBranch == branch })
	newestFirst := slices.Clone(gh.pulls[i].pushes)
	slices.Reverse(newestFirst)
	return newestFirst
}

// pushOf gives the place of a head among the pushes.
func (p *pull) pushOf(head queue.SHA) int {
	return slices.IndexFunc(p.pushes, func(push state.Push) bool { return push.After == head })
}
