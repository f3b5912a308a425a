package observe

import (
	"context"
	"errors"
	"slices"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// details are the facts about a pull request that GitHub gives apart from it.
type details struct {
	// read says which of them were stale, and so are here.
	read    state.PullStale
	checks  []queue.Check
	reviews []queue.Review
	vetting queue.Vetting
	posts   []github.Post
}

// fetchDetails reads only what is stale, and of the reviews only what the branch's rules ask about.
func (s pulls) fetchDetails(ctx context.Context, pr *state.Pull) (d details, err error) {
	b := s.repo.QueueOf(pr)
	if b == nil {
		return d, nil
	}
	d.read = pr.Due()
	if d.read.Checks {
		if d.checks, err = s.github.Checks(ctx, pr.Head); err != nil {
			return d, err
		}
	}
	if d.read.Reviews {
		if d.reviews, d.vetting, err = s.fetchReviews(ctx, b, pr); err != nil {
			return d, err
		}
	}
	if d.read.Stops {
		d.posts, err = s.github.ReviewPosts(ctx, pr.Number)
	}
	return d, err
}

func (s pulls) fetchReviews(ctx context.Context, b *state.Branch, pr *state.Pull) (reviews []queue.Review, v queue.Vetting, err error) {
	p := b.Protection
	if p.NeedsReviews() || approval.CountsReviews(pr, b.Rules) {
		if reviews, err = s.github.Reviews(ctx, pr.Number); err != nil {
			return nil, v, err
		}
	}
	byApp := slices.ContainsFunc(reviews, func(r queue.Review) bool { return state.IsBot(r.By) && r.State != queue.ReviewCommented })
	if p.CodeOwners || p.LastPush || p.Conversations || byApp {
		gate, err := s.github.ReviewGate(ctx, pr.Number)
		if err != nil {
			return nil, v, err
		}
		v.Decision, v.Unresolved = gate.Decision, gate.Unresolved
	}
	if p.Signatures {
		v.Unsigned, err = s.github.UnsignedCommits(ctx, pr.Number)
	}
	return reviews, v, err
}

// absorbDetails takes the details in, with the roles and the dependencies.
func (s pulls) absorbDetails(ctx context.Context, b *state.Branch, pr *state.Pull, d details) error {
	if d.read.Checks {
		pr.Checks, pr.Stale.Checks = d.checks, false
	}
	if d.read.Stops {
		if err := s.events.searchReviews(ctx, pr, d.posts); err != nil {
			return err
		}
		pr.Stale.Stops = false
	}
	err := s.decide(ctx, func(fx *state.Effects) error {
		approvals := approval.Of(pr, b, fx)
		if d.read.Reviews {
			if err := approvals.SetReviews(d.reviews, d.vetting, s.facts); err != nil {
				return err
			}
			pr.Stale.Reviews = false
		}
		return approvals.CheckRoles(s.facts)
	})
	if err != nil {
		return err
	}
	return s.readDependencies(ctx, pr)
}

func (s pulls) readDependencies(ctx context.Context, pr *state.Pull) error {
	if !pr.Stale.Dependencies && len(pr.Dependencies) == 0 {
		return nil
	}
	numbers, _ := pr.DependsOn()
	outcomes := make(map[queue.Number]queue.PullState, len(numbers))
	for _, n := range numbers {
		outcome, read := pr.Dependencies[n]
		if other := s.repo.Pull(n); other != nil && other.State != "" {
			outcome = other.Outcome()
		} else if outcome != queue.PullMerged && (pr.Stale.Dependencies || !read) {
			var err error
			if outcome, err = s.outcomeOf(ctx, n); err != nil {
				return err
			}
		}
		outcomes[n] = outcome
	}
	pr.Dependencies, pr.Stale.Dependencies = outcomes, false
	return nil
}

// outcomeOf counts a pull request that we landed as merged, even if GitHub shows it as closed.
func (s pulls) outcomeOf(ctx context.Context, n queue.Number) (queue.PullState, error) {
	record, err := s.lease.Pull(ctx, n)
	if err != nil {
		return "", err
	}
	if record != nil && record.Receipt != nil {
		return queue.PullMerged, nil
	}
	live, err := s.github.Pull(ctx, n)
	if errors.Is(err, github.ErrNotFound) {
		return "", nil
	}
	return live.State, err
}
