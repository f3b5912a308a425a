package cherrypick

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// maxReplayed is the most commits that are picked one by one, and the most that GitHub shows.
const maxReplayed = 250

// builder makes the commits that repeat or undo what a source landed.
type builder struct {
	mirror *git.Mirror
	source state.PickSource
	onto   queue.SHA
	stamp  git.Stamp
}

// pick gives a commit that makes exactly the source's change. It is a copy of each of the source's
// commits if those add up to that change, and else one commit: a merge among them may have
// resolved a conflict. It may return a [*git.ConflictError] or [git.ErrNoChange].
func (b builder) pick(ctx context.Context) (queue.SHA, error) {
	landed := b.source.Landed
	// To undo the way back is to go forward.
	whole, err := b.mirror.Revert(ctx, b.onto, landed.After, landed.Before, "The whole change", b.stamp)
	if isConflict(err) {
		// A change conflicts with later edits to its own lines.
		if there, err := b.mirror.IsAncestor(ctx, landed.After, b.onto); err != nil {
			return "", err
		} else if there {
			return "", git.ErrNoChange
		}
	}
	if err != nil {
		return "", err
	}
	commits, err := b.mirror.Range(ctx, landed.Before, landed.After)
	if err != nil {
		return "", err
	}
	commits = slices.DeleteFunc(commits, func(c git.Commit) bool { return len(c.Parents) > 1 })
	if len(commits) > maxReplayed {
		return b.squash(ctx, whole, commits)
	}
	replayed, err := b.replay(ctx, commits)
	if isConflict(err) {
		return b.squash(ctx, whole, commits)
	} else if err != nil {
		return "", err
	}
	if differing, err := b.mirror.Diff(ctx, replayed, whole); err != nil {
		return "", err
	} else if len(differing) > 0 {
		return b.squash(ctx, whole, commits)
	}
	return replayed, nil
}

func isConflict(err error) bool {
	_, is := errors.AsType[*git.ConflictError](err)
	return is
}

// replay leaves out the commits that change nothing.
func (b builder) replay(ctx context.Context, commits []git.Commit) (queue.SHA, error) {
	tip := b.onto
	for _, c := range commits {
		next, err := b.mirror.Pick(ctx, tip, c.SHA, 0, message.PickCommit(c.Message, c.SHA), b.stamp)
		if err == nil {
			tip = next
		} else if !errors.Is(err, git.ErrNoChange) {
			return "", err
		}
	}
	return tip, nil
}

// squash gives whole's tree in a commit by the first of the commits' authors, which credits the others.
func (b builder) squash(ctx context.Context, whole queue.SHA, commits []git.Commit) (queue.SHA, error) {
	change := git.Addition{Head: whole, Method: config.MethodSquash}
	var replaced queue.Message
	for _, c := range commits {
		change.Author = cmp.Or(change.Author, c.Author)
		replaced.Commits = append(replaced.Commits, queue.Commit{Author: c.Author, Message: c.Message})
	}
	subject := fmt.Sprintf("%s (%s)", b.source.Title, b.source.Number)
	change.Message = message.PickCommit(subject+"\n\n"+replaced.Trailers(), b.source.Landed.After)
	steps, err := b.mirror.Build(ctx, b.onto, []git.Addition{change}, b.stamp)
	if err != nil {
		return "", err
	}
	return steps[0].Commit, nil
}

// revert gives one commit that undoes the source. It may return a [*git.ConflictError] or [git.ErrNoChange].
func (b builder) revert(ctx context.Context, reason string) (queue.SHA, error) {
	landed := b.source.Landed
	return b.mirror.Revert(ctx, b.onto, landed.Before, landed.After, message.RevertCommit(b.source, reason), b.stamp)
}
