package state

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// FreezeAt gives the freeze that is in force at a time, or nil.
func (b *Branch) FreezeAt(now time.Time) *queue.Freeze {
	if f := b.Freeze; f != nil && (f.Until.IsZero() || now.Before(f.Until)) {
		return f
	}
	for _, blocker := range b.repo.Ledger.MergeBlockers {
		if b.BlockedBy(blocker.Title, blocker.Label) {
			return &queue.Freeze{Source: queue.FreezeIssue, By: blocker.By, Reason: blocker.Title, Issue: blocker.Issue}
		}
	}
	if reason, until, ok := b.Rules.Freeze.Active(now); ok {
		return &queue.Freeze{Source: queue.FreezeWindow, Reason: reason, Until: until}
	}
	return nil
}

// BlockedBy reports whether an open issue with this title and these labels freezes the branch.
func (b *Branch) BlockedBy(title string, labels ...string) bool {
	issue := queue.PullRequest{Labels: labels}
	return slices.ContainsFunc(b.Rules.Freeze.BlockerLabels, issue.HasLabel) && queue.BlocksBranch(title, b.Branch)
}

// UpdateFreeze records the freeze that is in force, and asks for a pass when that may change.
func (b *Branch) UpdateFreeze(fx *Effects) {
	if f := b.Freeze; f != nil && !f.Until.IsZero() && fx.Due(f.Until) {
		b.Freeze = nil
	}
	fx.WakeAt(b.Rules.Freeze.NextChange(fx.Now))
	b.setFrozen(b.FreezeAt(fx.Now), fx)
}

// Unfreeze ends the /freeze at someone's word. Another freeze may then come into force.
func (b *Branch) Unfreeze(by queue.Login, fx *Effects) {
	if b.Frozen != nil {
		fx.Record(Moment{Kind: MomentUnfrozen, Queue: b.Branch, Actor: by})
	}
	b.Freeze, b.Frozen = nil, nil
}

// FreezeMark tells one /freeze from another, and from none.
type FreezeMark string

// FreezeMark marks the /freeze that is in force.
func (q *Queue) FreezeMark() FreezeMark {
	if q.Freeze == nil {
		return "none"
	}
	return FreezeMark(string(q.Freeze.By) + "-" + q.FreezeWritten.At.UTC().Format("20060102150405"))
}

// FrozenUnseen reports whether a /freeze is in force other than the one that a page showed, so that
// a form from that page must neither replace nor end it. Comments and the API show none.
func (q *Queue) FrozenUnseen(shown FreezeMark) bool {
	return shown != "" && q.Freeze != nil && q.FreezeMark() != shown
}

// FreezeEnd is how a freeze ended that nobody ended with /unfreeze.
type FreezeEnd string

// The ends of a freeze. History stores them, so they must not change.
const (
	FreezeRanOut       FreezeEnd = "ran_out"
	FreezeWindowClosed FreezeEnd = "window_closed"
	FreezeRulesChanged FreezeEnd = "rules_changed"
	FreezeUnblocked    FreezeEnd = "unblocked" // its issue was closed, or blocks the branch no more
	FreezeOutranked    FreezeEnd = "outranked"
)

// setFrozen records the freeze in force, and tells history of a change.
func (b *Branch) setFrozen(next *queue.Freeze, fx *Effects) {
	was := b.Frozen
	b.Frozen = next
	if was != nil && next != nil && sameFreeze(*was, *next) {
		return
	}
	if was != nil {
		end := Moment{Kind: MomentUnfrozen, Queue: b.Branch, PR: was.Issue, Subject: string(b.endOf(*was, fx.Now))}
		if next != nil {
			end.Kind = MomentFreezeReplaced
		}
		fx.Record(end)
	}
	if next != nil {
		start := Moment{Kind: MomentFrozen, Queue: b.Branch, PR: next.Issue, Subject: next.Reason}
		if next.Source == queue.FreezeCommand { // whoever filed an issue need not be who made it a blocker
			start.Actor = next.By
		}
		fx.Record(start)
	}
}

func sameFreeze(a, b queue.Freeze) bool {
	if a.Source == queue.FreezeIssue {
		return a.Issue == b.Issue
	}
	return a.Source == b.Source && a.By == b.By && a.Reason == b.Reason
}

// endOf says why a freeze is no longer the one in force.
func (b *Branch) endOf(was queue.Freeze, now time.Time) FreezeEnd {
	blocks := func(m MergeBlocker) bool { return m.Issue == was.Issue && b.BlockedBy(m.Title, m.Label) }
	over := !was.Until.IsZero() && !now.Before(was.Until)
	switch {
	case was.Source == queue.FreezeIssue && !slices.ContainsFunc(b.repo.Ledger.MergeBlockers, blocks):
		return FreezeUnblocked
	case over && was.Source == queue.FreezeWindow:
		return FreezeWindowClosed
	case over:
		return FreezeRanOut
	case b.Frozen == nil:
		return FreezeRulesChanged
	default:
		return FreezeOutranked
	}
}
