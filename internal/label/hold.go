package label

import (
	"strconv"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// claimHold notes who put the hold label on by hand.
func (p pull) claimHold(e state.Event) error {
	who, err := p.actor(e.Actor)
	if err == nil && approval.SupersedeHold(p.Pull.Pull, who.Role, e.Timestamp()) {
		p.Hold = &queue.Hold{By: e.Actor, Writer: who.Role >= queue.RoleWrite}
	}
	return err
}

// syncHold takes the removal of the hold label as that person's /unhold. GitHub lets people with
// the triage role remove labels, and they may not lift a writer's hold.
func (p pull) syncHold() error {
	if p.Hold == nil || p.HasLabel(queue.LabelHold) {
		return nil
	}
	last, err := p.last(queue.LabelHold)
	if err != nil {
		return err
	}
	if last.Kind == queue.ActivityUnlabeled && !last.By.Is(p.facts.Bot) {
		who, err := p.actor(last.By)
		if err != nil {
			return err
		}
		who.OwnsHold = p.Hold.By.Is(last.By)
		refusal := command.AuthorizeLabel(command.Command{Name: command.NameHold, Cancel: true}, who, p.Conditions.Rules)
		if refusal != "" && p.Hold.Writer && !state.IsBot(last.By) {
			p.SetLabel(queue.LabelHold, true)
			p.Comment("unhold-"+strconv.FormatInt(last.At.Unix(), 10), message.Reply(last.By, []string{message.LabelRestored(queue.LabelHold, refusal)}))
			return nil
		}
		approval.SupersedeHold(p.Pull.Pull, who.Role, state.Timestamp{At: last.At})
	}
	p.Hold = nil
	return nil
}
