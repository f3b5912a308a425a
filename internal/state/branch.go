package state

import (
	"cmp"
	"iter"
	"reflect"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/queue"
)

// Branch is a queue's record with what governs it, and the way to its pull requests and candidates.
type Branch struct {
	*Queue
	Rules  config.Rules
	Owners *owners.Tree
	// Known says that its tip, protection and OWNERS are at hand.
	Known bool

	repo *Repo
}

// Repo returns the repository that the branch is in.
func (b *Branch) Repo() *Repo { return b.repo }

// IsDefault reports whether it is the repository's default branch.
func (b *Branch) IsDefault() bool { return b.Branch == b.repo.Repository.DefaultBranch }

// Conditions gives the conditions on which pull requests join the queue.
func (b *Branch) Conditions(now time.Time) queue.Gate {
	return queue.Gate{
		Now: now, Rules: b.Rules, Protection: b.Protection, DefaultBranch: b.IsDefault(),
		Frozen: b.Frozen != nil, PushRefused: now.Sub(b.PushRefused) < faultRetry,
		NoRules: !b.repo.Ledger.Rules.Valid || b.repo.Ledger.Inherited.NeverValid,
	}
}

// Pulls yields the live pull requests that are headed for the queue.
func (b *Branch) Pulls() iter.Seq[*Pull] {
	return func(yield func(*Pull) bool) {
		for _, pr := range b.repo.Pulls {
			if pr.Queue == b.Branch && pr.Live() && !yield(pr) {
				return
			}
		}
	}
}

// Pull returns a pull request's record, live or not, or nil if it is not loaded.
func (b *Branch) Pull(n queue.Number) *Pull { return b.repo.Pull(n) }

// Member returns the live pull request that still has this head, or nil.
func (b *Branch) Member(m queue.Member) *Pull {
	if pr := b.repo.Pull(m.PR); pr != nil && pr.Live() && pr.Head == m.Head {
		return pr
	}
	return nil
}

// Members returns the live pull requests that still have these heads.
func (b *Branch) Members(members []queue.Member) []*Pull {
	var pulls []*Pull
	for _, m := range members {
		if pr := b.Member(m); pr != nil {
			pulls = append(pulls, pr)
		}
	}
	return pulls
}

// Candidates yields the queue's candidates that the planner has not dropped.
func (b *Branch) Candidates() iter.Seq[*Candidate] {
	return func(yield func(*Candidate) bool) {
		for _, c := range b.repo.Candidates {
			if c.Queue == b.Branch && !c.Dropped && !yield(c) {
				return
			}
		}
	}
}

// Candidate returns the loaded candidate with this id, or nil.
func (b *Branch) Candidate(id queue.CandidateID) *Candidate { return b.repo.Candidate(id) }

// Add takes in a candidate that has just been built.
func (b *Branch) Add(c *Candidate, now time.Time) {
	b.repo.Ledger.LastCandidate = c.ID
	b.repo.Candidates = append(b.repo.Candidates, c)
	b.Progressed(now)
}

// Landing returns the candidate whose landing is in progress, or nil.
func (b *Branch) Landing() *Candidate {
	return b.repo.findCandidate(func(c *Candidate) bool { return c.Queue == b.Branch && c.Landing != nil })
}

// Chain gives a candidate with those of its ancestors that have not landed, oldest first.
func (b *Branch) Chain(c *Candidate) Chain {
	var chain Chain
	for c != nil && c.Queue == b.Branch && c.State != queue.CandidateLanded {
		chain = append(chain, c)
		c = b.repo.CandidateAt(c.Parent)
	}
	slices.Reverse(chain)
	return chain
}

// Snapshot gives the queue as the planner sees it.
func (b *Branch) Snapshot(now time.Time) queue.Snapshot {
	return b.repo.Snapshot(b.Queue, b.Rules, now)
}

// Busy reports whether the queue has a pull request or a candidate, or its branch is broken or untested.
func (b *Branch) Busy() bool {
	for range b.Pulls() {
		return true
	}
	for range b.Candidates() {
		return true
	}
	return b.InDoubt() && b.repo.Serves(b.Branch)
}

// TipStale reports whether the tip must be read. During a landing it stays where that began, since
// only the landing can tell its own moves from other people's.
func (b *Branch) TipStale() bool { return b.Stale.Tip && b.Landing() == nil }

// Moved records a tip that no landing of ours is known to have made. It may have mended the set-up.
func (b *Branch) Moved(tip queue.SHA) {
	if tip == b.Tip {
		return
	}
	b.MovedFrom, b.Tip = cmp.Or(b.MovedFrom, b.Tip), tip
	if b.Untested != "" {
		b.Untested = tip
	}
	b.ForgiveFaults()
}

// SetProtection takes in the branch's protection as it has just been read.
func (b *Branch) SetProtection(protection queue.Protection) {
	if !reflect.DeepEqual(protection, b.Protection) {
		b.Protection = protection
		b.conditionsChanged()
	}
	b.Stale.Protection, b.ProtectionRead = false, true
}

func (b *Branch) setRules(rules config.Rules) {
	for pr := range b.Pulls() {
		// Whether a change breaks an OWNERS file is looked at only while those count.
		pr.Stale.Change = pr.Stale.Change || rules.Owners.Enabled != b.Rules.Owners.Enabled
	}
	b.Rules, b.repo.Ledger.Stale.MergeBlockers = rules, true
	b.conditionsChanged()
}

// conditionsChanged marks checks and reviews as stale, since new rules or protection may ask about
// ones that were not read before.
func (b *Branch) conditionsChanged() {
	b.PushRefused = time.Time{}
	b.ForgiveFaults()
	for pr := range b.Pulls() {
		pr.Stale.Checks, pr.Stale.Reviews, pr.Vetted = true, true, Vetted{}
		pr.Dormant = pr.Dormant && !pr.asks(b.Rules)
	}
	for c := range b.Candidates() {
		c.Stale = c.Alive()
	}
}

// ForgiveFaults lets suspended heads run again after a change that may have mended the set-up.
func (b *Branch) ForgiveFaults() {
	for pr := range b.Pulls() {
		pr.Fault, pr.Strikes = nil, Strikes{}
	}
}

// Progressed notes that the queue has started or ended a run.
func (q *Queue) Progressed(now time.Time) {
	if !q.Progress.IsZero() {
		q.Progress = now
	}
}

// Chain is a candidate after those of its ancestors that have not landed.
type Chain []*Candidate

// Members gives the chain's pull requests in merge order.
func (chain Chain) Members() []queue.Member {
	var members []queue.Member
	for _, c := range chain {
		members = append(members, c.Batch...)
	}
	return members
}

// Steps gives the chain's steps in merge order.
func (chain Chain) Steps() []Step {
	var steps []Step
	for _, c := range chain {
		steps = append(steps, c.Steps...)
	}
	return steps
}

// Alive reports whether a candidate is running, or has passed and not yet landed.
func (c *Candidate) Alive() bool {
	return c.State == queue.CandidateRunning || c.State == queue.CandidatePassed
}

// InDoubt reports whether the branch is broken or untested. Only a run can end that, so such a
// queue follows its branch even with no pull request open.
func (q *Queue) InDoubt() bool { return q.Broken != nil || q.Untested != "" }
