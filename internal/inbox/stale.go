package inbox

import (
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Resync marks everything that something waits for and whose delivery may have been lost.
// First says that this process has not worked on the repository before, and steady that the
// repository's pulse tells of nothing new.
func (in *Inbox) Resync(first, steady bool) {
	stale := &in.repo.Ledger.Stale
	stale.Pulls, stale.MergeBlockers, stale.Branches = stale.Pulls || !steady, true, stale.Branches || first
	for _, q := range in.repo.Queues {
		q.Stale = state.QueueStale{Tip: true, Protection: true}
	}
	for _, c := range in.repo.Candidates {
		c.Stale = c.Stale || c.State == queue.CandidateRunning && (first || runOfCandidate(c).dueAtResync())
	}
	for _, pr := range in.repo.Pulls {
		if !pr.Followed() && !first {
			continue
		}
		checksDue := first || runOfHead(pr).dueAtResync()
		for _, b := range pr.Blockers {
			source := state.SourceOf(b)
			pr.Stale.Checks = pr.Stale.Checks || source.Checks && checksDue
			pr.Stale.Reviews = pr.Stale.Reviews || source.Reviews
			pr.Stale.Dependencies = pr.Stale.Dependencies || source.Dependencies
		}
	}
}

// confirm marks all that a candidate's landing rests on: what people have said, the rules, the branch,
// the merge blockers, the run, and each pull request with its checks, reviews and approvers.
func (in *Inbox) confirm(c *state.Candidate) {
	b := in.repo.Branch(c.Queue)
	clear(in.facts.Roles)
	clear(in.facts.Insiders)
	b.Stale = state.QueueStale{Tip: true, Protection: true}
	shared := &in.repo.Ledger.Stale
	in.repo.Default().Stale.Tip, shared.Organization, shared.MergeBlockers, shared.Comments = true, true, true, true
	for _, step := range b.ToLand(c) {
		if pr := b.Member(step.Member); pr != nil {
			pr.Stale.Pull, pr.Stale.Checks, pr.Stale.Reviews, pr.Stale.Roles, pr.Stale.Stops = true, true, true, true, true
		}
	}
	c.Stale, c.Confirmed = true, true
}

// Mark marks what a decision asked to have read again.
func (in *Inbox) Mark(reread state.Reread) {
	for _, n := range reread.Pulls {
		in.repo.Pull(n).Stale.Pull = true
	}
	if c := in.repo.Candidate(reread.Landing); c != nil && !c.Confirmed {
		in.confirm(c)
	}
}
