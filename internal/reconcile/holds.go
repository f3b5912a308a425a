package reconcile

import (
	"context"
	"strconv"
	"time"

	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// lastWordOnHold is lastWord, but for an author without write access, whose word yields to a
// writer's later one and never overrides a writer's earlier one.
func lastWordOnHold(pr *pull, who command.Actor, w state.Word) bool {
	if who.Role >= queue.RoleWrite {
		return lastWord(pr, topicHold, w)
	}
	return !w.Before(pr.Words[topicHold]) && lastWord(pr, topicOwnHold, w)
}

func obeyHold(o *order, c command.Command) {
	pr, writer := o.pr, o.who.Role >= queue.RoleWrite
	// An author must not take over a writer's hold, or they could lift it.
	if !writer && !o.who.OwnsHold || !lastWordOnHold(pr, o.who, o.word()) {
		return
	}
	pr.Hold = nil
	if !c.Cancel {
		pr.Hold = &queue.Hold{By: o.Actor, Reason: c.Reason, Writer: writer}
	}
	setLabel(pr, queue.LabelHold, !c.Cancel)
}

// noteLaterHold takes it from GitHub's log if a person has changed the hold label since a command
// was written. That delivery may be lost, and the command must not undo their change.
func (p *pass) noteLaterHold(ctx context.Context, pr *pull, written time.Time) error {
	last, err := p.lastLabelling(ctx, pr, queue.LabelHold)
	if err != nil || !last.At.After(written) || last.By.Is(p.bot) {
		return err
	}
	who, err := p.actor(ctx, pr, last.By)
	if err == nil {
		lastWordOnHold(pr, who, state.Word{At: last.At})
	}
	return err
}

// hearHoldLabel notes who put the hold label on by hand.
func (p *pass) hearHoldLabel(ctx context.Context, pr *pull, e event) error {
	who, err := p.actor(ctx, pr, e.Actor)
	if err == nil && lastWordOnHold(pr, who, e.word()) {
		pr.Hold = &queue.Hold{By: e.Actor, Writer: who.Role >= queue.RoleWrite}
	}
	return err
}

// settleHold takes the removal of the hold label as that person's /unhold. GitHub lets people
// with the triage role remove labels, and they may not lift a writer's hold.
func (p *pass) settleHold(ctx context.Context, q *branch, pr *pull) error {
	if pr.Hold == nil || pr.HasLabel(queue.LabelHold) {
		return nil
	}
	last, err := p.lastLabelling(ctx, pr, queue.LabelHold)
	if err != nil {
		return err
	}
	if last.Kind == queue.ActivityUnlabeled && !last.By.Is(p.bot) {
		who, err := p.actor(ctx, pr, last.By)
		if err != nil {
			return err
		}
		who.OwnsHold = pr.Hold.By.Is(last.By)
		refusal := mayLabel(q, command.Command{Name: command.NameHold, Cancel: true}, who)
		if refusal != "" && pr.Hold.Writer && !isBot(last.By) {
			setLabel(pr, queue.LabelHold, true)
			comment(pr, "unhold-"+strconv.FormatInt(last.At.Unix(), 10), message.Reply(last.By, []string{message.LabelRestored(queue.LabelHold, refusal)}))
			return nil
		}
		lastWordOnHold(pr, who, state.Word{At: last.At})
	}
	pr.Hold = nil
	return nil
}
