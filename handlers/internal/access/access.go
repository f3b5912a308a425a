// Package access finds out who is asking, and what GitHub lets them see and do.
package access

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/handlers/internal/problem"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	askedAtOnce = 8
	// listPatience is how long a list of repositories waits to hear of those that it asks about at once.
	listPatience = shortPatience + time.Second
)

var (
	errBadToken = problem.New(http.StatusUnauthorized, "GitHub rejects the token: it is wrong, expired or revoked. Sign in again, or use another token.")
	errNoAnswer = problem.New(http.StatusBadGateway, "GitHub did not answer when asked who you are and what you may see. Try again in a moment.")
	errNoRights = problem.New(http.StatusBadGateway, "Nothing was changed, since GitHub did not answer when asked to confirm your rights. Try again once it does.")
)

// Guard decides who may see which repository. It is safe for concurrent use.
type Guard struct {
	store    *store.Store
	github   *github.App
	settings config.Server
	roles    *lru.Cache[roleKey, knownRole]
}

// New returns a Guard that believes GitHub's answers for a resync period, and at most a minute.
func New(db *store.Store, app *github.App, settings config.Server) *Guard {
	roles, _ := lru.New[roleKey, knownRole](rolesKept) // only a size below 1 fails
	return &Guard{store: db, github: app, settings: settings, roles: roles}
}

// Viewer is whoever made a request. The zero Viewer is the public.
type Viewer struct {
	// Login and CSRF are set for a browser that has signed in.
	Login queue.Login
	CSRF  string

	token   string
	session store.SessionID
}

// SignedIn reports whether the viewer is known by a cookie.
func (v Viewer) SignedIn() bool { return v.session != "" }

// Identify reads a request's token or else its cookie. It does not call GitHub.
func (g *Guard) Identify(r *http.Request) (Viewer, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Any other scheme is meant for a proxy in front of us.
	if strings.EqualFold(scheme, "Bearer") || strings.EqualFold(scheme, "token") {
		return Viewer{token: strings.TrimSpace(token)}, nil
	}
	return g.resume(r)
}

// Grant is a viewer's access to a served repository.
type Grant struct {
	Viewer
	Repository queue.Repository
	// Role is queue.RoleNone for the public, and where GitHub could not be asked about a public repository.
	Role queue.Role
	// LastConfirmed is set while GitHub does not answer, and is when it last gave the role.
	LastConfirmed time.Time
}

// Admit finds a repository by its name or else a former one, or returns [problem.NoRepository].
func (g *Guard) Admit(ctx context.Context, v Viewer, owner queue.Login, name string) (Grant, error) {
	served, err := g.store.ServedRepositories(ctx)
	if err != nil {
		return Grant{}, err
	}
	wanted := queue.Repository{Owner: owner, Name: name, Private: true}
	named := func(fullName string) bool { return strings.EqualFold(fullName, wanted.FullName()) }
	i := slices.IndexFunc(served, func(r *state.Repository) bool { return named(r.FullName()) })
	if i < 0 {
		i = slices.IndexFunc(served, func(r *state.Repository) bool { return slices.ContainsFunc(r.FormerNames, named) })
	}
	if i >= 0 {
		return g.admit(ctx, v, served[i].Repository)
	}
	// Asking GitHub all the same makes an unknown name take as long as a private one, and fail alike.
	if _, err := g.admit(ctx, v, wanted); err != nil {
		return Grant{}, err
	}
	return Grant{}, problem.NoRepository
}

func (g *Guard) admit(ctx context.Context, v Viewer, repo queue.Repository) (Grant, error) {
	known, err := g.role(ctx, v, repo)
	switch {
	case errors.Is(err, errBadToken) && v.SignedIn():
		// They have revoked the App, and are the public again.
		if err := g.store.EndSession(ctx, v.session); err != nil {
			return Grant{}, err
		}
		return g.admit(ctx, Viewer{}, repo)
	case errors.Is(err, errBadToken), err != nil && repo.Private:
		return Grant{}, err
	case repo.Private && known.role < queue.RoleRead:
		return Grant{}, problem.NoRepository
	}
	grant := Grant{Viewer: v, Repository: repo, Role: known.role}
	if known.unconfirmed() {
		grant.LastConfirmed = known.answered
	}
	return grant, nil
}

// Listing is the repositories that a viewer may see, by name.
type Listing struct {
	Repositories []queue.Repository
	// Unsure says that GitHub did not answer about some, so they are here only if it lately did.
	Unsure bool
}

