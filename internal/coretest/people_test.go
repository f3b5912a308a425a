package coretest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// draft describes a pull request to open. All but its files is optional.
type draft struct {
	files       files
	title, body string
	author      queue.Login
	base        queue.Branch
	// on is the commit that it stands on, if not the tip of its base.
	on *commit
	// untested leaves its head without a check.
	fork, isDraft, untested bool
}

func (gh *github) propose(d draft) *pull {
	n, base := queue.Number(len(gh.pulls)+1), cmp.Or(d.base, "main")
	head := gh.commits.add("head", cmp.Or(d.on, gh.branches[base]), d.files)
	p := &pull{gh: gh, PullRequest: queue.PullRequest{
		Number: n, State: queue.PullOpen, Title: cmp.Or(d.title, "Change something"), Body: d.body, Author: cmp.Or(d.author, "writer"),
		Head: head.sha, HeadBranch: queue.Branch(fmt.Sprint("topic-", int(n))), Base: base, Fork: d.fork, Draft: d.isDraft, CreatedAt: gh.second(),
	}}
	p.pushes, p.firstBase = []state.Push{{By: p.Author, After: head.sha}}, base
	gh.pulls = append(gh.pulls, p)
	gh.tell("%s: %s opens it for %s at %s, with %v", p, p.Author, base, head, d.files)
	p.changed(state.Event{Kind: state.EventOpened, Actor: p.Author, Body: d.body})
	if !d.untested {
		p.status("ci", queue.CheckSucceeded)
	}
	return p
}

// push adds a commit whose own check is green.
func (p *pull) push(edit files) {
	p.pushOn(p.gh.commits[p.Head], edit)
	p.status("ci", queue.CheckSucceeded)
}

// pushOn makes a new head on any commit, by force if need be.
func (p *pull) pushOn(parent *commit, edit files) { p.setHead(p.gh.commits.add("head", parent, edit)) }

func (p *pull) setHead(head *commit) { p.setHeadAs(p.Author, head) }

func (p *pull) setHeadAs(by queue.Login, head *commit) {
	verb := "pushes"
	if !head.contains(p.gh.commits[p.Head]) {
		verb = "force-pushes"
		p.log = append(p.log, queue.Activity{Kind: queue.ActivityForcePushed, By: by, At: p.gh.second()})
	}
	p.gh.tell("%s: %s %s %s", p, by, verb, head)
	words := p.gh.audit.moved(p, string(p.Head), string(head.sha))
	push := state.Push{By: by, Before: p.Head, After: head.sha}
	p.Head, p.pushes = head.sha, append(p.pushes, push)
	p.changed(state.Event{Kind: state.EventPushed, Actor: by, Before: push.Before}, words...)
	if p.Fork && by == p.Author {
		p.setAutoMerge(by, false)
	}
}

func (p *pull) status(name string, is queue.CheckState) { p.gh.ci.report(p.Head, name, is) }

func (p *pull) retarget(base queue.Branch) {
	by := p.Author
	if state.IsBot(by) {
		by = "writer"
	}
	p.gh.tell("%s: %s retargets it to %s", p, by, base)
	words := p.gh.audit.moved(p, string(p.Base), string(base))
	p.Base = base
	p.log = append(p.log, queue.Activity{Kind: queue.ActivityRetargeted, By: by, At: p.gh.second()})
	p.changed(state.Event{Kind: state.EventRetargeted, Actor: by}, words...)
}

func (p *pull) setState(by queue.Login, to queue.PullState) {
	p.gh.tell("%s: %s makes it %s", p, by, to)
	words := p.gh.audit.moved(p, string(p.State), string(to))
	p.State = to
	p.changed(state.Event{Kind: state.EventPullChanged, Actor: by}, words...)
}

// edit changes the title, the description or the milestone.
func (p *pull) edit(change func()) {
	change()
	p.gh.tell("%s: %s edits it", p, p.Author)
	p.changed(state.Event{Kind: state.EventPullChanged, Actor: p.Author})
}

func (p *pull) label(by queue.Login, labels ...string) {
	for _, label := range labels {
		p.setLabel(by, label, true)
	}
}

func (p *pull) unlabel(by queue.Login, label string) { p.setLabel(by, label, false) }

func (p *pull) say(by queue.Login, text string) *comment {
	gh := p.gh
	gh.tell("%s: %s says %q", p, by, text)
	p.UpdatedAt = gh.second()
	c := &comment{Event: state.Event{
		Kind: state.EventCommented, PR: p.Number, Actor: by, Bot: state.IsBot(by), Body: text, Comment: queue.CommentID(gh.nextID()), At: gh.second(),
	}}
	gh.comments = append(gh.comments, c)
	gh.announce(c.Event, gh.audit.said(p, by, text)...)
	return c
}

func (p *pull) review(by queue.Login, verdict queue.ReviewState, text string) {
	p.reviewAt(p.Head, by, verdict, text)
}

func (p *pull) reviewAt(head queue.SHA, by queue.Login, verdict queue.ReviewState, text string) {
	gh := p.gh
	gh.tell("%s: %s reviews %s: %s, %q", p, by, head, verdict, text)
	p.reviews, p.UpdatedAt = append(p.reviews, queue.Review{By: by, State: verdict, Head: head, At: gh.second()}), gh.second()
	gh.announce(state.Event{
		Kind: state.EventReviewed, PR: p.Number, Head: head, Base: p.Base, Actor: by, Body: text,
		Review: state.ReviewID(gh.nextID()), ReviewState: verdict, At: gh.second(),
	}, gh.audit.reviewed(p, by, head, verdict)...)
}

// commit pushes straight to a branch. A new one starts from main.
func (gh *github) commit(name queue.Branch, edit files) *commit {
	c := gh.commits.add("tip", cmp.Or(gh.branches[name], gh.branches["main"]), edit)
	gh.tell("admin pushes %s to %s, with %q", c, name, edit)
	gh.move("admin", name, c)
	return c
}

// block opens a merge blocker.
func (gh *github) block(title, label string) queue.Number {
	n := queue.Number(1000 + gh.nextID())
	gh.tell("admin opens the merge blocker %s: %s", n, title)
	gh.blockers = append(gh.blockers, state.MergeBlocker{Issue: n, Title: title, By: "admin", Label: label})
	gh.announce(state.Event{Kind: state.EventIssueChanged, Actor: "admin", Title: title, Labels: []string{label}}, gh.audit.blocked(true)...)
	return n
}

// unblock closes every merge blocker.
func (gh *github) unblock() {
	gh.tell("admin closes the merge blockers")
	gh.blockers = slices.Clip(gh.blockers[:0])
	gh.announce(state.Event{Kind: state.EventIssueChanged, Actor: "admin"}, gh.audit.blocked(false)...)
}
