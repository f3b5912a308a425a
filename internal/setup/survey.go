package setup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/queue"
)

// A survey reads the checks of a few of the latest pull requests. It stays well within the sixty
// calls an hour that GitHub allows without a token.
const (
	pullsListed  = 30
	pullsSampled = 5
)

// Survey is how a repository tests and guards its default branch today.
type Survey struct {
	Branch     queue.Branch
	Protection queue.Protection
	OnBranch   []queue.Check   // on its tip
	OnPulls    [][]queue.Check // on the head of each sampled pull request that has any
}

// TakeSurvey reads a repository. It may be empty.
func TakeSurvey(ctx context.Context, repo *github.Repo) (Survey, error) {
	branch := repo.Repository().DefaultBranch
	s := Survey{Branch: branch}
	tip, err := repo.Tip(ctx, branch)
	if errors.Is(err, github.ErrNotFound) {
		return s, nil
	} else if err != nil {
		return s, fmt.Errorf("read %s: %w", branch, err)
	}
	if s.Protection, err = repo.Protection(ctx, branch); err != nil {
		return s, fmt.Errorf("read the protection of %s: %w", branch, err)
	}
	if s.OnBranch, err = repo.Checks(ctx, tip); err != nil {
		return s, fmt.Errorf("read the checks of %s: %w", branch, err)
	}
	pulls, err := repo.RecentPulls(ctx, branch, pullsListed)
	if err != nil {
		return s, fmt.Errorf("list pull requests: %w", err)
	}
	// Merged ones show best what a project demands: an open one may not have run everything yet.
	unmerged := func(p queue.PullRequest) bool { return p.State != queue.PullMerged }
	if merged := slices.DeleteFunc(slices.Clone(pulls), unmerged); len(merged) > 0 {
		pulls = merged
	}
	for _, pull := range pulls[:min(len(pulls), pullsSampled)] {
		checks, err := repo.Checks(ctx, pull.Head)
		if err != nil {
			return s, fmt.Errorf("read the checks of %s: %w", pull.Number, err)
		}
		if len(checks) > 0 {
			s.OnPulls = append(s.OnPulls, checks)
		}
	}
	return s, nil
}

// choose picks the checks that a candidate can be expected to run, and lists the others seen.
// A check on the branch alone is likely a deployment, and one on pull requests alone a review bot.
func (s Survey) choose() (chosen, others []string) {
	seen := ranNames(slices.Concat(s.OnBranch, slices.Concat(s.OnPulls...)))
	chosen = seen
	for _, checks := range s.OnPulls {
		chosen = filter(chosen, ranNames(checks), true)
	}
	if everywhere := filter(chosen, ranNames(s.OnBranch), true); len(everywhere) > 0 {
		chosen = everywhere
	}
	return chosen, filter(seen, chosen, false)
}

// ranNames lists the checks that were not skipped, sorted and once each.
func ranNames(checks []queue.Check) []string {
	var names []string
	for _, check := range checks {
		if check.State != queue.CheckSkipped && !strings.EqualFold(check.Name, queue.CheckName) && !holds(names, check.Name) {
			names = append(names, check.Name)
		}
	}
	slices.Sort(names)
	return names
}

// filter keeps the names that are in the set, or those that are not.
func filter(names, set []string, in bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return holds(set, name) != in })
}

func holds(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}
