package reconcile

import (
	"context"
	"fmt"
	"time"

	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/landing"
	"github.com/submit-queue/submit-queue/internal/outbox"
	"github.com/submit-queue/submit-queue/internal/reconcile/build"
	"github.com/submit-queue/submit-queue/internal/reconcile/journal"
	"github.com/submit-queue/submit-queue/internal/reconcile/land"
	"github.com/submit-queue/submit-queue/internal/reconcile/observe"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// maxRounds bounds the decisions of one pass, so that the writes to pull requests get their turn.
const maxRounds = 50

// A pass is one reconcile of one repository.
type pass struct {
	lease    *store.Lease
	repo     *state.Repo
	facts    *state.Facts
	journal  *journal.Journal
	observer *observe.Observer
	builder  build.Builder
	lander   land.Lander
	outbox   *outbox.Outbox
	checks   *outbox.Checks
	began    time.Time
}

// run is the loop: observe, decide, save, act, until a round leaves nothing to do. Each act stores its
// intent first, and what it asks to have read again is where the next round starts.
func (p *pass) run(ctx context.Context, reread state.Reread) error {
	failed, partial := map[queue.Branch]bool{}, false
	for range maxRounds {
		if reread.Any() {
			if err := p.observer.Observe(ctx, reread); err != nil {
				return err
			}
			partial = reread.Partial()
		}
		acted := false
		for _, b := range p.repo.Branches() {
			b.Assess(p.journal.Effects())
			if failed[b.Branch] {
				continue
			}
			did, err := p.advance(ctx, b)
			if err != nil {
				p.journal.Note(fmt.Errorf("advance %s: %w", b.Branch, err))
				failed[b.Branch], did = true, true // it is assessed once more, for what the failure left behind
			}
			acted = acted || did
		}
		fx := p.journal.Effects()
		for _, pr := range p.repo.Pulls {
			landing.Finish(p.repo, pr, p.facts, fx)
		}
		reread, fx.Reread = fx.Reread, state.Reread{}
		if !acted && !reread.Any() {
			if !partial {
				return nil
			}
			reread.News = true
		}
	}
	fx := p.journal.Effects()
	fx.Reread = reread
	fx.WakeAt(fx.Now.Add(100 * time.Millisecond))
	return nil
}

// advance makes one decision for a queue and carries it out. It reports whether there is more to decide.
func (p *pass) advance(ctx context.Context, b *state.Branch) (acted bool, err error) {
	if c := b.Landing(); c != nil {
		return false, p.lander.Land(ctx, b, c)
	}
	candidate.DropIfBranchGone(b, p.journal.Effects())
	if !b.Known || p.outbox.DryRun() {
		return false, nil
	}
	d := candidate.Plan(b, p.journal.Effects())
	if err := p.recordFlakes(ctx, b, d.Flakes); err != nil {
		return false, err
	}
	if d.Land != 0 {
		return false, p.lander.Land(ctx, b, b.Candidate(d.Land))
	}
	if err := p.builder.Start(ctx, b, d.Start); err != nil {
		return false, err
	}
	if len(d.Start) > 0 { // runs are cancelled before new ones start, so that CI never has more than the slots
		p.journal.Note(p.sweep(ctx))
	}
	pushed, err := p.builder.Push(ctx, b)
	return d.Acts() || pushed, err
}

func (p *pass) recordFlakes(ctx context.Context, b *state.Branch, flakes []queue.Evidence) (err error) {
	for _, flake := range flakes {
		c := b.Candidate(flake.Candidate)
		if c == nil {
			if c, err = p.lease.MarkFlaked(ctx, flake.Candidate); err != nil {
				return err
			}
		}
		candidate.Flaked(b, flake, c, p.journal.Effects())
	}
	return nil
}
