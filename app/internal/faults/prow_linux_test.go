package faults

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// This file has what owners without write access do, and admins who override a check.

// The regrets that only such stories know.
const (
	ownersCancel regret = "/lgtm cancel by an owner without write access"
	unoverride   regret = overrideCancel
)

// drawAnyOwner has its own dice, so that this trait goes with any of the others.
func (c *charter) drawAnyOwner(n int) {
	r := rand.New(rand.NewPCG(*seed, 1<<34+uint64(n)))
	if c.anyOwner = n%6 == 2 || c.owners && r.IntN(2) == 0 || *allAnyOwner; c.anyOwner {
		c.owners = true
	}
}

// withProw may have a story's own check fail, its approval come from lodger, or an intruder try first.
func withProw(s story, r *rand.Rand, c charter) story {
	// Protection would ask for the head's own check, except of a push.
	excusable := c.protection == unprotected || c.protection == bypassedReviews || c.landing == "fast-forward"
	if s.red = excusable && r.IntN(6) == 0; s.red && s.prelude != "/hold" && r.IntN(3) == 0 {
		s.regret, s.moment = unoverride, pick(r, landing, vouching, moving) // any sooner, there is no override yet
	}
	if !c.anyOwner || c.byReviews {
		return s
	}
	if r.IntN(4) == 0 {
		s.intruder = squatter
		if s.folder != "api/" && r.IntN(2) == 0 {
			s.intruder = lodger
		}
	}
	if s.byLodger = s.folder == "api/" && r.IntN(4) > 0; s.byLodger {
		s.approval = "/lgtm\n/approve"
		if s.regret == lgtmCancel || s.regret == dequeue {
			s.regret = ownersCancel
		}
	}
	return s
}

// approver is who gives the story's approval.
func (c *cast) approver() string {
	if c.byLodger {
		return lodger
	}
	return "reviewer"
}

// intrude has someone approve who may not, and leaves the bot time to act on that. Lodger keeps out of
// stacks, where the files below count too.
func (c *cast) intrude() {
	if c.intruder == "" || c.intruder == lodger && c.parent != nil {
		return
	}
	c.count("people: approvals by " + c.intruder + ", who may not")
	c.asked = c.sayAs(c.intruder, "/lgtm\n/approve")
	c.awaitAnswer()
	c.dawdle(2 * time.Second)
}

// lacksOverride reports whether the check tells of a failure that nobody has overridden on this head.
func (c *cast) lacksOverride(check string) bool {
	return c.story.red && strings.Contains(check, "`ci` did not pass on its head") && !c.gave(overrideCI)
}

func (c *cast) override() {
	c.count("people: overrides")
	c.asked, c.given = c.sayAs("admin", overrideCI), append(c.given, overrideCI)
}

// forgetOverride has them override again when the check asks for it.
func (c *cast) forgetOverride() {
	c.given = slices.DeleteFunc(c.given, func(what string) bool { return what == overrideCI })
}

// actAsInProw is act for the regrets of this file.
func (c *cast) actAsInProw() (relent func()) {
	if c.regret == ownersCancel {
		c.asked = c.sayAs(lodger, string(lgtmCancel))
		return func() { c.awaitAnswer(); c.approveAgain() }
	}
	c.asked = c.say(overrideCancel)
	return func() {
		c.awaitAnswer()
		pause(c.ctx, stopLasts)
		c.forgetOverride()
	}
}
