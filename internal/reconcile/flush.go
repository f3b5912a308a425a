package reconcile

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/landing"
	"github.com/submit-queue/submit-queue/internal/outbox"
	"github.com/submit-queue/submit-queue/internal/state"
)

const (
	// flushTime is the least time for which a pass writes before it looks for a green candidate again.
	flushTime = 500 * time.Millisecond
	// maxFailures is how many failures end a run of calls: by then the fault is GitHub's.
	maxFailures = 3
)

// flush makes the writes that the pass's decisions have left owing, in order of worth.
func (p *pass) flush(ctx context.Context) {
	p.journal.Note(p.sweep(ctx))
	p.journal.Note(p.tell(ctx))
	idle := github.WithWorth(ctx, github.WorthIdle)
	p.journal.Note(p.outbox.SweepStrays(idle, p.repo))
	p.journal.Note(p.outbox.CreateLabels(idle, p.repo))
}

func (p *pass) sweep(ctx context.Context) error {
	if !slices.ContainsFunc(p.repo.Candidates, (*state.Candidate).Unswept) {
		return nil
	}
	if err := p.journal.Save(ctx); err != nil {
		return err
	}
	return p.outbox.Sweep(ctx, p.repo.Candidates)
}

// tell brings each pull request's check, labels and comments up to date.
func (p *pass) tell(ctx context.Context) error {
	var owed []*state.Pull
	for _, pr := range p.repo.Pulls {
		if p.checks.Owes(pr) || p.outbox.Owes(pr) {
			owed = append(owed, pr)
		} else {
			landing.Settle(p.repo, pr)
		}
	}
	if len(owed) == 0 {
		return nil
	}
	if err := p.journal.Save(ctx); err != nil {
		return err
	}
	if p.repo.Ledger.Trouble != nil { // a few that always fail must not always come first
		rand.Shuffle(len(owed), func(i, j int) { owed[i], owed[j] = owed[j], owed[i] })
	}
	slices.SortStableFunc(owed, outbox.Compare)
	// Writes get as long as the rest of the pass took, or a busy queue would never get round to them.
	deadline := time.Now().Add(max(flushTime, time.Since(p.began)))
	failures := 0
	for _, pr := range owed {
		if time.Now().After(deadline) || failures == maxFailures {
			p.journal.Effects().WakeAt(deadline)
			break
		}
		if !p.tellPull(ctx, pr) {
			failures++
		}
	}
	// A success on one pull request has made its head's check pass for others that share that head.
	overshadowed := func(pr *state.Pull) bool { return pr.Report.Overshadowed && p.checks.Owes(pr) }
	if !p.outbox.Waits(github.WorthLanding) && slices.ContainsFunc(p.repo.Pulls, overshadowed) {
		p.journal.Effects().WakeAt(time.Now())
	}
	return nil
}

// tellPull reports false if a write failed. One that waits for the budget has not.
func (p *pass) tellPull(ctx context.Context, pr *state.Pull) (ok bool) {
	// Neither waits on the other, or a check that GitHub refuses would keep every comment back.
	checkErr := p.checks.Update(ctx, pr)
	changed, drainErr := p.outbox.Drain(ctx, pr, p.checks)
	if changed {
		fx := p.journal.Effects()
		fx.Reread.Pulls = append(fx.Reread.Pulls, pr.Number)
	} else if !p.checks.Owes(pr) {
		landing.Settle(p.repo, pr)
	}
	ok = true
	for _, err := range []error{checkErr, drainErr} {
		if err != nil {
			p.journal.Note(fmt.Errorf("pull request %d: %w", pr.Number, err))
			ok = ok && github.Deferred(err)
		}
	}
	return ok
}
