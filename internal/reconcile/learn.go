package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const maxReadFailures = 5

// learn brings the records of these pull requests, and of all queues, up to date: first what
// GitHub and git say, and then, in that light, what people have said.
func (p *pass) learn(ctx context.Context, pulls []*pull) {
	p.each(pulls, func(pr *pull) error { return p.tally(ctx, pr, p.readPull(ctx, pr)) })
	if p.route(); p.readParents(ctx) {
		p.route()
	}
	for _, q := range p.state.Queues {
		q := p.queues[q.Branch]
		p.readQueue(ctx, q)
		done, err := p.recallLandings(ctx, q)
		q.known = p.note(err) && done && q.known
	}
	p.note(p.readMergeBlockers(ctx))
	p.fetchHeads(ctx, pulls)
	p.each(pulls, func(pr *pull) error {
		if pr.Stale.Pull {
			return nil
		}
		q := p.queues[pr.Queue]
		if q == nil || !pr.Live() {
			return p.hear(ctx, pr)
		}
		if !q.known {
			return nil
		}
		for _, step := range []func(context.Context, *branch, *pull) error{
			p.inspect, p.readEarlierHeads, p.readChecks, p.readReviews, p.searchReviews, p.readRoles, p.readDependencies,
		} {
			if err := step(ctx, q, pr); err != nil {
				return p.tally(ctx, pr, err)
			}
		}
		if pr.Stale.Pull { // a missed stop has come in, and other news may have with it
			return nil
		}
		cover(q, pr)
		if err := p.hear(ctx, pr); err != nil {
			return p.tally(ctx, pr, err)
		}
		pr.Failures = 0
		return p.settleLabels(ctx, q, pr)
	})
}

// tally counts a failure against a pull request if the repository itself can be read. One that
// keeps failing is set aside, so that it holds up no other; an outage sets none aside.
func (p *pass) tally(ctx context.Context, pr *pull, err error) error {
	if err != nil && pr.Failures < maxReadFailures && p.reachable(ctx) == nil {
		pr.Failures++
	}
	return err
}

func (p *pass) reachable(ctx context.Context) error {
	_, err := p.repo.Labels(ctx)
	return err
}

// listPulls finds the pull requests that changed without a delivery.
func (p *pass) listPulls(ctx context.Context) error {
	if !p.ledger.Stale.Pulls {
		return nil
	}
	open, err := p.repo.OpenPulls(ctx)
	if err != nil {
		return fmt.Errorf("list the pull requests: %w", err)
	}
	listed := make(map[queue.Number]bool, len(open))
	for _, live := range open {
		listed[live.Number] = true
		known := p.pulls[live.Number] != nil
		pr, err := p.pull(ctx, live.Number)
		if err != nil {
			return err
		}
		// A list may lag, so it overrides neither a newer reading nor the call for one.
		if known && pr.Stale.Pull || !known && pr.State != "" || live.UpdatedAt.Before(pr.UpdatedAt) {
			continue
		}
		pr.Stale.Reviews = pr.Stale.Reviews || live.UpdatedAt.After(pr.UpdatedAt)
		p.absorb(pr, live)
	}
	for _, pr := range p.state.Pulls {
		if pr.State == queue.PullOpen && !listed[pr.Number] {
			pr.Stale.Pull = true
		}
	}
	p.ledger.Stale.Pulls = false
	return nil
}

func (p *pass) readPull(ctx context.Context, pr *pull) error {
	if err := p.resolveLabel(ctx, pr); err != nil || !pr.Stale.Pull {
		return err
	}
	live, err := p.repo.Pull(ctx, pr.Number)
	// The API may not know yet of a pull request that has just been announced.
	announced := slices.ContainsFunc(pr.unheard, func(e event) bool { return time.Since(e.stored.Received) < time.Minute })
	if errors.Is(err, github.ErrNotFound) && !announced {
		// GitHub deletes spam, but gives the same answer when it is the repository that is out of reach.
		if err = p.reachable(ctx); err == nil {
			live = pr.PullRequest
			live.State = queue.PullClosed
		}
	}
	if err != nil {
		return err
	}
	p.absorb(pr, live)
	return nil
}

// absorb takes in what GitHub says of a pull request, and forgets what held only for an earlier head.
func (p *pass) absorb(pr *pull, live queue.PullRequest) {
	was := pr.PullRequest
	pr.PullRequest, pr.Stale.Pull, pr.read, pr.activity = live, false, true, nil
	for _, w := range pr.Outbox {
		if w.Labels() {
			pr.Labels = withLabel(pr.Labels, w.Text, w.Kind == state.WriteLabel)
		}
	}
	if live.State != queue.PullOpen {
		return
	}
	if n := len(pr.Sightings); n == 0 || pr.Sightings[n-1].Head != live.Head || pr.Sightings[n-1].Base != live.Base || live.Head != was.Head {
		pr.Sightings = pr.Sightings.With(queue.Sighting{Head: live.Head, Base: live.Base, At: live.UpdatedAt})
	}
	if live.Head != was.Head {
		pr.Checks, pr.Vetting, pr.Receipt = nil, queue.Vetting{}, nil
	}
	if live.Head != was.Head || live.Base != was.Base {
		p.leave(pr, "changed")
		pr.Try, pr.Stage = nil, state.StageWaiting
		readmit(pr)
	}
	if live.Head != was.Head || live.Base != was.Base || was.State != queue.PullOpen {
		pr.Stale = state.PullStale{Change: true, Checks: true, Reviews: true, Dependencies: true}
	}
	pr.Stale.Dependencies = pr.Stale.Dependencies || live.Body != was.Body
}

// readmit lifts an ejection or a set-up fault.
func readmit(pr *pull) {
	pr.Ejected, pr.Ejection, pr.Fault, pr.Strikes = nil, nil, nil, state.Strikes{}
}
