package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// MergeRequest says how to merge a pull request. An empty Title is left to the repository's settings,
// an empty Message stays empty, and a rebase uses neither.
type MergeRequest struct {
	Head    queue.SHA     `json:"sha"` // required; nothing pins the base
	Method  config.Method `json:"merge_method,omitempty"`
	Title   string        `json:"commit_title,omitempty"`
	Message string        `json:"commit_message"`
	// Failures counts the attempts at this merge that have failed, each followed by a pause.
	Failures int `json:"-"`
}

// mergeableDoubts is how often GitHub's word that a pull request is not mergeable is doubted. It
// comes from a cache, which lags for some seconds behind a move of the base.
const mergeableDoubts = 3

// Merge merges a pull request through the API and returns the base's new tip. If the call fails
// but that head turns out to be merged, as after a lost answer, it succeeds all the same. It never
// sends a merge twice, since the caller must decide anew each time whether to merge.
//
// It returns [ErrHeadMoved] after a push, and a [*RefusedError] with its Kind set when trying
// again will not help.
func (r *Repo) Merge(ctx context.Context, n queue.Number, request MergeRequest) (queue.SHA, error) {
	if request.Head == "" {
		return "", errors.New("a merge must name the head that was tested")
	}
	var merged struct {
		SHA queue.SHA `json:"sha"`
	}
	_, err := r.client.do(ctx, repeatNever, http.MethodPut, r.path("/pulls/%d/merge", n), request, &merged)
	if _, waits := WaitOf(err); err == nil || waits || errors.Is(err, ErrReadOnly) {
		return merged.SHA, err
	}
	pull, readErr := get[pullJSON](ctx, r.client, r.path("/pulls/%d", n))
	if now := pull.pull(); readErr == nil && now.MergeCommit != "" && now.Head == request.Head {
		return now.MergeCommit, nil
	}
	refused, ok := errors.AsType[*RefusedError](err)
	if !ok {
		return "", err
	}
	undecided := pull.State != queue.PullClosed && (pull.Mergeable == nil || request.Failures < mergeableDoubts)
	return "", classifyMerge(*refused, undecided)
}

// classifyMerge reads a refusal's message, since GitHub uses the same statuses for all of them.
// Undecided says that GitHub may still be working out whether the pull request can merge.
func classifyMerge(refused RefusedError, undecided bool) error {
	says := func(phrases ...string) bool { return mentions(refused.Message, phrases...) }
	switch {
	case says("head branch was modified"):
		return ErrHeadMoved
	case says("base branch was modified", "merge already in progress", "head branch is out of date"),
		says("is not mergeable") && undecided,
		// Our own check succeeded only a moment ago, and any other may just have been restarted.
		says("status check") && says("in progress", "queued", "pending"):
		return fmt.Errorf("GitHub is not ready to merge: %s", refused.Message)
	case says("up to date", "up-to-date"):
		refused.Kind = RefusalBehind
	case says("merge queue", "are not allowed", "is not allowed", "must not contain merge commits", "not authorized to push",
		"protected ref", "locked branch", "branch is locked", "read-only", lacksPermission,
		"missing successful active", // a required deployment, which classic protection does not list
		// The checks were green a moment ago, so this is how "up to date" is often worded,
		// or else the branch requires a check that we were not told of.
		" expected"):
		refused.Kind = RefusalSetup
	default:
		refused.Kind = RefusalPull
	}
	return &refused
}
