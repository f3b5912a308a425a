package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// markPrivate marks an installation's public repositories as private unless GitHub shows them
// without a token. An Enterprise Server in private mode calls them public all the same.
//
// What hides one of them hides all, and calls without a token have a small budget, so it asks
// about one. If GitHub does not answer, its last answer stands. If there has been none, they
// are marked, and the error says why.
func (a *App) markPrivate(ctx context.Context, id InstallationID, repositories []Repository) error {
	public := slices.IndexFunc(repositories, func(r Repository) bool { return !r.Private })
	if a.host.dotCom || public < 0 {
		return nil
	}
	shown, err := a.showsAnyone(ctx, repositories[public])

	a.mu.Lock()
	defer a.mu.Unlock()
	if err == nil {
		a.shown[id] = shown
	}
	shown, known := a.shown[id]
	for i := range repositories {
		repositories[i].Private = repositories[i].Private || !shown
	}
	if !known {
		return fmt.Errorf("ask whether GitHub shows %s without a token: %w", repositories[public].FullName(), err)
	}
	return nil
}

// showsAnyone reports whether GitHub shows a repository to a caller with no token.
func (a *App) showsAnyone(ctx context.Context, r Repository) (bool, error) {
	found, err := get[struct {
		ID RepoID `json:"id"`
	}](ctx, a.anonymous, repoPath(r.Owner, r.Name))
	// A proxy in front of GitHub may answer with its sign-in page, or send the caller there.
	_, page := errors.AsType[*json.SyntaxError](err)
	if page || errors.Is(err, ErrMoved) || hidden(err) || refusal(err, http.StatusUnauthorized) != nil {
		return false, nil //nolint:nilerr // each of these is the answer
	}
	return found.ID == r.ID, err
}

// Visibility says who can install an App and sign in through it.
type Visibility int

// The visibilities.
const (
	VisibilityUnknown Visibility = iota // GitHub tells nothing without a token
	VisibilityPrivate                   // its owner, and the members of an owning organization
	VisibilityPublic                    // anyone
)

// Visibility finds out whether the App is public. Its registration does not say, but only a
// public App is shown without a token.
func (a *App) Visibility(ctx context.Context, slug string) Visibility {
	switch _, err := get[appRef](ctx, a.anonymous, "apps/"+segment(slug)); {
	case err == nil:
		return VisibilityPublic
	case errors.Is(err, ErrNotFound):
		return VisibilityPrivate
	}
	return VisibilityUnknown
}
