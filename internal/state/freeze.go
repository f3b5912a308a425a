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
	b.SetFrozen(b.FreezeAt(fx.Now), "", fx)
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

// SetFrozen records the freeze in force, and tells history of a change. By is who ended the last.
func (q *Queue) SetFrozen(frozen *queue.Freeze, by queue.Login, fx *Effects) {
	switch was := q.Frozen; {
	case frozen == nil && was != nil:
		fx.Record(Moment{Kind: MomentUnfrozen, Queue: q.Branch, Actor: by})
	case frozen != nil && (was == nil || was.Source != frozen.Source || was.By != frozen.By || was.Reason != frozen.Reason):
		fx.Record(Moment{Kind: MomentFrozen, Queue: q.Branch, Actor: frozen.By, Subject: frozen.Reason})
	}
	q.Frozen = frozen
}
