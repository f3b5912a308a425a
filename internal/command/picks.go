package command

import (
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func cherryPick(pr *state.Pull, r Request, fx *state.Effects) (refusal string) {
	branches := make([]queue.Branch, len(r.Args))
	for i, arg := range r.Args {
		branches[i] = queue.Branch(arg)
	}
	switch written := r.Event.Timestamp(); {
	case r.Cancel && len(branches) == 0:
		cancelAllPicks(pr, written, fx)
	case r.Cancel:
		CancelPicks(pr, branches, written, fx)
	case pr.Outcome() == queue.PullClosed:
		return message.RefusedClosed
	default:
		AskPicks(pr, branches, r.Who.Login, written, fx)
	}
	return ""
}

func revert(pr *state.Pull, r Request, fx *state.Effects) (refusal string) {
	if strings.EqualFold(r.Reason, "cancel") { // as other commands are undone, so it must not open a revert
		return message.RefusedRevertCancel
	}
	if pr.Outcome() != queue.PullMerged {
		return message.RefusedUnmerged
	}
	fx.TellPicks(pr, state.PickRequest{Kind: state.RequestRevert, By: r.Who.Login, Reason: r.Reason})
	return ""
}

// PickCancelledSince reports whether the pick to a branch was cancelled after something was written.
func PickCancelledSince(pr *state.Pull, branch queue.Branch, written state.Timestamp) bool {
	return written.Before(pr.LastWritten[state.TopicUnpick("")]) || written.Before(pr.LastWritten[state.TopicUnpick(branch)])
}

// AskPicks asks for picks to those of the branches for which that has not been cancelled since.
func AskPicks(pr *state.Pull, branches []queue.Branch, by queue.Login, written state.Timestamp, fx *state.Effects) {
	branches = slices.DeleteFunc(branches, func(b queue.Branch) bool {
		return PickCancelledSince(pr, b, written) || !pr.Supersede(state.TopicPick(b), written)
	})
	if len(branches) > 0 {
		fx.TellPicks(pr, state.PickRequest{Kind: state.RequestPick, By: by, Branches: branches})
	}
}

// CancelPicks cancels the picks to those of the branches that have not been asked for since.
func CancelPicks(pr *state.Pull, branches []queue.Branch, written state.Timestamp, fx *state.Effects) {
	branches = slices.DeleteFunc(branches, func(b queue.Branch) bool {
		return !pr.Supersede(state.TopicUnpick(b), written) || written.Before(pr.LastWritten[state.TopicPick(b)])
	})
	dropPickLabels(pr, func(b queue.Branch) bool { return slices.Contains(branches, b) })
	fx.TellPicks(pr, state.PickRequest{Kind: state.RequestCancel, Branches: branches})
}

func cancelAllPicks(pr *state.Pull, written state.Timestamp, fx *state.Effects) {
	if !pr.Supersede(state.TopicUnpick(""), written) {
		return
	}
	var spared []queue.Branch
	for topic, last := range pr.LastWritten {
		if branch, ok := strings.CutPrefix(string(topic), string(state.TopicPick(""))); ok && written.Before(last) {
			spared = append(spared, queue.Branch(branch))
		}
	}
	slices.Sort(spared)
	dropPickLabels(pr, func(b queue.Branch) bool { return !slices.Contains(spared, b) })
	fx.TellPicks(pr, state.PickRequest{Kind: state.RequestCancelAll, Branches: spared})
}

func dropPickLabels(pr *state.Pull, cancelled func(queue.Branch) bool) {
	for _, label := range pr.Picking.Labels {
		if cancelled(state.PickTarget(label)) {
			pr.SetLabel(label, false)
			pr.Picking.Labels = state.WithLabel(pr.Picking.Labels, label, false)
		}
	}
}
