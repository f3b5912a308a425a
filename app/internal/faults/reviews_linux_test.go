package faults

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// This file has what people do where reviews admit.

// A twist comes between a pull request's first review and its request.
type twist string

const (
	mergedUpdate  twist = "a merge of the base"
	rebasedUpdate twist = "a rebase that changes nothing"
	hiddenChange  twist = "a change hidden in a merge"
	olderHead     twist = "a push, and a review of the older head"
	lostAccess    twist = "a reviewer who loses write access"
)

// The regrets that only such a repository knows.
const (
	withdrawal regret = "the label or auto-merge taken off"
	dismissal  regret = "a dismissal"
	objection  regret = "a request for changes"
	hiddenPush regret = "a push with a change hidden in a merge"
	helpedBot  regret = "a person's push to a bot's branch"
)

// withReviews retells a story for a repository where reviews admit.
func withReviews(s story, r *rand.Rand, c charter) story {
	s.approval = pick(r, "/queue", requestLabel, autoMerge, autoMerge)
	s.twist = pick(r, "", "", "", mergedUpdate, rebasedUpdate, hiddenChange, olderHead, lostAccess)
	ofLabels := s.regret == unlabel || s.regret == lgtmCancel || s.regret == approveCancel
	if ofLabels || s.regret != "" && r.IntN(3) == 0 {
		s.regret = pick(r, withdrawal, withdrawal, dismissal, objection, hiddenPush)
	}
	// A command cannot be taken off, and on the unprotected release branch auto-merge would not wait.
	if s.regret == withdrawal && s.approval == "/queue" || s.regret == retarget && s.approval == autoMerge {
		s.approval = requestLabel
	}
	if s.regret == dismissal && c.owners { // another owner's review might be enough
		s.regret = objection
	}
	if s.regret == retarget && s.twist != olderHead { // or it would take all of main with it
		s.twist = ""
	}
	if r.IntN(6) == 0 {
		s.bump, s.forked, s.folder, s.twist = true, false, bumpFolder, ""
		if s.regret != "" && s.regret != retarget && r.IntN(2) == 0 {
			s.regret = helpedBot
		}
	}
	return s
}

// admit has the pull request reviewed and asked for. A bot's needs neither, unless its check says so.
func (c *cast) admit() {
	switch {
	case c.bump:
	case c.twist == "" && c.rand.IntN(2) == 0:
		c.request(c.approval)
		c.approveAs("reviewer")
	default:
		c.reviewWithTwist()
		c.request(c.approval)
	}
}

func (c *cast) reviewWithTwist() {
	twist, reviewed := c.twist, c.head
	if c.twist = ""; twist != "" {
		c.count("twists: " + string(twist))
	}
	if twist == lostAccess {
		guest := guestPrefix + strings.ReplaceAll(c.repo, "/", "-") + "-" + c.name
		c.AddUser(guest, sandbox.RoleWrite)
		c.reviewAs(guest, "APPROVE", c.head)
		c.dawdle(time.Second)
		c.AddUser(guest, sandbox.RoleRead)
		return
	}
	c.approveAs("reviewer")
	c.dawdle(time.Second)
	switch twist {
	case mergedUpdate, rebasedUpdate:
		c.update(twist == rebasedUpdate && (c.shape == oneCommit || c.shape == twoCommits))
	case hiddenChange:
		c.hideChange()
	case olderHead:
		c.add(sandbox.Change{Files: c.revision()})
		c.reviewAs("reviewer", "APPROVE", reviewed)
	}
}

// alone reports whether it is in no stack, so that main can be merged into it without a conflict.
func (c *cast) alone() bool { return c.parent == nil && c.above == nil }

// update presses the button that brings the branch up to date. The review should last.
func (c *cast) update(rebase bool) {
	if _, err := c.hotfix(c.repo, sandbox.Change{}); err != nil || !c.alone() {
		return
	}
	// Either is refused if main has been rewritten so that it conflicts.
	if rebase {
		_ = c.RebaseBranch("writer", c.repo, c.number)
	} else {
		_ = c.Do("writer", "PUT", c.path()+"/update-branch", map[string]any{}, nil)
	}
	c.head = c.read().Head.SHA
	c.report(c.repo, c.head, !c.story.red)
}

