package reconcile

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// approve records an approval that we heard of at that time. A fresh one lifts an ejection.
func (p *pass) approve(q *branch, pr *pull, a queue.Approval, heard time.Time) (fresh bool) {
	if pr.Approvals, fresh = pr.Approvals.With(a); fresh {
		p.rememberPull(pr, state.Moment{Kind: state.MomentApproved, Actor: a.By, Subject: a.Label, Commit: a.Head})
	}
	if fresh && a.Binds(pr.PullRequest) {
		readmit(pr)
		if heard.After(pr.Approved) {
			pr.Approved = heard
		}
	}
	cover(q, pr)
	return fresh
}

// withdraw drops the approvals that match. A lapse tells the author why, where no person chose it.
func (p *pass) withdraw(q *branch, pr *pull, lapse queue.Lapse, match func(queue.Approval) bool) {
	if !slices.ContainsFunc(pr.Approvals, match) {
		return
	}
	pr.Approvals, pr.Lapse = pr.Approvals.Without(match), lapse
	if lapse != "" {
		p.rememberPull(pr, state.Moment{Kind: state.MomentLapsed, Subject: string(lapse)})
	}
	cover(q, pr)
}

// revoke withdraws approvals and takes off the labels that they alone stood behind.
func (p *pass) revoke(q *branch, pr *pull, lapse queue.Lapse, match func(queue.Approval) bool) {
	given := pr.Approvals
	p.withdraw(q, pr, lapse, match)
	for _, a := range given {
		if match(a) && !p.gate(q).Backed(&pr.Record, a.Label) {
			setLabel(pr, a.Label, false)
		}
	}
}

// giving returns the command that giving a required label amounts to.
func giving(label string) command.Command {
	switch strings.ToLower(label) {
	case queue.LabelLGTM:
		return command.Command{Name: command.NameLGTM}
	case queue.LabelApproved:
		return command.Command{Name: command.NameApprove}
	default:
		return command.Command{Name: command.NameQueue}
	}
}

// mayLabel says why someone may not do by label what the command does, or "" if they may.
// Switching a command off does not switch off its label.
func mayLabel(q *branch, c command.Command, who command.Actor) (refusal string) {
	rules := q.rules
	rules.Commands.Disabled = nil
	return command.Authorize(c, who, rules)
}

// claim takes a required label that was put on by hand as that person's command.
func (p *pass) claim(ctx context.Context, q *branch, pr *pull, a queue.Approval, heard time.Time) error {
	if p.ignoresBot(pr, a.By) {
		pr.Lapse = queue.LapseBot // taking it off would only start a fight with the bot
		return nil
	}
	who, err := p.actor(ctx, pr, a.By)
	if err != nil {
		return err
	}
	refusal := mayLabel(q, giving(a.Label), who)
	switch {
	case refusal == "":
		p.approve(q, pr, a, heard)
	case pr.HasLabel(a.Label) && !p.gate(q).Backed(&pr.Record, a.Label):
		pr.Lapse = queue.LapseAccess
		if who.Role >= queue.RoleWrite {
			pr.Lapse = queue.LapseSelf
		}
		p.refuseLabel(pr, a.Label, a.By, a.At, refusal)
	}
	return nil
}

func (p *pass) refuseLabel(pr *pull, label string, by queue.Login, at time.Time, refusal string) {
	setLabel(pr, label, false)
	// Labels that were put on together get one reply.
	if key := "label-" + strings.ToLower(string(by)) + "-" + strconv.FormatInt(at.Unix(), 10); firstHearing(pr, key) {
		comment(pr, key, message.Reply(by, []string{message.LabelRefused(label, refusal)}))
	}
}

// hearApproval applies a delivery that gives or ends an approval.
func (p *pass) hearApproval(ctx context.Context, q *branch, pr *pull, e event) error {
	gate := p.gate(q)
	// These catch a head or a base that changed and changed back between two passes.
	outdated := func(a queue.Approval) bool { return e.At.After(a.At) && !gate.Outlives(&pr.Record, a.Label) }
	switch {
	case e.Kind == github.EventPushed:
		p.withdraw(q, pr, queue.LapsePushed, func(a queue.Approval) bool { return outdated(a) && a.Head != e.Head })
	case e.Kind == github.EventRetargeted && e.Base != pr.Stack.Retarget:
		p.withdraw(q, pr, queue.LapseRetargeted, func(a queue.Approval) bool { return outdated(a) && a.Base != e.Base })
	case !gate.Requires(e.Label):
	case e.Kind == github.EventUnlabeled:
		p.unlabelled(q, pr, e.Label, e.At)
	case e.Kind == github.EventLabeled:
		// Within the second of a cancel, only the label's being on shows which came last.
		if taken := lastTaken(pr, e.Label, e.Actor); e.At.Before(taken) || e.At.Equal(taken) && !pr.HasLabel(e.Label) {
			return nil
		}
		return p.claim(ctx, q, pr, queue.Approval{Label: e.Label, Head: e.Head, Base: e.Base, By: e.Actor, At: e.At}, e.stored.Received)
	}
	return nil
}

// lastTaken is when someone's approval for a label was last withdrawn, alone or with all others.
func lastTaken(pr *pull, label string, of queue.Login) time.Time {
	all, own := pr.Words[takeTopic(label, "")].At, pr.Words[takeTopic(label, of)].At
	if own.After(all) {
		return own
	}
	return all
}

