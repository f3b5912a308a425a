package reconcile

import (
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// The topics on which a later word overrides an earlier one, whichever is delivered first.
const (
	topicHold     = "hold"
	topicOwnHold  = "own hold"
	topicPriority = "priority"
)

func giveTopic(label string, by queue.Login) string {
	return strings.ToLower("give " + label + " " + string(by))
}

// takeTopic is the withdrawal of one person's approval or, with no login, of everyone's.
func takeTopic(label string, of queue.Login) string {
	return strings.ToLower("take " + label + " " + string(of))
}

// obey carries out a command that its writer has the right to, and returns why it had no effect, if so.
func (p *pass) obey(o *order, c command.Command) (refusal string) {
	pr := o.pr
	switch c.Name {
	case command.NameHelp:
		if mayAsk(o, c.Name) {
			o.answers = append(o.answers, command.Help(p.rulesOf(pr)))
		}
	case command.NameStatus:
		// The answer is worded when it is sent, by which time the rest of this comment has told on it.
		if !o.muted && mayAsk(o, c.Name) {
			pr.Outbox = append(pr.Outbox, state.Write{Kind: state.WriteStatus, Text: string(o.Actor), Key: "status-" + sourceKey(o.event)})
		}
	case command.NameAssign, command.NameCC:
		if !o.muted {
			involve(o, c)
		}
	case command.NameCherryPick:
		return p.obeyCherryPick(o, c)
	case command.NameRevert:
		return p.obeyRevert(o, c)
	case command.NameFreeze:
		if !p.serves(pr.Base) {
			return message.RefusedNoQueue
		}
		return p.obeyFreeze(p.queue(pr.Base), c, o.event)
	default:
		// Its author can reopen a closed one, approvals and all, so it can still be stopped.
		if !pr.Live() && (outcomeOf(pr) == queue.PullMerged || !brakes(c)) {
			return message.RefusedClosed
		}
		if q := p.queues[pr.Queue]; q != nil {
			return p.obeyInQueue(q, o, c)
		}
		return message.RefusedNoQueue
	}
	return ""
}

func (p *pass) obeyInQueue(q *branch, o *order, c command.Command) (refusal string) {
	if bindsHead(c) && !o.saw {
		return message.RefusedUnseen
	}
	switch c.Name {
	case command.NameLGTM:
		return p.obeyApproval(q, o, queue.LabelLGTM, c.Cancel)
	case command.NameApprove:
		return p.obeyApproval(q, o, queue.LabelApproved, c.Cancel)
	case command.NameQueue:
		p.obeyQueue(q, o)
	case command.NameDequeue:
		for _, label := range q.rules.Labels.Required {
			if !p.gate(q).Outlives(&o.pr.Record, label) {
				p.take(q, o, label, "", queue.LapseDequeued)
			}
		}
	case command.NameHold:
		obeyHold(o, c)
	case command.NamePriority:
		obeyPriority(o, c)
	case command.NameRetry:
		return obeyRetry(o.pr)
	case command.NameRetest:
		readmit(o.pr)
		o.pr.Outbox = append(o.pr.Outbox, state.Write{Kind: state.WriteRerun, Text: string(o.pr.Head)})
	case command.NameTry:
		return p.obeyTry(q, o)
	case command.NameReleaseNoteNone:
		return obeyNoNote(q, o.pr)
	}
	return ""
}

func (p *pass) obeyApproval(q *branch, o *order, label string, cancel bool) (refusal string) {
	switch {
	case !q.rules.Labels.Requires(label):
		return message.NotRequired(label, q.rules.Labels.Required)
	case !cancel:
		p.give(q, o, label)
	case label == queue.LabelApproved && o.pr.Coverage != nil:
		p.take(q, o, label, o.Actor, "") // under OWNERS each approver speaks for their own files
	default:
		p.take(q, o, label, "", "")
	}
	return ""
}

func (p *pass) obeyQueue(q *branch, o *order) {
	for _, label := range q.rules.Labels.Required {
		if refusal := mayLabel(q, giving(label), o.who); refusal == "" {
			p.give(q, o, label)
		} else if !p.gate(q).Backed(&o.pr.Record, label) {
			o.answers = append(o.answers, refusal)
		}
	}
}

func (p *pass) give(q *branch, o *order, label string) {
	pr, word := o.pr, o.word()
	if word.Before(pr.Words[takeTopic(label, "")]) || word.Before(pr.Words[takeTopic(label, o.Actor)]) ||
		!lastWord(pr, giveTopic(label, o.Actor), word) {
		return
	}
	if strings.EqualFold(label, queue.LabelApproved) {
		pr.NoImplicit = pr.NoImplicit && !o.who.IsAuthor && !pr.Words[takeTopic(label, pr.Author)].At.IsZero()
	}
	p.approve(q, pr, queue.Approval{Label: label, Head: pr.Head, Base: pr.Base, By: o.Actor, At: o.At}, o.stored.Received)
	readmit(pr) // a command is a fresh approval even within the second of the last
	if p.gate(q).Backed(&pr.Record, label) {
		setLabel(pr, label, true)
	}
}

// take withdraws one person's approval or, with no login, everyone's, unless it was given later.
func (p *pass) take(q *branch, o *order, label string, of queue.Login, lapse queue.Lapse) {
	pr, word := o.pr, o.word()
	lastWord(pr, takeTopic(label, of), word)
	if strings.EqualFold(label, queue.LabelApproved) && (of == "" || of.Is(pr.Author)) {
		pr.NoImplicit = true
		cover(q, pr)
	}
	p.withdraw(q, pr, lapse, func(a queue.Approval) bool {
		later := a.At.After(word.At) || word.Before(pr.Words[giveTopic(label, a.By)])
		return a.Backs(label) && (of == "" || a.By.Is(of)) && !later
	})
	if !p.gate(q).Backed(&pr.Record, label) {
		setLabel(pr, label, false)
	}
}

func obeyPriority(o *order, c command.Command) {
	pr := o.pr
	if !lastWord(pr, topicPriority, o.word()) {
		return
	}
	for _, priority := range priorities {
		for i, label := range queue.PriorityLabels(priority) {
			if priority != c.Priority || i == 0 {
				setLabel(pr, label, priority == c.Priority)
			}
		}
	}
	if c.Priority == queue.PriorityCritical {
		pr.CriticalBy = max(pr.CriticalBy, o.who.Role)
	} else {
		pr.CriticalBy = queue.RoleNone
	}
}

func obeyRetry(pr *pull) (refusal string) {
	switch {
	case pr.Ejected == nil && pr.Fault == nil:
		return message.RefusedNotEjected
	case !slices.ContainsFunc(pr.Approvals, func(a queue.Approval) bool { return a.Binds(pr.PullRequest) }):
		return message.RefusedUnapproved
	}
	readmit(pr)
	return ""
}

func (p *pass) obeyTry(q *branch, o *order) (refusal string) {
	switch pr := o.pr; {
	case pr.Try != nil:
		return message.RefusedTrying
	case pr.Parent != 0:
		return message.RefusedStackedTry
	case len(p.gate(q).QueueChecks()) == 0:
		o.answers = append(o.answers, message.NoTryComment(queue.Blocker{Kind: queue.FaultNoChecks}))
	default:
		pr.Try = &state.Try{Head: pr.Head, By: o.Actor}
	}
	return ""
}

func obeyNoNote(q *branch, pr *pull) (refusal string) {
	switch earned := releasenotes.Label(pr.Body); {
	case !q.rules.ReleaseNotes:
		return message.RefusedNotesOff
	case earned != releasenotes.LabelNeeded && earned != releasenotes.LabelNone:
		return message.RefusedHasNote
	}
	pr.NoNote = true
	return ""
}

// involve assigns people or asks them for a review, or undoes that.
func involve(o *order, c command.Command) {
	w := state.Write{Names: c.Args, Text: c.Line, Key: string(c.Name) + "-" + sourceKey(o.event)}
	if len(w.Names) == 0 {
		w.Names = []string{string(o.Actor)}
	}
	switch assign := c.Name == command.NameAssign; {
	case assign && c.Cancel:
		w.Kind = state.WriteUnassign
	case assign:
		w.Kind = state.WriteAssign
	case c.Cancel:
		w.Kind = state.WriteUnCC
	default:
		w.Kind = state.WriteCC
	}
	o.pr.Outbox = append(o.pr.Outbox, w)
}
