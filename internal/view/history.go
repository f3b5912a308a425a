package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// Event is a moment of history, in words.
type Event struct {
	At   time.Time        `json:"at"`
	Kind state.MomentKind `json:"kind"`
	// Text is a sentence whose only markup is `code`.
	Text      string            `json:"text"`
	PR        queue.Number      `json:"number,omitempty"`
	Title     string            `json:"title,omitempty"`
	Actor     queue.Login       `json:"actor,omitempty"`
	Candidate queue.CandidateID `json:"candidate,omitempty"`
	Commit    queue.SHA         `json:"commit,omitempty"`
	// Duration is a pull request's wait, or a run's length.
	Duration Seconds `json:"duration_seconds,omitempty"`
}

// History is a page of what has happened on a branch, newest first.
type History struct {
	Repository Repository   `json:"repository"`
	Branch     queue.Branch `json:"branch"`
	Events     []Event      `json:"events"`
	// Next is the cursor of the following page.
	Next store.MomentID `json:"next_before,omitempty"`
}

// Notable are the kinds of moment that history shows unless others are asked for, and Routine the rest.
var (
	Notable = []state.MomentKind{
		state.MomentMerged, state.MomentEjected, state.MomentReadmitted, state.MomentFlake, state.MomentFrozen, state.MomentUnfrozen,
		state.MomentFreezeReplaced, state.MomentDequeued, state.MomentRetried,
		state.MomentBroken, state.MomentRepaired, state.MomentInterrupted, state.MomentOverridden,
	}
	Routine = []state.MomentKind{
		state.MomentApproved, state.MomentLapsed, state.MomentCommand, state.MomentQueued, state.MomentLeft, state.MomentRun, state.MomentSaved,
	}
)

// History returns up to limit events of those kinds, from before a cursor or, with zero, from the end.
func (s *Source) History(ctx context.Context, branch queue.Branch, kinds []state.MomentKind, before store.MomentID, limit int) (History, error) {
	repo := s.outline.Repository.ID
	moments, next, err := s.reader.Store.History(ctx, store.Excerpt{Repo: repo, Branch: branch, Kinds: kinds, Before: before, Limit: limit})
	if err != nil {
		return History{}, err
	}
	h := History{Repository: s.Repository(), Branch: branch, Events: events(moments), Next: next}
	var untitled []queue.Number
	for _, e := range h.Events {
		if e.PR != 0 && e.Title == "" {
			untitled = append(untitled, e.PR)
		}
	}
	pulls, err := s.reader.Store.Pulls(ctx, repo, untitled...)
	for i, e := range h.Events {
		if p := pulls[e.PR]; p != nil {
			h.Events[i].Title = cmp.Or(e.Title, p.Title)
		}
	}
	return h, err
}

func events(moments []state.Moment) []Event {
	all := make([]Event, len(moments))
	for i, m := range moments {
		all[i] = Event{
			At: m.At, Kind: m.Kind, Text: tell(m), PR: m.PR, Actor: m.Actor,
			Candidate: m.Candidate, Commit: m.Commit, Duration: SecondsOf(m.Duration),
		}
		if m.Kind == state.MomentMerged {
			all[i].Title = m.Subject
		}
		if m.Kind.OfFreeze() {
			all[i].PR = 0 // it is an issue, which the text names
		}
	}
	return all
}

var lapses = map[queue.Lapse]string{
	queue.LapsePushed:     "A push ended its approval.",
	queue.LapseRetargeted: "A new base ended its approval.",
	queue.LapseRewound:    "A force-push of the branch made its diff grow, and ended its approval.",
	queue.LapseDoubt:      "Its approval came off, since nothing showed which head it was for.",
	queue.LapseSelf:       "Its author's own approval came off.",
	queue.LapseAccess:     "An approval by someone without write access came off.",
	queue.LapseDequeued:   "It was dequeued.",
}

// withoutRuns are the ejections whose moment names their kind, and not a check.
var withoutRuns = []queue.BlockerKind{
	queue.EjectedRefused, queue.EjectedMethod, queue.EjectedRebase, queue.EjectedCrissCross, queue.EjectedRenames,
}

var departures = map[queue.BlockerKind]string{
	queue.BlockedMissingLabel:           "it is no longer approved",
	queue.BlockedHold:                   "it was put on hold",
	queue.BlockedConflict:               "it conflicts with the branch",
	queue.BlockerKind(queue.PullClosed): "it was closed",
	queue.BlockerKind(queue.PullMerged): "it was merged by hand",
}

func tell(m state.Moment) string {
	took, subject, actor := SecondsOf(m.Duration), message.Code(m.Subject), []queue.Login{m.Actor}
	switch m.Kind {
	case state.MomentApproved:
		return fmt.Sprintf("%s gave %s to %s.", message.Codes(actor), subject, message.Code(m.Commit.Short()))
	case state.MomentLapsed:
		return cmp.Or(lapses[queue.Lapse(m.Subject)], "An approval was withdrawn.")
	case state.MomentCommand:
		return fmt.Sprintf("%s asked for %s.", message.Codes(actor), subject)
	case state.MomentOverridden:
		return fmt.Sprintf("%s overrode %s on %s.", message.Codes(actor), subject, message.Code(m.Commit.Short()))
	case state.MomentQueued:
		return "Joined the queue."
	case state.MomentLeft:
		return "Left the queue: " + cmp.Or(departures[queue.BlockerKind(m.Subject)], strings.ReplaceAll(m.Subject, "_", " ")) + "."
	case state.MomentEjected:
		verdict := queue.Blocker{Kind: queue.EjectedFailed, Names: []string{m.Subject}}
		if kind := queue.BlockerKind(m.Subject); slices.Contains(withoutRuns, kind) {
			verdict.Kind = kind
		}
		return fmt.Sprintf("Ejected after %s: %s.", took, message.Brief(verdict))
	case state.MomentReadmitted:
		return "Its ejection was withdrawn: " + subject + " failed on the bare branch too."
	case state.MomentMerged:
		return fmt.Sprintf("Merged as %s after %s in the queue.", message.Code(m.Commit.Short()), took)
	case state.MomentRun:
		return fmt.Sprintf("Candidate %d ended as %s after %s.", m.Candidate, m.Subject, took)
	case state.MomentSaved:
		if m.Subject == "" {
			return fmt.Sprintf("Candidate %d landed with no run.", m.Candidate)
		}
		return fmt.Sprintf("Candidate %d landed without running %s.", m.Candidate, subject)
	case state.MomentFlake:
		return fmt.Sprintf("%s flaked on candidate %d, which cost %s of CI.", subject, m.Candidate, took)
	case state.MomentFrozen, state.MomentUnfrozen, state.MomentFreezeReplaced:
		return message.FreezeMoment(m)
	case state.MomentDequeued:
		return "Taken out of the queue" + message.ByAndWhy(actor, "") + "."
	case state.MomentRetried:
		return "Given another try" + message.ByAndWhy(actor, "") + "."
	case state.MomentBroken:
		return "The branch broke: " + subject + " fails on it with no pull request."
	case state.MomentRepaired:
		return "The branch is green again."
	case state.MomentInterrupted:
		return "A landing stopped halfway: " + m.Subject + "."
	default:
		return message.Code(string(m.Kind)) + " " + subject
	}
}
