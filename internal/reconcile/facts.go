package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/queue"
)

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
	var byApp bool
	lgtms := q.rules.Commands.ReviewIsLGTM && len(pr.Approvals.For(queue.LabelLGTM)) > 0
	if q.Protection.NeedsReviews() || lgtms {
		if reviews, byApp, err = p.writersReviews(ctx, pr); err != nil {
			return err
		}
	}
	if q.Protection.CodeOwners || q.Protection.LastPush || q.Protection.Conversations || byApp {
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

// writersReviews gives the verdicts of those with write access, and whether an App has given one.
func (p *pass) writersReviews(ctx context.Context, pr *pull) (reviews []queue.Review, byApp bool, err error) {
	all, err := p.repo.Reviews(ctx, pr.Number)
	if err != nil {
		return nil, false, err
	}
	for _, review := range all {
		if review.State == queue.ReviewCommented {
			continue
		}
		role, err := p.role(ctx, pr, review.By)
		if err != nil {
			return nil, false, err
		}
		if byApp = byApp || isBot(review.By); role >= queue.RoleWrite {
			reviews = append(reviews, review)
		}
	}
	return reviews, byApp, nil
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
