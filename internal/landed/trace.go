// Package landed reads from a branch's history which commits a pull request landed as, for when
// our own record is missing or inexact.
package landed

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// rebaseSpan is the longest that GitHub takes over the commits of one rebase.
const rebaseSpan = time.Minute

// ErrUntraceable means that history does not tell a pull request's change from what came before.
var ErrUntraceable = errors.New("its commits reached the base with no merge, squash or rebase of their own, " +
	"so nothing shows where the change begins; do this one by hand")

// Trace narrows what is known of a landing to the pull request's own change. Of one that was merged
// outside the queue, only GitHub's merge commit is known. Of one that we merged through the API,
// Before is the tip that we last saw, and someone may have pushed between that and the merge.
func Trace(ctx context.Context, mirror *git.Mirror, head queue.SHA, known state.Landed) (state.Landed, error) {
	if known.After == "" {
		return state.Landed{}, ErrUntraceable
	}
	last, err := mirror.Commit(ctx, known.After)
	if err != nil {
		return state.Landed{}, err
	}
	if known.Method != "" && len(last.Parents) == 2 {
		return asMerge(last), nil
	}
	if known.Method != "" {
		if exact, err := isExact(ctx, mirror, head, known.Before, last); err != nil || exact {
			return known, err
		}
	}
	own, err := mirror.Range(ctx, last.SHA, head)
	if err != nil {
		return state.Landed{}, err
	}
	if len(own) == 0 {
		return mergeOf(ctx, mirror, head, last.SHA)
	}
	return copiesOf(ctx, mirror, own, last, func(sha queue.SHA) bool { return sha == known.Before })
}

// isExact reports whether nothing but head's change lies between before and last.
func isExact(ctx context.Context, mirror *git.Mirror, head, before queue.SHA, last git.Commit) (bool, error) {
	if slices.Contains(last.Parents, before) {
		return true, nil
	}
	return mergesTo(ctx, mirror, before, head, last.Tree)
}

// mergesTo reports whether merging head into base gives this tree.
func mergesTo(ctx context.Context, mirror *git.Mirror, base, head, tree queue.SHA) (bool, error) {
	merged, err := mirror.MergeTree(ctx, base, head)
	if _, conflict := errors.AsType[*git.ConflictError](err); conflict {
		return false, nil
	}
	return merged == tree, err
}

// mergeOf finds the commit that merged head. When several merges are pushed at once, GitHub may
// name a later one.
func mergeOf(ctx context.Context, mirror *git.Mirror, head, named queue.SHA) (state.Landed, error) {
	since, err := mirror.Range(ctx, head, named)
	if err != nil {
		return state.Landed{}, err
	}
	i := slices.IndexFunc(since, func(c git.Commit) bool { return merges(c, head) })
	if i < 0 {
		return state.Landed{}, ErrUntraceable
	}
	return asMerge(since[i]), nil
}

func asMerge(c git.Commit) state.Landed {
	return state.Landed{Method: config.MethodMerge, Before: c.Parents[0], After: c.SHA}
}

func merges(c git.Commit, head queue.SHA) bool { return len(c.Parents) == 2 && c.Parents[1] == head }

// copiesOf takes a landing for a rebase as far back from last as the branch holds copies of its own
// commits, and else for a squash. A rebase leaves out the commits that change nothing, which an
// earlier one may have copied, so it also stops at a commit that is known to be earlier.
func copiesOf(ctx context.Context, mirror *git.Mirror, own []git.Commit, last git.Commit, earlier func(queue.SHA) bool) (state.Landed, error) {
	if len(last.Parents) != 1 {
		return state.Landed{}, ErrUntraceable
	}
	landed := state.Landed{Method: config.MethodSquash, Before: last.Parents[0], After: last.SHA}
	at := last
	for _, original := range slices.Backward(own) {
		if len(at.Parents) != 1 || !isCopy(at, original) || last.Committed.Sub(at.Committed) > rebaseSpan {
			continue
		}
		landed.Method, landed.Before = config.MethodRebase, at.Parents[0]
		if earlier(landed.Before) {
			break
		}
		var err error
		if at, err = mirror.Commit(ctx, landed.Before); err != nil {
			return state.Landed{}, err
		}
	}
	return landed, nil
}

// isCopy allows for our own rebases, which defuse messages.
func isCopy(c, original git.Commit) bool {
	said := func(c git.Commit) string { return strings.TrimSpace(queue.Defuse(c.Message)) }
	return c.Author == original.Author && c.Authored.Equal(original.Authored) && said(c) == said(original)
}
