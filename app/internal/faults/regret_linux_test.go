package faults

import (
	"net/http"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A regret is what people do to a pull request that they have approved.
type regret string

const (
	unlabel       regret = "lgtm taken off"
	lgtmCancel    regret = "/lgtm cancel"
	approveCancel regret = "/approve cancel"
	dequeue       regret = "/dequeue"
	hold          regret = "/hold"
	holdOnLine    regret = "/hold on a line of the diff"
	holdInReview  regret = "/hold in a review"
	freeze        regret = "/freeze"
	freezeAside   regret = "/freeze on another pull request"
	window        regret = "a freeze window in the organization's rules"
	blocker       regret = "a merge blocker"
	retarget      regret = "a retarget"
	push          regret = "a push"
	forcePush     regret = "a force-push"
	basePush      regret = "a direct push to the base"
)

var regrets = []regret{
	unlabel, lgtmCancel, approveCancel, dequeue, hold, holdOnLine, holdInReview, freeze, freezeAside, window, blocker,
	retarget, push, push, forcePush, forcePush, basePush,
}

// stopLasts is longer than a run takes.
const stopLasts = 2 * time.Second

// reconsider acts the regret out. It calls heard once the server has had time to store it.
func (c *cast) reconsider(heard func()) {
	start := time.Now()
	relent := c.act()
	if relent != nil {
		c.count("regrets: " + string(c.regret))
		c.count("regrets that came: " + string(c.moment))
		c.awaitAcknowledgement(start)
	}
	if heard(); relent != nil {
		relent()
	}
}

// act returns what people do next, or nil if they found that they could not act.
func (c *cast) act() (relent func()) {
	switch c.regret {
	case unlabel:
		if c.Do("reviewer", "DELETE", c.issue("/labels/lgtm"), nil, nil) != nil {
			return nil // the bot has not put it on yet
		}
		return c.approveAgain
	case withdrawal, dismissal, objection, hiddenPush, helpedBot:
		return c.actOnAdmission()
	case ownersCancel, unoverride:
		return c.actAsInProw()
	case lgtmCancel, approveCancel, dequeue:
		c.asked = c.say(string(c.regret))
		return func() { c.awaitAnswer(); c.approveAgain() }
	case hold:
		c.say("/hold")
		return c.unhold
	case holdOnLine:
		c.sayOnLine(c.file(), "/hold")
		return c.unhold
	case holdInReview:
		c.review("COMMENT", "/hold")
		return c.unhold
	case freeze:
		return c.freeze(c.pull)
	case freezeAside:
		return c.freeze(c.project.noticeboard)
	case window:
		return c.project.organization.freeze(c.ctx, c.repo)
	case blocker:
		return c.block()
	case retarget:
		if c.retarget(release) != nil {
			return nil
		}
		c.given = nil
	case push:
		c.add(sandbox.Change{Files: c.revision()})
	case forcePush:
		c.files[c.file()+"-rewritten"] = c.name + "\n"
		c.rebase()
	case basePush:
		if _, err := c.hotfix(c.repo, sandbox.Change{}); err != nil {
			return nil
		}
	}
	return func() {}
}

// revision may need another owner than the rest.
func (c *cast) revision() files {
	return files{pick(c.rand, "", "api/") + c.name + "-revised": c.name + "\n"}
}

// awaitAcknowledgement does not wait long, since the delivery may be lost or the server down.
func (c *cast) awaitAcknowledgement(since time.Time) {
	for time.Since(since) < time.Second && pause(c.ctx, 20*time.Millisecond) {
		own := c.project.auditor.chronicle(c.repo).acts.byPeople().where(func(a act) bool {
			return a.number == c.number || a.number == c.project.noticeboard.number || a.verb == blocked || a.text == mainRef
		})
		if last := own.last(); last.seen.After(since) && !last.acknowledged.IsZero() {
			return
		}
	}
}

func (c *cast) approveAgain() {
	if pause(c.ctx, stopLasts) && c.read().State == "open" {
		c.given = nil
		c.give(requiredLabels)
	}
}

func (c *cast) unhold() {
	c.await(func() bool {
		live := c.read()
		return live.State != "open" || live.has(holdLabel)
	})
	if pause(c.ctx, stopLasts) && c.read().State == "open" {
		c.say("/unhold")
	}
}

func (c *cast) freeze(on *pull) (relent func()) {
	if !c.project.freezing.TryLock() {
		return nil
	}
	answer := func(id int64) {
		for pause(c.ctx, glance) {
			if on.thread().answered(id) {
				return
			}
		}
	}
	id := on.sayAs("admin", "/freeze for the release")
	return func() {
		defer c.project.freezing.Unlock()
		answer(id)
		pause(c.ctx, stopLasts)
		answer(on.sayAs("admin", "/unfreeze"))
	}
}

// block opens a merge blocker. Half the time, the server may not list the issues once it has been told of it.
func (c *cast) block() (relent func()) {
	since, unblock := time.Now(), c.pull.block(c.repo)
	return func() {
		defer unblock()
		pause(c.ctx, stopLasts/2)
		if opening := c.project.auditor.chronicle(c.repo).acts.of(blocked).last(); c.rand.IntN(2) == 0 && opening.acknowledged.After(since) {
			c.count("faults: merge blockers unreadable")
			defer c.Intercept(func(call sandbox.Call) (f sandbox.Fault) {
				if call.App && strings.HasSuffix(call.Path, c.repo+"/issues") {
					f = sandbox.Fault{Status: http.StatusForbidden, Message: "Resource not accessible by integration"}
				}
				return f
			})()
		}
		pause(c.ctx, stopLasts)
	}
}
