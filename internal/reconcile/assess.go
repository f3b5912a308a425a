package reconcile

import (
	"cmp"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// assess gives each of a queue's pull requests its verdict and its stage.
func (p *pass) assess(q *branch) {
	pulls := slices.Collect(p.pullsOf(q))
	if !q.known {
		if len(pulls) == 0 {
			q.Progress = time.Time{}
		}
		for _, pr := range pulls {
			if t := p.ledger.Trouble; t != nil && t.Lasting && !pr.Ready() && len(pr.Blockers) == 0 {
				p.block(pr, []queue.Blocker{{Kind: queue.BlockedUnread}})
			}
		}
		return
	}
	p.freeze(q)
	open := make(map[queue.Number]*queue.Record, len(p.state.Pulls))
	for _, pr := range p.state.Pulls {
		if pr.Live() {
			open[pr.Number] = &pr.Record
		}
	}
	records := make([]*queue.Record, len(pulls))
	for i, pr := range pulls {
		p.retryFault(pr)
		pr.Unreadable = pr.Failures >= maxReadFailures
		records[i] = &pr.Record
	}
	verdicts := p.gate(q).Assess(records, open)

	testing := map[queue.Number]bool{}
	for c := range p.candidatesOf(q) {
		for _, n := range c.PRs {
			testing[n] = testing[n] || c.Pushed && c.Purpose == queue.PurposeBatch && hopeful(c)
		}
	}
	// Those that arrive together line up in the order of their approval.
	slices.SortStableFunc(pulls, func(a, b *pull) int { return cmp.Or(a.Approved.Compare(b.Approved), cmp.Compare(a.Number, b.Number)) })
	now, anyReady := time.Now(), false
	for i, pr := range pulls {
		v := verdicts[pr.Number]
		pr.Method, pr.Way = v.Method, v.Way
		p.wakeAt(v.Deadline)
		if len(v.Blockers) > 0 {
			p.block(pr, v.Blockers)
			continue
		}
		anyReady = true
		p.admit(pr, testing[pr.Number], now.Add(time.Duration(i-len(pulls))*time.Microsecond))
	}
	if !anyReady {
		q.Progress = time.Time{}
	} else if q.Progress.IsZero() || q.Frozen != nil && now.Sub(q.Progress) > time.Minute {
		q.Progress = now
	}
}

func (p *pass) admit(pr *pull, testing bool, arrival time.Time) {
	if pr.Since.IsZero() {
		pr.Since = arrival
		p.rememberPull(pr, state.Moment{Kind: state.MomentQueued, Commit: pr.Head})
	}
	pr.Blockers, pr.Rivals, pr.Lapse, pr.Stage = nil, nil, "", state.StageQueued
	if testing {
		pr.Stage, pr.Tested = state.StageTesting, true
	}
}

func (p *pass) block(pr *pull, blockers []queue.Blocker) {
	if i := slices.IndexFunc(blockers, func(b queue.Blocker) bool { return !b.KeepsPlace() }); i >= 0 {
		if pr.Ejected != nil {
			pr.Since = time.Time{}
		}
		p.leave(pr, string(blockers[i].Kind))
	}
	pr.Blockers, pr.Stage, pr.AwaitsProbe = blockers, state.StageWaiting, false
	if pr.Ejected != nil {
		pr.Stage = state.StageEjected
	}
}

// waited is how long it has been in the queue.
func (pr *pull) waited() time.Duration {
	if pr.Since.IsZero() {
		return 0
	}
	return time.Since(pr.Since)
}

// leave ends a pull request's stay in the queue, if it has one.
func (p *pass) leave(pr *pull, cause string) {
	if !pr.Since.IsZero() {
		p.rememberPull(pr, state.Moment{Kind: state.MomentLeft, Subject: cause})
	}
	pr.Since, pr.Tested, pr.Rivals = time.Time{}, false, nil
}
