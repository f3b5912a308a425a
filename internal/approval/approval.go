// Package approval keeps what people have said for and against a pull request: approvals and holds.
// Deliveries come late and out of order, so what was written last wins, whenever it is heard.
//
// It is pure, and leaves it to its callers to check that a person has the right to what they say.
package approval

import (
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Pull is one pull request under the conditions of its queue. It can touch no other record.
type Pull struct {
	*state.Pull
	Conditions queue.Gate

	owners *owners.Tree
	fx     *state.Effects
}

// Of puts a pull request under the conditions of a queue.
func Of(pr *state.Pull, b *state.Branch, fx *state.Effects) Pull {
	return Pull{Pull: pr, Conditions: b.Conditions(fx.Now), owners: b.Owners, fx: fx}
}

// Backed reports whether approvals stand behind a label.
func (p Pull) Backed(label string) bool { return p.Conditions.Backed(&p.Record, label) }

// Outlives reports whether the approvals for a label survive a push or a new base.
func (p Pull) Outlives(label string) bool { return p.Conditions.Outlives(&p.Record, label) }

// Cover works out which changed files still lack an owner's approval.
func (p Pull) Cover() { p.Coverage = Coverage(p.Pull, p.owners) }

// Approve records an approval that we heard of at that time. A fresh one lifts an ejection.
func (p Pull) Approve(a queue.Approval, heard time.Time) {
	var fresh bool
	if p.Approvals, fresh = p.Approvals.With(a); fresh {
		p.fx.RecordOf(p.Pull, state.Moment{Kind: state.MomentApproved, Actor: a.By, Subject: a.Label, Commit: a.Head})
	}
	if fresh && a.Binds(p.PullRequest) {
		p.Follow()
		p.Retry()
		if heard.After(p.Approved) {
			p.Approved = heard
		}
	}
	p.Cover()
}

// Withdraw drops the approvals that match. A lapse tells the author why, where no person chose it.
func (p Pull) Withdraw(lapse queue.Lapse, match func(queue.Approval) bool) {
	if !slices.ContainsFunc(p.Approvals, match) {
		return
	}
	p.Approvals, p.Lapse = p.Approvals.Without(match), lapse
	if lapse != "" {
		p.fx.RecordOf(p.Pull, state.Moment{Kind: state.MomentLapsed, Subject: string(lapse)})
	}
	p.Cover()
}

// Revoke withdraws approvals and takes off the labels that they alone stood behind.
func (p Pull) Revoke(lapse queue.Lapse, match func(queue.Approval) bool) {
	given := p.Approvals
	p.Withdraw(lapse, match)
	for _, a := range given {
		if match(a) && !p.Backed(a.Label) {
			p.SetLabel(a.Label, false)
		}
	}
}

// Give approves the present head and base for a label, unless that has been withdrawn since.
// Role is that of the event's actor, who is an owner if not a writer.
func (p Pull) Give(label string, e state.Event, role queue.Role) {
	written := e.Timestamp()
	if written.Before(p.LastWritten[state.TopicTake(label, "")]) || written.Before(p.LastWritten[state.TopicTake(label, e.Actor)]) ||
		!p.Supersede(state.TopicGive(label, e.Actor), written) {
		return
	}
	if isApproved(label) {
		p.NoImplicit = p.NoImplicit && !e.Actor.Is(p.Author) && !p.LastWritten[state.TopicTake(label, p.Author)].At.IsZero()
	}
	p.Approve(queue.Approval{Label: label, Head: p.Head, Base: p.Base, By: e.Actor, At: e.At, AsOwner: role < queue.RoleWrite}, e.Received)
	p.Retry() // a command is a fresh approval even within the second of the last
	if p.Backed(label) {
		p.SetLabel(label, true)
	}
}

// Take withdraws one person's approval or, with no login, everyone's, unless it was given later.
func (p Pull) Take(label string, of queue.Login, written state.Timestamp, lapse queue.Lapse) {
	p.Supersede(state.TopicTake(label, of), written)
	if isApproved(label) && (of == "" || of.Is(p.Author)) {
		p.NoImplicit = true
		p.Cover()
	}
	p.Withdraw(lapse, func(a queue.Approval) bool {
		later := a.At.After(written.At) || written.Before(p.LastWritten[state.TopicGive(label, a.By)])
		return a.Backs(label) && (of == "" || a.By.Is(of)) && !later
	})
	if !p.Backed(label) {
		p.SetLabel(label, false)
	}
}

// Unlabelled withdraws all that stood behind a label when a person took it off.
func (p Pull) Unlabelled(label string, at time.Time) {
	p.Supersede(state.TopicTake(label, ""), state.Timestamp{At: at})
	if isApproved(label) && !p.Approvals.For(label).Latest().After(at) {
		p.NoImplicit = true
		p.Cover()
	}
	p.Withdraw("", func(a queue.Approval) bool { return a.Backs(label) && !a.At.After(at) })
}

// NoteRemovals takes in the required labels that people have taken off after a time, by GitHub's log,
// where no delivery has told of that. It may return a [state.Need].
func (p Pull) NoteRemovals(after time.Time, facts *state.Facts) error {
	log, err := facts.Log(p.Number)
	for _, a := range log {
		if a.Kind == queue.ActivityUnlabeled && !a.By.Is(facts.Bot) && p.Conditions.Requires(a.Label) &&
			a.At.After(after) && a.At.After(p.LastTaken(a.Label, "")) {
			p.Unlabelled(a.Label, a.At)
		}
	}
	return err
}

// LastTaken is when someone's approval for a label was last withdrawn, alone or with all others.
func (p Pull) LastTaken(label string, of queue.Login) time.Time {
	all, own := p.LastWritten[state.TopicTake(label, "")].At, p.LastWritten[state.TopicTake(label, of)].At
	if own.After(all) {
		return own
	}
	return all
}

func isApproved(label string) bool { return strings.EqualFold(label, queue.LabelApproved) }
