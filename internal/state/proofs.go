package state

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/proof"
	"github.com/submit-queue/submit-queue/queue"
)

// Evidence gives what may prove checks on a branch for these pull requests.
func Evidence(b *Branch, pulls []*Pull, now time.Time) proof.Evidence {
	e := proof.Evidence{Scope: proof.ScopeOf(b.Conditions(now)), Tip: b.Tip, Book: &b.Results}
	for _, pr := range pulls {
		e.Heads = append(e.Heads, headOf(pr))
	}
	return e
}

func headOf(pr *Pull) proof.Head {
	return proof.Head{Record: &pr.Record, Run: pr.OwnRun, Sightings: pr.Sightings}
}

// Prove gives a candidate's checklist with the proofs that stand now, and reports whether it accounts
// for every check that the candidate has not run.
func Prove(b *Branch, c *Candidate, now time.Time) (*proof.Checklist, bool) {
	return Evidence(b, b.Members(b.Chain(c).Members()), now).Renew(c.Checklist, b.InDoubt())
}

// FitForAPI reports whether the merge API would take pull requests that were to be pushed. It goes by
// the checks on their heads, which a path filter may have kept from starting.
func FitForAPI(b *Branch, pulls []*Pull, now time.Time) bool {
	conditions := b.Conditions(now)
	conditions.PushRefused = true
	verdicts := b.verdicts(conditions)
	return !slices.ContainsFunc(pulls, func(pr *Pull) bool {
		return verdicts[pr.Number].Way != config.LandingAPI || len(verdicts[pr.Number].Blockers) > 0
	})
}

// describeInputs tells the planner which checks each entry touches, and which entries need no run.
func (s Records) describeInputs(snapshot *queue.Snapshot, q *Queue, scope *proof.Scope) {
	if scope == nil {
		return
	}
	snapshot.Reuse, snapshot.Fresh = scope.Reuses(), map[queue.Number]bool{}
	if scope.ByCheck() {
		snapshot.Checks, snapshot.Touches = scope.Checks, map[queue.Number][]string{}
	}
	evidence := proof.Evidence{Scope: scope, Tip: q.Tip, Book: &q.Results}
	for _, pr := range s.Pulls {
		if pr.Queue != q.Branch || !pr.Ready() {
			continue
		}
		if scope.ByCheck() {
			snapshot.Touches[pr.Number] = scope.Touched(pr.Change.Files)
		}
		if !q.InDoubt() && evidence.Fresh(headOf(pr)) {
			snapshot.Fresh[pr.Number] = true
		}
	}
}

// NoRun reports whether every check was spared, so that nothing has tested the commit itself.
func (r *Receipt) NoRun() bool { return len(r.Checks) == 0 && len(r.Spared) > 0 }
