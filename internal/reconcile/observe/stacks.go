package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/internal/stack"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// route gives each pull request its queue, once it is known which of the branches that others are
// based on are there to stay.
func (s pulls) route(ctx context.Context) {
	s.read(ctx, stack.DoubtParents(s.repo))
	stack.Route(s.repo)
	for _, pr := range s.repo.Pulls {
		if parent := s.repo.Pull(pr.Parent); pr.Live() && parent != nil && parent.LongLived == nil {
			longLived, err := s.github.LongLived(ctx, parent.HeadBranch)
			if !s.journal.Note(err) {
				return
			}
			if parent.LongLived = &longLived; longLived {
				stack.Route(s.repo)
			}
		}
	}
}

// findParents reads the pull requests that others may be stacked on, and returns all with them. News of
// a child can come first, and what is said on it would be turned away for want of a queue.
func (s pulls) findParents(ctx context.Context, all []*state.Pull) []*state.Pull {
	for _, pr := range all {
		for pr.Live() && pr.Queue == "" && len(pr.Unheard) > 0 && !pr.Stale.Pull {
			parent, err := s.pullFrom(raise(ctx, worthOfPull(pr)), cmp.Or(pr.Bottom, pr.Base))
			if pr.Stale.Pull = !s.journal.Note(err); parent == nil || parent.State != "" {
				break
			}
			if !slices.Contains(all, parent) {
				all = append(all, parent)
				parent.Stale.Pull = true
				s.read(ctx, []*state.Pull{parent})
			}
			if parent.State == "" {
				pr.Stale.Pull = parent.Failures < state.MaxReadFailures
				break
			}
			s.route(ctx)
		}
	}
	return all
}

// pullFrom gives the record of the open pull request that has a branch as its head, or nil.
func (s pulls) pullFrom(ctx context.Context, head queue.Branch) (*state.Pull, error) {
	from, err := s.github.PullsFrom(ctx, head)
	if err != nil {
		return nil, fmt.Errorf("look for a pull request from %s: %w", head, err)
	}
	if i := slices.IndexFunc(from, func(live queue.PullRequest) bool { return live.State == queue.PullOpen }); i >= 0 {
		return load(ctx, s.lease, s.repo, from[i].Number)
	}
	return nil, nil
}