func (c *cast) hideChange() {
	change := sandbox.Change{Files: c.revision()}
	// A hotfix in its history may be amended on main, and then conflicts.
	if _, fork := c.Range(c.repo, c.tip(c.repo, "main"), c.head); c.alone() && c.Blobs(c.repo, fork)["hotfix"] == c.Blobs(c.repo, c.head)["hotfix"] {
		change.Merge, _ = c.hotfix(c.repo, sandbox.Change{})
	}
	c.add(change)
}

func (c *cast) reviewAs(user, event, head string) (id int64) {
	var review struct{ ID int64 }
	c.api(user, "POST", c.path()+"/reviews", map[string]string{"event": event, "commit_id": head, "body": "Read."}, &review)
	return review.ID
}

func (c *cast) approveAs(user string) {
	c.count("people: approving reviews")
	if id := c.reviewAs(user, "APPROVE", c.head); user == "reviewer" {
		c.lastReview = id
	}
	c.given, c.lastGiven = append(c.given, user), time.Now()
}

// request falls back on the command where GitHub has no button, or the button would not wait for the queue.
func (c *cast) request(how string) {
	guarded := c.project.protection == requiredChecks || c.project.protection == requiredReviews
	switch {
	case how == requestLabel:
		c.api("writer", "POST", c.issue("/labels"), map[string][]string{"labels": {requestLabel}}, nil)
	case how == autoMerge && guarded && c.SetAutoMerge("writer", c.repo, c.number, "merge") == nil:
	default:
		how, c.asked = "/queue", c.sayAs("writer", "/queue")
	}
	c.count("people: requests by " + how)
	c.given, c.lastGiven = append(c.given, aRequest), time.Now()
}

const aRequest = "a request"

// supply gives what the check asks for, and reports whether it did. What has been given is given again
// only if the check says that it has ended, and not while the check may be out of date.
func (c *cast) supply(check string) bool {
	waited := time.Since(c.lastGiven)
	current := check != c.supplied && waited > 5*time.Second || waited > 45*time.Second
	says := func(texts ...string) bool {
		for _, text := range texts {
			if strings.Contains(check, text) {
				return true
			}
		}
		return false
	}
	due := func(what string, ended bool) bool { return !c.gave(what) || ended && current }
	_, owners, _ := strings.Cut(check, " Ask ")
	switch {
	case says("It needs an approving review") && due("reviewer", says("approve it again", "the new head needs one", "can approve again")):
		c.approveAs("reviewer")
	case says("asking for the queue") && due(aRequest, says("earlier request")):
		c.request("/queue")
	case owners != "" && due(firstOwner(owners), true):
		c.approveAs(firstOwner(owners))
	default:
		return false
	}
	c.supplied = check
	return true
}

func firstOwner(asked string) string {
	for _, owner := range approvers {
		if strings.HasPrefix(asked, "`"+owner) {
			return owner
		}
	}
	return "reviewer"
}

// actOnAdmission is act for the regrets of this file.
func (c *cast) actOnAdmission() (relent func()) {
	again := func(do func()) func() {
		return func() {
			if pause(c.ctx, stopLasts) && c.read().State == "open" {
				do()
			}
		}
	}
	switch c.regret {
	case withdrawal:
		if c.Do("writer", "DELETE", c.issue("/labels/"+requestLabel), nil, nil) != nil && c.SetAutoMerge("writer", c.repo, c.number, "") != nil {
			return nil
		}
		return again(func() { c.request(c.approval) })
	case dismissal:
		if c.Do("admin", "PUT", fmt.Sprint(c.path(), "/reviews/", c.lastReview, "/dismissals"), map[string]string{"message": "Too hasty"}, nil) != nil {
			return nil
		}
	case objection:
		c.reviewAs("reviewer", "REQUEST_CHANGES", c.head)
	case hiddenPush:
		c.hideChange()
		return func() {}
	case helpedBot:
		c.pusher = "writer"
		c.add(sandbox.Change{Files: files{c.file() + "-helped": c.name + "\n"}})
		c.pusher = ""
		return func() {}
	}
	return again(func() { c.approveAs("reviewer") })
}
