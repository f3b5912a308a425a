package state

import (
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// Owe adds a write to the outbox.
func (p *Pull) Owe(w Write) { p.Outbox = append(p.Outbox, w) }

// Comment adds a comment to the outbox. The key keeps it from being posted twice.
func (p *Pull) Comment(key, text string) { p.Owe(Write{Kind: WriteComment, Key: key, Text: text}) }

// CommentOnce is Comment, unless a comment with this key has been made before.
func (p *Pull) CommentOnce(key, text string) {
	if p.FirstHearing(key) {
		p.Comment(key, text)
	}
}

// SetLabel puts a label on or takes it off: at once in the record, and on GitHub through the outbox.
func (p *Pull) SetLabel(name string, on bool) {
	if p.HasLabel(name) == on {
		return
	}
	p.Labels = WithLabel(p.Labels, name, on)
	p.Outbox = slices.DeleteFunc(p.Outbox, changesLabel(name))
	kind := WriteUnlabel
	if on {
		kind = WriteLabel
	}
	p.Owe(Write{Kind: kind, Text: name, After: p.UpdatedAt})
}

func changesLabel(name string) func(Write) bool {
	return func(w Write) bool { return w.Labels() && strings.EqualFold(w.Text, name) }
}

// WithLabel gives the labels with or without one.
func WithLabel(labels []string, name string, on bool) []string {
	labels = slices.DeleteFunc(slices.Clone(labels), func(l string) bool { return strings.EqualFold(l, name) })
	if on {
		labels = append(labels, name)
	}
	return labels
}

// TryLabel notes that the change of label at the head of the outbox is about to be made.
func (p *Pull) TryLabel() {
	w := &p.Outbox[0]
	w.Tried = true
	if w.Kind != WriteUnlabel || w.Counted {
		return
	}
	w.Counted = true
	topic := TopicRemove(w.Text)
	if _, again := p.LastWritten[topic]; again {
		p.setRemovals(topic, p.Removals[topic]+1)
	} else {
		p.Supersede(topic, Timestamp{At: w.After})
	}
}

// ForgotRemoval reports whether GitHub's log has us taking a label off more often than the record does,
// and brings the count up to date. The record then comes from a backup, and the reason was lost with the rest.
func (p *Pull) ForgotRemoval(label string, log []queue.Activity, bot queue.Login) bool {
	topic, made := TopicRemove(label), 0
	first, recorded := p.LastWritten[topic]
	for _, a := range log {
		if a.Kind == queue.ActivityUnlabeled && a.By.Is(bot) && strings.EqualFold(a.Label, label) && !a.At.Before(first.At) {
			made++
		}
	}
	if !recorded {
		return made > 0
	}
	forgot := made > 1+p.Removals[topic]
	if forgot {
		p.setRemovals(topic, made-1)
	}
	return forgot
}

func (p *Pull) setRemovals(topic Topic, n int) {
	if p.Removals == nil {
		p.Removals = map[Topic]int{}
	}
	p.Removals[topic] = n
}

// Outbox is the writes that GitHub is owed for one pull request, in order.
type Outbox []Write

// OwesLabel reports whether a change of this label is waiting.
func (o Outbox) OwesLabel(name string) bool { return slices.ContainsFunc(o, changesLabel(name)) }

// AppliedTo gives a pull request as GitHub will show it once the writes have been made.
func (o Outbox) AppliedTo(live queue.PullRequest) queue.PullRequest {
	for _, w := range o {
		if w.Labels() {
			live.Labels = WithLabel(live.Labels, w.Text, w.Kind == WriteLabel)
		} else if w.Kind == WriteAutoMergeOff {
			live.AutoMergeBy = ""
		}
	}
	return live
}

// LabelInDoubt reports whether the first write is a change of label that may have been made.
// Repeating one that went through would undo what a person has done since.
func (o Outbox) LabelInDoubt() bool { return len(o) > 0 && o[0].Labels() && o[0].Tried }

// ResolveLabel ends that doubt, and takes the write out if GitHub's log shows that it was made.
func (o *Outbox) ResolveLabel(log []queue.Activity, bot queue.Login) {
	w, made := &(*o)[0], false
	for _, a := range log {
		if a.By.Is(bot) && strings.EqualFold(a.Label, w.Text) && !a.At.Before(w.After) {
			made = (a.Kind == queue.ActivityLabeled) == (w.Kind == WriteLabel)
		}
	}
	w.Tried = false
	if made {
		*o = (*o)[1:]
	}
}
