package candidate

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// New gives the record of a candidate that the planner asks for, still without its commits, and the
// commit to build them on.
func New(b *state.Branch, s queue.Start, now time.Time) (c *state.Candidate, onto queue.SHA) {
	c = &state.Candidate{Queue: b.Branch, Candidate: queue.Candidate{
		ID: s.ID, Purpose: s.Purpose, State: queue.CandidateRunning, Parent: b.TestedTip(), Batch: s.Batch, Started: now,
	}}
	onto = b.Tip
	if parent := b.Candidate(s.Parent); parent != nil {
		c.Parent, onto = parent.Commit, parent.Commit
	}
	for _, m := range b.Chain(c).Members() {
		c.PRs = append(c.PRs, m.PR)
	}
	return c, onto
}

// Message gives the merge message of a pull request in a candidate's chain, without its commits' trailers.
func Message(b *state.Branch, c *state.Candidate, pr *state.Pull) queue.Message {
	m := queue.Message{PR: pr.PullRequest, Method: pr.Method, Way: pr.Way, CherryPickURL: b.Rules.Merge.CherryPickURL, DefaultBranch: b.IsDefault()}
	m.Template = b.Rules.Merge.Message
	// To ask for the queue where no review is needed is not to approve.
	m.Approvers = pr.Approvals.Without(func(a queue.Approval) bool { return a.Backs(queue.ApprovalByRequest) }).People()
	if c.Landing != nil {
		m.Way = c.Landing.Way // a neighbour may have drawn it into the API
	}
	for _, link := range b.Chain(c) {
		if slices.ContainsFunc(link.Batch, func(member queue.Member) bool { return member.PR == pr.Number }) {
			for _, member := range link.Batch {
				m.Batch = append(m.Batch, member.PR)
			}
		}
	}
	return releasenotes.Keep(m)
}

// Ahead gives the live pull requests that a candidate's chain adds before this one.
func Ahead(b *state.Branch, c *state.Candidate, pr *state.Pull) []*state.Pull {
	members := b.Chain(c).Members()
	at := slices.IndexFunc(members, func(m queue.Member) bool { return m.PR == pr.Number })
	return b.Members(members[:max(at, 0)])
}

// Pushable gives the candidates that CI has not seen and that pass the gate. It voids those that
// never will, and reports whether there were any.
func Pushable(b *state.Branch, fx *state.Effects) (pushable []*state.Candidate, voided bool) {
	for c := range b.Candidates() {
		if c.Pushed || c.State != queue.CandidateRunning {
			continue
		}
		switch refusal := state.MayPush(b, c, fx.Now); {
		case refusal == nil:
			pushable = append(pushable, c)
		case refusal.Final():
			End(b, c, queue.CandidateVoid, fx)
			voided = true
		default:
			b.Repo().Ledger.AwaitNews(fx)
		}
	}
	return pushable, voided
}

// PushRefused voids a candidate that GitHub would not take. Those that stand on it contain what it was
// refused for, so they end too, at no cost to their own pull requests.
func PushRefused(b *state.Branch, c *state.Candidate, fault queue.Blocker, fx *state.Effects) {
	c.Fault = &fault
	for other := range b.Candidates() {
		if other.Alive() && slices.Contains(b.Chain(other), c) {
			End(b, other, queue.CandidateVoid, fx)
		}
	}
	if c.Purpose == queue.PurposeBatch {
		Refused(b.Members(c.Batch), fault, fx)
	}
}

// Refused suspends the heads that GitHub's refusal of a push concerns. It may be for one of them, as
// for a secret in it, so until that is clear they go on in smaller batches.
func Refused(pulls []*state.Pull, fault queue.Blocker, fx *state.Effects) {
	if fault.Kind == queue.FaultWorkflows {
		pulls = workflowEditors(pulls)
	}
	for _, pr := range pulls {
		if fault.Kind == queue.FaultWorkflows || len(pulls) == 1 {
			pr.Suspend(fault, fx.Now)
		} else { // from the second strike on, the snapshot halves the batch
			pr.Strikes = state.Strikes{Count: max(pr.Strikes.Count+1, 2), Size: len(pulls), Last: fault, At: fx.Now}
		}
	}
}

// WriteOff takes commits that went with a mirror out of the planner's sight, and reports whether it
// found any: a candidate that was never pushed, or a head that GitHub no longer has.
func WriteOff(b *state.Branch, lost []queue.SHA, fx *state.Effects) (found bool) {
	for c := range b.Candidates() {
		if slices.Contains(lost, c.Commit) && c.Alive() {
			End(b, c, queue.CandidateVoid, fx)
			found = true
		}
	}
	for pr := range b.Pulls() {
		if slices.Contains(lost, pr.Change.Head) {
			pr.Change, found = queue.Change{}, true
			fx.Reread.Pulls = append(fx.Reread.Pulls, pr.Number)
		}
	}
	return found
}
