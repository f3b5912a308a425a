package coretest

import (
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/queue"
)

const anyOwner = "owners: {need_write: false}\n"

// prowStory has owners without write access. All are members but outsider, who has registered a lapsed login.
func prowStory(t *testing.T, rules string) *story {
	t.Helper()
	w := newStory(t, withRules(rules), files{
		"docs/OWNERS": "approvers: [dana, outsider, triager]\nreviewers: [rui]\n",
		"api/OWNERS":  "approvers: [ari]\n",
	})
	w.github.members = map[queue.Login]bool{"dana": true, "rui": true, "ari": true}
	return w
}

func TestOwnersWithoutWriteAccessApproveOnlyTheirFiles(t *testing.T) {
	w := prowStory(t, anyOwner)
	p := w.propose(draft{files: files{"docs/a": "1", "api/a": "1", "unowned": "1"}})
	p.wantCheck("from an owner of a changed file", "must be a collaborator or a member")

	p.say("rui", "/lgtm\n/approve")
	p.wantComment("@rui", "`/approve` was refused", "an approver of a changed file")
	p.say("dana", "/approve\n/queue\n/try\n/hold")
	p.wantComment("@dana", "`/queue` was refused", "`/try` was refused", "`/hold` was refused")
	p.wantCheck("has approved `api/a` and `unowned`.")
	p.say("ari", "/approve")
	p.wantCheck("has approved `unowned`.")
	w.wantNeverRan("unowned")

	p.say("reviewer", "/approve")
	w.wantMerged(p)
}

func TestWhoCannotApproveAsAnOwner(t *testing.T) {
	for name, test := range map[string]struct {
		rules      string
		author, by queue.Login
		want       string
	}{
		"by default":          {"", "writer", "dana", "you do not have write access"},
		"with OWNERS off":     {"owners: {enabled: false, need_write: false}", "writer", "dana", "you do not have write access"},
		"a stranger":          {anyOwner, "writer", "outsider", "not both a collaborator or member"},
		"another file's":      {anyOwner, "writer", "ari", "named in OWNERS for a changed file"},
		"the author":          {anyOwner + "allow_self_approval: true", "dana", "dana", "`/lgtm` was refused because this is your own"},
		"the deciding author": {anyOwner + "allow_self_approval: true\nlabels: {required: approved}", "dana", "dana", "`/approve` was refused because this is your own"},
	} {
		t.Run(name, func(t *testing.T) {
			w := prowStory(t, test.rules)
			p := w.propose(draft{files: files{"docs/a": "1"}, author: test.author, fork: true})
			p.say(test.by, "/lgtm\n/approve")
			p.wantComment(test.want)
			w.wantNeverRan("docs/a")
		})
	}
}

func TestAnAuthorOwnsTheirFilesOnlyAsAMember(t *testing.T) {
	w := prowStory(t, anyOwner)
	w.propose(draft{files: files{"docs/a": "1"}, author: "dana", fork: true}).wantLabels("approved")
	w.propose(draft{files: files{"docs/b": "1"}, author: "outsider", fork: true}).wantLabels()
}

func TestAnOwnersLabelCountsAsTheirCommand(t *testing.T) {
	w := prowStory(t, anyOwner)
	theirs, other := w.open("docs/a"), w.open("api/a")
	theirs.label("triager", required...)
	other.label("triager", required...)
	w.wantMerged(theirs)
	other.wantLabels()
}

func TestAnOwnersApprovalEndsWithTheirStanding(t *testing.T) {
	for name, end := range map[string]func(*story, pr){
		"they leave":        func(w *story, _ pr) { delete(w.github.members, "dana") },
		"OWNERS drops them": func(w *story, _ pr) { w.github.commit("main", files{"docs/OWNERS": "approvers: [admin]\n"}) },
		"write is needed":   func(w *story, _ pr) { w.github.commit("main", withRules("")) },
		"OWNERS are ignored": func(w *story, _ pr) {
			w.github.commit("main", withRules("owners: {enabled: false, need_write: false}"))
		},
		"they cancel":        func(_ *story, p pr) { p.say("dana", "/approve cancel") },
		"the cancel is lost": func(w *story, p pr) { w.withheld(func() { p.say("dana", "/lgtm cancel") }) },
		"they cancel, closed": func(w *story, p pr) {
			p.setState("writer", queue.PullClosed)
			w.later()
			p.say("dana", "/approve cancel")
			w.later()
			p.setState("writer", queue.PullOpen)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := prowStory(t, anyOwner)
			w.pauseCI()
			p := w.open("docs/a")
			p.say("dana", "/lgtm\n/approve")
			w.awaitRun(1)
			w.later()

			end(w, p)
			w.quiet()
			w.resumeCI()

			p.wantCheck("Not queued", "needs")
			w.wantOpen(p)
		})
	}
}

