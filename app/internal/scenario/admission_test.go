package scenario

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

const byReviews = "admission: {by: reviews, labels: [automerge]}\n"

// requireTheQueue protects main as a team that uses the auto-merge button does.
func (w *world) requireTheQueue() {
	w.t.Helper()
	w.api("admin", "PATCH", "", map[string]bool{"allow_auto_merge": true}, nil)
	w.protect(`"required_status_checks": {"strict": false, "contexts": ["ci", "Submit Queue"]}`)
}

// autoMerge presses the button. No method switches auto-merge off.
func (p *pr) autoMerge(user, method string) {
	p.w.t.Helper()
	p.w.ok(p.w.gh.SetAutoMerge(user, p.w.repo, p.number, method))
}

// admit has reviewer approve, and the author ask for the queue.
func (w *world) admit(prs ...*pr) {
	w.t.Helper()
	for _, p := range prs {
		p.review("reviewer", "APPROVE", "")
		p.say("writer", "/queue")
	}
}

func (p *pr) dismissReviews() {
	p.w.t.Helper()
	var reviews []struct{ ID int64 }
	p.w.api("admin", "GET", p.pull("/reviews"), nil, &reviews)
	for _, review := range reviews {
		p.w.api("admin", "PUT", p.pull(fmt.Sprintf("/reviews/%d/dismissals", review.ID)), map[string]string{"message": "No"}, nil)
	}
}

// updateBranch presses the button, which merges the base in or rebases.
func (p *pr) updateBranch(rebase bool) {
	p.w.t.Helper()
	if rebase {
		p.w.ok(p.w.gh.RebaseBranch("writer", p.w.repo, p.number))
	} else {
		p.w.api("writer", "PUT", p.pull("/update-branch"), map[string]any{}, nil)
	}
	p.head = p.read().Head.SHA
}

func TestAutoMergeNeverMergesAheadOfTheQueue(t *testing.T) {
	for _, merge := range []string{"{method: merge}", "{method: squash}", "{method: rebase}", "{method: squash, landing: fast-forward}"} {
		t.Run(merge, func(t *testing.T) {
			w := newWorld(t, withRules(byReviews+"merge: "+merge))
			w.requireTheQueue()
			w.ci.pause()
			p := w.open("a")
			p.wantCheck("needs a review", "needs a request", "`/queue`, or add the label `automerge`, or enable auto-merge")
			p.autoMerge("writer", "merge")
			p.review("reviewer", "APPROVE", "")
			run := w.ci.await(1)
			w.wantOpen(p)

			w.ci.finish(run, passIf(true))

			p.wantComment("Approved by: `reviewer` (`review`)")
			p.wantCheck("Merged")
			w.quiet()
			w.wantTree("main", run.sha)
			moves := slices.DeleteFunc(w.gh.RefUpdates(), func(u sandbox.RefUpdate) bool { return u.Ref != "refs/heads/main" || u.Who == "admin" })
			if len(moves) != 1 || moves[0].Who != w.gh.BotLogin() {
				t.Errorf("main has moved by %+v, want once by the queue", moves)
			}
		})
	}
}

func TestOurSwitchingOffAutoMergeDoesNotEndTheRequest(t *testing.T) {
	w := newWorld(t, withRules(byReviews+"merge: {method: squash}"), withFaults())
	w.requireTheQueue()
	w.failOnce(func(c sandbox.Call) bool { return bytes.Contains(c.Body, []byte("disablePullRequestAutoMerge")) }, sandbox.Fault{AfterWork: true, Status: 502})
	p := w.open("a")

	p.autoMerge("writer", "squash")
	p.review("reviewer", "APPROVE", "")

	p.wantComment("Approved head: " + p.head)
}

var admissionStops = map[string]func(*pr){
	"dismissal":         (*pr).dismissReviews,
	"requested changes": func(p *pr) { p.review("admin", "REQUEST_CHANGES", "Not so") },
	"label":             func(p *pr) { p.unlabel("writer", "automerge") },
	"button":            func(p *pr) { p.autoMerge("writer", "") },
	"dequeue":           func(p *pr) { p.say("writer", "/dequeue") },
}

