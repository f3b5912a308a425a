package coretest

import (
	"testing"

	"github.com/submit-queue/submit-queue/queue"
)

func newReviewStory(t *testing.T, more ...files) *story {
	t.Helper()
	w := newStory(t, append([]files{withRules(byReviews)}, more...)...)
	w.github.protection = queue.Protection{Checks: []queue.RequiredCheck{{Name: queue.CheckName}}}
	return w
}

func (p pr) approveBy(logins ...queue.Login) {
	for _, login := range logins {
		p.review(login, queue.ReviewApproved, "")
	}
}

var requests = map[string]struct{ ask, withdraw func(pr) }{
	"command":    {func(p pr) { p.say("writer", "/queue") }, func(p pr) { p.say("writer", "/dequeue") }},
	"label":      {func(p pr) { p.label("writer", requestLabel) }, func(p pr) { p.unlabel("writer", requestLabel) }},
	"auto-merge": {func(p pr) { p.setAutoMerge("writer", true) }, func(p pr) { p.setAutoMerge("writer", false) }},
}

func TestAReviewAndARequestAreBothNeededInEitherOrder(t *testing.T) {
	for name, request := range requests {
		t.Run(name, func(t *testing.T) {
			w := newReviewStory(t)
			reviewed, asked := w.open("a"), w.open("b")
			reviewed.approveBy("reviewer")
			request.ask(asked)
			reviewed.wantCheck("Not queued: needs a request for the queue\n")
			asked.wantCheck("Not queued: needs a review\n")
			asked.push(files{"b": "better"})

			request.ask(reviewed)
			asked.approveBy("reviewer")

			w.wantMerged(reviewed, asked)
		})
	}
}

func TestARequestCanBeWithdrawnAndMadeAgain(t *testing.T) {
	for name, request := range requests {
		t.Run(name, func(t *testing.T) {
			w := newReviewStory(t)
			p := w.open("a")
			request.ask(p)
			w.later()
			request.withdraw(p)
			p.approveBy("reviewer")
			p.wantCheck("needs a request", "was withdrawn")
			w.later()

			request.ask(p)

			w.wantMerged(p)
		})
	}
}

func TestDequeueTakesTheSignsOff(t *testing.T) {
	w := newReviewStory(t)
	p := w.open("a")
	p.label("writer", requestLabel)
	p.setAutoMerge("writer", true)
	w.later()

	p.say("writer", "/dequeue")

	if p.wantLabels(); p.AutoMergeBy != "" {
		t.Error("auto-merge is still on")
	}
}

func TestLostReviewsAndSignsAreFoundByAResync(t *testing.T) {
	w := newReviewStory(t)
	labelled, pressed := w.open("a"), w.open("b")
	w.later()
	w.withheld(func() {
		labelled.approveBy("reviewer")
		pressed.approveBy("reviewer")
		labelled.label("writer", requestLabel)
		pressed.setAutoMerge("writer", true)
	})

	w.restart()

	w.wantMerged(labelled, pressed)
}

func TestWhatIsNoRequest(t *testing.T) {
	w := newStory(t, withRules(byReviews)) // our check is not required
	p := w.open("a")
	p.approveBy("reviewer")

	p.setAutoMerge("writer", true)
	p.label("triager", requestLabel)
	p.label("reviewer", required...)
	p.say("reviewer", "/lgtm")

	p.wantComment("`automerge` was taken off")
	p.wantComment("reviews approve here")
	p.wantCheck("or add the label `automerge`.")
	w.wantOpen(p)
}

func TestWhoseReviewsCount(t *testing.T) {
	w := newReviewStory(t, withRules("admission: {by: reviews, reviews: 2}"))
	p := w.open("a")
	p.say("writer", "/queue")
	p.approveBy("triager", "other[bot]")
	p.wantCheck("needs 2 reviews")
	p.approveBy("reviewer")
	w.later()
	p.approveBy("reviewer")
	p.wantCheck("needs a review")
	p.review("admin", queue.ReviewChangesRequested, "Not so")
	p.approveBy("editor")
	p.wantCheck("Not queued: changes requested\n")

	p.dismiss("admin")

	w.wantMerged(p)
}

func TestAReviewEnds(t *testing.T) {
	for name, end := range map[string]func(pr){
		"a push":           func(p pr) { p.push(files{"b": "1"}) },
		"a hidden change":  func(p pr) { p.update("writer", false, files{"b": "1"}) },
		"a new base":       func(p pr) { p.retarget("release-1") },
		"a dismissal":      func(p pr) { p.dismiss("editor") },
		"a loss of access": func(p pr) { p.gh.demote("editor") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newReviewStory(t)
			w.github.commit("release-1", files{"version": "1"})
			p := w.open("a")
			p.approveBy("editor")
			w.later()

			end(p)
			w.later()
			p.say("writer", "/queue")

			p.wantCheck("Not queued: needs a review\n")
		})
	}
}

