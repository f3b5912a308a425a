package scenario

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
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

func TestAMilestoneIsSetByCommand(t *testing.T) {
	w := newWorld(t, withFaults(), withRules("milestone: {required: true, titles: [v1*]}"))
	w.ci.pause()
	for _, title := range []string{"v1 Beta", "v2"} {
		w.api("admin", "POST", "/milestones", map[string]string{"title": title}, nil)
	}
	p := w.open("a")
	w.approve(p)
	p.say("writer", "/milestone v1")
	p.wantComment("no open milestone has that title", "`v1 Beta` and `v2`")
	p.say("writer", "/milestone v1 beta")
	w.ci.await(1)

	// The run goes green while GitHub fails to take the milestone off.
	var searched atomic.Bool
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		searched.CompareAndSwap(false, c.App && strings.HasSuffix(c.Path, "/issues/comments")) // as before each landing
		if c.App && c.Method == http.MethodPatch && strings.HasSuffix(c.Path, p.issue("")) && !searched.Load() {
			return sandbox.Fault{Status: http.StatusBadGateway}
		}
		return sandbox.Fault{}
	})
	p.say("writer", "/milestone clear")
	w.ok(w.gh.Drain(t.Context()))
	w.ci.resume()
	p.wantCheck("needs a milestone")
	w.wantOpen(p)

	p.say("writer", "/milestone v1 Beta")
	w.wantMerged(p)
}

func TestAnOverrideShowsInTheReceiptAndInHistory(t *testing.T) {
	w := newWorld(t)
	w.protect(`"required_status_checks": {"strict": false, "contexts": ["ci"]}`)
	p := w.propose(draft{files: files{"a": "1"}, untested: true})
	p.status("ci", "failure")
	w.later()

	p.say("admin", "/override ci\n/queue")

	w.wantMerged(p)
	p.wantComment("Overridden on that head: `ci` by `admin`")
	public := w.visitor("")
	public.shows(widgetsPage+"/pulls/1", "<dt>Overridden</dt>")
	public.shows(widgetsAPI+"/pulls/1", `"overrides":[{"check":"ci","by":"admin"}]`)
	public.shows(widgetsAPI+"/history", "`admin` overrode `ci`")
}