// aboutToLand gives a pull request that has asked for the queue in both ways, and its run.
func aboutToLand(t *testing.T) (*world, *pr, *candidate) {
	w := newWorld(t, withRules(byReviews))
	w.requireTheQueue()
	w.ci.pause()
	p := w.open("a")
	p.label("writer", "automerge")
	p.autoMerge("writer", "merge")
	p.review("reviewer", "APPROVE", "")
	run := w.ci.await(1)
	w.quiet()
	return w, p, run
}

func TestAStopOfAdmissionWinsOrIsToldThatItCameTooLate(t *testing.T) {
	passes := func(c sandbox.Call) bool { return posts("/check-runs")(c) && bytes.Contains(c.Body, []byte("success")) }
	for name, stop := range admissionStops {
		t.Run(name+" just before the landing", func(t *testing.T) {
			w, p, run := aboutToLand(t)
			stored := w.during(passes, func() { stop(p) })

			w.ci.finish(run, passIf(true))
			<-stored

			w.wantOpen(p)
		})
		t.Run(name+" with no delivery", func(t *testing.T) {
			w, p, run := aboutToLand(t)
			w.later()
			w.withheld(func() { stop(p) })

			w.ci.finish(run, passIf(true))

			w.wantOpen(p)
		})
		if name == "button" {
			continue // GitHub does not switch it off once the branch has moved
		}
		t.Run(name+" during the landing", func(t *testing.T) {
			w, p, run := aboutToLand(t)
			w.during(movesMain, func() { stop(p) })

			w.ci.finish(run, passIf(true))

			w.wantMerged(p)
			p.wantComment("came too late")
		})
		t.Run(name+" during a landing whose answer is lost", func(t *testing.T) {
			w, p, run := aboutToLand(t)
			w.faulty = true
			var down atomic.Bool
			w.gh.Intercept(func(c sandbox.Call) (f sandbox.Fault) {
				if c.App && (down.Load() || movesMain(c)) {
					f = sandbox.Fault{Status: http.StatusBadGateway, AfterWork: !down.Swap(true)}
				}
				return f
			})

			w.ci.finish(run, passIf(true))
			w.until("the pass has failed", func() bool { return strings.Contains(w.log.String(), "run failed") })
			stop(p)
			w.ok(w.gh.Drain(t.Context()))
			down.Store(false)

			w.wantMerged(p)
			p.wantComment("came too late")
		})
	}
}

func TestAnUpdateThatChangesNothingKeepsTheApprovalAndThePlace(t *testing.T) {
	for name, test := range map[string]struct {
		rules  string
		rebase bool
		admit  func(*world, ...*pr)
	}{
		"a merge":             {byReviews, false, (*world).admit},
		"a rebase":            {byReviews, true, (*world).admit},
		"a rebase for labels": {"admission: {keep_approval: true}\n", true, (*world).approve},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withRules(test.rules+"max_batch: 1"))
			first, second := w.open("a"), w.open("b")
			first.say("admin", "/freeze the release")
			test.admit(w, first)
			first.wantCheck("Queued")
			test.admit(w, second)
			second.wantCheck("Queued")
			w.commit("main", files{"news": "1"})
			w.later()

			first.updateBranch(test.rebase)
			first.wantCheck("Not queued: waiting for ci")
			w.restart()
			first.status("ci", "success")
			first.wantCheck("Queued")
			first.say("admin", "/unfreeze")

			w.wantMerged(first, second)
			w.wantOrder("main", first, second)
		})
	}
}

func TestAChangeHiddenInAMergeEndsTheApproval(t *testing.T) {
	w := newWorld(t, withRules(byReviews))
	p := w.open("a")
	p.review("reviewer", "APPROVE", "")
	w.quiet()
	w.commit("main", files{"news": "1"})

	p.commit(sandbox.Change{Merge: "main", Files: files{"hidden": "1"}})
	p.status("ci", "success")
	p.say("writer", "/queue")

	p.wantCheck("Not queued: needs a review", "A push ended the earlier approval")
	w.wantOpen(p)
	w.ci.wantNeverRan("hidden")
}

func TestAnUpdateIsJudgedOnEachCandidatesParent(t *testing.T) {
	w := newWorld(t, withRules(byReviews+"merge: {method: squash}"))
	p := w.open("a")
	p.review("reviewer", "APPROVE", "")
	w.quiet()
	w.commit("main", files{"risky": "1"})
	p.push(files{"risky": "1"}) // which changes nothing while main has the same
	p.wantCheck("Not queued: needs a request")
	w.ci.pause()
	undo := w.open("b")
	undo.commit(sandbox.Change{Remove: []string{"risky"}})
	undo.status("ci", "success")
	w.admit(undo)
	w.ci.await(1)

	p.say("writer", "/queue")
	p.wantCheck("waiting for " + undo.String())
	w.ci.resume()

	w.wantMerged(undo)
	p.wantCheck("needs a review", "A push ended the earlier approval")
	w.ci.wantNeverRan("risky")
}

