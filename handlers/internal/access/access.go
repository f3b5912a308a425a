// Package access finds out who is asking, and what GitHub lets them see and do.
package access

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/handlers/internal/problem"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// maxRoleAge bounds how long access outlives its removal on GitHub.
	maxRoleAge  = time.Minute
	rolesKept   = 20_000
	askedAtOnce = 8
	// A public repository is shown without GitHub's answer, so it waits less for one.
	publicPatience  = 2 * time.Second
	privatePatience = 15 * time.Second
)

var errBadToken = problem.New(http.StatusUnauthorized, "GitHub rejects the token: it is wrong, expired or revoked. Sign in again, or use another token.")

// Guard decides who may see which repository. It is safe for concurrent use.
type Guard struct {
	store    *store.Store
	github   *github.App
	settings config.Server
	roles    *lru.Cache[roleKey, knownRole]
}

type roleKey struct {
	token [sha256.Size]byte
	repo  queue.RepoID
	name  string
}

type knownRole struct {
	role queue.Role
	at   time.Time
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
}

// Admit finds a repository by name, or returns [problem.NoRepository].
func (g *Guard) Admit(ctx context.Context, v Viewer, owner queue.Login, name string) (Grant, error) {
	served, err := g.store.ServedRepositories(ctx)
	if err != nil {
		return Grant{}, err
	}
	i := slices.IndexFunc(served, func(r *queue.Repository) bool { return r.Owner.Is(owner) && strings.EqualFold(r.Name, name) })
	if i >= 0 {
		return g.admit(ctx, v, *served[i])
	}
	// Asking GitHub all the same makes an unknown name take as long as a private one, and fail alike.
	if _, err := g.admit(ctx, v, queue.Repository{Owner: owner, Name: name, Private: true}); err != nil {
		return Grant{}, err
	}
	return Grant{}, problem.NoRepository
}

func (g *Guard) admit(ctx context.Context, v Viewer, repo queue.Repository) (Grant, error) {
	role, err := g.role(ctx, v, repo)
	switch {
	case errors.Is(err, errBadToken) && v.SignedIn():
		// They have revoked the App, and are the public again.
		if err := g.store.EndSession(ctx, v.session); err != nil {
			return Grant{}, err
		}
		return g.admit(ctx, Viewer{}, repo)
	case errors.Is(err, errBadToken), err != nil && repo.Private:
		return Grant{}, err
	case repo.Private && role < queue.RoleRead:
		return Grant{}, problem.NoRepository
	}
	return Grant{Viewer: v, Repository: repo, Role: role}, nil
}

// Visible returns the first served repositories that a viewer may see, by name: at least limit
// of them, if there are so many.
func (g *Guard) Visible(ctx context.Context, v Viewer, limit int) ([]queue.Repository, error) {
	served, err := g.store.ServedRepositories(ctx)
	if err != nil {
		return nil, err
	}
	var visible []queue.Repository
	for some := range slices.Chunk(served, askedAtOnce) {
		if len(visible) >= limit {
			break
		}
		var asking errgroup.Group
		hidden := make([]bool, len(some))
		for i, repo := range some {
			if repo.Private {
				asking.Go(func() error {
					_, err := g.admit(ctx, v, *repo)
					if hidden[i] = err != nil; errors.Is(err, problem.NoRepository) {
						return nil
					}
					return err
				})
			}
		}
		if err := asking.Wait(); err != nil {
			return nil, err
		}
		for i, repo := range some {
			if !hidden[i] {
				visible = append(visible, *repo)
			}
		}
	}
	return visible, nil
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
	ctx, cancel := context.WithTimeout(ctx, privatePatience)
	defer cancel()
	user := g.github.User(grant.token)
	login, err := user.Login(ctx)
	if refusedWith(err, http.StatusForbidden) {
		return "", queue.RoleNone, problem.New(http.StatusForbidden, "The token is not a person's, and an action is recorded under a person's name. Use a personal access token.")
	}
	if err != nil {
		return "", queue.RoleNone, explain(err)
	}
	role, err := user.Role(ctx, grant.Repository)
	return login, role, explain(err)
}

func (g *Guard) role(ctx context.Context, v Viewer, repo queue.Repository) (queue.Role, error) {
	if v.token == "" {
		return queue.RoleNone, nil
	}
	key := roleKey{sha256.Sum256([]byte(v.token)), repo.ID, strings.ToLower(repo.FullName())}
	if known, ok := g.roles.Get(key); ok && time.Since(known.at) < min(g.settings.Resync, maxRoleAge) {
		return known.role, nil
	}
	patience := publicPatience
	if repo.Private {
		patience = privatePatience
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	role, err := g.github.User(v.token).Role(ctx, repo)
	if err != nil && !errors.Is(err, github.ErrMoved) {
		return queue.RoleNone, explain(err)
	}
	g.roles.Add(key, knownRole{role, time.Now()})
	return role, nil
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
		return problem.New(http.StatusBadGateway, "GitHub did not answer when asked who you are and what you may see. Try again in a moment.")
	}
}
