package state

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// Obstacle is a fault of the set-up that alone keeps approved pull requests from merging.
type Obstacle struct {
	// Blocker is that of the first of them.
	Blocker queue.Blocker  `json:"blocker"`
	PRs     []queue.Number `json:"prs"`
	// Suspended says that they get no more runs for now.
	Suspended bool `json:"suspended,omitempty"`
}

// ofSetUp are the blockers that neither an author nor a reviewer has caused.
var ofSetUp = []queue.BlockerKind{
	queue.FaultNoRules, queue.FaultNoChecks, queue.FaultNotStarted, queue.FaultHeadNotStarted, queue.BlockedCheckOverdue,
	queue.FaultCancelled, queue.FaultSkipped, queue.FaultUnfinished, queue.FaultWorkflows, queue.FaultRefused, queue.FaultUnknownRule,
	queue.FaultBarred, queue.FaultBypass, queue.FaultUpToDate, queue.FaultSignatures, queue.FaultMethod, queue.FaultNativeStack,
}

// ofApproval are the blockers of a pull request that lacks an approval, or a request.
var ofApproval = []queue.BlockerKind{
	queue.BlockedMissingLabel, queue.BlockedUnverified, queue.BlockedSelfApproval, queue.BlockedUncovered,
	queue.BlockedUnreviewed, queue.BlockedUnowned, queue.BlockedUnrequested, queue.BlockedNotAutomatic,
}

// summarize keeps in the queue's record what its account needs to know of the assessed pull requests,
// so that an overview of many queues loads none.
func (b *Branch) summarize(pulls []*Pull, now time.Time) {
	b.Obstacles, b.BehindRivals, b.ApprovedNotReady, b.OwnRunLength = nil, 0, 0, 0
	var lengths []time.Duration
	for _, pr := range pulls {
		if pr.BehindRival() {
			b.BehindRivals++
		} else if pr.approvedButNotReady() {
			b.ApprovedNotReady++
		}
		if length := pr.ownRunLength(); pr.Ready() && length > 0 && length <= b.Rules.Checks.Timeout {
			lengths = append(lengths, length)
		}
		blocker, found := b.obstacleOf(pr)
		if !found {
			continue
		}
		i := slices.IndexFunc(b.Obstacles, func(o Obstacle) bool { return o.Blocker.Kind == blocker.Kind })
		if i < 0 {
			i, b.Obstacles = len(b.Obstacles), append(b.Obstacles, Obstacle{Blocker: blocker})
		}
		o := &b.Obstacles[i]
		o.PRs, o.Suspended = append(o.PRs, pr.Number), o.Suspended || pr.Fault != nil
	}
	if slices.Sort(lengths); len(lengths) > 0 {
		b.OwnRunLength = lengths[len(lengths)/2]
	}
	if len(b.Obstacles) == 0 {
		b.ObstaclesSince = time.Time{}
	} else if b.ObstaclesSince.IsZero() {
		b.ObstaclesSince = now
	}
}

// Blocked reports whether a fault of the set-up keeps approved pull requests from merging, or would keep any.
func (q *Queue) Blocked(ledger Ledger) bool {
	return len(q.Obstacles) > 0 || ledger.Rules.Error != "" && !ledger.Rules.Valid || ledger.Inherited.NeverValid
}

func (p *Pull) approvedButNotReady() bool {
	unapproved := func(b queue.Blocker) bool { return slices.Contains(ofApproval, b.Kind) }
	return p.Followed() && len(p.Blockers) > 0 && !slices.ContainsFunc(p.Blockers, unapproved)
}

func (b *Branch) obstacleOf(pr *Pull) (_ queue.Blocker, found bool) {
	if pr.Ready() {
		return pr.Strikes.Last, pr.Strikes.Count > 0 && !b.startedAgain(pr)
	}
	own := func(blocker queue.Blocker) bool {
		return !slices.Contains(ofSetUp, blocker.Kind) && (blocker.Kind != queue.BlockedUnread || !pr.Unreadable)
	}
	if len(pr.Blockers) == 0 || slices.ContainsFunc(pr.Blockers, own) {
		return queue.Blocker{}, false
	}
	return pr.Blockers[0], true
}

// startedAgain reports whether a pull request whose last run was void is in one that has got going.
func (b *Branch) startedAgain(pr *Pull) bool {
	for c := range b.Candidates() {
		absent := func(check queue.Check) bool {
			return slices.Contains(pr.Strikes.Last.Names, check.Name) && (check.Started.IsZero() || check.Queued)
		}
		if c.Pushed && c.Alive() && slices.Contains(c.PRs, pr.Number) &&
			(pr.Strikes.Last.Kind != queue.FaultNotStarted || !slices.ContainsFunc(c.Checks, absent)) {
			return true
		}
	}
	return false
}

// ownRunLength is the time from the first start to the last success among the checks on its head.
func (p *Pull) ownRunLength() time.Duration {
	var first, last time.Time
	for _, check := range p.Checks {
		if check.State != queue.CheckSucceeded || check.Started.IsZero() {
			continue
		}
		if first.IsZero() || check.Started.Before(first) {
			first = check.Started
		}
		if check.Updated.After(last) {
			last = check.Updated
		}
	}
	return last.Sub(first)
}

// BehindRival reports whether it has its place in the queue, and only waits there for the outcome of
// pull requests that it conflicts with.
func (p *Pull) BehindRival() bool {
	return p.Live() && !p.Since.IsZero() && len(p.Blockers) == 1 && p.Blockers[0].Kind == queue.BlockedRival
}

// TimedOut reports whether it is ejected for a check that never ended.
func (p *Pull) TimedOut() bool {
	return p.Ejection != nil && len(p.Ejection.Runs) > 0 && p.Ejection.Runs[len(p.Ejection.Runs)-1].Failure.State == queue.CheckPending
}
