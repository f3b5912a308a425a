// Package label reads what people mean by labels, and keeps the labels that we manage true.
//
// A label that is put on or taken off by hand counts as that person's command, so it needs the same
// right. A label alone proves nothing: the record behind it decides. The package is pure.
package label

import (
	"strconv"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// pull is one live pull request, with the facts that its labels are read by.
type pull struct {
	approval.Pull
	facts *state.Facts
	fx    *state.Effects
}

// Hear applies a delivery about a label, a push or a new base to a live pull request.
func Hear(pr *state.Pull, b *state.Branch, e state.Event, facts *state.Facts, fx *state.Effects) error {
	p := pull{approval.Of(pr, b, fx), facts, fx}
	if err := p.hearApproval(e); err != nil {
		return err
	}
	label := strings.ToLower(e.Label)
	if label == releasenotes.LabelNone {
		pr.NoNote = e.Kind == state.EventLabeled
	}
	switch {
	case label == queue.LabelHold && e.Kind == state.EventLabeled:
		return p.claimHold(e)
	case isPriority(label):
		return p.hearPriority(label, e)
	default:
		return nil
	}
}

// HearWhileClosed applies a stop by label to a closed pull request, which its author can reopen.
func HearWhileClosed(pr *state.Pull, b *state.Branch, e state.Event, facts *state.Facts, fx *state.Effects) error {
	if e.Kind == state.EventUnlabeled || e.Kind == state.EventLabeled && strings.EqualFold(e.Label, queue.LabelHold) {
		return Hear(pr, b, e, facts, fx)
	}
	return nil
}

// Sync makes the labels that we manage agree with the record.
func Sync(pr *state.Pull, b *state.Branch, facts *state.Facts, fx *state.Effects) error {
	p := pull{approval.Of(pr, b, fx), facts, fx}
	if err := p.syncHold(); err != nil {
		return err
	}
	// A needs-rebase that a person put on is left to the next push.
	if conflicted := pr.Parent == 0 && pr.Change.Conflicted(); pr.Change.Head == pr.Head && (conflicted || pr.Conflicted) {
		pr.Conflicted = conflicted
		pr.SetLabel(queue.LabelNeedsRebase, conflicted)
	}
	if b.Rules.ReleaseNotes && facts.HasRead(pr.Number) {
		syncNote(pr)
	}
	if err := p.syncCritical(); err != nil {
		return err
	}
	if err := p.syncApprovals(); err != nil {
		return err
	}
	return p.VetSuggested(facts)
}

func syncNote(pr *state.Pull) {
	earned := releasenotes.Label(pr.Body)
	if earned == releasenotes.LabelNeeded && pr.NoNote {
		earned = releasenotes.LabelNone
	}
	for _, label := range []string{releasenotes.LabelNote, releasenotes.LabelNone, releasenotes.LabelActionRequired, releasenotes.LabelNeeded} {
		pr.SetLabel(label, label == earned)
	}
}

func (p pull) actor(login queue.Login) (command.Actor, error) {
	return command.ActorOf(p.Pull.Pull, login, p.Conditions.Rules, p.facts)
}

func (p pull) last(label string) (queue.Activity, error) {
	return p.facts.LastLabelling(p.Number, label)
}

// refuse takes off a label that someone had no right to put on.
func refuse(pr *state.Pull, label string, by queue.Login, at time.Time, refusal string) {
	pr.SetLabel(label, false)
	// Labels that were put on together get one reply.
	key := "label-" + strings.ToLower(string(by)) + "-" + strconv.FormatInt(at.Unix(), 10)
	pr.CommentOnce(key, message.Reply(by, []string{message.LabelRefused(label, refusal)}))
}
