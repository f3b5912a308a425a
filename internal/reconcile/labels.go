package reconcile

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

var priorities = []queue.Priority{queue.PriorityLow, queue.PriorityHigh, queue.PriorityCritical}

// hearLabel applies a delivery about a label that needs no approval behind it.
func (p *pass) hearLabel(ctx context.Context, q *branch, pr *pull, e event) error {
	label := strings.ToLower(e.Label)
	if label == releasenotes.LabelNone {
		pr.NoNote = e.Kind == github.EventLabeled
	}
	if e.Kind != github.EventLabeled || !pr.HasLabel(label) {
		return nil
	}
	if label == queue.LabelHold {
		return p.hearHoldLabel(ctx, pr, e)
	}
	for _, priority := range priorities {
		if slices.Contains(queue.PriorityLabels(priority), label) {
			return p.claimPriority(ctx, q, pr, label, e.Actor, e.At)
		}
	}
	return nil
}

// claimPriority takes a priority label that was put on by hand as that person's /priority.
func (p *pass) claimPriority(ctx context.Context, q *branch, pr *pull, label string, by queue.Login, at time.Time) error {
	who, err := p.actor(ctx, pr, by)
	if err != nil {
		return err
	}
	if refusal := mayLabel(q, command.Command{Name: command.NamePriority}, who); refusal != "" && !isBot(by) {
		p.refuseLabel(pr, label, by, at, refusal)
		return nil
	}
	lastWord(pr, topicPriority, state.Word{At: at})
	if label == queue.LabelCritical {
		pr.CriticalBy = max(who.Role, queue.RoleRead)
	}
	return nil
}

// settleLabels makes the labels that we manage agree with the record.
func (p *pass) settleLabels(ctx context.Context, q *branch, pr *pull) error {
	if err := p.settleHold(ctx, q, pr); err != nil {
		return err
	}
	// A needs-rebase that a person put on is left to the next push.
	if conflicted := pr.Parent == 0 && pr.Change.Conflicted(); pr.Change.Head == pr.Head && (conflicted || pr.Conflicted) {
		pr.Conflicted = conflicted
		setLabel(pr, queue.LabelNeedsRebase, conflicted)
	}
	if q.rules.ReleaseNotes && pr.read {
		settleNote(pr)
	}
	if !pr.HasLabel(queue.LabelCritical) {
		pr.CriticalBy = queue.RoleNone
	} else if pr.CriticalBy == queue.RoleNone {
		last, err := p.lastLabelling(ctx, pr, queue.LabelCritical)
		if err == nil && last.Kind == queue.ActivityLabeled {
			err = p.claimPriority(ctx, q, pr, queue.LabelCritical, last.By, last.At)
		}
		if err != nil {
			return err
		}
	}
	return p.settleApprovals(ctx, q, pr)
}

func settleNote(pr *pull) {
	earned := releasenotes.Label(pr.Body)
	if earned == releasenotes.LabelNeeded && pr.NoNote {
		earned = releasenotes.LabelNone
	}
	for _, label := range []string{releasenotes.LabelNote, releasenotes.LabelNone, releasenotes.LabelActionRequired, releasenotes.LabelNeeded} {
		setLabel(pr, label, label == earned)
	}
}
