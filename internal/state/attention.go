package state

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// Most open pull requests are nowhere near merging, so each gets only the attention that it needs:
//
//   - A dormant one is known from GitHub's list alone, and nothing is written to it.
//   - Any other has its change inspected, its labels kept true and our check written.
//   - A followed one also has its own checks and its reviews read.

// Claims are what deliveries have said of a commit's checks. They decide only when the checks are read:
// no verdict rests on them.
type Claims struct {
	// Passed names the checks that are said to have passed. None is taken back, since deliveries come in any order.
	Passed []string `json:"passed,omitempty"`
	// Resyncs counts those that have come since the first did.
	Resyncs int `json:"resyncs,omitempty"`
}

// HasApproval reports whether anyone has approved the present head and base. Without that it cannot merge.
func (p *Pull) HasApproval() bool {
	return slices.ContainsFunc(p.Approvals, func(a queue.Approval) bool { return a.Binds(p.PullRequest) })
}

// Followed reports whether its checks and reviews are kept up to date.
func (p *Pull) Followed() bool { return p.Live() && (p.FollowedHead == p.Head || p.HasApproval()) }

// Follow has its checks and reviews kept up to date until the next push.
func (p *Pull) Follow() {
	if p.Live() && p.FollowedHead != p.Head {
		p.FollowedHead, p.Stale.Checks, p.Stale.Reviews = p.Head, true, true
	}
}

// Saw tells whether someone who acted at a time saw the present head and base. A check that started on
// the head before then would prove it, so a doubt asks for the checks, and is not final until they are read.
func (p *Pull) Saw(log []queue.Activity, at time.Time) queue.Witness {
	witness := p.Sightings.Saw(&p.Record, log, at)
	if witness == queue.WitnessDoubt {
		p.Follow()
	}
	return witness
}

// Discover takes in a pull request of which no delivery has told. It is dormant if nobody has touched
// it since the repository was first served, unless it asks for the queue.
func (r *Repo) Discover(pr *Pull, live queue.PullRequest, facts *Facts, fx *Effects) {
	pr.Absorb(live, facts, fx)
	pr.Dormant = live.UpdatedAt.Before(r.Ledger.Began.Truncate(time.Second)) && !pr.asks(r.RulesOf(pr))
}

// asks reports whether GitHub's list shows a pull request as wanting the queue.
func (p *Pull) asks(rules config.Rules) bool {
	if a := rules.Admission; a.ByReviews() {
		return p.AutoMergeBy != "" || slices.ContainsFunc(p.Labels, a.Requests) || a.Lists(string(p.Author))
	}
	return !slices.ContainsFunc(rules.Labels.Required, func(name string) bool { return !p.HasLabel(name) })
}

// Due gives those of the stale parts that are to be read now. The others wait until it is followed.
func (p *Pull) Due() PullStale {
	due := p.Stale
	if !p.Followed() {
		due.Checks, due.Reviews = false, false
	}
	return due
}

// knownBlockers leaves out the blockers that rest on something that is not being read, and so may be
// untrue. A pull request that is not followed lacks an approval, and that blocker stays.
func (b *Branch) knownBlockers(pr *Pull, blockers []queue.Blocker) []queue.Blocker {
	if pr.Followed() {
		return blockers
	}
	return slices.DeleteFunc(blockers, func(blocker queue.Blocker) bool {
		switch blocker.Kind {
		case queue.BlockedUnread, queue.BlockedUnverified, queue.BlockedUnreviewed, queue.BlockedDependency, queue.BlockedDeadDependency:
			return pr.Dormant
		case queue.FaultUnknownRule: // unless the branch has one, it is for want of GitHub's decision on the reviews
			return len(b.Protection.Unknown) == 0
		default:
			source := SourceOf(blocker)
			return source.Checks || source.Reviews
		}
	})
}

// SourceOf gives the part of a record that a blocker rests on, if that part can change while GitHub
// shows the pull request itself as unchanged.
func SourceOf(b queue.Blocker) PullStale {
	switch b.Kind {
	case queue.BlockedCheckPending, queue.BlockedCheckOverdue, queue.BlockedCheckFailed, queue.BlockedOverride, queue.FaultHeadNotStarted:
		return PullStale{Checks: true}
	case queue.BlockedConversations, queue.BlockedCodeOwners, queue.BlockedLastPush, queue.BlockedDecision,
		queue.BlockedReviews, queue.BlockedUnreviewed, queue.BlockedChangesRequested, queue.BlockedUnsigned:
		return PullStale{Reviews: true}
	case queue.BlockedDependency, queue.BlockedDeadDependency:
		return PullStale{Dependencies: true}
	default:
		return PullStale{}
	}
}
