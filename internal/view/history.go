package view

import (
	"cmp"
	"context"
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
			At: m.At, Kind: m.Kind, Text: message.Moment(m), PR: m.PR, Actor: m.Actor,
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
