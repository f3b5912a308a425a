package scenario

import (
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func (w *world) reactions(comment int64) int {
	w.t.Helper()
	w.quiet()
	var all []struct{ Content string }
	w.api("admin", "GET", "/issues/comments/"+itoa(comment)+"/reactions", nil, &all)
	return len(all)
}

func TestCommandsQueueAPullRequest(t *testing.T) {
	w := newWorld(t)
	commented, queued, reviewed := w.open("a"), w.open("b"), w.open("c")

	id := commented.say("reviewer", "Nice.\r\n  /LGTM \r\n/kind bug\r\n/Approve\r\n")
	queued.say("reviewer", "/merge")
	reviewed.review("reviewer", "COMMENT", "/lgtm\n/approve")

	w.wantMerged(commented, queued, reviewed)
	commented.wantLabels("lgtm", "approved")
	commented.wantComments(1)
	if n := w.reactions(id); n != 1 {
		t.Errorf("%d reactions, want 1", n)
	}
}

func TestWhatIsNoCommandDoesNothing(t *testing.T) {
	w := newWorld(t, withRules("commands: {disabled: hold, bots: trusted}"))
	_, stranger := w.gh.AddApp("stranger")
	_, trusted := w.gh.AddApp("trusted")
	p := w.open("a")

	quoted := p.say("reviewer", "Say `/lgtm`.\n\n> /lgtm\n\n```\n/lgtm\n```\n<!--\n/lgtm\n-->\n/shrug\n/hold")
	w.api("reviewer", "PATCH", "/issues/comments/"+itoa(quoted), map[string]string{"body": "/lgtm"}, nil)
	p.edit("body", "/approve")
	p.say(stranger, "/lgtm")

	p.wantComments(0)
	p.wantLabels()
	if n := w.reactions(quoted); n != 0 {
		t.Errorf("%d reactions, want none", n)
	}
	p.say(trusted, "/queue")
	w.wantMerged(p)
}

func TestARefusalGetsOneReplyWithTheCause(t *testing.T) {
	w := newWorld(t)
	w.gh.Tamper(func(sandbox.Delivery) sandbox.Fate { return sandbox.Fate{Double: true} })
	p := w.open("a")

	id := p.say("outsider", "/lgtm\n/approve\n/try")
	p.say("writer", "/queue")
	p.say("reviewer", "/freeze the release\n/retry")

	p.wantComment("@outsider", "`/lgtm`", "`/approve`", "`/try`", "write access")
	p.wantComment("@writer", "your own pull request", "allow_self_approval")
	p.wantComment("@reviewer", "maintainer or admin", "has not been ejected")
	p.wantComments(3)
	p.wantLabels("approved")
	if n := w.reactions(id); n != 0 {
		t.Errorf("%d reactions, want none", n)
	}
}

func TestACommentApprovesOnlyTheHeadThatItsWriterSaw(t *testing.T) {
	w := newWorld(t)
	p := w.open("a")
	late := w.withheld(func() { p.say("reviewer", "/queue") })
	old := p.head
	w.later()
	p.push(files{"unreviewed": "1"})

	w.deliver(late...)
	w.api("reviewer", "POST", p.pull("/reviews"), map[string]string{"event": "COMMENT", "body": "/lgtm", "commit_id": old}, nil)

	p.wantComment("`/queue` had no effect", "repeat it")
	p.wantComment("`/lgtm` had no effect")
	p.wantLabels()
	w.later()
	p.say("reviewer", "/queue")
	w.wantMerged(p)
}

func TestCommandsTakeEffectInTheOrderWritten(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	p := w.open("a")
	held := w.withheld(func() {
		p.say("reviewer", "/hold\n/lgtm\n/approve cancel\n/priority low")
		p.say("reviewer", "/unhold\n/lgtm cancel\n/approve\n/priority high")
	})

	for _, d := range slices.Backward(held) {
		w.deliver(d)
	}

	p.wantLabels("approved", "queue/high")
}

func TestCommandsWrittenWhileTheServerWasDownAreNotLost(t *testing.T) {
	w := newWorld(t)
	w.stop()
	p := w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true})
	p.say("reviewer", "/queue")
	w.ok(w.gh.Drain(t.Context()))

	w.start()

	w.wantMerged(p)
}

func TestHolds(t *testing.T) {
	w := newWorld(t)
	p := w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true, body: "Soon.\n\n/hold needs docs"})
	w.approve(p)
	p.wantCheck("`outsider`", "needs docs")

	p.say("reviewer", "/hold ask @everyone `first`")
	p.say("outsider", "/hold mine again\n/unhold")

	p.wantComment("@outsider", "the hold is not yours")
	p.wantCheck("by `reviewer`: `ask @everyone 'first'`")
	w.wantOpen(p)
	p.say("writer", "/hold cancel")
	w.wantMerged(p)
}

