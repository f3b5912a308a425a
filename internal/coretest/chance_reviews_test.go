package coretest

import (
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// admit has a pull request reviewed and asked for, in either order.
func (c *chance) admit(p *pull) {
	if p.Author != bumper || c.odds(0.3) {
		c.after(c.upTo(3*time.Second), func() { p.review(c.reviewer(), queue.ReviewApproved, "") })
		c.after(c.upTo(3*time.Second), func() { c.ask(p, pick[queue.Login](c, "writer", "reviewer")) })
	}
}

func (c *chance) reviewer() queue.Login {
	return pick[queue.Login](c, "reviewer", "reviewer", "editor")
}

func (c *chance) ask(p *pull, by queue.Login) {
	switch n := c.rng.IntN(3); {
	case n == 0:
		p.say(by, "/queue")
	case n == 1 || c.github.roles[by] < queue.RoleWrite:
		p.label(by, requestLabel)
	default:
		p.setAutoMerge(by, true)
	}
}

func (c *chance) withdraw(p *pull) {
	switch {
	case p.HasLabel(requestLabel) && c.odds(0.7):
		p.unlabel(c.labeller(), requestLabel)
	case p.AutoMergeBy != "" && c.odds(0.7):
		p.setAutoMerge("writer", false)
	default:
		p.say(c.someone(p), "/dequeue")
	}
}

// waver has people go to and fro on the request, faster than deliveries may come.
func (c *chance) waver(p *pull) {
	for range 2 + c.rng.IntN(4) {
		c.after(c.upTo(8*time.Second), func() {
			if c.odds(0.5) {
				c.ask(p, c.labeller())
			} else {
				c.withdraw(p)
			}
		})
	}
}

// unsettle does something that ends, or seems to end, a review or a request.
func (c *chance) unsettle(p *pull) {
	switch n := c.rng.IntN(20); {
	case n < 4:
		c.withdraw(p)
	case n < 6:
		p.dismiss(c.reviewer())
	case n < 8:
		by := c.reviewer()
		p.review(by, queue.ReviewChangesRequested, "Not so")
		c.after(c.upTo(5*time.Minute), func() { p.dismiss(by) })
	case n < 13:
		p.update(pick(c, p.Author, "writer"), c.odds(0.5), nil)
	case n < 16:
		p.update(pick(c, p.Author, "writer"), c.odds(0.5), c.edit())
	case n < 18:
		p.reviewAt(pick(c, p.pushes...).After, c.reviewer(), queue.ReviewApproved, "")
	case n < 19:
		p.review("triager", queue.ReviewApproved, "")
	default:
		c.github.demote("editor")
	}
}
