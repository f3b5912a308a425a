package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// maxStrikes is how many void runs in a row a head gets before the fault is named on it.
	maxStrikes = 3
	// faultRetry is how long a head that is held by a set-up fault waits for one more run, so
	// that the queue recovers by itself from a CI that was down.
	faultRetry = time.Hour
)

// readRuns reads the runs that have news, and those at a deadline: a lost delivery must not
// turn into a timeout.
func (p *pass) readRuns(ctx context.Context, q *branch) {
	for c := range p.candidatesOf(q) {
		if c.State != queue.CandidateRunning || !c.Pushed || !c.Stale && !p.due(c.Deadline) {
			continue
		}
		c.Stale = true
		checks, err := p.repo.Checks(github.Urgent(ctx), c.Commit)
		if err != nil {
			p.note(fmt.Errorf("read the checks of candidate %d: %w", c.ID, err))
			return
		}
		c.Stale = false
		p.judge(q, c, checks)
	}
}

func (p *pass) outcome(q *branch, c *state.Candidate, checks []queue.Check) queue.Outcome {
	run := queue.Run{Checks: checks, Started: c.Started, Stirred: c.Stirred}
	for _, n := range c.PRs {
		if pr := p.pulls[n]; pr != nil {
			run.HeadChecks = append(run.HeadChecks, pr.Checks...)
		}
	}
	return p.gate(q).Judge(run)
}

// judge applies the checks that have reported to a running candidate.
func (p *pass) judge(q *branch, c *state.Candidate, checks []queue.Check) {
	busy := slices.ContainsFunc(checks, func(check queue.Check) bool { return check.State == queue.CheckPending })
	if busy {
		c.Stirred = time.Now()
	}
	out := p.outcome(q, c, checks)
	c.Checks, c.Failure, c.Fault, c.Deadline = out.Checks, out.Failure, out.Fault, out.Deadline
	if out.State == queue.CandidateRunning {
		p.wakeAt(c.Deadline)
		return
	}
	p.end(q, c, out.State)
	c.Cancel = busy && out.State != queue.CandidatePassed
	if c.Purpose != queue.PurposeBatch {
		return
	}
	if out.Fault != nil {
		p.strike(c, *out.Fault)
		return
	}
	for _, pr := range p.holders(c.Batch) {
		if pr.Fault == nil {
			pr.Strikes = state.Strikes{}
		}
	}
}

// hopeful reports whether a candidate is running, or has passed and not yet landed.
func hopeful(c *state.Candidate) bool {
	return c.State == queue.CandidateRunning || c.State == queue.CandidatePassed
}

// end gives a candidate its final state. A run that was still going gets cancelled.
func (p *pass) end(q *branch, c *state.Candidate, final queue.CandidateState) {
	running := c.State == queue.CandidateRunning
	c.State = final
	if !running {
		return
	}
	c.Ended, c.Cancel, c.Stale = time.Now(), true, false
	if c.Pushed {
		q.progressed()
		p.remember(state.Moment{
			Kind: state.MomentRun, Queue: q.Branch, Subject: string(final), Candidate: c.ID, Commit: c.Commit, Duration: c.Ended.Sub(c.Started),
		})
	}
	if c.Purpose == queue.PurposeProbe && c.Parent == q.Unverified && final != queue.CandidateVoid {
		q.Unverified = ""
	}
	// A try that we void ourselves, as for a critical fix, starts again.
	if c.Purpose == queue.PurposeTry && (final != queue.CandidateVoid || c.Fault != nil) {
		if pr := p.holder(c.Batch[0]); pr != nil && pr.Try != nil {
			pr.Try = nil
			comment(pr, fmt.Sprint("try-", c.ID), message.TryComment(c))
		}
	}
}

func (p *pass) drop(q *branch, c *state.Candidate) {
	if c.State == queue.CandidateRunning {
		p.end(q, c, queue.CandidateVoid)
	}
	c.Dropped, c.Landing = true, nil
}

func (q *branch) progressed() {
	if !q.Progress.IsZero() {
		q.Progress = time.Now()
	}
}

// strike counts a void run against the patience of its heads. Runs that overlapped count once,
// and only a head that was void alone is held, since a neighbour may have broken CI's own set-up.
func (p *pass) strike(c *state.Candidate, fault queue.Blocker) {
	for _, pr := range workflowEditors(p.holders(c.Batch)) {
		if c.Started.Before(pr.Strikes.At) {
			continue
		}
		pr.Strikes = state.Strikes{Count: pr.Strikes.Count + 1, Size: len(c.PRs), Last: fault, At: time.Now()}
		if pr.Strikes.Count >= maxStrikes && len(c.PRs) == 1 {
			hold(pr, fault)
		}
	}
}

// hold keeps a head out of the queue for a set-up fault.
func hold(pr *pull, fault queue.Blocker) {
	pr.Fault, pr.Strikes = &fault, state.Strikes{Count: maxStrikes, Last: fault, At: time.Now()}
}

func (p *pass) retryFault(pr *pull) {
	if pr.Fault != nil && p.due(pr.Strikes.At.Add(faultRetry)) {
		pr.Fault = nil
	}
}

// forgiveFaults lets held heads run again after a change that may have mended the set-up.
func (p *pass) forgiveFaults(q *branch) {
	for pr := range p.pullsOf(q) {
		pr.Fault, pr.Strikes = nil, state.Strikes{}
	}
}

// workflowEditors narrows pull requests to those that edit workflows, if any do: they are the
// likely cause of a run that misbehaves, and the others should go on without them.
func workflowEditors(pulls []*pull) []*pull {
	editors := slices.DeleteFunc(slices.Clone(pulls), func(pr *pull) bool {
		return !slices.ContainsFunc(pr.Change.Files, func(file string) bool { return strings.HasPrefix(file, ".github/workflows/") })
	})
	if len(editors) == 0 {
		return pulls
	}
	return editors
}

// holders returns the live pull requests that still have these heads.
func (p *pass) holders(members []queue.Member) []*pull {
	var pulls []*pull
	for _, m := range members {
		if pr := p.holder(m); pr != nil {
			pulls = append(pulls, pr)
		}
	}
	return pulls
}
