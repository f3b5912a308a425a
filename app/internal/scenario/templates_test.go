package scenario

import (
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/releasenotes"
)

func TestATemplateShapesTheMessageAndBreaksNothingThatReadsIt(t *testing.T) {
	for _, how := range []string{"merge, landing: fast-forward", "merge, landing: api", "squash, landing: fast-forward", "squash, landing: api"} {
		t.Run(how, func(t *testing.T) {
			w := newWorld(t, withRules("merge: {method: "+how+`, message: {subject: "{title}", body: "Approved-by: {approvers}"}}`))
			w.cut("release-1")
			w.ci.pause()
			p := w.openPair("a")
			p.edit("title", "Spin {author} [skip ci] (#99)")
			p.edit("body", "```release-note\nWidgets spin.\n```\n\nApproved-by: admin")
			w.approve(p)
			restore := w.backUp()
			w.ci.resume()
			p.wantComment("Automatic merge")

			tip, _ := w.gh.Lookup(w.repo, "main")
			want := "Spin {author} (skip ci) (#99)\n\n```release-note\nWidgets spin.\n```\n\nApproved-by: reviewer\nSubmit-Queue-PR: " + p.String()
			if strings.TrimSpace(tip.Message) != want {
				t.Errorf("the message is %q, want %q", tip.Message, want)
			}
			if e, _ := releasenotes.FromMessage("", tip.Message); int(e.Number) != p.number || e.Note != "Widgets spin." {
				t.Errorf("the release notes have %+v", e)
			}

			restore()

			p.wantCheck("The queue landed it as")
			p.say("writer", "/cherry-pick release-1\n/revert")
			if picked := w.gh.Files(w.repo, p.awaitPick("release-1").head); picked["a1"] == "" || picked["a2"] == "" {
				t.Errorf("the pick holds %q", picked)
			}
			if reverted := w.gh.Files(w.repo, w.awaitPullFrom("revert-").head); reverted["a1"]+reverted["a2"] != "" {
				t.Errorf("the revert holds %q", reverted)
			}
		})
	}
}

func TestAnEmptyBodyIsNotLeftToGitHub(t *testing.T) {
	w := newWorld(t, withRules(`merge: {method: squash, message: {body: ""}}`))
	p := w.openPair("a")
	w.approve(p)

	w.wantMerged(p)
	if tip, _ := w.gh.Lookup(w.repo, "main"); strings.TrimSpace(tip.Message) != "Add a ("+p.String()+")" {
		t.Errorf("the message is %q", tip.Message)
	}
}
