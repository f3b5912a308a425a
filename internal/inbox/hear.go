package inbox

import (
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/label"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/request"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Hear acts on what people have said on a pull request that has just been read, in the order written.
// It stops at an event that has to wait for another delivery, and may return a [state.Need].
func (in *Inbox) Hear(pr *state.Pull, fx *state.Effects) error {
	// One that closed before it was ever read has no queue yet, and can be stopped all the same.
	if pr.State == queue.PullClosed && pr.Queue == "" && in.repo.Serves(pr.Base) {
		pr.Queue = in.repo.Open(pr.Base).Branch
	}
	rules := in.repo.RulesOf(pr)
	for len(pr.Unheard) > 0 {
		e := pr.Unheard[0]
		if err := in.hearLabel(pr, e, fx); err != nil {
			return err
		}
		if err := in.hearAdmission(pr, e, fx); err != nil {
			return err
		}
		if err := label.HearPick(pr, rules, e, in.facts, fx); err != nil {
			return err
		}
		if done, err := command.Hear(in.repo, pr, e, in.facts, fx); err != nil || !done {
			return err
		}
		in.tellIfTooLate(pr, e)
		fx.Consumed = append(fx.Consumed, e.ID)
		pr.Unheard = pr.Unheard[1:]
	}
	return label.SyncPicks(pr, rules, in.facts, fx)
}

func (in *Inbox) hearLabel(pr *state.Pull, e state.Event, fx *state.Effects) error {
	switch b := in.repo.Branch(pr.Queue); {
	case b == nil || pr.Outcome() == queue.PullMerged:
		return nil
	case pr.Live():
		return label.Hear(pr, b, e, in.facts, fx)
	default:
		return label.HearWhileClosed(pr, b, e, in.facts, fx)
	}
}

// hearAdmission takes in a review or a request. A closed pull request's count too, for it may be reopened.
func (in *Inbox) hearAdmission(pr *state.Pull, e state.Event, fx *state.Effects) error {
	b := in.repo.Branch(pr.Queue)
	if b == nil || pr.Outcome() == queue.PullMerged {
		return nil
	}
	if err := approval.Of(pr, b, fx).HearReview(e, in.facts); err != nil {
		return err
	}
	return request.Hear(pr, b, e, in.facts, fx)
}

// HearFreezes carries out the freezes among a pull request's events that could not be heard.
// It may return a [state.Need].
func (in *Inbox) HearFreezes(pr *state.Pull, fx *state.Effects) error {
	for i, e := range pr.Unheard {
		if !e.MayFreeze {
			continue
		}
		done, err := command.HearFreezes(in.repo, pr, e, in.facts, fx)
		if err != nil {
			return err
		}
		pr.Unheard[i].MayFreeze = !done
	}
	return nil
}

// tellIfTooLate answers a stop other than a command that a landing has overtaken.
func (in *Inbox) tellIfTooLate(pr *state.Pull, e state.Event) {
	b := in.repo.Branch(pr.Queue)
	if b == nil {
		return
	}
	blocks := b.Rules.Labels.Blocks(e.Label) || strings.EqualFold(e.Label, queue.LabelHold)
	byReviews := b.Rules.Admission.ByReviews() || b.Rules.Commands.ReviewIsLGTM || b.Protection.NeedsReviews()
	var stop string
	switch {
	case e.Kind == state.EventLabeled && blocks && pr.HasLabel(e.Label):
		stop = message.LateLabel(e.Label, true)
	case e.Kind == state.EventUnlabeled && b.Conditions(e.Received).Requires(e.Label) && !pr.HasLabel(e.Label):
		stop = message.LateLabel(e.Label, false)
	case e.Kind == state.EventRetargeted && pr.Base != b.Branch:
		stop = message.LateRetarget
	case e.Kind == state.EventReviewed && e.ReviewState == queue.ReviewChangesRequested && byReviews:
		stop = message.LateReview
	case e.Kind == state.EventDismissed && byReviews && slices.ContainsFunc(pr.Approvals.People(), e.Reviewer.Is):
		stop = message.LateDismissal
	case request.Withdraws(pr, b.Conditions(e.Received), e):
		stop = message.LateWithdrawal
	default:
		return
	}
	// After a crash or a lost answer, GitHub shows the merge before its arrival has been noted.
	if b.Overtook(pr.Number, e) || pr.State == queue.PullMerged && in.repo.IsLanding(pr) {
		pr.CommentOnce(state.KeyTooLate, message.TooLate(stop))
	}
}
