package cherrypick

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

var errUntraceable = errors.New("its commits reached the base with no merge, squash or rebase of their own, " +
	"so nothing shows where the change begins; do this one by hand")

// trace works out how a pull request landed that was merged outside the queue, given what GitHub
// calls its merge commit. After an error it returns what it was given.
func trace(ctx context.Context, mirror *git.Mirror, head, after queue.SHA) (state.Landed, error) {
	given := state.Landed{After: after}
	if after == "" {
		return given, errUntraceable
	}
	own, err := mirror.Range(ctx, after, head)
	if err != nil {
		return given, err
	}
	if len(own) == 0 {
		// When several merges are pushed at once, GitHub may name a later one.
		since, err := mirror.Range(ctx, head, after)
		if err != nil {
			return given, err
		}
		i := slices.IndexFunc(since, func(c git.Commit) bool { return len(c.Parents) == 2 && c.Parents[1] == head })
		if i < 0 {
			return given, errUntraceable
		}
		return state.Landed{Method: config.MethodMerge, Before: since[i].Parents[0], After: since[i].SHA}, nil
	}

	last, err := mirror.Commit(ctx, after)
	if err != nil {
		return given, err
	}
	if len(last.Parents) != 1 {
		return given, errUntraceable
	}
	// It was a rebase for as far back as the base holds copies of its commits, and else a squash.
	// A rebase leaves out those that change nothing, which an earlier rebase may have copied.
	landed := state.Landed{Method: config.MethodSquash, Before: last.Parents[0], After: after}
	at := last
	for _, original := range slices.Backward(own) {
		if len(at.Parents) != 1 || !isCopy(at, original) || last.Committed.Sub(at.Committed) > rebaseSpan {
			continue
		}
		landed.Method, landed.Before = config.MethodRebase, at.Parents[0]
		if at, err = mirror.Commit(ctx, landed.Before); err != nil {
			return given, err
		}
	}
	return landed, nil
}

// isCopy allows for our own rebases, which defuse messages.
func isCopy(c, original git.Commit) bool {
	said := func(c git.Commit) string { return strings.TrimSpace(queue.Defuse(c.Message)) }
	return c.Author == original.Author && c.Authored.Equal(original.Authored) && said(c) == said(original)
}
