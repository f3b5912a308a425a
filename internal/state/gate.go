package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// Cause is why the gate refuses a push or a landing.
type Cause string

// The causes that reading more may lift.
const (
	CauseUnconfirmed Cause = "unconfirmed"  // what the landing rests on has not been read again
	CauseUnread      Cause = "unread"       // there is news that has not been taken in
	CauseStopWaiting Cause = "stop_waiting" // a stop has reached the inbox since it was read
)

// The causes that are final for the candidate.
const (
	CauseUntested Cause = "untested" // it has not passed, or not on this tip
	CauseEnded    Cause = "ended"    // its run is over or has been dropped
	CauseChanged  Cause = "changed"  // a pull request has closed, has another head, base or method, or is to go alone
	CauseBlocked  Cause = "blocked"  // a pull request has a blocker
	CauseFrozen   Cause = "frozen"
)

// Refusal is the gate's reason for saying no.
type Refusal struct {
	Cause Cause
	// PR is the pull request that it concerns, if any, and Blocker the first of its blockers.
	PR      queue.Number
	Blocker queue.Blocker
}

// Final reports whether the candidate is of no more use.
func (r *Refusal) Final() bool {
	return r.Cause != CauseUnconfirmed && r.Cause != CauseUnread && r.Cause != CauseStopWaiting
}

// MayPush says why a candidate may not be handed to CI, or returns nil. A push runs the code with
// the repository's secrets, so it answers for every pull request below the candidate too.
func MayPush(b *Branch, c *Candidate, now time.Time) *Refusal {
	if c.State != queue.CandidateRunning || c.Dropped {
		return &Refusal{Cause: CauseEnded}
	}
	steps := b.Chain(c).Steps()
	if c.Purpose != queue.PurposeTry {
		if refusal := b.refuses(steps, now); refusal != nil {
			return refusal
		}
	} else if pr := b.Member(c.Batch[0]); pr == nil || pr.Try == nil || pr.Base != b.Branch || len(steps) != 1 {
		return &Refusal{Cause: CauseChanged, PR: c.Batch[0].PR}
	}
	return b.unread(steps)
}

// MayLand says why the branch may not be moved to a candidate, or returns nil. During a landing
// through the merge API it answers for the pull requests that have yet to merge.
func MayLand(b *Branch, c *Candidate, now time.Time) *Refusal {
	chain := b.Chain(c)
	if c.State != queue.CandidatePassed || c.Purpose != queue.PurposeBatch || c.Dropped ||
		b.Untested != "" || c.Landing == nil && chain[0].Parent != b.TestedTip() {
		return &Refusal{Cause: CauseUntested}
	}
	steps := b.ToLand(c)
	if refusal := b.refuses(steps, now); refusal != nil {
		return refusal
	}
	for _, step := range steps {
		if c.Landing == nil && len(steps) > 1 && b.Pull(step.PR).Alone() {
			return &Refusal{Cause: CauseChanged, PR: step.PR}
		}
	}
	if !c.Confirmed {
		return &Refusal{Cause: CauseUnconfirmed}
	}
	// Other facts count as they last stood, but a landing rests on these as they are.
	home, ledger := b.repo.Default(), b.repo.Ledger
	if c.Stale || b.TipStale() || b.Stale.Protection || home.TipStale() || ledger.Rules.Commit != home.Tip ||
		ledger.Stale.Organization || ledger.Stale.MergeBlockers || ledger.Stale.Comments {
		return &Refusal{Cause: CauseUnread}
	}
	if refusal := cmp.Or(b.unread(steps), b.milestoneOwed(steps)); refusal != nil {
		return refusal
	}
	// A lapsed proof stops only a landing that has not begun: halfway, to finish is the only way to a tested tree.
	if _, proved := Prove(b, c, now); !proved && len(steps) == len(chain.Steps()) {
		return &Refusal{Cause: CauseUntested}
	}
	return nil
}

// ToLand gives the steps of a candidate's chain that have not merged.
func (b *Branch) ToLand(c *Candidate) []Step {
	steps := b.Chain(c).Steps()
	if c.Landing != nil {
		return steps[len(c.Landing.Merged):]
	}
	return steps
}

// refuses judges the steps' pull requests afresh, so that no promise rests on the planner or on
// a stage that was worked out earlier.
func (b *Branch) refuses(steps []Step, now time.Time) *Refusal {
	conditions := b.Conditions(now)
	conditions.Frozen = b.FreezeAt(now) != nil
	verdicts := b.verdicts(conditions)
	for _, step := range steps {
		pr := b.Member(step.Member)
		verdict, assessed := verdicts[step.PR]
		switch {
		case pr == nil || !assessed || pr.Base != b.Branch || verdict.Method != step.Method:
			return &Refusal{Cause: CauseChanged, PR: step.PR}
		case len(verdict.Blockers) > 0:
			return &Refusal{Cause: CauseBlocked, PR: step.PR, Blocker: verdict.Blockers[0]}
		case conditions.Frozen && pr.Priority(true) != queue.PriorityCritical:
			return &Refusal{Cause: CauseFrozen, PR: step.PR}
		}
	}
	return nil
}

// unread finds news that could be a stop: of one of these pull requests, a hold on one whose head they
// contain, or a freeze from anywhere.
func (b *Branch) unread(steps []Step) *Refusal {
	if !b.Known || b.repo.Ledger.Stale.NewBlocker {
		return &Refusal{Cause: CauseUnread}
	}
	for _, step := range steps {
		// On another tip its diff may have grown beyond what was approved.
		if pr := b.Pull(step.PR); pr.Stale != (PullStale{}) || len(pr.Unheard) > 0 || pr.Change.Tip != b.Tip {
			return &Refusal{Cause: CauseUnread, PR: pr.Number}
		}
	}
	for _, pr := range b.repo.Pulls {
		if pr.MayFreeze() || len(pr.Unheard) > 0 && pr.Queue == b.Branch && !pr.Unreadable && b.Brings(steps, pr) {
			return &Refusal{Cause: CauseUnread, PR: pr.Number}
		}
	}
	return nil
}

// milestoneOwed finds a /milestone that GitHub has yet to take, where the rules go by milestones.
func (b *Branch) milestoneOwed(steps []Step) *Refusal {
	if m := b.Rules.Milestone; !m.Required && len(m.Titles) == 0 {
		return nil
	}
	for _, step := range steps {
		if slices.ContainsFunc(b.Pull(step.PR).Outbox, func(w Write) bool { return w.Kind == WriteMilestone }) {
			return &Refusal{Cause: CauseUnread, PR: step.PR}
		}
	}
	return nil
}

// Brings reports whether a pull request's head is among the commits that the steps add.
func (b *Branch) Brings(steps []Step, pr *Pull) bool {
	return slices.ContainsFunc(steps, func(step Step) bool {
		member := b.Pull(step.PR)
		return step.PR == pr.Number || member != nil && pr.Live() && slices.Contains(member.Change.Commits, pr.Head)
	})
}

// MayFreeze reports whether a /freeze that was written on the pull request waits to be heard.
func (p *Pull) MayFreeze() bool {
	return slices.ContainsFunc(p.Unheard, func(e Event) bool { return e.MayFreeze })
}
