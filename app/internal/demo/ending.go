package demo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/app/internal/demo/stage"
	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// checkAct holds the queue's verdicts to what the story knows.
func checkAct(ejected, culprits []queue.Number, flaky, flaked bool) error {
	switch innocent := without(ejected, culprits); {
	case len(innocent) > 0:
		return fmt.Errorf("%s did nothing wrong, but was ejected", numbers(innocent))
	case len(culprits) > 0 && len(ejected) != 1:
		return fmt.Errorf("exactly one of %s should have been ejected, but %d were", numbers(culprits), len(ejected))
	case flaky && !flaked:
		return errors.New("the flaky run was not recognised")
	default:
		return nil
	}
}

// checkEnding asks GitHub, and not the server, whether all went as it was told.
func (t *telling) checkEnding(ctx context.Context) error {
	var problems []error
	for _, update := range t.shop.GitHub.RefUpdates() {
		if update.Ref != "refs/heads/"+stage.Branch || update.Old == "" {
			continue
		}
		if update.Forced {
			problems = append(problems, fmt.Errorf("%s lost commits when it moved to %s", stage.Branch, update.New))
		}
		problems = append(problems, t.checkTested(update.New))
	}
	// GitHub takes a moment to notice a merge.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var untidy error
	err := t.shop.Play(ctx, func() bool {
		untidy = t.checkTidy()
		return untidy == nil
	})
	return errors.Join(append(problems, untidy, err)...)
}

// checkTested holds a commit that has landed to be one that passed, or a squash with the files of one.
func (t *telling) checkTested(sha string) error {
	if !t.squashes {
		return t.checkPassed(sha)
	}
	landed := t.shop.GitHub.Files(stage.Repo, sha)
	for _, update := range t.shop.GitHub.RefUpdates() {
		candidate := strings.HasPrefix(update.Ref, "refs/heads/"+state.CandidatePrefix) && update.New != ""
		if candidate && maps.Equal(landed, t.shop.GitHub.Files(stage.Repo, update.New)) && t.checkPassed(update.New) == nil {
			return nil
		}
	}
	return fmt.Errorf("no candidate that passed has the files of %s", sha)
}

func (t *telling) checkPassed(ref string) error {
	commit, _ := t.shop.GitHub.Lookup(stage.Repo, ref)
	check, err := t.shop.Check(commit.SHA, ciCheck)
	if err == nil && check.Conclusion != sandbox.Success {
		return fmt.Errorf("%s did not pass on %s", ciCheck, commit.SHA)
	}
	return err
}

func (t *telling) checkTidy() error {
	for _, pr := range slices.Concat(t.merged, t.ejected) {
		merged, err := t.shop.Merged(pr)
		if err != nil {
			return err
		}
		if merged != slices.Contains(t.merged, pr) {
			return fmt.Errorf("GitHub and the queue disagree on whether %s merged", pr)
		}
	}
	for _, branch := range t.shop.GitHub.Branches(stage.Repo) {
		if strings.HasPrefix(branch, state.CandidatePrefix) {
			return fmt.Errorf("the branch %s was left behind", branch)
		}
	}
	return nil
}
