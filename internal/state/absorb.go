package state

import (
	"cmp"

	"github.com/submit-queue/submit-queue/queue"
)

// Absorb takes in what GitHub says of a pull request, and forgets what was true only of an earlier
// head or base.
func (p *Pull) Absorb(live queue.PullRequest, facts *Facts, fx *Effects) {
	was := p.PullRequest
	p.PullRequest, p.Stale.Pull = p.Outbox.AppliedTo(live), false
	p.Dormant = p.Dormant && !live.UpdatedAt.After(was.UpdatedAt)
	facts.Read[p.Number] = fx.Now
	delete(facts.Logs, p.Number)
	delete(facts.Pushes, live.HeadBranch)
	pushed, retargeted := live.Head != was.Head, live.Base != was.Base
	if pushed || retargeted { // even if it has closed since, for it may be reopened
		p.Try, p.Vetted = nil, Vetted{}
		p.Retry()
	}
	if pushed || retargeted && live.Base != p.Stack.Retarget {
		p.Overrides = nil
	}
	if live.State != queue.PullOpen {
		return
	}
	if n := len(p.Sightings); n == 0 || p.Sightings[n-1].Head != live.Head || p.Sightings[n-1].Base != live.Base || pushed {
		p.Sightings = p.Sightings.With(queue.Sighting{Head: live.Head, Base: live.Base, At: live.UpdatedAt})
	}
	if pushed || p.Receipt != nil && p.Receipt.Head != live.Head {
		p.Checks, p.Claims, p.Vetting, p.Receipt = nil, Claims{}, queue.Vetting{}, nil
	}
	if (pushed || retargeted) && p.Receipt == nil { // a head that has landed stays merged
		p.Place = cmp.Or(p.Since, p.Place)
		if pushed {
			p.Leave(string(queue.LapsePushed), fx)
		} else {
			p.Leave(string(queue.LapseRetargeted), fx)
		}
		p.Stage = StageWaiting
	}
	if pushed || retargeted || was.State != queue.PullOpen {
		p.Stale = PullStale{Change: true, Checks: true, Reviews: true, Dependencies: true}
	}
	p.Stale.Dependencies = p.Stale.Dependencies || live.Body != was.Body
}
