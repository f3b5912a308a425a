package candidate

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/proof"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Below lists the commits that may be the tip when a candidate lands. A check that reads the same files
// there as on the candidate need not run. There are none for a probe or a try, or while the tip is in doubt.
func Below(b *state.Branch, c *state.Candidate) []queue.SHA {
	if c.Purpose != queue.PurposeBatch || b.InDoubt() {
		return nil
	}
	below, chain := []queue.SHA{b.Tip}, b.Chain(c)
	for _, ancestor := range chain[:len(chain)-1] {
		below = append(below, ancestor.Commit)
	}
	return below
}

// SetChecklist decides which checks a new candidate runs, given its fingerprints and those of [Below].
func SetChecklist(b *state.Branch, c *state.Candidate, own []proof.Fingerprint, below [][]proof.Fingerprint, leaveOut []string, now time.Time) {
	pulls := b.Members(b.Chain(c).Members())
	evidence := state.Evidence(b, pulls, now)
	if c.Purpose != queue.PurposeBatch || slices.ContainsFunc(pulls, func(pr *state.Pull) bool { return pr.Misfired == pr.Head }) {
		c.Checklist = evidence.Everything(own)
		return
	}
	list := evidence.Checklist(own, below, leaveOut)
	c.Checklist, c.NoRun = list, !list.Has(proof.Run)
	if way, _ := Way(b, c, now); way == config.LandingAPI || list.Has(proof.LeftOut) {
		return
	}
	// GitHub takes a push only if each required check has reported on that very commit.
	if list.AwaitReports(b.Protection.Checks); c.NoRun && !list.Quiet() && len(pulls) == 1 && state.FitForAPI(b, pulls, now) {
		list.AwaitReports(nil)
		list.ByAPI = true
	}
}

// judge reads a candidate's run by its checklist, and keeps each result for the runs that it may spare.
func judge(b *state.Branch, c *state.Candidate, run queue.Run, fx *state.Effects) queue.Outcome {
	conditions := b.Conditions(fx.Now)
	if c.Checklist == nil {
		return conditions.Judge(run)
	}
	scope := proof.ScopeOf(conditions)
	if scope == nil || scope.Key != c.Checklist.Scope { // CI was told what to skip under other rules
		return queue.Outcome{State: queue.CandidateVoid}
	}
	reading := scope.Judge(c.Checklist, run)
	for _, result := range reading.Results {
		result.Commit, result.Candidate = c.Commit, c.ID
		b.Results.Note(result)
	}
	if reading.Misfired {
		for _, pr := range b.Members(b.Chain(c).Members()) {
			pr.Misfired = pr.Head
		}
	}
	c.Needs = reading.Needs
	return reading.Outcome
}

// Landed records the runs that a candidate has saved. What its pull requests' own runs proved goes
// in the book, for the candidates that stand on it.
func Landed(b *state.Branch, c *state.Candidate, fx *state.Effects) {
	saved := state.Moment{Kind: state.MomentSaved, Queue: b.Branch, Candidate: c.ID}
	if c.Checklist.Quiet() {
		fx.Record(saved)
	}
	for _, item := range c.Checklist.Spared() {
		if item.Standing == proof.Proved {
			b.Results.Note(item.Proof)
		}
		if saved.Subject = item.Check; !item.Reports {
			fx.Record(saved)
		}
	}
}
