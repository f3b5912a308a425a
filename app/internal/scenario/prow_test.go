package scenario

import (
	"os"
	"regexp"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestOwnersNeedToBeInsidersButNotWriters(t *testing.T) {
	w := newWorld(t, withRules("owners: {need_write: false}"), withFiles(files{
		"OWNERS": "approvers: [member, outsider]\nreviewers: [guest]\n",
	}))
	// The one is a member and no collaborator, and the other the reverse.
	w.gh.AddUser("member", sandbox.RoleRead)
	w.api("admin", "DELETE", "/collaborators/member", nil, nil)
	w.gh.AddUser("guest", sandbox.RoleNone)
	w.api("admin", "PUT", "/collaborators/guest", map[string]string{"permission": "pull"}, nil)
	p := w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true})
	w.later()

	p.say("outsider", "/approve")
	p.wantComment("@outsider", "not both a collaborator or member")
	p.say("guest", "/lgtm")
	p.wantLabels("lgtm")
	w.ci.wantNeverRan("a")

	p.say("member", "/approve")
	w.wantMerged(p)
	p.wantComment("`guest` (`lgtm`), `member` (`approved`)")
}

// tideAloneRules are those that the manual gives.
func tideAloneRules(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile("../../../docs/prow.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(manual)[1])
}

func TestProwsPluginsGoOnSettingTheLabels(t *testing.T) {
	w := newWorld(t, withOnlyRules(tideAloneRules(t)), withFiles(files{"OWNERS": "approvers: [dana]\n"}))
	w.gh.AddUser("dana", sandbox.RoleRead)
	_, prow := w.gh.AddApp("Prow")
	w.ci.pause()
	// Prow accepts an OWNERS file that the queue would not.
	p := w.propose(draft{files: files{"a/OWNERS": "aprovers: [dana]\n"}, author: "outsider", fork: true})
	p.label(prow, "cncf-cla: yes")
	p.say("dana", "/lgtm\n/approve\n/assign\n/milestone v1")
	p.label(prow, "lgtm", "approved")
	w.ci.await(1)

	w.later()
	p.push(files{"a/fix": "1"})
	p.wantLabels("approved", "cncf-cla: yes")
	w.later()
	p.say("dana", "/hold\n/lgtm")
	p.label(prow, "do-not-merge/hold", "lgtm")
	p.wantCheck("Not queued: on hold\n")
	p.wantComments(0)
	w.ci.wantNeverRan("a/fix")

	w.later()
	p.unlabel(prow, "do-not-merge/hold")
	w.ci.resume()
	w.wantMerged(p)
	p.wantComment("`prow[bot]` (`approved`)", "Approved head: "+p.head)
}
