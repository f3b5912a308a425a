package candidate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Pushed records that CI has been handed a candidate.
func Pushed(b *state.Branch, c *state.Candidate, fx *state.Effects) {
	news := c.Stale // an earlier push may have arrived without our learning so, and been tested
	c.Pushed, c.Started, c.LastActivity = true, fx.Now, fx.Now
	if Judge(b, c, nil, fx); news && c.Alive() {
		c.Stale, fx.Reread.News = true, true
	}
}

// ReadDue reports whether a candidate's checks must be read: when there is news of them, and at a
// deadline, since a lost delivery must not turn into a timeout.
func ReadDue(c *state.Candidate, fx *state.Effects) bool {
	return c.Pushed && c.Alive() && (c.Stale || c.State == queue.CandidateRunning && fx.Due(c.Deadline))
}

// Judge applies the checks that have reported on a candidate that is alive.
func Judge(b *state.Branch, c *state.Candidate, checks []queue.Check, fx *state.Effects) {
	busy := slices.ContainsFunc(checks, func(check queue.Check) bool { return check.State == queue.CheckPending })
	if busy {
		c.LastActivity = fx.Now
	}
	run := queue.Run{Checks: checks, Started: c.Started, Stirred: c.LastActivity}
	for _, n := range c.PRs {
		if pr := b.Pull(n); pr != nil {
			run.HeadChecks = append(run.HeadChecks, pr.Checks...)
		}
	}
	out := judge(b, c, run, fx)
	c.Stale = false
	if c.State == queue.CandidatePassed && out.State != queue.CandidatePassed {
		End(b, c, queue.CandidateVoid, fx) // someone has rerun a check, or the rules now ask for another
		return
	}
	c.Checks, c.Failure, c.Fault, c.Deadline = out.Checks, out.Failure, out.Fault, out.Deadline
	if out.State == c.State {
		fx.WakeAt(c.Deadline)
		return
	}
	End(b, c, out.State, fx)
	c.Cancel = busy && out.State != queue.CandidatePassed
	if c.Purpose == queue.PurposeBatch {
		countStrikes(b.Members(c.Batch), c, fx)
	}
}

func countStrikes(pulls []*state.Pull, c *state.Candidate, fx *state.Effects) {
	if c.Fault != nil {
		for _, pr := range workflowEditors(pulls) {
			pr.Strike(c, *c.Fault, fx.Now)
		}
		return
	}
	for _, pr := range pulls {
		if pr.Fault == nil {
			pr.Strikes = state.Strikes{}
		}
	}
}

// workflowEditors narrows pull requests to those that edit workflows, if any do: they are the
// likely cause of a run that misbehaves, and the others should go on without them.
func workflowEditors(pulls []*state.Pull) []*state.Pull {
	editors := slices.DeleteFunc(slices.Clone(pulls), func(pr *state.Pull) bool {
		return !slices.ContainsFunc(pr.Change.Files, func(file string) bool { return strings.HasPrefix(file, ".github/workflows/") })
	})
	if len(editors) == 0 {
		return pulls
	}
	return editors
}

// End gives a candidate its next state. A run that was still going gets cancelled.
func End(b *state.Branch, c *state.Candidate, next queue.CandidateState, fx *state.Effects) {
	running := c.State == queue.CandidateRunning
	c.State = next
	if !running {
		return
	}
	c.Ended, c.Cancel, c.Stale = fx.Now, true, false
	if c.Pushed {
		b.Progressed(fx.Now)
	}
	if c.Pushed && !c.Checklist.Quiet() {
		fx.Record(state.Moment{
			Kind: state.MomentRun, Queue: b.Branch, Subject: string(next), Candidate: c.ID, Commit: c.Commit, Duration: c.CITime(),
		})
		if next == queue.CandidatePassed || next == queue.CandidatePartial {
			b.NoteGreenRun(c.CITime())
		}
	}
	if c.Purpose == queue.PurposeProbe && c.Parent == b.Untested && next != queue.CandidateVoid {
		b.Untested = ""
	}
	// A try that we void ourselves, as for a critical fix, starts again.
	if c.Purpose == queue.PurposeTry && (next != queue.CandidateVoid || c.Fault != nil) {
		if pr := b.Member(c.Batch[0]); pr != nil && pr.Try != nil {
			pr.Try = nil
			pr.Comment(fmt.Sprint("try-", c.ID), message.CaseOf(b, pr).TryComment(c))
		}
	}
}

// Drop takes a candidate out of the planner's sight for good.
func Drop(b *state.Branch, c *state.Candidate, fx *state.Effects) {
	if c.State == queue.CandidateRunning {
		End(b, c, queue.CandidateVoid, fx)
	}
	c.Dropped, c.Landing = true, nil
}

// DropIfBranchGone drops the candidates of a branch that has been deleted.
func DropIfBranchGone(b *state.Branch, fx *state.Effects) {
	if b.Tip == "" && !b.Stale.Tip {
		for c := range b.Candidates() {
			Drop(b, c, fx)
		}
		b.Broken = nil
	}
}
