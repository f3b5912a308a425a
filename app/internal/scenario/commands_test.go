package scenario

import (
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

func TestCommandsWrittenWhileTheServerWasDownAreNotLost(t *testing.T) {
	w := newWorld(t)
	w.stop()
	p := w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true})
	p.say("reviewer", "/queue")
	w.ok(w.gh.Drain(t.Context()))

	w.start()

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