func TestAReviewThatGitHubMovedToAnotherHeadDoesNotCount(t *testing.T) {
	w := newWorld(t, withRules("admission: {by: reviews, keep_approval: false}"))
	p := w.open("a")
	w.commit("main", files{"news": "1"})
	w.withheld(func() { p.review("reviewer", "APPROVE", "") })
	w.later()

	p.updateBranch(true)
	p.status("ci", "success")
	p.say("writer", "/queue")

	p.wantCheck("needs a review", "Nothing shows that `reviewer` approved this head")
	w.wantOpen(p)
}

func TestAReviewedStackLands(t *testing.T) {
	for _, method := range []string{"merge", "squash", "rebase"} {
		t.Run(method, func(t *testing.T) {
			w := newWorld(t, withRules(byReviews+"merge: {delete_branch: true, method: "+method+"}"))
			bottom := w.open("a")
			top := w.propose(draft{files: files{"b": "1"}, base: bottom.branch})
			top.review("reviewer", "APPROVE", "")
			top.label("writer", "automerge")
			top.wantCheck("Not queued: waiting for " + bottom.String())

			w.admit(bottom)

			w.wantMerged(bottom, top)
		})
	}
}

func TestAPickAndARevertNeedTheirOwnReviewAndRequest(t *testing.T) {
	w := newWorld(t, withRules(byReviews))
	w.cut("release-1")
	p := w.open("a")
	w.admit(p)
	w.wantMerged(p)

	for i, command := range []string{"/cherry-pick release-1", "/revert"} {
		p.say("writer", command)
		w.quiet()
		made := w.adopt(p.number + 1 + i)
		made.status("ci", "success")
		made.wantCheck("needs a review", "needs a request")
		w.admit(made)
		w.wantMerged(made)
	}
}

func TestABotsBumpLandsByItself(t *testing.T) {
	const bot = "dependabot[bot]"
	w := newWorld(t, withRules(`admission: {by: reviews, automatic: {authors: "`+bot+`", paths: go.*, reviews: 0}}`))
	_, token := w.gh.AddApp("dependabot")
	bump := func(file, creator string) *pr {
		p := &pr{w: w, draft: draft{author: bot, branch: "bump-" + file}}
		p.commit(sandbox.Change{Author: cmp.Or(creator, bot), Files: files{file: "1"}})
		p.commit(sandbox.Change{Files: files{file: "2"}})
		var created struct{ Number int }
		w.api(token, "POST", "/pulls", map[string]string{"title": "Bump " + file, "head": p.branch, "base": "main"}, &created)
		p.number = created.Number
		p.status("ci", "success")
		return p
	}

	plain, beyond, touched := bump("go.mod", ""), bump("main.go", ""), bump("go.sum", "writer")

	plain.wantComment("Approved by: `" + bot + "` (`request`)")
	beyond.wantCheck("needs a review", "it changes `main.go`")
	touched.wantCheck("needs a review", "`writer` pushed to its branch")
	w.wantOpen(beyond, touched)
	w.ci.wantNeverRan("go.sum")
}

func TestAnUnreviewedPullRequestCostsNoMoreThanAnUnlabelledOne(t *testing.T) {
	w := newWorld(t)
	cost := func() (calls int) {
		w.open("warm-up")
		w.quiet()
		before := len(w.gh.Calls())
		p := w.propose(draft{files: files{"a": "1"}, untested: true})
		w.quiet()
		p.commit(sandbox.Change{Files: files{"a": "2"}})
		w.quiet()
		return len(slices.DeleteFunc(w.gh.Calls()[before:], func(c sandbox.Call) bool { return !c.App || c.Git }))
	}
	withLabels := cost()
	w.commit("main", files{rulesPath: basicRules + byReviews})

	if withReviews := cost(); withReviews > withLabels {
		t.Errorf("it costs %d calls, and %d with labels", withReviews, withLabels)
	} else {
		t.Logf("it costs %d calls, and %d with labels", withReviews, withLabels)
	}
}
