package state

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// PickRequestKind says what a PickRequest asks for.
type PickRequestKind string

// The kinds of request. Their values are stored, so they must not change.
const (
	RequestNews      PickRequestKind = "news"       // nothing: the pull request has opened, merged or closed
	RequestPick      PickRequestKind = "pick"       // picks to Branches
	RequestCancel    PickRequestKind = "cancel"     // an end to those
	RequestCancelAll PickRequestKind = "cancel_all" // an end to all picks but those
	RequestRevert    PickRequestKind = "revert"
)

// PickRequest is what the queue's lane tells the picks' lane. Its sender has checked that it is allowed,
// and that no later word overrides it.
type PickRequest struct {
	Kind PickRequestKind `json:"kind"`
	Pull PickSource      `json:"pull"`
	// HeadBranch is empty for a pull request from a fork.
	HeadBranch queue.Branch   `json:"head_branch,omitempty"`
	By         queue.Login    `json:"by,omitempty"`
	Branches   []queue.Branch `json:"branches,omitempty"`
	Reason     string         `json:"reason,omitempty"`
}

// Hear applies a request about the source itself.
func (p *Picks) Hear(r PickRequest, at time.Time) {
	if p.Source.Landed.After == r.Pull.Landed.After && p.Source.Landed.Method != "" {
		r.Pull.Landed = p.Source.Landed // we may have traced it more exactly
	}
	if p.Source.State != queue.PullMerged || r.Pull.State == queue.PullMerged {
		p.Source = r.Pull
	}
	switch r.Kind {
	case RequestPick:
		for _, branch := range r.Branches {
			p.ask(Pick{Branch: branch, By: r.By, Asked: at})
		}
	case RequestRevert:
		p.ask(Pick{Branch: p.Source.Base, Revert: true, Reason: r.Reason, By: r.By, Asked: at})
	case RequestCancel, RequestCancelAll:
		for _, pick := range p.Targets {
			if !pick.Revert && slices.Contains(r.Branches, pick.Branch) == (r.Kind == RequestCancel) {
				pick.cancel()
			}
		}
	}
	for _, pick := range p.Targets {
		if pick.State == PickWaiting && p.Source.State == queue.PullMerged {
			pick.State = PickAsked
		}
	}
}

// ask adds a target, or tries again one that came to nothing.
func (p *Picks) ask(asked Pick) {
	asked.State = PickAsked
	i := slices.IndexFunc(p.Targets, func(t *Pick) bool { return t.Branch == asked.Branch && t.Revert == asked.Revert })
	if i < 0 {
		p.Targets = append(p.Targets, &asked)
		return
	}
	switch pick := p.Targets[i]; {
	case pick.State == PickOpen, pick.State == PickLanded:
	case pick.State == PickCancelling, pick.PR == 0:
		// Its branch may have been pushed, and its pull request opened.
		asked.HeadBranch, asked.Commit = pick.HeadBranch, pick.Commit
		*pick = asked
	default:
		*pick = asked
	}
}

func (pick *Pick) cancel() {
	switch {
	case pick.State == PickLanded, pick.State == PickCancelled:
	case pick.State != PickClosed && (pick.PR != 0 || pick.Commit != ""):
		pick.State, pick.Retry = PickCancelling, PickRetry{}
	default:
		pick.State = PickCancelled
	}
}

// Follow applies a request about a pull request whose branch is named after the source. That may be
// a person's, who has finished a pick by hand.
func (p *Picks) Follow(r PickRequest) {
	for _, pick := range p.Targets {
		known := pick.PR == r.Pull.Number
		unclaimed := pick.PR == 0 || pick.State == PickClosed || pick.State == PickCancelled
		// Asking again about a conflict suggests a new name, while a person may be at work under an earlier one.
		named := pick.HeadBranch == r.HeadBranch || pick.State == PickConflict && pick.mayBeNamed(p.Source.Number, r.HeadBranch)
		fits := named && pick.Branch == r.Pull.Base && r.Pull.State != queue.PullClosed
		cancelled := pick.State == PickCancelling && r.Pull.State != queue.PullMerged ||
			pick.State == PickCancelled && r.Pull.State == queue.PullClosed
		if (known || unclaimed && fits) && !cancelled && pick.State != PickLanded {
			pick.Attach(r.Pull.Number, r.Pull.URL, r.Pull.State)
		}
	}
}

// Attach gives a pick its pull request.
func (pick *Pick) Attach(number queue.Number, url string, state queue.PullState) {
	pick.PR, pick.URL, pick.Conflicts, pick.Cause = number, url, nil, ""
	switch state {
	case queue.PullOpen:
		pick.State = PickOpen
	case queue.PullMerged:
		pick.State = PickLanded
	case queue.PullClosed:
		pick.State = PickClosed
	}
}
