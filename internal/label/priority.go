package label

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func isPriority(label string) bool {
	return slices.ContainsFunc(command.Priorities, func(p queue.Priority) bool { return slices.Contains(queue.PriorityLabels(p), label) })
}

// claimPriority takes a priority label that was put on by hand as that person's /priority.
func (p pull) claimPriority(label string, by queue.Login, at time.Time) error {
	who, err := p.actor(by)
	if err != nil {
		return err
	}
	if refusal := command.AuthorizeLabel(command.Command{Name: command.NamePriority}, who, p.Conditions.Rules); refusal != "" && !state.IsBot(by) {
		refuse(p.Pull.Pull, label, by, at, refusal)
		return nil
	}
	p.Supersede(state.TopicPriority, state.Timestamp{At: at})
	if label == queue.LabelCritical {
		p.CriticalBy = max(who.Role, queue.RoleRead)
	}
	return nil
}

// hearPriority applies a delivery about a priority label. The critical one may be on again by
// someone else's hand, and must not pass for the word of whoever put it on before.
func (p pull) hearPriority(label string, e state.Event) error {
	critical := label == queue.LabelCritical
	switch {
	case critical && e.Timestamp().Before(p.LastWritten[state.TopicPriority]):
	case e.Kind == state.EventLabeled && p.HasLabel(label):
		return p.claimPriority(label, e.Actor, e.At)
	case critical && e.Kind == state.EventUnlabeled:
		p.Supersede(state.TopicPriority, e.Timestamp())
		p.CriticalBy = queue.RoleNone
	}
	return nil
}

// syncCritical finds out who marked the pull request as critical, where no delivery has said.
func (p pull) syncCritical() error {
	if !p.HasLabel(queue.LabelCritical) {
		p.CriticalBy = queue.RoleNone
		return nil
	}
	if p.CriticalBy != queue.RoleNone {
		return nil
	}
	last, err := p.last(queue.LabelCritical)
	if err != nil || last.Kind != queue.ActivityLabeled {
		return err
	}
	return p.claimPriority(queue.LabelCritical, last.By, last.At)
}
