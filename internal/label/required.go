package label

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// hearApproval applies a delivery that gives or ends an approval.
func (p pull) hearApproval(e state.Event) error {
	// These catch a head or a base that changed and changed back between two passes.
	outdated := func(a queue.Approval) bool { return e.At.After(a.At) && !p.Outlives(a.Label) }
	switch {
	case e.Kind == state.EventPushed && !p.Conditions.Rules.Admission.KeepsApproval(): // or else git has the say
		p.Withdraw(queue.LapsePushed, func(a queue.Approval) bool { return outdated(a) && a.Head != e.Head })
	case e.Kind == state.EventRetargeted && e.Base != p.Stack.Retarget:
		p.Withdraw(queue.LapseRetargeted, func(a queue.Approval) bool { return outdated(a) && a.Base != e.Base })
	case !p.Conditions.Requires(e.Label):
	case e.Kind == state.EventUnlabeled:
		p.Unlabelled(e.Label, e.At)
	case e.Kind == state.EventLabeled:
		// Someone took it off before, and the approvals that went with it must not back it again.
		if len(p.Approvals.For(e.Label)) > 0 {
			if err := p.NoteRemovals(time.Time{}, p.facts); err != nil {
				return err
			}
		}
		// Within the second of a cancel, only the label's being on shows which came last.
		if taken := p.LastTaken(e.Label, e.Actor); e.At.Before(taken) || e.At.Equal(taken) && !p.HasLabel(e.Label) {
			return nil
		}
		return p.claim(queue.Approval{Label: e.Label, Head: e.Head, Base: e.Base, By: e.Actor, At: e.At}, e.Received)
	}
	return nil
}

// claim takes a required label that was put on by hand as that person's command.
func (p pull) claim(a queue.Approval, heard time.Time) error {
	rules := p.Conditions.Rules
	if state.IgnoresBot(rules, a.By) {
		p.Lapse = queue.LapseBot // taking it off would only start a fight with the bot
		return nil
	}
	who, err := command.ApproverOf(p.Pull, a.By, p.facts)
	if err != nil {
		return err
	}
	a.AsOwner = who.Role < queue.RoleWrite
	switch refusal := command.AuthorizeLabel(command.Giving(a.Label), who, rules); {
	case refusal == "":
		p.Approve(a, heard)
	case p.HasLabel(a.Label) && !p.Backed(a.Label):
		p.Lapse = queue.LapseAccess
		if who.Role >= queue.RoleWrite {
			p.Lapse = queue.LapseSelf
		}
		refuse(p.Pull.Pull, a.Label, a.By, a.At, refusal)
	}
	return nil
}

// syncApprovals makes each required label agree with the approvals behind it.
func (p pull) syncApprovals() error {
	if p.Conditions.NoRules {
		return nil // which labels are required is not known
	}
	if p.AwaitsUpdate() {
		return nil
	}
	if err := p.lapse(); err != nil {
		return err
	}
	// A label that we cannot account for usually means a delivery on its way, which tells more
	// than GitHub's log does, keeps the order of arrival and costs no call.
	since, waits := cmp.Or(p.Doubted, p.fx.Now), false
	wait := func() bool {
		waits = waits || !p.fx.Due(since.Add(p.facts.DeliveryGrace))
		return waits
	}
	for _, label := range p.Conditions.Required() {
		on := p.HasLabel(label)
		if on == p.Backed(label) || p.Lapse == queue.LapseBot && !p.facts.HasRead(p.Number) && !p.facts.Resync {
			continue
		}
		if unheardOf := on && p.Lapse == "" && p.Coverage == nil; unheardOf && wait() {
			continue
		}
		last, err := p.last(label)
		if err != nil {
			return err
		}
		if !on {
			p.syncMissing(label, last)
			continue
		}
		witness, err := p.syncUnbacked(label, last)
		if err != nil {
			return err
		}
		waits = waits || witness == queue.WitnessDoubt && p.Due().Checks
		// A delivery that comes later still puts the label back.
		if witness == queue.WitnessDoubt && !wait() {
			p.SetLabel(label, false)
			p.Lapse = queue.LapseDoubt
		}
	}
	p.Doubted = time.Time{}
	if waits {
		p.Doubted = since
	}
	return nil
}

// lapse ends the approvals of another head or base, and takes off the labels that they had put on.
func (p pull) lapse() error {
	lapsed := func(a queue.Approval) bool { return !a.Binds(p.PullRequest) && !p.Outlives(a.Label) }
	var spent []string
	for _, a := range p.Approvals {
		if !lapsed(a) || !p.HasLabel(a.Label) {
			continue
		}
		last, err := p.last(a.Label)
		if err != nil {
			return err
		}
		if last.Kind == queue.ActivityLabeled && last.By.Is(a.By) && !a.At.Before(last.At) {
			spent = append(spent, a.Label)
		}
	}
	p.Withdraw(queue.LapsePushed, func(a queue.Approval) bool { return lapsed(a) && a.Head != p.Head })
	p.Withdraw(queue.LapseRetargeted, lapsed)
	for _, label := range p.Conditions.Required() {
		if slices.ContainsFunc(spent, sameLabel(label)) && !p.Backed(label) {
			p.SetLabel(label, false)
		}
	}
	return nil
}

// syncMissing handles a label that is off although approvals stand behind it.
func (p pull) syncMissing(label string, last queue.Activity) {
	if last.Kind == queue.ActivityLabeled && !p.Outbox.OwesLabel(label) {
		return // GitHub's two answers disagree, so one of them lags
	}
	if last.Kind == queue.ActivityUnlabeled && (!last.By.Is(p.facts.Bot) || p.forgotRemoval(label)) {
		p.Unlabelled(label, last.At)
	}
	p.SetLabel(label, p.Backed(label))
}

// syncUnbacked handles a label that is on with no approval behind it: either that has ended, or no
// delivery has told us of it.
func (p pull) syncUnbacked(label string, last queue.Activity) (queue.Witness, error) {
	if last.Kind != queue.ActivityLabeled {
		return queue.WitnessDoubt, nil
	}
	known := slices.ContainsFunc(p.Approvals.For(label), func(a queue.Approval) bool { return a.By.Is(last.By) && !a.At.Before(last.At) })
	if known || last.By.Is(p.facts.Bot) || last.At.Before(p.LastTaken(label, last.By)) {
		p.SetLabel(label, false)
		return queue.WitnessNo, nil
	}
	witness := queue.WitnessYes
	if !p.Conditions.Sticks(&p.Record, label) {
		witness = p.Saw(p.facts.Logs[p.Number], last.At)
	}
	switch witness {
	case queue.WitnessYes:
		if err := p.claim(queue.Approval{Label: label, Head: p.Head, Base: p.Base, By: last.By, At: last.At}, last.At); err != nil {
			return witness, err
		}
		if !state.IgnoresBot(p.Conditions.Rules, last.By) {
			p.SetLabel(label, p.Backed(label))
		}
	case queue.WitnessNo:
		p.SetLabel(label, false)
		p.Lapse = cmp.Or(p.Lapse, queue.LapseDoubt)
	}
	return witness, nil
}

func (p pull) forgotRemoval(label string) bool {
	return p.ForgotRemoval(label, p.facts.Logs[p.Number], p.facts.Bot)
}

func sameLabel(name string) func(string) bool {
	return func(other string) bool { return strings.EqualFold(name, other) }
}
