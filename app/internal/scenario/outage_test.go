package scenario

import (
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/view"
)

func TestAnOutageOnAQuietQueueCostsNobodyTheirPlace(t *testing.T) {
	w := newWorld(t)
	first, victim, next := w.open("a"), w.open("b"), w.open("c")
	w.ci.pause()
	w.approve(first)
	green := w.ci.await(1)
	w.approve(victim)
	w.ci.await(2)
	w.ci.finish(green, passIf(true))
	w.wantMerged(first)

	// The tip has only just passed, so the first to meet the outage looks guilty.
	w.ci.decide(func(*candidate) verdicts { return passIf(false) })
	w.ci.resume()
	victim.wantComment("was ejected", "passed its last run without it")
	w.approve(next)
	next.wantCheck("`main` is broken")

	w.restart()
	victim.wantComment("The ejection of", "is withdrawn", "its old place")
	victim.wantCheck("`main` is broken")
	public := w.visitor("")
	if place := decoded[view.Pull](public, "GET "+victim.apiPath(), "").Position; place != 1 {
		t.Errorf("%s is in place %d, want 1", victim, place)
	}
	public.shows(widgetsPage+"/history", "Its ejection was withdrawn")
	w.ci.decide(func(*candidate) verdicts { return passIf(true) })

	w.wantMerged(victim, next)
	victim.wantComments(3)
	next.wantComments(1)
}

func TestABranchThatIsRepairedWithNoPullRequestOpenIsNoLongerBroken(t *testing.T) {
	w := newWorld(t, withMetrics(), withFiles(files{"bad": "1"}))
	p := w.open("a")
	w.approve(p)
	w.wantMetrics(`broken{.*} 1`)
	p.edit("state", "closed")
	w.wantNoCandidateBranches()
	w.quiet()

	_, err := w.gh.Commit(w.repo, sandbox.Change{Remove: []string{"bad"}})
	w.ok(err)

	w.wantMetrics(`broken{.*} 0`)
	w.wantNoCandidateBranches()
}