// unlabelled withdraws all that stood behind a label when a person took it off.
func (p *pass) unlabelled(q *branch, pr *pull, label string, at time.Time) {
	lastWord(pr, takeTopic(label, ""), state.Word{At: at})
	if strings.EqualFold(label, queue.LabelApproved) && !pr.Approvals.For(label).Latest().After(at) {
		pr.NoImplicit = true
		cover(q, pr)
	}
	p.withdraw(q, pr, "", func(a queue.Approval) bool { return a.Backs(label) && !a.At.After(at) })
}

// settleApprovals makes each required label agree with the approvals behind it.
func (p *pass) settleApprovals(ctx context.Context, q *branch, pr *pull) error {
	gate := p.gate(q)
	if gate.NoRules {
		return nil // which labels are required is not known
	}
	p.carryApprovals(pr)
	if err := p.readEarlierHeads(ctx, q, pr); err != nil { // a late label may name one
		return err
	}
	cover(q, pr)
	known := pr.Approvals
	mortal := func(a queue.Approval) bool { return !gate.Outlives(&pr.Record, a.Label) }
	p.withdraw(q, pr, queue.LapsePushed, func(a queue.Approval) bool { return mortal(a) && a.Head != pr.Head })
	p.withdraw(q, pr, queue.LapseRetargeted, func(a queue.Approval) bool { return mortal(a) && a.Base != pr.Base })

	// A label that we cannot account for usually means a delivery on its way, which tells more
	// than GitHub's log does, keeps the order of arrival and costs no call.
	since := cmp.Or(pr.Doubted, time.Now())
	patient := func() bool {
		if p.due(since.Add(p.deliveryGrace())) {
			return false
		}
		pr.Doubted = since
		return true
	}
	pr.Doubted = time.Time{}
	for _, label := range gate.Required() {
		on := pr.HasLabel(label)
		if on == gate.Backed(&pr.Record, label) || pr.Lapse == queue.LapseBot && !pr.read && !p.lease.Resync {
			continue
		}
		if unheardOf := on && pr.Lapse == "" && pr.Coverage == nil; unheardOf && patient() {
			continue
		}
		last, err := p.lastLabelling(ctx, pr, label)
		if err != nil {
			return err
		}
		if !on {
			p.settleMissing(q, pr, label, last)
			continue
		}
		witness, err := p.settleUnbacked(ctx, q, pr, label, last, known)
		if err != nil {
			return err
		}
		// A delivery that comes later still puts the label back.
		if witness == queue.WitnessDoubt && !patient() {
			setLabel(pr, label, false)
			pr.Lapse = queue.LapseDoubt
		}
	}
	return p.noteRange(ctx, pr)
}

// settleMissing handles a label that is off although approvals stand behind it.
func (p *pass) settleMissing(q *branch, pr *pull, label string, last queue.Activity) {
	if last.Kind == queue.ActivityLabeled {
		return // GitHub's two answers disagree, so one of them lags
	}
	if last.Kind == queue.ActivityUnlabeled && (!last.By.Is(p.bot) || p.forgotRemoval(pr, label)) {
		p.unlabelled(q, pr, label, last.At)
	}
	setLabel(pr, label, p.gate(q).Backed(&pr.Record, label))
}

// settleUnbacked handles a label that is on with no approval behind it: either that has ended, or
// no delivery has told us of it.
func (p *pass) settleUnbacked(ctx context.Context, q *branch, pr *pull, label string, last queue.Activity, known queue.Approvals) (queue.Witness, error) {
	if last.Kind != queue.ActivityLabeled {
		return queue.WitnessDoubt, nil
	}
	spent := slices.ContainsFunc(known.For(label), func(a queue.Approval) bool { return a.By.Is(last.By) && !a.At.Before(last.At) })
	if spent || last.By.Is(p.bot) || last.At.Before(lastTaken(pr, label, last.By)) {
		setLabel(pr, label, false)
		return queue.WitnessNo, nil
	}
	witness := pr.Sightings.Saw(&pr.Record, pr.activity, last.At)
	switch witness {
	case queue.WitnessYes:
		approval := queue.Approval{Label: label, Head: pr.Head, Base: pr.Base, By: last.By, At: last.At}
		if err := p.claim(ctx, q, pr, approval, last.At); err != nil {
			return witness, err
		}
		if !p.ignoresBot(pr, last.By) {
			setLabel(pr, label, p.gate(q).Backed(&pr.Record, label))
		}
	case queue.WitnessNo:
		setLabel(pr, label, false)
		if pr.Lapse == "" {
			pr.Lapse = queue.LapseDoubt
		}
	}
	return witness, nil
}

func (p *pass) readActivity(ctx context.Context, pr *pull) error {
	if pr.activity != nil {
		return nil
	}
	activity, err := p.repo.Activity(ctx, pr.Number)
	if err != nil {
		return err
	}
	pr.activity = append([]queue.Activity{}, activity...)
	return nil
}

// lastLabelling gives the last time that a label was put on or taken off, or the zero Activity.
func (p *pass) lastLabelling(ctx context.Context, pr *pull, label string) (queue.Activity, error) {
	if err := p.readActivity(ctx, pr); err != nil {
		return queue.Activity{}, err
	}
	for _, a := range slices.Backward(pr.activity) {
		if strings.EqualFold(a.Label, label) {
			return a, nil
		}
	}
	return queue.Activity{}, nil
}
