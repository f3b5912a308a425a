package state

import (
	"cmp"
	"reflect"

	"github.com/submit-queue/submit-queue/queue"
)

// Absorb takes in what GitHub says of a pull request, and forgets what held only for an earlier
// head or base.
func (p *Pull) Absorb(live queue.PullRequest, facts *Facts, fx *Effects) {
	was := p.PullRequest
	p.PullRequest, p.Stale.Pull = p.withOwedWrites(live), false
	p.Dormant = p.Dormant && !live.UpdatedAt.After(was.UpdatedAt)
	facts.Read[p.Number] = fx.Now
	delete(facts.Logs, p.Number)
	delete(facts.Pushes, live.HeadBranch)
	pushed, retargeted := live.Head != was.Head, live.Base != was.Base
	if pushed || retargeted { // even if it has closed since, for it may be reopened
		p.Try = nil
		p.Retry()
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
	if pushed || retargeted {
		p.Place = cmp.Or(p.Since, p.Place)
		p.Leave("changed", fx)
		p.Stage = StageWaiting
	}
	if pushed || retargeted || was.State != queue.PullOpen {
		p.Stale = PullStale{Change: true, Checks: true, Reviews: true, Dependencies: true}
	}
	p.Stale.Dependencies = p.Stale.Dependencies || live.Body != was.Body
}

// Applies reports whether the head merges into its branch, brings something, and breaks no file of ours.
func (p *Pull) Applies() bool {
	c := p.Change
	return !c.Conflicted() && len(c.Commits) > 0 && c.RulesError == "" && c.OwnersError == ""
}

// Matches reports whether the record agrees with what GitHub says now, in all that bears on a merge.
func (p *Pull) Matches(live queue.PullRequest) bool {
	live = p.withOwedWrites(live)
	for _, label := range live.Labels {
		if !p.HasLabel(label) {
			return false
		}
	}
	sameLabels := len(live.Labels) == len(p.Labels)
	live.Labels, live.CreatedAt, live.UpdatedAt = p.Labels, p.CreatedAt, p.UpdatedAt
	return sameLabels && reflect.DeepEqual(live, p.PullRequest)
}

func (p *Pull) withOwedWrites(live queue.PullRequest) queue.PullRequest {
	for _, w := range p.Outbox {
		if w.Labels() {
			live.Labels = WithLabel(live.Labels, w.Text, w.Kind == WriteLabel)
		} else if w.Kind == WriteAutoMergeOff {
			live.AutoMergeBy = ""
		}
	}
	return live
}
