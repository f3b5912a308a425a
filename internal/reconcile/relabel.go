package reconcile

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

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
	pr.Outbox = slices.DeleteFunc(pr.Outbox, func(w state.Write) bool {
		return w.Labels() && strings.EqualFold(w.Text, name)
	})
	kind := state.WriteUnlabel
	if on {
		kind = state.WriteLabel
	}
	pr.Outbox = append(pr.Outbox, state.Write{Kind: kind, Text: name, After: pr.UpdatedAt})
}

// writeLabel makes the change at the head of the outbox. The attempt is stored first, since
// repeating one that went through would undo what a person has done since.
func (p *pass) writeLabel(ctx context.Context, pr *pull, w state.Write) error {
	if pr.Outbox[0].Tried = true; w.Kind == state.WriteUnlabel {
		lastWord(pr, removalTopic(w.Text), state.Word{At: w.After})
	}
	if err := p.savePull(ctx, pr); err != nil {
		return err
	}
	if w.Kind == state.WriteLabel {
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
			made = (a.Kind == queue.ActivityLabeled) == (w.Kind == state.WriteLabel)
		}
	}
	if pr.Outbox[0].Tried = false; made {
		pr.Outbox = pr.Outbox[1:]
	}
	return nil
}

// forgotRemoval reports whether GitHub's log has us taking a label off later than the record
// does. The record then comes from a backup, and the reason was lost with the rest.
func (p *pass) forgotRemoval(pr *pull, label string) bool {
	removal, recorded := pr.Words[removalTopic(label)]
	for _, a := range pr.activity {
		if a.Kind != queue.ActivityUnlabeled || !a.By.Is(p.bot) || !strings.EqualFold(a.Label, label) || a.At.Before(removal.At) {
			continue
		}
		if !recorded {
			return true
		}
		recorded = false
	}
	return false
}

// removalTopic is our own taking off of a label.
func removalTopic(label string) string { return strings.ToLower("remove " + label) }