func TestAWriterWhoLosesAccessKeepsOnlyTheirOwnFiles(t *testing.T) {
	w := prowStory(t, anyOwner)
	w.github.roles["dana"] = queue.RoleWrite
	w.pauseCI()
	p := w.propose(draft{files: files{"docs/a": "1", "unowned": "1"}})
	p.say("dana", "/queue")
	w.awaitRun(1)

	w.github.roles["dana"] = queue.RoleRead
	w.resumeCI()

	p.wantCheck("has approved `unowned`.")
	p.wantLabels("lgtm")
}

func TestOwnersAreNotHeldToAnOutsidersShare(t *testing.T) {
	w := prowStory(t, anyOwner)
	p := w.open("docs/a")
	for range 25 {
		p.say("dana", "/approve")
		w.later()
	}
	p.say("dana", "/lgtm")
	w.wantMerged(p)
}

func TestAnOwnersReviewApprovesFilesButCountsAsNoReview(t *testing.T) {
	w := prowStory(t, anyOwner+"admission: {by: reviews}")
	w.pauseCI()
	p := w.open("docs/a")
	p.say("writer", "/queue")
	p.review("dana", queue.ReviewApproved, "")
	p.wantCheck("Not queued: needs a review\n")
	p.review("reviewer", queue.ReviewApproved, "")
	p.wantCheck("Queued")

	w.later()
	p.review("dana", queue.ReviewChangesRequested, "")
	p.wantCheck("Not queued: needs an owner's review\n")

	w.later()
	w.withheld(func() { p.review("dana", queue.ReviewApproved, "") })
	p.review("reviewer", queue.ReviewCommented, "")
	w.resumeCI()
	w.wantMerged(p)
}

const prow queue.Login = "prow[bot]"

const tideAlone = `
labels: {required: [lgtm, approved, cla], sticky: [approved, cla]}
owners: {enabled: false}
commands: {bots: ["prow[bot]"], disabled: [lgtm, approve, queue]}
`

func TestStickyLabelsOutliveAPushButNotTheirRemoval(t *testing.T) {
	w := prowStory(t, tideAlone)
	w.pauseCI()
	p := w.open("docs/a")
	p.label(prow, "cla", "approved", "lgtm")
	w.awaitRun(1)

	w.later()
	p.push(files{"docs/unreviewed": "1"})
	p.wantLabels("approved", "cla")
	w.wantNeverRan("docs/unreviewed")

	w.later()
	p.unlabel(prow, "approved")
	p.label(prow, "lgtm")
	p.wantCheck("Not queued: needs approved\n")

	w.later()
	p.label(prow, "approved")
	w.resumeCI()
	w.wantMerged(p)
	for _, a := range p.log {
		if a.By == bot && a.Label != "lgtm" {
			t.Errorf("the queue fought over %s", a.Label)
		}
	}
}

func TestAStickyLabelThatNoDeliveryToldOfNeedsOnlyTheRightToIt(t *testing.T) {
	for by, want := range map[queue.Login]string{prow: "approved cla", "triager": ""} {
		w := prowStory(t, tideAlone)
		p := w.open("docs/a")
		w.withheld(func() { p.label(by, "cla", "approved") })
		w.later()
		p.push(files{"docs/a": "2"})
		p.wantLabels(strings.Fields(want)...)
	}
}

func TestWithoutLGTMNoLabelSticks(t *testing.T) {
	w := prowStory(t, "labels: {required: ready, sticky: ready}")
	w.pauseCI()
	p := w.open("a")
	p.label("reviewer", "ready")
	w.later()
	p.push(files{"unreviewed": "1"})
	p.wantLabels()
	w.wantNeverRan("unreviewed")
}
