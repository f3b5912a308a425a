package command

import (
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func hold(pr *state.Pull, r Request) {
	next := queue.Hold{By: r.Who.Login, Reason: r.Reason, Writer: r.Who.Role >= queue.RoleWrite}
	// An author must not take over another's hold, or they could lift it. They renew it instead.
	if !next.Writer && !r.Who.OwnsHold {
		if pr.Hold == nil {
			return
		}
		if !pr.Hold.Writer {
			next = *pr.Hold
		}
	}
	if approval.SetHold(pr, next, !r.Cancel, r.Event.Timestamp()) {
		pr.SetLabel(queue.LabelHold, pr.Hold != nil)
	}
}

// HearHoldLabel takes each change of the hold label in GitHub's log as that person's /hold or /unhold,
// since its delivery may be late or lost. GitHub lets people with the triage role remove labels, and
// they may not lift a writer's hold, so the label is put back. It may return a [state.Need].
func HearHoldLabel(pr *state.Pull, rules config.Rules, facts *state.Facts) error {
	log, err := facts.Log(pr.Number)
	if err != nil {
		return err
	}
	log = slices.DeleteFunc(slices.Clone(log), func(a queue.Activity) bool { return !strings.EqualFold(a.Label, queue.LabelHold) })
	for ; pr.HoldLabellings < len(log); pr.HoldLabellings++ {
		a := log[pr.HoldLabellings]
		if a.By.Is(facts.Bot) {
			continue
		}
		who, err := ActorOf(pr, a.By, rules, facts)
		if err != nil {
			return err
		}
		// Putting back what a bot takes off would only start a fight with it.
		on := a.Kind == queue.ActivityLabeled
		writer := who.Role >= queue.RoleWrite || !on && state.IsBot(a.By)
		approval.SetHold(pr, queue.Hold{By: a.By, Writer: writer}, on, state.Timestamp{At: a.At})
		if !on && !writer && pr.Hold != nil && pr.Hold.Writer && pr.HoldLabellings == len(log)-1 {
			who.OwnsHold = false
			refusal := AuthorizeLabel(Command{Name: NameHold, Cancel: true}, who, rules)
			pr.CommentOnce("unhold-"+strconv.FormatInt(a.At.Unix(), 10), message.Reply(a.By, []string{message.LabelRestored(queue.LabelHold, refusal)}))
		}
	}
	// A log that ends with the label on lags behind its removal, which may be a writer's.
	lags := len(log) > 0 && log[len(log)-1].Kind == queue.ActivityLabeled && !pr.Outbox.OwesLabel(queue.LabelHold)
	if pr.Hold != nil && !lags {
		pr.SetLabel(queue.LabelHold, true)
	}
	return nil
}