// Visible lists the first served repositories that a viewer may see: at least limit of them, if
// there are so many.
func (g *Guard) Visible(ctx context.Context, v Viewer, limit int) (list Listing, err error) {
	served, err := g.store.ServedRepositories(ctx)
	if err != nil {
		return Listing{}, err
	}
	ctx, stopAsking := context.WithCancel(ctx)
	defer stopAsking()
	for some := range slices.Chunk(served, askedAtOnce) {
		if len(list.Repositories) >= limit {
			break
		}
		grants, errs := g.admitEach(ctx, v, some)
		var private, unanswered int
		for i, repo := range some {
			switch err := errs[i]; {
			case err == nil:
				list.Repositories = append(list.Repositories, repo.Repository)
			case !errors.Is(err, problem.NoRepository) && !errors.Is(err, errNoAnswer):
				return Listing{}, err
			}
			if repo.Private {
				private++
			}
			if errors.Is(errs[i], errNoAnswer) || !grants[i].LastConfirmed.IsZero() {
				unanswered++
			}
		}
		list.Unsure = list.Unsure || unanswered > 0
		if unanswered > 0 && unanswered == private {
			stopAsking() // GitHub is down, and waiting as long for each of the rest would hang the page
		}
	}
	return list, nil
}

// admitEach asks about the private ones among some repositories, all at once.
func (g *Guard) admitEach(ctx context.Context, v Viewer, repos []*state.Repository) ([]Grant, []error) {
	ctx, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	grants, errs := make([]Grant, len(repos)), make([]error, len(repos))
	var asking sync.WaitGroup
	for i, repo := range repos {
		if repo.Private {
			asking.Go(func() { grants[i], errs[i] = g.admit(ctx, v, repo.Repository) })
		}
	}
	asking.Wait()
	return grants, errs
}

// Still reports whether a viewer who was admitted to these repositories would be again.
func (g *Guard) Still(ctx context.Context, v Viewer, repos ...queue.Repository) bool {
	private := slices.DeleteFunc(slices.Clone(repos), func(r queue.Repository) bool { return !r.Private })
	if len(private) > 0 && v.SignedIn() {
		if sealed, err := g.store.Session(ctx, v.session); err != nil || sealed == nil {
			return false
		}
	}
	return !slices.ContainsFunc(private, func(r queue.Repository) bool {
		_, err := g.admit(ctx, v, r)
		return err != nil
	})
}

// Person asks GitHub afresh who the viewer is and what role they have, as an action needs.
func (g *Guard) Person(ctx context.Context, grant Grant) (queue.Login, queue.Role, error) {
	if grant.token == "" {
		return "", queue.RoleNone, problem.New(http.StatusUnauthorized, "This needs to know who you are. Sign in, or send a GitHub token as `Authorization: Bearer`.")
	}
	asking, cancel := context.WithTimeout(ctx, longPatience)
	defer cancel()
	user := g.github.User(grant.token)
	login, err := user.Login(asking)
	if refusedWith(err, http.StatusUnauthorized) && grant.SignedIn() {
		return "", queue.RoleNone, cmp.Or(g.store.EndSession(ctx, grant.session), error(ErrSessionEnded))
	}
	if refusedWith(err, http.StatusForbidden) {
		return "", queue.RoleNone, problem.New(http.StatusForbidden, "The token is not a person's, and an action is recorded under a person's name. Use a personal access token.")
	}
	if err != nil {
		return "", queue.RoleNone, explainInaction(err)
	}
	role, err := user.Role(asking, grant.Repository)
	return login, role, explainInaction(err)
}

// explainInaction is explain for someone who asked for an action, and must know that it was not stored.
func explainInaction(err error) error {
	if err = explain(err); errors.Is(err, errNoAnswer) {
		return errNoRights
	}
	return err
}

func refusedWith(err error, status int) bool {
	refused, ok := errors.AsType[*github.RefusedError](err)
	return ok && refused.Status == status
}

// explain words GitHub's failure to answer. The error itself stays out, as it may name a repository.
func explain(err error) error {
	limit, limited := errors.AsType[*github.RateLimitError](err)
	switch {
	case err == nil:
		return nil
	case refusedWith(err, http.StatusUnauthorized):
		return errBadToken
	case limited:
		return problem.New(http.StatusTooManyRequests, "Your rate limit on GitHub is spent, so it cannot say what you may see. Try again after %s.", limit.Until.UTC().Format("15:04 UTC"))
	default:
		return errNoAnswer
	}
}
