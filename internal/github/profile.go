package github

import (
	"context"
	"fmt"
	"net/http"

	"github.com/submit-queue/submit-queue/queue"
)

// Audience is who can see a repository.
type Audience int

// The audiences, from the narrowest.
const (
	AudiencePrivate  Audience = iota
	AudienceInternal          // everyone in the enterprise
	AudiencePublic
)

// Profile is what a repository's administrators have said of it.
type Profile struct {
	Repository
	Audience Audience
	Topics   []string
}

type profileJSON struct {
	repositoryJSON
	Visibility string   `json:"visibility"`
	Topics     []string `json:"topics"`
}

func (p profileJSON) profile(installation InstallationID) Profile {
	audience := AudiencePublic
	if p.Visibility == "internal" {
		audience = AudienceInternal
	} else if p.Private {
		audience = AudiencePrivate
	}
	return Profile{Repository: p.repository(installation), Audience: audience, Topics: p.Topics}
}

// Profile reads the repository that now has a name. It returns [ErrNotFound] if the installation
// cannot see one, and [ErrMoved] if that is a former name.
func (a *App) Profile(ctx context.Context, id InstallationID, owner queue.Login, name string) (Profile, error) {
	found, err := get[profileJSON](ctx, a.installation(id), repoPath(owner, name))
	return found.profile(id), err
}

// Profiles lists what an installation covers.
func (a *App) Profiles(ctx context.Context, id InstallationID) ([]Profile, error) {
	type page struct {
		Repositories []profileJSON `json:"repositories"`
	}
	all, err := listIn(ctx, a.installation(id), "installation/repositories", func(p page) []profileJSON { return p.Repositories })
	return convert(all, func(p profileJSON) Profile { return p.profile(id) }), err
}

// Alone is [App.Repo] with a token for git that opens no other repository. It returns [ErrNotFound]
// if the installation does not cover this one, which a public one's profile does not show.
func (a *App) Alone(ctx context.Context, repository Repository) (*Repo, error) {
	r := a.Repo(repository)
	keeper := newTokens(a.client, repository.Installation)
	keeper.only = []int64{int64(repository.ID)}
	kept, _ := a.alone.LoadOrStore(fmt.Sprint(repository.Installation, "/", repository.ID), keeper)
	r.tokens = kept.(*tokens)
	_, err := r.Token(ctx)
	if refused := refusal(err, http.StatusUnprocessableEntity); refused != nil {
		return nil, fmt.Errorf("%w: %s", ErrNotFound, refused.Message)
	}
	return r, err
}
