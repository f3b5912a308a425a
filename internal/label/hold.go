package label

import (
	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// claimHold takes the hold label that was put on by hand as that person's /hold, even if it is off
// again: whoever took it off may have had no right to.
func (p pull) claimHold(e state.Event) error {
	// Within the second of a release, only the label's being on or GitHub's log shows which came last.
	tied := e.At.Equal(p.LastWritten[state.TopicHold].At) || e.At.Equal(p.LastWritten[state.TopicOwnHold].At)
	if tied && !p.HasLabel(queue.LabelHold) && p.Live() {
		return command.HearHoldLabel(p.Pull.Pull, p.Conditions.Rules, p.facts)
	}
	who, err := p.actor(e.Actor)
	if err == nil {
		approval.SetHold(p.Pull.Pull, queue.Hold{By: e.Actor, Writer: who.Role >= queue.RoleWrite}, true, e.Timestamp())
	}
	return err
}

// syncHold finds out who took off the label of a hold, which stands until then.
func (p pull) syncHold() error {
	if p.Hold == nil || p.HasLabel(queue.LabelHold) {
		return nil
	}
	last, err := p.last(queue.LabelHold)
	if err != nil {
		return err
	}
	if last.Kind == queue.ActivityUnlabeled && last.By.Is(p.facts.Bot) && p.forgotRemoval(queue.LabelHold) {
		approval.SetHold(p.Pull.Pull, queue.Hold{Writer: true}, false, state.Timestamp{At: last.At})
	}
	return command.HearHoldLabel(p.Pull.Pull, p.Conditions.Rules, p.facts)
}
