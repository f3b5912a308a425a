package reconcile

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

var priorities = []queue.Priority{queue.PriorityLow, queue.PriorityHigh, queue.PriorityCritical}

func sameLabel(name string) func(string) bool {
	return func(other string) bool { return strings.EqualFold(name, other) }
}

// withLabel gives the labels with or without one.
func withLabel(labels []string, name string, on bool) []string {
	labels = slices.DeleteFunc(slices.Clone(labels), sameLabel(name))
	if on {
		labels = append(labels, name)
	}
	return labels
}

// setLabel puts a label on or takes it off: at once in the record, and on GitHub through the outbox.
func setLabel(pr *pull, name string, on bool) {
	if pr.HasLabel(name) == on {
		return
	}
	pr.Labels = withLabel(pr.Labels, name, on)
	pr.Outbox = slices.DeleteFunc(pr.Outbox, func(w store.Write) bool {
		return w.Labels() && strings.EqualFold(w.Text, name)
	})
	kind := store.WriteUnlabel
	if on {
		kind = store.WriteLabel
	}
	pr.Outbox = append(pr.Outbox, store.Write{Kind: kind, Text: name, After: pr.UpdatedAt})
}

// writeLabel makes the change at the head of the outbox. The attempt is stored first, since
// repeating one that went through would undo what a person has done since.
func (p *pass) writeLabel(ctx context.Context, pr *pull, w store.Write) error {
	if pr.Outbox[0].Tried = true; w.Kind == store.WriteUnlabel {
		lastWord(pr, removalTopic(w.Text), store.Word{At: w.After})
	}
	if err := p.savePull(ctx, pr); err != nil {
		return err
	}
	if w.Kind == store.WriteLabel {
		return p.repo.AddLabels(ctx, pr.Number, w.Text)
	}
	return p.repo.RemoveLabel(ctx, pr.Number, w.Text)
}

// labelInDoubt reports whether the head of the outbox is a change of label that may have been made.
func (pr *pull) labelInDoubt() bool {
	return len(pr.Outbox) > 0 && pr.Outbox[0].Labels() && pr.Outbox[0].Tried
}

// resolveLabel asks GitHub's log whether a change in doubt was made, and has the labels read again.
func (p *pass) resolveLabel(ctx context.Context, pr *pull) error {
	if !pr.labelInDoubt() {
		return nil
	}
	pr.Stale.Pull, pr.activity = true, nil
	// Without a log there is no pull request, which is for readPull to find.
	if err := p.readActivity(ctx, pr); err != nil && !errors.Is(err, github.ErrNotFound) {
		return err
	}
	w, made := pr.Outbox[0], false
	for _, a := range pr.activity {
		if a.By.Is(p.bot) && strings.EqualFold(a.Label, w.Text) && !a.At.Before(w.After) {
			made = (a.Kind == queue.ActivityLabeled) == (w.Kind == store.WriteLabel)
		}
	}
	if pr.Outbox[0].Tried = false; made {
		pr.Outbox = pr.Outbox[1:]
	}
	return nil
}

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
	lastWord(pr, topicPriority, store.Word{At: at})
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
