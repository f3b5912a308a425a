package cherrypick

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/landed"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

var errNoName = errors.New("every name for its branch is taken; delete the branches of its earlier picks")

// fulfil takes a pick that was asked for to its pull request, or to the reason why it has none.
func (p *pass) fulfil(ctx context.Context, picks *state.Picks, pick *state.Pick) error {
	source := &picks.Source
	if pick.Branch == source.Base && !pick.Revert {
		pick.State = state.PickOwnBase
		return nil
	}
	onto, err := p.tip(ctx, pick.Branch)
	switch {
	case err != nil:
		return err
	case source.State != queue.PullMerged:
		pick.State, pick.Unborn = state.PickWaiting, onto == ""
		return nil
	case onto == "":
		pick.State = state.PickNoBranch
		return nil
	}
	change, err := landed.Trace(ctx, p.mirror, source.Head, source.Landed)
	if err != nil {
		return err
	}
	source.Landed = change
	pushed, err := p.chooseBranch(ctx, source.Number, pick)
	if err != nil || pick.PR != 0 {
		return err
	}
	if !pushed {
		if err := p.push(ctx, picks, pick, onto); err != nil || pick.State != state.PickAsked {
			return err
		}
	}
	opened, err := p.outbox.OpenPull(ctx, pick.HeadBranch, pick.Branch, message.PickTitle(*source, pick), message.PickDescription(*source, pick))
	if err == nil {
		p.adopt(pick, opened)
	}
	return err
}

// tip returns "" for a branch that does not exist. A label can name one that never could.
func (p *pass) tip(ctx context.Context, branch queue.Branch) (queue.SHA, error) {
	tip, err := p.mirror.Tip(ctx, branch)
	if errors.Is(err, git.ErrNoBranch) || errors.Is(err, git.ErrInvalid) {
		return "", nil
	}
	return tip, err
}

// chooseBranch resumes an earlier attempt, adopts a pull request that does the pick's job, or else
// finds a free name. It reports whether the pick's commit is on that branch already.
func (p *pass) chooseBranch(ctx context.Context, source queue.Number, pick *state.Pick) (pushed bool, err error) {
	if pick.Commit != "" {
		if pushed, err := p.resume(ctx, pick); err != nil || pushed {
			return pushed, err
		}
		pick.Commit = ""
	}
	for n := 1; n <= state.MaxPickNames; n++ {
		pick.HeadBranch = pick.BranchName(source, n)
		if tip, err := p.tip(ctx, pick.HeadBranch); err != nil || tip == "" {
			return false, err
		}
		if err := p.findPull(ctx, pick); err != nil || pick.PR != 0 {
			return false, err
		}
	}
	return false, errNoName
}

// resume finds out whether an attempt whose outcome was never recorded got as far as the push, and
// adopts its pull request if it got further.
func (p *pass) resume(ctx context.Context, pick *state.Pick) (pushed bool, err error) {
	if err := p.findPull(ctx, pick); err != nil || pick.PR != 0 {
		return pick.PR != 0, err
	}
	tip, err := p.tip(ctx, pick.HeadBranch)
	if err != nil || tip == "" {
		return false, err
	}
	pushed, err = p.mirror.IsAncestor(ctx, pick.Commit, tip)
	if _, lost := errors.AsType[*git.MissingError](err); lost { // built in a mirror that is gone
		return false, nil
	}
	return pushed, err
}

// findPull adopts the pull request from the pick's branch that is open, or that has its commit.
func (p *pass) findPull(ctx context.Context, pick *state.Pick) error {
	pulls, err := p.repo.PullsFrom(ctx, pick.HeadBranch)
	if i := slices.IndexFunc(pulls, func(pr queue.PullRequest) bool {
		return pr.Base == pick.Branch && (pr.State == queue.PullOpen || pr.Head == pick.Commit)
	}); i >= 0 {
		p.adopt(pick, pulls[i])
	}
	return err
}

// adopt also has the queue's lane read the pull request, so that we hear how it ends even if all
// its deliveries are lost.
func (p *pass) adopt(pick *state.Pick, pr queue.PullRequest) {
	pick.Attach(pr.Number, pr.URL, pr.State)
	payload, _ := json.Marshal(state.Event{Kind: state.EventPullChanged, PR: pr.Number}) // it holds nothing that could fail
	p.unsaved.Send = append(p.unsaved.Send, store.Delivery{Lane: store.LaneQueue, Repo: p.lease.Repo, Payload: payload})
}

// push builds the pick and creates its branch, or else gives it the state that says why not.
func (p *pass) push(ctx context.Context, picks *state.Picks, pick *state.Pick, onto queue.SHA) error {
	stamp, err := git.StampOf(ctx, p.repo, time.Now())
	if err != nil {
		return err
	}
	b := builder{mirror: p.mirror, source: picks.Source, onto: onto, stamp: stamp}
	if pick.Revert {
		pick.Commit, err = b.revert(ctx, pick.Reason)
	} else {
		pick.Commit, err = b.pick(ctx)
	}
	switch conflict, conflicted := errors.AsType[*git.ConflictError](err); {
	case conflicted:
		pick.State, pick.Conflicts = state.PickConflict, conflict.Files
		return nil
	case errors.Is(err, git.ErrNoChange):
		pick.State = state.PickNeedless
		return nil
	case err != nil:
		return err
	}
	if err := p.save(ctx, picks); err != nil {
		return err
	}
	return p.outbox.Create(ctx, pick.HeadBranch, pick.Commit)
}

// withdraw closes the pull request of a cancelled pick, unless a person opened it. Its branch stays.
func (p *pass) withdraw(ctx context.Context, _ *state.Picks, pick *state.Pick) error {
	if pick.PR == 0 {
		if err := p.findPull(ctx, pick); err != nil {
			return err
		}
		pick.State = state.PickCancelling
	}
	if pick.PR != 0 {
		bot, err := p.app.Bot(ctx)
		if err != nil {
			return err
		}
		pr, err := p.repo.Pull(ctx, pick.PR)
		if err != nil {
			return err
		}
		if pr.State == queue.PullMerged || pr.State == queue.PullOpen && !pr.Author.Is(bot) {
			pick.Attach(pr.Number, pr.URL, pr.State)
			return nil
		}
		if err := p.outbox.Close(ctx, pick.PR); err != nil {
			return err
		}
	}
	pick.State = state.PickCancelled
	return nil
}
