package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// MaxReadFailures is how many passes in a row may fail to read a pull request before it is set aside.
const MaxReadFailures = 5

// FailedAlone counts a failed read that was the pull request's own, and reports whether it is set aside.
// From then on it is no trouble of its repository's, and is tried less and less often, down to once a period.
func (p *Pull) FailedAlone(cause error, facts *Facts, fx *Effects) (setAside bool) {
	const maxDoublings = 20
	p.Failures = min(p.Failures+1, MaxReadFailures+maxDoublings)
	if p.Failures < MaxReadFailures {
		return false
	}
	p.Trouble = cmp.Or(p.Trouble, &Trouble{Since: fx.Now, Cause: cause.Error(), Lasting: true})
	p.RetryAt = fx.Now.Add(min(time.Second<<(p.Failures-MaxReadFailures), facts.Period))
	fx.WakeAt(p.RetryAt)
	return true
}

// Assess gives each of the queue's pull requests its verdict and its stage.
func (b *Branch) Assess(fx *Effects) {
	b.UpdateFreeze(fx)
	pulls := slices.Collect(b.Pulls())
	if !b.Known {
		b.assessUnknown(pulls, fx)
		return
	}
	for _, pr := range pulls {
		if pr.Fault != nil && fx.Due(pr.Strikes.At.Add(faultRetry)) {
			pr.Fault = nil
		}
		pr.Unreadable = pr.Failures >= MaxReadFailures
	}
	verdicts := b.verdicts(b.Conditions(fx.Now))
	testing := map[queue.Number]bool{}
	for c := range b.Candidates() {
		for _, n := range c.PRs {
			testing[n] = testing[n] || c.Pushed && c.Purpose == queue.PurposeBatch && c.Alive()
		}
	}
	// Those that arrive together line up in the order of their approval.
	slices.SortStableFunc(pulls, func(a, b *Pull) int { return cmp.Or(a.Approved.Compare(b.Approved), cmp.Compare(a.Number, b.Number)) })
	anyReady := false
	for i, pr := range pulls {
		v := verdicts[pr.Number]
		pr.Method, pr.Way = v.Method, v.Way
		if pr.Followed() {
			fx.WakeAt(v.Deadline)
		}
		if len(v.Blockers) > 0 {
			pr.Block(b.knownBlockers(pr, v.Blockers), fx)
			continue
		}
		anyReady = true
		pr.admit(testing[pr.Number], fx.Now.Add(time.Duration(i-len(pulls))*time.Microsecond), fx)
	}
	b.summarize(pulls, fx.Now)
	b.markOverdue(pulls, fx)
	if !anyReady {
		b.Progress = time.Time{}
	} else if b.Progress.IsZero() || b.Frozen != nil && fx.Now.Sub(b.Progress) > time.Minute {
		b.Progress = fx.Now
	}
}

// assessUnknown leaves every verdict as it last stood, and explains a long wait for the first.
func (b *Branch) assessUnknown(pulls []*Pull, fx *Effects) {
	if len(pulls) == 0 {
		b.Progress = time.Time{}
	}
	for _, pr := range pulls {
		if t := b.repo.Ledger.Trouble; t != nil && t.Lasting && !pr.Ready() && len(pr.Blockers) == 0 {
			pr.Block([]queue.Blocker{{Kind: queue.BlockedUnread}}, fx)
		}
	}
	b.summarize(pulls, fx.Now)
}

func (b *Branch) verdicts(conditions queue.Gate) map[queue.Number]queue.Verdict {
	var own []*queue.Record
	open := make(map[queue.Number]*queue.Record, len(b.repo.Pulls))
	for _, pr := range b.repo.Pulls {
		if !pr.Live() {
			continue
		}
		open[pr.Number] = &pr.Record
		if pr.Queue == b.Branch {
			own = append(own, &pr.Record)
		}
	}
	return conditions.Assess(own, open)
}

func (p *Pull) admit(testing bool, arrival time.Time, fx *Effects) {
	if p.Since.IsZero() {
		if slices.ContainsFunc(p.Approvals, func(a queue.Approval) bool { return a.Seen != "" }) {
			arrival = cmp.Or(p.Place, arrival)
		}
		p.Since, p.Place = arrival, time.Time{}
		fx.RecordOf(p, Moment{Kind: MomentQueued, Commit: p.Head})
	}
	p.Blockers, p.Rivals, p.Lapse, p.Stage = nil, nil, "", StageQueued
	if testing {
		p.Stage, p.Tested = StageTesting, true
	}
}

// Block keeps a pull request out of the queue. It loses its place unless all the blockers keep that.
func (p *Pull) Block(blockers []queue.Blocker, fx *Effects) {
	if i := slices.IndexFunc(blockers, func(b queue.Blocker) bool { return !b.KeepsPlace() }); i >= 0 {
		if p.Ejected != nil {
			p.Since = time.Time{} // the ejection is in the history already
		}
		p.Leave(string(blockers[i].Kind), fx)
	}
	// The place from before a push is kept only while the new head is being read or its own checks run.
	if p.Change.Head == p.Head && slices.ContainsFunc(blockers, func(b queue.Blocker) bool { return !b.KeepsPlace() && b.Kind != queue.BlockedCheckPending }) {
		p.Place = time.Time{}
	}
	p.Blockers, p.Stage, p.AwaitsProbe = blockers, StageWaiting, false
	if p.Ejected != nil {
		p.Stage = StageEjected
	}
}

// Leave ends a pull request's stay in the queue, if it has one.
func (p *Pull) Leave(cause string, fx *Effects) {
	if !p.Since.IsZero() {
		fx.RecordOf(p, Moment{Kind: MomentLeft, Subject: cause})
	}
	p.Since, p.Tested, p.Rivals = time.Time{}, false, nil
}

// Waited is how long a pull request has been in the queue.
func (p *Pull) Waited(now time.Time) time.Duration {
	if p.Since.IsZero() {
		return 0
	}
	return now.Sub(p.Since)
}

// Outcome counts a pull request that we landed as merged, whatever GitHub shows.
func (p *Pull) Outcome() queue.PullState {
	if p.Receipt != nil {
		return queue.PullMerged
	}
	return p.State
}