func TestDequeueAndQueueAgain(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	p := w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true})
	w.approve(p)
	w.ci.await(1)

	p.say("outsider", "/dequeue")

	p.wantCheck("dequeued")
	w.ci.resume()
	w.wantOpen(p)
	p.say("reviewer", "/queue")
	w.wantMerged(p)
}

func TestRetryAndRetest(t *testing.T) {
	w := newWorld(t)
	w.gh.OnRerun(func(run *sandbox.Run) { run.Set("ci", sandbox.Success) })
	ejected := w.open("bad")
	red := w.propose(draft{files: files{"a": "1"}, untested: true})
	w.gh.StartRun(widgets, red.head, "ci").Set("ci", sandbox.Failure)
	w.approve(ejected, red)
	ejected.wantComment("ejected", "/retry")
	red.wantCheck("/retest")
	w.ci.decide(func(*candidate) verdicts { return passIf(true) })

	ejected.say("writer", "/retry")
	red.say("writer", "/retest")

	w.wantMerged(ejected, red)
}

func TestATryRunsOnceAndNeverLands(t *testing.T) {
	w := newWorld(t)
	good := w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true, isDraft: true})
	bad := w.open("bad")
	conflicted := w.propose(draft{files: files{"README.md": "mine\n"}})
	tip := w.commit("main", files{"README.md": "theirs\n"})
	w.quiet()

	for _, p := range []*pr{good, bad, conflicted} {
		p.say("reviewer", "/try")
	}

	good.wantComment("try run", good.head, "passed")
	bad.wantComment("try run", "failed", "https://ci.example/")
	conflicted.wantComment("no result", "`README.md`")
	w.wantNoCandidateBranches()
	if runs := len(w.ci.candidates()); runs != 2 || w.tip("main") != tip {
		t.Errorf("%d runs, want 2, and main at %s, want %s", runs, w.tip("main"), tip)
	}
}

func TestAssigneesAndReviewRequests(t *testing.T) {
	w := newWorld(t)
	p := w.open("a")
	people := func() string {
		var live struct {
			Assignees []struct{ Login string }
			Reviewers []struct{ Login string } `json:"requested_reviewers"`
		}
		w.quiet()
		w.api("admin", "GET", p.pull(""), nil, &live)
		var text []string
		for _, a := range live.Assignees {
			text = append(text, "assigned "+a.Login)
		}
		for _, r := range live.Reviewers {
			text = append(text, "asked "+r.Login)
		}
		return strings.Join(text, ", ")
	}

	p.say("reviewer", "/assign\n/assign @nobody\n/cc @admin")
	if got := people(); got != "assigned reviewer, asked admin" {
		t.Errorf("got %q", got)
	}
	p.wantComment("would not assign `nobody`")

	p.say("reviewer", "/unassign\n/uncc admin\n/cc writer")
	if got := people(); got != "" {
		t.Errorf("got %q", got)
	}
	p.wantComment("GitHub refused `/cc writer`")
}

func TestStatusAndHelpAreRateLimited(t *testing.T) {
	w := newWorld(t)
	p := w.open("a")

	for range 3 {
		p.say("outsider", "/status")
		p.say("outsider", "/help")
	}

	p.wantComment("@outsider", "Not queued", "`lgtm` and `approved`")
	p.wantComment("@outsider", "/dequeue", "/freeze")
	p.wantComments(2)

	for range 30 {
		p.say("outsider", "/lgtm")
	}
	p.wantComments(2 + 14) // six of their twenty answers went on the questions
}

func TestAnApprovingReviewMayCountAsLGTM(t *testing.T) {
	w := newWorld(t, withRules("commands: {review_is_lgtm: true}"))
	p := w.open("a")

	p.review("outsider", "APPROVE", "")
	p.wantComments(0)
	p.wantLabels()
	p.review("reviewer", "APPROVE", "")
	p.wantLabels("lgtm")
	p.review("reviewer", "REQUEST_CHANGES", "On second thoughts")
	p.wantLabels()
}

func TestReleaseNotesSetTheirLabels(t *testing.T) {
	w := newWorld(t, withRules("release_notes: true"))
	p := w.open("a")
	p.wantLabels("do-not-merge/release-note-label-needed")

	p.edit("body", "```release-note\r\nAction required: restart it\r\n```")
	p.wantLabels("release-note-action-required")
	p.say("writer", "/release-note-none")
	p.wantComment("has a release note")

	p.edit("body", "")
	w.approve(p)
	p.wantCheck("blocked by do-not-merge/release-note-label-needed")
	p.say("writer", "/release-note-none")
	w.wantMerged(p)
	p.wantLabels("lgtm", "approved", "release-note-none")
}
