package request

import (
	"slices"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// pull is one pull request, with the facts that its request is read by.
type pull struct {
	approval.Pull
	facts *state.Facts
	fx    *state.Effects
}

// Hear applies a delivery about a sign or a push. It may return a [state.Need].
func Hear(pr *state.Pull, b *state.Branch, e state.Event, facts *state.Facts, fx *state.Effects) error {
	p := pull{approval.Of(pr, b, fx), facts, fx}
	if e.Kind == state.EventPushed {
		return p.hearPush(e)
	}
	switch s, on, isSign := signOf(pr, p.Conditions, e); {
	case !isSign:
	case !on:
		withdraw(pr, e.Actor, e.At)
	case e.At.After(pr.LastWritten[state.TopicWithdraw].At): // within one second, only GitHub's log has the order
		writer, err := p.isWriter(e.Actor)
		if writer {
			ask(p.Pull, s.request(e.Actor, e.Head, e.Base), e.Timestamp(), e.Received)
		}
		return err
	}
	return nil
}

// hearPush lets a request follow a writer's push to a fork.
func (p pull) hearPush(e state.Event) error {
	p.Pushers = queue.Pushers{} // the head may have been pushed away and back
	r := p.Request
	if r == nil || !p.Fork || e.Head == r.Head || e.At.Before(r.At) {
		return nil
	}
	writer, err := p.isWriter(e.Actor)
	switch {
	case err != nil:
	case !writer:
		p.RequestLapse = queue.LapsePushed
	case e.Before == r.Head:
		r.Head = e.Head
	}
	return err
}

// Sync makes the request agree with the pull request as it has been read, which makes up for lost
// deliveries. It may return a [state.Need].
func Sync(pr *state.Pull, b *state.Branch, facts *state.Facts, fx *state.Effects) error {
	p := pull{approval.Of(pr, b, fx), facts, fx}
	if p.Conditions.NoRules {
		return nil
	}
	p.DropForeign()
	if !b.Rules.Admission.ByReviews() {
		pr.Request, pr.RequestLapse, pr.Dequeued, pr.Pushers = nil, "", false, queue.Pushers{}
		return nil
	}
	p.follow()
	for _, step := range []func() error{p.syncSignsOff, p.syncSignsOn, p.syncPushers} {
		if err := step(); err != nil {
			return err
		}
	}
	p.standAsApproval()
	// Its reviews cost a call, and matter once it is asked for, or if they may be older than our watch.
	watched := slices.ContainsFunc(p.Sightings, func(s queue.Sighting) bool { return s.Head == p.Head && (s.Opened || s.Pushed) })
	if !p.Followed() && (!watched || p.Conditions.Requested(&p.Record)) {
		p.Follow()
	}
	return nil
}

// follow moves the request to the present head if only writers can have pushed it, and otherwise ends it.
func (p pull) follow() {
	switch r := p.Request; {
	case r == nil:
	case r.Base != p.Base:
		p.Request, p.RequestLapse = nil, queue.LapseRetargeted
	case r.Head == p.Head || !p.Fork:
		r.Head, p.RequestLapse = p.Head, ""
	case p.AwaitsUpdate():
	case p.RequestLapse == queue.LapsePushed || p.facts.Resync: // until then a delivery may show a writer's push
		p.Request, p.RequestLapse = nil, queue.LapsePushed
	}
}

// standAsApproval records the request as the approval of each head that needs no review, so that
// stacks, deadlines and receipts treat it like any other.
func (p pull) standAsApproval() {
	stands := p.Conditions.Requested(&p.Record) && p.Conditions.ReviewsNeeded(&p.Record) == 0
	p.Withdraw("", func(a queue.Approval) bool {
		return a.Backs(queue.ApprovalByRequest) && (!stands || !a.Binds(p.PullRequest)) && !p.AwaitsUpdate()
	})
	if stands && len(p.Approvals.For(queue.ApprovalByRequest)) == 0 {
		a := queue.Approval{Label: queue.ApprovalByRequest, Head: p.Head, Base: p.Base, By: p.Author, At: p.UpdatedAt}
		if p.Request != nil {
			a.By = p.Request.By
		}
		p.Approve(a, p.fx.Now)
	}
}

func (p pull) isWriter(login queue.Login) (bool, error) {
	role, err := p.facts.Role(p.Conditions.Rules, login)
	return role >= queue.RoleWrite, err
}
