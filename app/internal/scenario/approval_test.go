package scenario

import (
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func dropping(events ...string) func(sandbox.Delivery) sandbox.Fate {
	return func(d sandbox.Delivery) sandbox.Fate {
		for _, event := range events {
			if event == d.Event || event == d.Event+"."+d.Action {
				return sandbox.Fate{Drop: true}
			}
		}
		return sandbox.Fate{}
	}
}

// loseDeliveries drops every delivery, and every attempt to send one again.
func (w *world) loseDeliveries() {
	w.gh.Tamper(func(sandbox.Delivery) sandbox.Fate { return sandbox.Fate{Drop: true} })
}

func TestAPushEndsTheApprovalAndIsNeverBuilt(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	p := w.open("a")
	w.approve(p)
	w.ci.await(1)

	p.commit(sandbox.Change{Parent: "main", Files: files{"unreviewed": "1"}})
	p.status("ci", "success")

	p.wantLabels()
	p.wantCheck("A push ended the earlier approval")
	w.ci.resume()
	w.wantOpen(p)
	w.ci.wantNeverRan("unreviewed")
	w.wantNoCandidateBranches()

	w.approve(p)
	w.wantMerged(p)
	p.wantComment(p.head)
}

func TestLabelsFromBeforeTheFirstStart(t *testing.T) {
	w := newWorld(t, unstarted(), withResync())
	w.loseDeliveries()
	good, pushed := w.open("a"), w.open("b")
	forked := w.propose(draft{files: files{"forked": "1"}, author: "outsider", fork: true})
	w.later()
	w.approve(good, pushed, forked)
	w.later()
	pushed.push(files{"unreviewed": "1"})
	w.later()

	w.start()

	w.wantMerged(good)
	for _, p := range []*pr{pushed, forked} {
		p.wantLabels()
		p.wantCheck("approve it again")
	}
	w.ci.wantNeverRan("unreviewed")
	w.ci.wantNeverRan("forked")

	// The resync has seen the fork's head by now, so with no delivery at all it merges.
	w.later()
	w.approve(forked)
	w.wantMerged(forked)
	w.wantOrder("main", good, forked)
}

func TestEachPullRequestIsReadAgainJustBeforeLanding(t *testing.T) {
	w := newWorld(t)
	w.gh.AddUser("leaver", sandbox.RoleWrite)
	w.ci.pause()
	held, closed, orphaned, good := w.open("held"), w.open("closed"), w.open("orphaned"), w.open("good")
	w.approve(held, closed, good)
	orphaned.label("leaver", "lgtm", "approved")
	w.quiet()

	w.gh.Tamper(dropping("pull_request", "member"))
	held.label("reviewer", "do-not-merge/hold")
	closed.edit("state", "closed")
	w.gh.AddUser("leaver", sandbox.RoleRead)
	w.ci.resume()

	w.wantMerged(good)
	w.wantOpen(held, orphaned)
	w.wantOrder("main", good)
	orphaned.wantLabels()
	for _, p := range []*pr{held, closed, orphaned} {
		p.wantComments(0)
	}
}
