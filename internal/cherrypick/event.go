package cherrypick

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// Kind says what an event asks for.
type Kind string

// The kinds of event. Their values are stored, so they must not change.
const (
	KindNews      Kind = "news"       // nothing: the pull request has opened, merged or closed
	KindPick      Kind = "pick"       // picks to Branches
	KindCancel    Kind = "cancel"     // an end to those
	KindCancelAll Kind = "cancel_all" // an end to all picks but those
	KindRevert    Kind = "revert"
)

// Event is what the queue's lane tells the picks' lane. Its sender has checked that it is allowed,
// and that no later word overrides it.
type Event struct {
	Kind Kind         `json:"kind"`
	Pull store.Source `json:"pull"`
	// HeadBranch is empty for a pull request from a fork.
	HeadBranch queue.Branch   `json:"head_branch,omitempty"`
	By         queue.Login    `json:"by,omitempty"`
	Branches   []queue.Branch `json:"branches,omitempty"`
	Reason     string         `json:"reason,omitempty"`
}

// Delivery addresses the event to a repository's picks.
func (e Event) Delivery(repo queue.RepoID) store.Delivery {
	payload, _ := json.Marshal(e) // strings and numbers always encode
	return store.Delivery{Lane: store.LanePicks, Repo: repo, Payload: payload}
}

// hear applies an event about the source itself.
func hear(picks *store.Picks, e Event, at time.Time) {
	if picks.Source.Landed.After == e.Pull.Landed.After && e.Pull.Landed.Method == "" {
		e.Pull.Landed = picks.Source.Landed // we may know more of it
	}
	if picks.Source.State != queue.PullMerged || e.Pull.State == queue.PullMerged {
		picks.Source = e.Pull
	}
	switch e.Kind {
	case KindPick:
		for _, branch := range e.Branches {
			ask(picks, store.Pick{Branch: branch, By: e.By, Asked: at})
		}
	case KindRevert:
		ask(picks, store.Pick{Branch: picks.Source.Base, Revert: true, Reason: e.Reason, By: e.By, Asked: at})
	case KindCancel, KindCancelAll:
		for _, pick := range picks.Targets {
			if !pick.Revert && slices.Contains(e.Branches, pick.Branch) == (e.Kind == KindCancel) {
				cancel(pick)
			}
		}
	}
	for _, pick := range picks.Targets {
		if pick.State == store.PickWaiting && picks.Source.State == queue.PullMerged {
			pick.State = store.PickAsked
		}
	}
}

// ask adds a target, or tries again one that came to nothing.
func ask(picks *store.Picks, asked store.Pick) {
	asked.State = store.PickAsked
	i := slices.IndexFunc(picks.Targets, func(p *store.Pick) bool { return p.Branch == asked.Branch && p.Revert == asked.Revert })
	if i < 0 {
		picks.Targets = append(picks.Targets, &asked)
		return
	}
	switch pick := picks.Targets[i]; {
	case pick.State == store.PickOpen, pick.State == store.PickLanded:
	case pick.State == store.PickCancelling, pick.PR == 0:
		// Its branch may have been pushed, and its pull request opened.
		asked.HeadBranch, asked.Commit = pick.HeadBranch, pick.Commit
		*pick = asked
	default:
		*pick = asked
	}
}

func cancel(pick *store.Pick) {
	switch {
	case pick.State == store.PickLanded, pick.State == store.PickClosed, pick.State == store.PickCancelled:
	case pick.PR != 0, pick.Commit != "":
		pick.State, pick.Retry = store.PickCancelling, store.Retry{}
	default:
		pick.State = store.PickCancelled
	}
}

// follow applies an event about a pull request whose branch is named after the source. That may be
// a person's, who has finished a pick by hand.
func follow(picks *store.Picks, e Event) {
	for _, pick := range picks.Targets {
		known := pick.PR == e.Pull.Number
		unclaimed := pick.PR == 0 || pick.State == store.PickClosed || pick.State == store.PickCancelled
		// Asking again about a conflict suggests a new name, while a person may be at work under an earlier one.
		named := pick.HeadBranch == e.HeadBranch || pick.State == store.PickConflict && isNameOf(e.HeadBranch, picks.Source.Number, pick)
		fits := named && pick.Branch == e.Pull.Base && e.Pull.State != queue.PullClosed
		cancelled := pick.State == store.PickCancelling && e.Pull.State != queue.PullMerged ||
			pick.State == store.PickCancelled && e.Pull.State == queue.PullClosed
		if (known || unclaimed && fits) && !cancelled && pick.State != store.PickLanded {
			attach(pick, e.Pull.Number, e.Pull.URL, e.Pull.State)
		}
	}
}

// attach gives a pick its pull request.
func attach(pick *store.Pick, number queue.Number, url string, state queue.PullState) {
	pick.PR, pick.URL, pick.Conflicts, pick.Cause = number, url, nil, ""
	switch state {
	case queue.PullOpen:
		pick.State = store.PickOpen
	case queue.PullMerged:
		pick.State = store.PickLanded
	case queue.PullClosed:
		pick.State = store.PickClosed
	}
}
