package label

import (
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// HearPick applies a delivery about a cherrypick/ label, on a pull request in any state.
func HearPick(pr *state.Pull, rules config.Rules, e state.Event, facts *state.Facts, fx *state.Effects) error {
	kind := queue.ActivityUnlabeled
	if e.Kind == state.EventLabeled {
		kind = queue.ActivityLabeled
	}
	return claimPick(pr, rules, queue.Activity{Kind: kind, By: e.Actor, Label: e.Label, At: e.At}, facts, fx)
}

// SyncPicks asks GitHub's log about the cherrypick/ labels that came or went without a delivery.
func SyncPicks(pr *state.Pull, rules config.Rules, facts *state.Facts, fx *state.Effects) error {
	if !facts.HasRead(pr.Number) || pr.ClosedBeforeOurTime() {
		return nil
	}
	for _, label := range slices.Concat(pr.Labels, pr.Picking.Labels) {
		if state.PickTarget(label) == "" || pr.HasLabel(label) == slices.ContainsFunc(pr.Picking.Labels, sameLabel(label)) {
			continue
		}
		last, err := facts.LastLabelling(pr.Number, label)
		if err != nil {
			return err
		}
		if err := claimPick(pr, rules, last, facts, fx); err != nil {
			return err
		}
	}
	return nil
}

// claimPick takes a cherrypick/ label as that person's /cherry-pick, and its removal as a cancel.
func claimPick(pr *state.Pull, rules config.Rules, a queue.Activity, facts *state.Facts, fx *state.Effects) error {
	branch, on, written := state.PickTarget(a.Label), a.Kind == queue.ActivityLabeled, state.Timestamp{At: a.At}
	known := slices.ContainsFunc(pr.Picking.Labels, sameLabel(a.Label))
	repeated := on == known && (!on || !a.At.After(pr.LastWritten[state.TopicPick(branch)].At))
	if branch == "" || on != pr.HasLabel(a.Label) || repeated {
		return nil
	}
	switch c := (command.Command{Name: command.NameCherryPick}); {
	case c.Disabled(rules), on && state.IgnoresBot(rules, a.By): // another bot's business
	case !on:
		command.CancelPicks(pr, []queue.Branch{branch}, written, fx)
	case command.PickCancelledSince(pr, branch, written):
		pr.SetLabel(a.Label, false)
	default:
		who, err := command.ActorOf(pr, a.By, rules, facts)
		if err != nil {
			return err
		}
		if refusal := command.Authorize(c, who, rules); refusal != "" {
			refuse(pr, a.Label, a.By, a.At, refusal)
		} else {
			command.AskPicks(pr, []queue.Branch{branch}, a.By, written, fx)
		}
	}
	pr.Picking.Labels = state.WithLabel(pr.Picking.Labels, a.Label, pr.HasLabel(a.Label))
	return nil
}
