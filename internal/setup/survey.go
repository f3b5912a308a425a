package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/workflow"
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
	Workflows  []workflow.Workflow
	Settings   github.MergeSettings
	// Admission is what approves its pull requests, and Bots those that update its dependencies.
	Admission config.Approver
	Bots      []string
}

// TakeSurvey reads a repository. It may be empty. The workflows are those of the clone, unless that
// is nil, so that a diff fits its files.
func TakeSurvey(ctx context.Context, repo *github.Repo, clone fs.FS) (Survey, error) {
	branch := repo.Repository().DefaultBranch
	s := Survey{Branch: branch, Admission: config.ByReviews}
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
	if s.Settings, err = repo.MergeSettings(ctx); err != nil {
		return s, fmt.Errorf("read the merge settings: %w", err)
	}
	if clone != nil {
		s.Workflows, err = workflow.Load(clone)
	} else {
		s.Workflows, err = workflow.Fetch(ctx, repo, tip)
	}
	if err != nil {
		return s, fmt.Errorf("read the workflows: %w", err)
	}
	pulls, err := repo.RecentPulls(ctx, branch, pullsListed)
	if err != nil {
		return s, fmt.Errorf("list pull requests: %w", err)
	}
	if s.Bots, err = findBots(ctx, repo, tip, pulls); err != nil {
		return s, fmt.Errorf("list the files of %s: %w", branch, err)
	}
	if s.Admission, err = findAdmission(ctx, repo, pulls); err != nil {
		return s, fmt.Errorf("read the labels: %w", err)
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

// findAdmission chooses reviews unless Prow's labels are in use, or someone has made both of them.
// A server that runs without a rules file makes them too, which shows nothing.
func findAdmission(ctx context.Context, repo *github.Repo, pulls []queue.PullRequest) (config.Approver, error) {
	if slices.ContainsFunc(pulls, func(p queue.PullRequest) bool { return p.HasLabel(queue.LabelLGTM) }) {
		return config.ByLabels, nil
	}
	ours := message.Labels(queue.Gate{Rules: config.File{}.For("")})
	for _, name := range []string{queue.LabelLGTM, queue.LabelApproved} {
		label, err := repo.Label(ctx, name)
		if errors.Is(err, github.ErrNotFound) || slices.Contains(ours, message.Label(label)) {
			return config.ByReviews, nil
		} else if err != nil {
			return "", err
		}
	}
	return config.ByLabels, nil
}

// findBots knows Dependabot and Renovate by their pull requests or by their files.
func findBots(ctx context.Context, repo *github.Repo, tip queue.SHA, pulls []queue.PullRequest) ([]string, error) {
	var files, bots []string
	for _, folder := range []string{"", ".github"} {
		more, err := repo.Files(ctx, folder, string(tip))
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	for _, name := range []string{"dependabot", "renovate"} {
		login := name + "[bot]"
		configures := func(file string) bool { return strings.HasPrefix(strings.TrimPrefix(path.Base(file), "."), name) }
		if slices.ContainsFunc(files, configures) || slices.ContainsFunc(pulls, func(p queue.PullRequest) bool { return p.Author.Is(queue.Login(login)) }) {
			bots = append(bots, login)
		}
	}
	return bots, nil
}
