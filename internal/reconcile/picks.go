package reconcile

import (
	"context"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

const pickTopicPrefix = "pick "

func pickTopic(branch queue.Branch) string { return pickTopicPrefix + string(branch) }

// unpickTopic is the cancelling of the pick to a branch or, with no branch, of every pick.
func unpickTopic(branch queue.Branch) string { return "unpick " + string(branch) }

func cancelledSince(pr *pull, branch queue.Branch, word state.Word) bool {
	return word.Before(pr.Words[unpickTopic("")]) || word.Before(pr.Words[unpickTopic(branch)])
}

func (p *pass) obeyCherryPick(o *order, c command.Command) (refusal string) {
	branches := make([]queue.Branch, len(c.Args))
	for i, arg := range c.Args {
		branches[i] = queue.Branch(arg)
	}
	switch {
	case c.Cancel && len(branches) == 0:
		p.cancelAllPicks(o.pr, o.word())
	case c.Cancel:
		p.cancelPicks(o.pr, branches, o.word())
	case outcomeOf(o.pr) == queue.PullClosed:
		return message.RefusedClosed
	default:
		p.askPicks(o.pr, branches, o.Actor, o.word())
	}
	return ""
}

func (p *pass) obeyRevert(o *order, c command.Command) (refusal string) {
	if strings.EqualFold(c.Reason, "cancel") { // as other commands are undone, so it must not open a revert
		return message.RefusedRevertCancel
	}
	if outcomeOf(o.pr) != queue.PullMerged {
		return message.RefusedUnmerged
	}
	p.tellPicks(o.pr, state.PickRequest{Kind: state.RequestRevert, By: o.Actor, Reason: c.Reason})
	return ""
}

func (p *pass) askPicks(pr *pull, branches []queue.Branch, by queue.Login, word state.Word) {
	branches = slices.DeleteFunc(branches, func(b queue.Branch) bool {
		return cancelledSince(pr, b, word) || !lastWord(pr, pickTopic(b), word)
	})
	if len(branches) > 0 {
		p.tellPicks(pr, state.PickRequest{Kind: state.RequestPick, By: by, Branches: branches})
	}
}

func (p *pass) cancelPicks(pr *pull, branches []queue.Branch, word state.Word) {
	branches = slices.DeleteFunc(branches, func(b queue.Branch) bool {
		return !lastWord(pr, unpickTopic(b), word) || word.Before(pr.Words[pickTopic(b)])
	})
	dropPickLabels(pr, func(b queue.Branch) bool { return slices.Contains(branches, b) })
	p.tellPicks(pr, state.PickRequest{Kind: state.RequestCancel, Branches: branches})
}

func (p *pass) cancelAllPicks(pr *pull, word state.Word) {
	if !lastWord(pr, unpickTopic(""), word) {
		return
	}
	var spared []queue.Branch
	for topic, last := range pr.Words {
		if branch, ok := strings.CutPrefix(topic, pickTopicPrefix); ok && word.Before(last) {
			spared = append(spared, queue.Branch(branch))
		}
	}
	dropPickLabels(pr, func(b queue.Branch) bool { return !slices.Contains(spared, b) })
	p.tellPicks(pr, state.PickRequest{Kind: state.RequestCancelAll, Branches: spared})
}

func dropPickLabels(pr *pull, cancelled func(queue.Branch) bool) {
	for _, label := range pr.Picking.Labels {
		if cancelled(state.PickTarget(label)) {
			setLabel(pr, label, false)
			pr.Picking.Labels = withLabel(pr.Picking.Labels, label, false)
		}
	}
}

// hearPickLabel applies a delivery about a cherrypick/ label.
func (p *pass) hearPickLabel(ctx context.Context, pr *pull, e event) error {
	kind := queue.ActivityUnlabeled
	if e.Kind == github.EventLabeled {
		kind = queue.ActivityLabeled
	}
	return p.claimPickLabel(ctx, pr, queue.Activity{Kind: kind, By: e.Actor, Label: e.Label, At: e.At})
}

// settlePickLabels asks GitHub's log about the cherrypick/ labels that came or went without a delivery.
func (p *pass) settlePickLabels(ctx context.Context, pr *pull) error {
	if !pr.read || closedBeforeOurTime(pr) {
		return nil
	}
	for _, label := range slices.Concat(pr.Labels, pr.Picking.Labels) {
		if state.PickTarget(label) == "" || pr.HasLabel(label) == slices.ContainsFunc(pr.Picking.Labels, sameLabel(label)) {
			continue
		}
		last, err := p.lastLabelling(ctx, pr, label)
		if err == nil {
			err = p.claimPickLabel(ctx, pr, last)
		}
		if err != nil {
			pr.Stale.Pull = true // or a closed one would be settled, and never looked at again
			return err
		}
	}
	return nil
}

// claimPickLabel takes a cherrypick/ label as that person's /cherry-pick, and its removal as a cancel.
func (p *pass) claimPickLabel(ctx context.Context, pr *pull, a queue.Activity) error {
	branch, on, word := state.PickTarget(a.Label), a.Kind == queue.ActivityLabeled, state.Word{At: a.At}
	known := slices.ContainsFunc(pr.Picking.Labels, sameLabel(a.Label))
	repeated := on == known && (!on || !a.At.After(pr.Words[pickTopic(branch)].At))
	if branch == "" || on != pr.HasLabel(a.Label) || repeated {
		return nil
	}
	c, rules := command.Command{Name: command.NameCherryPick}, p.rulesOf(pr)
	switch {
	case c.Disabled(rules), on && p.ignoresBot(pr, a.By): // another bot's business
	case !on:
		p.cancelPicks(pr, []queue.Branch{branch}, word)
	case cancelledSince(pr, branch, word):
		setLabel(pr, a.Label, false)
	default:
		who, err := p.actor(ctx, pr, a.By)
		if err != nil {
			return err
		}
		if refusal := command.Authorize(c, who, rules); refusal != "" {
			p.refuseLabel(pr, a.Label, a.By, a.At, refusal)
		} else {
			p.askPicks(pr, []queue.Branch{branch}, a.By, word)
		}
	}
	pr.Picking.Labels = withLabel(pr.Picking.Labels, a.Label, pr.HasLabel(a.Label))
	return nil
}

// outcomeOf counts a pull request that we landed as merged, whatever GitHub shows.
func outcomeOf(pr *pull) queue.PullState {
	if pr.Receipt != nil {
		return queue.PullMerged
	}
	return pr.State
}

// closedBeforeOurTime holds until such a pull request is first concluded.
func closedBeforeOurTime(pr *pull) bool { return pr.State != queue.PullOpen && pr.Stage == "" }

// concludePicks tells of a change in the state of a pull request that has picks, or may be one.
func (p *pass) concludePicks(pr *pull) {
	if closedBeforeOurTime(pr) { // its labels were dealt with then
		pr.Picking.Labels = slices.DeleteFunc(slices.Clone(pr.Labels), func(l string) bool { return state.PickTarget(l) == "" })
	}
	concerned := pr.Picking.Asked || !pr.Fork && state.PickSourceOf(pr.HeadBranch) != 0
	if concerned && !p.isLanding(pr) && outcomeOf(pr) != pr.Picking.Told {
		p.tellPicks(pr, state.PickRequest{Kind: state.RequestNews})
	}
}

// tellPicks sends an event, with the pull request as it stands, when the records are next saved.
func (p *pass) tellPicks(pr *pull, e state.PickRequest) {
	if p.Settings.DryRun {
		return
	}
	e.Pull = state.PickSource{
		Number: pr.Number, State: outcomeOf(pr), Title: pr.Title, URL: pr.URL, Note: releasenotes.Note(pr.Body),
		Head: pr.Head, Base: pr.Base, Landed: state.Landed{After: pr.MergeCommit},
	}
	if r := pr.Receipt; r != nil {
		e.Pull.Landed = state.Landed{Method: r.Method, Before: r.Before, After: r.After}
	}
	if e.Pull.Note == "" && (pr.NoNote || pr.HasLabel(releasenotes.LabelNone)) {
		e.Pull.Note = "NONE"
	}
	if !pr.Fork {
		e.HeadBranch = pr.HeadBranch
	}
	pr.Picking.Asked, pr.Picking.Told = pr.Picking.Asked || e.Kind != state.RequestNews, e.Pull.State
	p.unsaved.Send = append(p.unsaved.Send, store.PickDelivery(p.lease.Repo, e))
}
