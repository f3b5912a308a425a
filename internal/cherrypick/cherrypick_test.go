package cherrypick

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

func TestRetriesEndAfterAboutAnHourButOutlastARateLimit(t *testing.T) {
	start := time.Unix(0, 0)
	retry, limit := store.Retry{Failures: maxFailures - 1}, &github.RateLimitError{Until: start.Add(time.Hour)}
	if next, again := afterAttempt(retry, limit, start); !again || next.Failures != retry.Failures || !next.At.Equal(limit.Until) {
		t.Errorf("after a rate limit: %+v, again: %v", next, again)
	}
	now, retry := start, store.Retry{At: start}
	for again := true; again && now.Sub(start) < 24*time.Hour; {
		now = retry.At
		retry, again = afterAttempt(retry, errors.New("502"), now)
	}
	if took := now.Sub(start); took < 45*time.Minute || took > 75*time.Minute {
		t.Errorf("it gave up after %s", took)
	}
}

func TestABranchsNameTellsItsSource(t *testing.T) {
	for _, pick := range []*store.Pick{{Branch: "release/1-to-2"}, {Branch: "main", Revert: true}} {
		for n := 1; n <= 2; n++ {
			if name := headBranch(17, pick, n); SourceOf(name) != 17 {
				t.Errorf("%s is a pick of %s", name, SourceOf(name))
			}
		}
	}
	for _, name := range []queue.Branch{"", "revert-17-topic", "cherry-pick-17-to-", "my-revert-17", "revert-99999999999999999999"} {
		if SourceOf(name) != 0 {
			t.Errorf("%s is a pick of %s", name, SourceOf(name))
		}
	}
}

func TestTheReleaseNoteIsCarriedWhole(t *testing.T) {
	const fenced = "Run:\n```sh\nwidgets\n```"
	for _, c := range []struct {
		note   string
		revert bool
		want   string
	}{{fenced, false, fenced}, {"", false, ""}, {"NONE", true, "NONE"}, {"Widgets spin.", true, ""}} {
		body := description(store.Source{Note: c.note}, &store.Pick{Revert: c.revert})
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
		if got := pickedMessage(message, "abc"); got != want {
			t.Errorf("%q becomes %q, want %q", message, got, want)
		}
	}
}

func TestAWaitingPickSleepsWhileItsSourceIsClosed(t *testing.T) {
	picks := &store.Picks{}
	tell := func(kind Kind, state queue.PullState) {
		hear(picks, Event{Kind: kind, Pull: store.Source{Number: 1, State: state}, Branches: []queue.Branch{"a"}}, time.Time{})
	}
	tell(KindPick, queue.PullOpen)
	picks.Targets[0].State = store.PickWaiting
	tell(KindNews, queue.PullClosed)
	if text := commentText(picks); len(picks.Outstanding()) != 0 || !strings.Contains(text, "was closed") {
		t.Errorf("it is outstanding, or the comment misleads: %s", text)
	}
	tell(KindNews, queue.PullMerged)
	if state := picks.Targets[0].State; state != store.PickAsked {
		t.Errorf("after the merge it is %s", state)
	}
}

func FuzzSourceOf(f *testing.F) {
	f.Add("cherry-pick-12-v2-to-release/1")
	f.Add("revert-999999999")
	f.Fuzz(func(t *testing.T, head string) {
		if n := SourceOf(queue.Branch(head)); n < 0 || n > 0 && !strings.Contains(head, strings.TrimPrefix(n.String(), "#")) {
			t.Errorf("got %d", n)
		}
	})
}
