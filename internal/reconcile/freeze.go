package reconcile

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func (p *pass) readMergeBlockers(ctx context.Context) error {
	if !p.ledger.Stale.MergeBlockers {
		return nil
	}
	var blockers []state.MergeBlocker
	read := map[string]bool{}
	for _, q := range p.state.Queues {
		for _, label := range p.queues[q.Branch].rules.Freeze.BlockerLabels {
			if read[label] {
				continue
			}
			read[label] = true
			issues, err := p.repo.OpenIssues(ctx, label)
			if err := p.forgo(err, "list the merge blockers"); err != nil {
				return fmt.Errorf("read the merge blockers: %w", err)
			}
			for _, issue := range issues {
				blockers = append(blockers, state.MergeBlocker{Issue: issue.Number, Title: issue.Title, By: issue.Author, Label: label})
			}
		}
	}
	p.ledger.MergeBlockers, p.ledger.Stale.MergeBlockers = blockers, false
	return nil
}

// freeze works out which freeze is in force on a branch.
func (p *pass) freeze(q *branch) {
	now := time.Now()
	if f := q.Freeze; f != nil && !f.Until.IsZero() && p.due(f.Until) {
		q.Freeze = nil
	}
	frozen := q.Freeze
	for _, b := range p.ledger.MergeBlockers {
		if frozen == nil && slices.Contains(q.rules.Freeze.BlockerLabels, b.Label) && queue.BlocksBranch(b.Title, q.Branch) {
			frozen = &queue.Freeze{Source: queue.FreezeIssue, By: b.By, Reason: b.Title, Issue: b.Issue}
		}
	}
	if reason, until, ok := q.rules.Freeze.Active(now); ok && frozen == nil {
		frozen = &queue.Freeze{Source: queue.FreezeWindow, Reason: reason, Until: until}
	}
	p.wakeAt(q.rules.Freeze.NextChange(now))
	p.setFrozen(q, frozen, "")
}

func (p *pass) setFrozen(q *branch, frozen *queue.Freeze, by queue.Login) {
	switch was := q.Frozen; {
	case frozen == nil && was != nil:
		p.remember(state.Moment{Kind: state.MomentUnfrozen, Queue: q.Branch, Actor: by})
	case frozen != nil && (was == nil || was.Source != frozen.Source || was.By != frozen.By || was.Reason != frozen.Reason):
		p.remember(state.Moment{Kind: state.MomentFrozen, Queue: q.Branch, Actor: frozen.By, Subject: frozen.Reason})
	}
	q.Frozen = frozen
}

// obeyFreeze carries out /freeze or /unfreeze, and returns why it could not, if so.
func (p *pass) obeyFreeze(q *branch, c command.Command, e event) (refusal string) {
	if e.word().Before(q.FreezeWord) {
		return ""
	}
	q.FreezeWord = e.word()
	switch {
	case !c.Cancel:
		q.Freeze = &queue.Freeze{Source: queue.FreezeCommand, By: e.Actor, Reason: c.Reason}
		if c.Duration > 0 {
			// It runs from when it was written, so one that is heard late or twice lasts no longer.
			// GitHub's clock drops the fraction of a second.
			q.Freeze.Until = slices.MinFunc([]time.Time{e.At, e.stored.Received}, time.Time.Compare).Add(c.Duration + time.Second)
			if p.due(q.Freeze.Until) {
				q.Freeze = nil
			}
		}
	case q.Freeze == nil:
		return message.RefusedNotFrozen
	default:
		q.Freeze = nil
	}
	if c.Cancel || q.Freeze != nil {
		p.setFrozen(q, q.Freeze, e.Actor)
	}
	p.freeze(q)
	return ""
}

// obeyOnBranch carries out a freeze that came through our own API, which has checked the right
// to it, and so names a branch and no pull request.
func (p *pass) obeyOnBranch(e event) {
	for _, c := range command.Parse(e.Body) {
		if c.Name == command.NameFreeze && c.Problem == "" && p.serves(e.Base) {
			p.obeyFreeze(p.queue(e.Base), c, e)
		}
	}
}