func TestAReviewOfAnOlderHeadCountsOnlyIfNothingHasChanged(t *testing.T) {
	w := newReviewStory(t)
	same, changed := w.open("a"), w.open("b")
	w.github.commit("main", files{"news": "1"})
	same.update("writer", true, nil)
	changed.push(files{"b": "better"})
	w.later()

	for _, p := range []pr{same, changed} {
		p.reviewAt(p.pushes[0].After, "reviewer", queue.ReviewApproved, "/queue")
	}

	w.wantMerged(same)
	changed.wantCheck("Not queued: needs a review\n")
}

func TestARequestOnAForkFollowsOnlyWriters(t *testing.T) {
	w := newReviewStory(t)
	p := w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true})
	w.later()
	p.label("writer", requestLabel)
	w.later()
	p.update("writer", false, files{"polish": "1"})
	p.wantCheck("Not queued: needs a review\n")
	w.later()

	p.push(files{"b": "1"})
	p.approveBy("reviewer")

	p.wantCheck("needs a request", "not known to be a writer's")
	p.wantLabels()
}

func TestAnOwnersReviewIsTheirApproval(t *testing.T) {
	w := newReviewStory(t, files{"OWNERS": "approvers: [editor]\n"})
	p := w.open("a")
	p.say("writer", "/queue")
	p.approveBy("editor")
	p.say("writer", "/hold")
	w.later()
	p.push(files{"a": "better"})
	p.approveBy("reviewer")
	p.say("writer", "/unhold")
	p.wantCheck("Not queued: needs an owner's review\n", "Ask `editor`")
	w.later()

	p.approveBy("editor")

	w.wantMerged(p)
}

func TestDequeueOverridesAnAutomaticRequestUntilAPersonAsks(t *testing.T) {
	w := newReviewStory(t, withRules(byReviews+"\ncommands: {bots: bumper}"))
	w.pauseCI()
	p := w.propose(draft{files: files{"good": "1"}, author: bumper})
	w.awaitRun(1)
	p.say("reviewer", "/dequeue")
	w.later()
	w.resumeCI()

	p.push(files{"good": "2"})
	p.setAutoMerge(bumper, true)
	p.say(bumper, "/queue")
	p.wantCheck("Not queued: needs a request for the queue\n")
	w.later()
	p.say("reviewer", "/queue")

	w.wantMerged(p)
}

func TestWhatIsNotAutomatic(t *testing.T) {
	w := newReviewStory(t)
	w.github.commit("release-1", files{"version": "1"})
	bump := func(name string, fork bool) pr {
		return w.propose(draft{files: files{name: "1"}, author: bumper, fork: fork, untested: true})
	}
	updated, retargeted, forked, gap := bump("good1", false), bump("good2", false), bump("good3", true), bump("good4", false)
	gap.pushes[0].Before = "unknown"
	w.later()

	updated.update("writer", true, nil)
	retargeted.retarget("release-1")

	updated.wantCheck("needs a review", "`writer` pushed")
	retargeted.wantCheck("needs a review", "`writer` pushed to its branch or changed its base")
	forked.wantCheck("needs a review", "it is from a fork")
	gap.wantCheck("needs a review", "has a gap")
}

func TestAnUpdateEndsAnApprovalByLabelsUnlessTheRulesKeepIt(t *testing.T) {
	for rules, want := range map[string]queue.PullState{"": queue.PullOpen, "admission: {keep_approval: true}": queue.PullMerged} {
		w := newStory(t, withRules(rules))
		p := w.propose(draft{files: files{"a": "1"}, untested: true})
		w.approve(p)
		w.later()
		w.github.commit("main", files{"news": "1"})

		p.update("writer", false, nil)
		p.update("writer", true, nil)

		w.want(want, []pr{p})
	}
}

func TestWithNoReviewTheRequestApprovesOnlyWhatItsWriterSaw(t *testing.T) {
	for name, smuggle := range map[string]func(pr){
		"a push": func(p pr) { p.push(files{"smuggled": "1"}) },
		"an update that changes nothing until main does": func(p pr) {
			p.gh.commit("main", files{"smuggled": "1"})
			p.push(files{"smuggled": "1"})
			p.wantCheck("Queued")
			p.gh.commit("main", files{"smuggled": ""})
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newReviewStory(t, withRules("admission: {by: reviews, reviews: 0}"))
			p := w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true})
			p.say("admin", "/freeze the release")
			w.later()
			p.say("writer", "/queue")
			p.wantCheck("Queued")
			w.later()

			smuggle(p)
			p.say("admin", "/unfreeze")

			p.wantCheck("Not queued: needs a request")
			w.wantNeverRan("smuggled")
		})
	}
}

func TestCommitsThatTheBranchLosesAreNeitherReviewedNorAskedFor(t *testing.T) {
	for rules, want := range map[string]string{byReviews: "needs a review", "admission: {by: reviews, reviews: 0}": "needs a request"} {
		w := newReviewStory(t, withRules(rules))
		before := w.github.branches["main"]
		w.github.commit("main", files{"regretted": "1"})
		p := w.propose(draft{files: files{"a": "1"}, untested: true})
		p.approveBy("reviewer")
		p.say("writer", "/queue")
		w.later()

		w.github.move("admin", "main", before)
		p.status("ci", queue.CheckSucceeded)

		p.wantCheck("Not queued: " + want)
		w.restart()
		w.wantOpen(p)
	}
}
