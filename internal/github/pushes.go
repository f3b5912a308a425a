package github

import (
	"context"
	"net/url"
	"strings"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

type pushJSON struct {
	Actor  account   `json:"actor"`
	Before queue.SHA `json:"before"`
	After  queue.SHA `json:"after"`
}

// Pushes lists the last hundred moves of a branch, newest first, with who made each. An Enterprise
// Server that keeps no such record gives none.
func (r *Repo) Pushes(ctx context.Context, branch queue.Branch) ([]state.Push, error) {
	page, err := get[[]pushJSON](ctx, r.client, r.path("/activity?ref=%s&per_page=%d", url.QueryEscape("refs/heads/"+string(branch)), pageSize))
	return convert(page, func(p pushJSON) state.Push {
		return state.Push{By: p.Actor.Login, Before: commitOrNone(p.Before), After: commitOrNone(p.After)}
	}), ignoreNotFound(err)
}

// commitOrNone gives "" for the zeros that stand for a branch that does not exist.
func commitOrNone(sha queue.SHA) queue.SHA {
	if strings.Trim(string(sha), "0") == "" {
		return ""
	}
	return sha
}
