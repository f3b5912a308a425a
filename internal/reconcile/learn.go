package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

const maxReadFailures = 5

// learn brings the records of these pull requests, and of all queues, up to date: first what
// GitHub and git say, and then, in that light, what people have said.
func (p *pass) learn(ctx context.Context, pulls []*pull) {
	p.each(pulls, func(pr *pull) error { return p.tally(ctx, pr, p.readPull(ctx, pr)) })
	p.route()
	for _, q := range p.state.Queues {
		p.readQueue(ctx, p.queues[q.Branch])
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
			p.inspect, p.readChecks, p.readReviews, p.readRoles, p.readDependencies,
		} {
			if err := step(ctx, q, pr); err != nil {
				return p.tally(ctx, pr, err)
			}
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
	if !pr.Stale.Pull {
		return nil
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
		if w.Kind == store.WriteLabel || w.Kind == store.WriteUnlabel {
			pr.Labels = withLabel(pr.Labels, w.Text, w.Kind == store.WriteLabel)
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
		pr.Try, pr.Stage = nil, store.StageWaiting
		readmit(pr)
	}
	if live.Head != was.Head || live.Base != was.Base || was.State != queue.PullOpen {
		pr.Stale = store.PullStale{Change: true, Checks: true, Reviews: true, Dependencies: true}
	}
	pr.Stale.Dependencies = pr.Stale.Dependencies || live.Body != was.Body
}

// readmit lifts an ejection or a set-up fault.
func readmit(pr *pull) {
	pr.Ejected, pr.Ejection, pr.Fault, pr.Strikes = nil, nil, nil, store.Strikes{}
}

func (p *pass) readChecks(ctx context.Context, _ *branch, pr *pull) error {
	if !pr.Stale.Checks {
		return nil
	}
	checks, err := p.repo.Checks(ctx, pr.Head)
	if err != nil {
		return err
	}
	pr.Checks, pr.Stale.Checks = checks, false
	return nil
}

// readReviews reads only what the branch's rules ask about.
func (p *pass) readReviews(ctx context.Context, q *branch, pr *pull) (err error) {
	if !pr.Stale.Reviews {
		return nil
	}
	var reviews []queue.Review
	var vetting queue.Vetting
	lgtms := q.rules.Commands.ReviewIsLGTM && len(pr.Approvals.For(queue.LabelLGTM)) > 0
	if q.Protection.NeedsReviews() || lgtms {
		if reviews, err = p.writersReviews(ctx, pr); err != nil {
			return err
		}
	}
	if q.Protection.CodeOwners || q.Protection.LastPush || q.Protection.Conversations {
		gate, err := p.repo.ReviewGate(ctx, pr.Number)
		if err != nil {
			return err
		}
		vetting.Decision, vetting.Unresolved = gate.Decision, gate.Unresolved
	}
	if q.Protection.Signatures {
		if vetting.Unsigned, err = p.repo.Unverified(ctx, pr.Number); err != nil {
			return err
		}
	}
	pr.Reviews, pr.Vetting, pr.Stale.Reviews = reviews, vetting, false
	if lgtms {
		p.revoke(q, pr, "", func(a queue.Approval) bool {
			return a.Backs(queue.LabelLGTM) && slices.ContainsFunc(reviews, func(r queue.Review) bool {
				return r.State == queue.ReviewDismissed && r.By.Is(a.By) && r.At.Equal(a.At)
			})
		})
	}
	return nil
}

func (p *pass) writersReviews(ctx context.Context, pr *pull) ([]queue.Review, error) {
	all, err := p.repo.Reviews(ctx, pr.Number)
	if err != nil {
		return nil, err
	}
	var reviews []queue.Review
	for _, review := range all {
		if review.State == queue.ReviewCommented {
			continue
		}
		role, err := p.role(ctx, pr, review.By)
		if err != nil {
			return nil, err
		}
		if role >= queue.RoleWrite {
			reviews = append(reviews, review)
		}
	}
	return reviews, nil
}

// readRoles withdraws the approvals of people who have lost write access.
func (p *pass) readRoles(ctx context.Context, q *branch, pr *pull) error {
	if !q.owners.Empty() && (pr.Stale.Roles || pr.AuthorRole == queue.RoleNone) {
		role, err := p.role(ctx, pr, pr.Author)
		if err != nil {
			return err
		}
		pr.AuthorRole = max(role, queue.RoleRead)
	}
	if !pr.Stale.Roles {
		return nil
	}
	for _, person := range pr.Approvals.People() {
		role, err := p.role(ctx, pr, person)
		if err != nil {
			return err
		}
		if role < queue.RoleWrite {
			p.revoke(q, pr, queue.LapseAccess, func(a queue.Approval) bool { return a.By.Is(person) })
		}
	}
	pr.Stale.Roles = false
	return nil
}

func (p *pass) readDependencies(ctx context.Context, _ *branch, pr *pull) error {
	if !pr.Stale.Dependencies && len(pr.Dependencies) == 0 {
		return nil
	}
	numbers, _ := pr.DependsOn()
	states := make(map[queue.Number]queue.PullState, len(numbers))
	for _, n := range numbers {
		state, read := pr.Dependencies[n]
		switch other := p.pulls[n]; {
		case other != nil && other.Receipt != nil:
			state = queue.PullMerged
		case other != nil && other.State != "":
			state = other.State
		case state != queue.PullMerged && (pr.Stale.Dependencies || !read):
			var err error
			if state, err = p.stateOf(ctx, n); err != nil {
				return err
			}
		}
		states[n] = state
	}
	pr.Dependencies, pr.Stale.Dependencies = states, false
	return nil
}

// stateOf counts a pull request that we landed as merged, even if GitHub shows it as closed.
func (p *pass) stateOf(ctx context.Context, n queue.Number) (queue.PullState, error) {
	record, err := p.lease.Pull(ctx, n)
	if err != nil {
		return "", err
	}
	if record != nil && record.Receipt != nil {
		return queue.PullMerged, nil
	}
	live, err := p.repo.Pull(ctx, n)
	if errors.Is(err, github.ErrNotFound) {
		return "", nil
	}
	return live.State, err
}

// withLabel gives the labels with or without one.
func withLabel(labels []string, name string, on bool) []string {
	labels = slices.DeleteFunc(slices.Clone(labels), sameLabel(name))
	if on {
		labels = append(labels, name)
	}
	return labels
}
