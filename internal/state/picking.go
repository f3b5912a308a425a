package state

import (
	"slices"

	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/queue"
)

// TellPicks sends a request to the picks' lane, with the pull request as it stands.
func (fx *Effects) TellPicks(pr *Pull, request PickRequest) {
	request.Pull = PickSource{
		Number: pr.Number, State: pr.Outcome(), Title: pr.Title, URL: pr.URL, Note: releasenotes.Note(pr.Body),
		Head: pr.Head, Base: pr.Base, Landed: Landed{After: pr.MergeCommit},
	}
	if r := pr.Receipt; r != nil {
		request.Pull.Landed = Landed{Method: r.Method, Before: r.Before, After: r.After}
	}
	if request.Pull.Note == "" && (pr.NoNote || pr.HasLabel(releasenotes.LabelNone)) {
		request.Pull.Note = "NONE"
	}
	if !pr.Fork {
		request.HeadBranch = pr.HeadBranch
	}
	pr.Picking.Asked, pr.Picking.Told = pr.Picking.Asked || request.Kind != RequestNews, request.Pull.State
	fx.Picks = append(fx.Picks, request)
}

// TellPicksOfOutcome tells of a change in the state of a pull request that has picks, or may be one.
func (fx *Effects) TellPicksOfOutcome(pr *Pull) {
	if pr.ClosedBeforeOurTime() { // its labels were dealt with then
		pr.Picking.Labels = slices.DeleteFunc(slices.Clone(pr.Labels), func(l string) bool { return PickTarget(l) == "" })
	}
	if pr.Outcome() != pr.Picking.Told && (pr.Picking.Asked || !pr.Fork && PickSourceOf(pr.HeadBranch) != 0) {
		fx.TellPicks(pr, PickRequest{Kind: RequestNews})
	}
}

// ClosedBeforeOurTime reports whether a pull request was closed when we first read it, until it has a stage.
func (p *Pull) ClosedBeforeOurTime() bool { return p.State != queue.PullOpen && p.Stage == "" }
