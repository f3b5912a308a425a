package land

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/landing"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// mergeEach lands through the merge API, one pull request at a time, until the landing is over or has
// to wait. It takes up one that a crash or an error cut short in the same way.
func (s Lander) mergeEach(ctx context.Context, l landing.Landing) error {
	for l.Top.Landing != nil {
		if len(l.Branch.ToLand(l.Top)) == 0 { // an earlier version stored the last merge apart from the end
			l.Complete(l.Tip(), s.Journal.Effects())
			return nil
		}
		commit, err := s.mergeNext(ctx, l)
		if err != nil || commit == "" {
			return err
		}
		if err := s.verify(ctx, l, commit); err != nil {
			return err
		}
	}
	return nil
}

// mergeNext returns the commit in which the next pull request has merged, or "" if the landing has
// stopped or must wait. The merge API pins the head but not the base, so the pull request and the
// branch are both read just before.
func (s Lander) mergeNext(ctx context.Context, l landing.Landing) (queue.SHA, error) {
	b, c := l.Branch, l.Top
	step := b.ToLand(c)[0]
	pr := b.Pull(step.PR)
	live, err := s.GitHub.Pull(ctx, step.PR)
	if err != nil {
		s.Journal.Effects().Reread.Pulls = append(s.Journal.Effects().Reread.Pulls, step.PR) // which sets it aside in the end
		if !pr.Unreadable {
			return "", err
		}
		live = pr.PullRequest
	}
	if l.HasMerged(live) {
		return live.MergeCommit, nil
	}
	tip, err := s.tip(ctx, b)
	if err != nil {
		return "", err
	}
	if tip != l.Tip() {
		return s.findMerge(ctx, l, step, tip)
	}
	if !l.MayMerge(live, s.Journal.Effects()) {
		return "", nil
	}
	return s.merge(ctx, l, step)
}

func (s Lander) merge(ctx context.Context, l landing.Landing, step state.Step) (queue.SHA, error) {
	b, c, pr := l.Branch, l.Top, l.Branch.Pull(step.PR)
	text, err := s.Inspector.Message(ctx, b, c, pr)
	if err != nil {
		return "", err
	}
	if b.Protection.RequiresOurCheck() {
		if err := s.Checks.PassHead(ctx, pr, c); err != nil {
			return "", err
		}
	}
	unasked := *c.Landing
	c.Landing.Asked, c.Landing.Freezes = step.PR, nil
	refusal, err := s.Journal.Intend(ctx, state.MayLand, b, c)
	if err != nil {
		return "", err
	}
	if refusal != nil {
		*c.Landing = unasked
		l.Refused(refusal, s.Journal.Effects())
		return "", nil
	}
	commit, err := s.Outbox.Merge(ctx, pr.Number, github.MergeRequest{
		Head: step.Head, Method: step.Method, Title: text.Subject(), Message: text.Body(), Failures: c.Retry.Count,
	})
	if err != nil {
		return "", s.mergeFailed(ctx, l, pr, err)
	}
	return commit, nil
}

func (s Lander) mergeFailed(ctx context.Context, l landing.Landing, pr *state.Pull, failure error) error {
	fx := s.Journal.Effects()
	fx.Reread.Pulls = append(fx.Reread.Pulls, pr.Number)
	refused, isRefused := errors.AsType[*github.RefusedError](failure)
	if !isRefused && !errors.Is(failure, github.ErrHeadMoved) {
		if _, limited := errors.AsType[*github.RateLimitError](failure); !limited {
			l.RetryLater(failure, fx)
		}
		return fmt.Errorf("merge pull request %d: %w", pr.Number, failure)
	}
	tip, err := s.tip(ctx, l.Branch)
	if err != nil {
		return err
	}
	if !isRefused {
		l.Interrupt(tip, message.StoppedChanged, fx)
		return nil
	}
	l.Interrupt(tip, message.StoppedRefused(pr.Number, refused.Message), fx)
	switch refused.Kind {
	case github.RefusalPull:
		candidate.Eject(l.Branch, pr, queue.Blocker{Kind: queue.EjectedRefused, Detail: refused.Message}, nil, fx)
	case github.RefusalBehind:
		pr.Suspend(queue.Blocker{Kind: queue.FaultUpToDate}, fx.Now)
	default:
		pr.Suspend(queue.Blocker{Kind: queue.FaultRefused, Detail: refused.Message}, fx.Now)
	}
	return nil
}

// findMerge looks for a step on a branch that has moved, and stops the landing if it is not there.
// GitHub may fail a merge call after it has moved the branch, and then leave the pull request open.
func (s Lander) findMerge(ctx context.Context, l landing.Landing, step state.Step, tip queue.SHA) (queue.SHA, error) {
	if tip != "" {
		commits, err := s.Mirror.Range(ctx, l.Tip(), tip)
		if err != nil && !git.IsMissing(err) {
			return "", err
		}
		if i := slices.IndexFunc(commits, func(c git.Commit) bool { return c.Tree == step.Tree && c.SHA != step.Head }); i >= 0 {
			return commits[i].SHA, nil
		}
	}
	l.Interrupt(tip, message.StoppedMoved, s.Journal.Effects())
	return "", nil
}

// verify records that the next pull request has merged in a commit, and stops the landing unless that
// is on our branch and has the tested tree.
func (s Lander) verify(ctx context.Context, l landing.Landing, sha queue.SHA) error {
	tip, there, err := s.onBranch(ctx, l.Branch, sha)
	if err != nil {
		return err
	}
	if !there {
		live, err := s.GitHub.Pull(ctx, l.Branch.ToLand(l.Top)[0].PR)
		if err != nil {
			return err
		}
		if live.Base != l.Branch.Branch {
			s.Log.Error("GitHub merged a pull request into a base that was changed at the last moment", "pr", int(live.Number), "base", live.Base, "commit", sha)
			l.Strayed(tip, live.Base, sha, s.Journal.Effects())
			return nil
		}
	}
	commit, err := s.Mirror.Commit(ctx, sha)
	if err != nil && !git.IsMissing(err) { // a force-push may have taken it away already
		return err
	}
	if fx := s.Journal.Effects(); !l.Merged(sha, commit.Tree, fx) {
		l.Interrupt(tip, message.StoppedTree, fx)
	}
	return nil
}
