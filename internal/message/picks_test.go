package message

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestTheReleaseNoteIsCarriedWhole(t *testing.T) {
	const fenced = "Run:\n```sh\nwidgets\n```"
	for _, c := range []struct {
		note   string
		revert bool
		want   string
	}{{fenced, false, fenced}, {"", false, ""}, {"NONE", true, "NONE"}, {"Widgets spin.", true, ""}} {
		body := PickDescription(state.PickSource{Note: c.note}, &state.Pick{Revert: c.revert})
		if got := releasenotes.Note(body); got != c.want {
			t.Errorf("%+v gives the note %q", c, got)
		}
	}
}

func TestTheSourceIsNotedAfterAnyTrailers(t *testing.T) {
	for message, want := range map[string]string{
		"fix: a\n":                      "fix: a\n\n(cherry picked from commit abc)",
		"Fix\n\nSigned-off-by: A <a>\n": "Fix\n\nSigned-off-by: A <a>\n(cherry picked from commit abc)",
	} {
		if got := PickCommit(message, "abc"); got != want {
			t.Errorf("%q becomes %q, want %q", message, got, want)
		}
	}
}

func TestAWaitingPickSleepsWhileItsSourceIsClosed(t *testing.T) {
	picks := &state.Picks{}
	tell := func(kind state.PickRequestKind, now queue.PullState) {
		picks.Hear(state.PickRequest{Kind: kind, Pull: state.PickSource{Number: 1, State: now}, Branches: []queue.Branch{"a"}}, time.Time{})
	}
	tell(state.RequestPick, queue.PullOpen)
	picks.Targets[0].State = state.PickWaiting
	tell(state.RequestNews, queue.PullClosed)
	if text := PicksComment(picks); len(picks.Outstanding()) != 0 || !strings.Contains(text, "was closed") {
		t.Errorf("it is outstanding, or the comment misleads: %s", text)
	}
	tell(state.RequestNews, queue.PullMerged)
	if got := picks.Targets[0].State; got != state.PickAsked {
		t.Errorf("after the merge it is %s", got)
	}
}

func TestAPicksOutcomeIsReadBackFromTheComment(t *testing.T) {
	picks := &state.Picks{Targets: []*state.Pick{
		{Branch: "a", State: state.PickCancelled},
		{Branch: "a", Revert: true, State: state.PickOpen, PR: 5},
		{Branch: "b#1", State: state.PickClosed, PR: 6},
		{Branch: "c", State: state.PickCancelled, PR: 7},
		{Branch: "d", State: state.PickLanded, PR: 8},
	}}
	ended := picks.Targets
	undecided := []*state.Pick{{Branch: "e", State: state.PickWaiting}, {Branch: "f", State: state.PickConflict, Conflicts: []string{"#9"}}}
	picks.Targets = slices.Concat(undecided, ended)
	comment := PicksComment(picks)
	for _, pick := range ended {
		if got := PickOutcomeIn(comment, pick); got != (PickOutcome{State: pick.State, PR: pick.PR}) {
			t.Errorf("%+v is read as %+v", pick, got)
		}
	}
	for _, pick := range append(undecided, &state.Pick{Branch: "unlisted"}) {
		if got := PickOutcomeIn(comment, pick); got != (PickOutcome{}) {
			t.Errorf("%+v is read as %+v", pick, got)
		}
	}
}
