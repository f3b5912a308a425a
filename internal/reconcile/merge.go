package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// maxMergeFaults is how often in a row a merge call may fail for no clear reason.
const maxMergeFaults = 8

// mergeEach lands through the merge API, one pull request at a time. That API pins the head but
// not the base, so the base is checked before each merge and the tree after it.
func (p *pass) mergeEach(ctx context.Context, l landing) error {
	progress := l.top.Landing
	vouching := l.q.Protection.RequiresOurCheck()
	if err := p.commitTo(ctx); err != nil {
		return err
	}
	for len(progress.Merged) < len(l.steps) {
		step := l.steps[len(progress.Merged)]
		pr := p.pulls[step.PR]
		text, err := p.message(ctx, l.q, step.of, pr)
		if err != nil {
			return err
		}
		if vouching {
			if err := p.vouch(ctx, pr, l.top.Commit); err != nil {
				return err
			}
		}
		tip, err := p.mirror.Tip(ctx, l.q.Branch)
		if err != nil {
			return err
		}
		if err := p.lease.Held(); err != nil {
			return err
		}
		var commit queue.SHA
		if tip == lastTip(progress) {
			request := github.MergeRequest{Head: step.Head, Method: step.Method, Title: text.Subject(), Message: text.Body(), Failures: l.top.Retry.Count}
			if commit, err = p.repo.Merge(ctx, pr.Number, request); err != nil {
				return p.mergeFailed(ctx, l, err)
			}
		} else if commit, err = p.mergedAs(ctx, l); err != nil {
			return err
		} else if commit == "" {
			return p.interrupt(ctx, l, message.StoppedMoved)
		}
		if ok, err := p.verify(ctx, l, commit); err != nil || !ok {
			return err
		}
	}
	p.landed(l, lastTip(progress))
	return nil
}

func lastTip(progress *state.Landing) queue.SHA {
	if n := len(progress.Merged); n > 0 {
		return progress.Merged[n-1]
	}
	return progress.From
}

// verify records the next step as merged in this commit, and stops the landing unless the commit
// has the tested tree.
func (p *pass) verify(ctx context.Context, l landing, sha queue.SHA) (bool, error) {
	progress := l.top.Landing
	commit, err := p.mirror.Commit(ctx, sha)
	if err != nil {
		return false, err
	}
	tested := l.steps[len(progress.Merged)].Tree
	progress.Merged, l.top.Retry = append(progress.Merged, sha), state.LandingRetry{}
	if commit.Tree != tested {
		return false, p.interrupt(ctx, l, message.StoppedTree)
	}
	return true, p.lease.Save(ctx, store.Change{Candidates: []*state.Candidate{l.top}})
}

func (p *pass) mergeFailed(ctx context.Context, l landing, err error) error {
	progress := l.top.Landing
	rest := l.steps[len(progress.Merged):]
	pr := p.pulls[rest[0].PR]
	pr.Stale.Pull = true
	refused, isRefused := errors.AsType[*github.RefusedError](err)
	_, limited := errors.AsType[*github.RateLimitError](err)
	switch {
	case errors.Is(err, github.ErrHeadMoved):
		return p.interrupt(ctx, l, message.StoppedChanged)
	case isRefused:
		if err := p.interrupt(ctx, l, message.StoppedRefused(pr.Number, refused.Message)); err != nil {
			return err
		}
		switch refused.Kind {
		case github.RefusalPull:
			p.eject(pr, queue.Blocker{Kind: queue.EjectedRefused, Detail: refused.Message}, nil)
		case github.RefusalBehind:
			hold(pr, queue.Blocker{Kind: queue.FaultUpToDate})
		default:
			hold(pr, queue.Blocker{Kind: queue.FaultRefused, Detail: refused.Message})
		}
		return nil
	case !limited:
		p.retryLater(l.top, err)
	}
	return fmt.Errorf("merge pull request %d: %w", pr.Number, err)
}

// interrupt stops a landing through the API. If some of it has merged, the branch stands at a tree
// that may never have been tested: that is said on those pull requests, and it is tested next.
func (p *pass) interrupt(ctx context.Context, l landing, cause string) error {
	tip, err := p.mirror.Tip(ctx, l.q.Branch)
	if err != nil {
		return err
	}
	partial := len(l.top.Landing.Merged) > 0
	if partial {
		p.receipts(l, cause)
		p.remember(state.Moment{Kind: state.MomentInterrupted, Queue: l.q.Branch, Subject: cause, Candidate: l.top.ID, Commit: tip})
		l.q.Unverified = tip
	}
	p.abandon(l, nil, nil)
	p.moved(l.q, tip)
	return nil
}

// resumeMerges goes on with a landing through the API that a crash or an error cut short.
func (p *pass) resumeMerges(ctx context.Context, l landing) error {
	ctx = github.Urgent(ctx)
	progress := l.top.Landing
	for len(progress.Merged) < len(l.steps) {
		commit, err := p.mergedAs(ctx, l)
		if err != nil {
			return err
		}
		if commit == "" {
			break
		}
		if ok, err := p.verify(ctx, l, commit); err != nil {
			return err
		} else if !ok {
			p.afterLanding(ctx)
			return nil
		}
	}
	if rest := l.steps[len(progress.Merged):]; len(rest) > 0 {
		ok, err := p.confirm(ctx, l.q, l.top)
		if !ok {
			return errors.Join(err, errors.New("its pull requests could not be read again"))
		}
		p.assess(l.q)
		if pr := p.holder(rest[0].Member); l.top.Retry.Count >= maxMergeFaults && pr != nil {
			err := p.stopMerges(ctx, l, message.StoppedFaults)
			hold(pr, queue.Blocker{Kind: queue.FaultRefused, Detail: l.top.Retry.Cause})
			return err
		}
		if !p.qualifies(l, rest) {
			return p.stopMerges(ctx, l, message.StoppedChanged)
		}
	}
	return p.finishLanding(ctx, l)
}

// mergedAs gives the commit in which a landing's next step has merged after all, or "". GitHub may
// fail a merge call after it has moved the branch, and then leave the pull request open.
func (p *pass) mergedAs(ctx context.Context, l landing) (queue.SHA, error) {
	step := l.steps[len(l.top.Landing.Merged)]
	live, err := p.repo.Pull(ctx, step.PR)
	if err != nil || live.State == queue.PullMerged && live.Head == step.Head {
		return live.MergeCommit, err
	}
	tip, err := p.mirror.Tip(ctx, l.q.Branch)
	if err != nil {
		return "", err
	}
	commits, err := p.mirror.Range(ctx, lastTip(l.top.Landing), tip)
	if i := slices.IndexFunc(commits, func(c git.Commit) bool { return c.Tree == step.Tree && c.SHA != step.Head }); i >= 0 {
		return commits[i].SHA, nil
	}
	if _, rewritten := errors.AsType[*git.MissingError](err); rewritten {
		return "", nil
	}
	return "", err
}

func (p *pass) stopMerges(ctx context.Context, l landing, cause string) error {
	if err := p.interrupt(ctx, l, cause); err != nil {
		return err
	}
	p.afterLanding(ctx)
	return nil
}
