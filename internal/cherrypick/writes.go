package cherrypick

import (
	"context"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// writer makes every change that picks make on GitHub, and only while the lane is still ours.
type writer struct {
	lease  *store.Lease
	repo   *github.Repo
	mirror *git.Mirror
}

func (w writer) createBranch(ctx context.Context, branch queue.Branch, commit queue.SHA) error {
	if err := w.lease.Err(); err != nil {
		return err
	}
	return w.mirror.Create(ctx, branch, commit)
}

func (w writer) openPull(ctx context.Context, head, base queue.Branch, title, body string) (queue.PullRequest, error) {
	if err := w.lease.Err(); err != nil {
		return queue.PullRequest{}, err
	}
	return w.repo.OpenPull(ctx, head, base, title, body)
}

func (w writer) closePull(ctx context.Context, n queue.Number) error {
	if err := w.lease.Err(); err != nil {
		return err
	}
	return w.repo.Close(ctx, n)
}

func (w writer) postComment(ctx context.Context, n queue.Number, text string) (queue.CommentID, error) {
	if err := w.lease.Err(); err != nil {
		return 0, err
	}
	return w.repo.Comment(ctx, n, text)
}

func (w writer) editComment(ctx context.Context, id queue.CommentID, text string) error {
	if err := w.lease.Err(); err != nil {
		return err
	}
	return w.repo.EditComment(ctx, id, text)
}
