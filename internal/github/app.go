package github

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"

	"github.com/submit-queue/submit-queue/queue"
)

// Options says which App to act as, and where.
type Options struct {
	// URL is GitHub's address in a browser, such as https://github.com.
	URL        string
	AppID      queue.AppID
	PrivateKey []byte // PEM
	// ReadOnly makes every write fail with [ErrReadOnly].
	ReadOnly bool
	// WritesPerMinute paces each installation's calls. Zero leaves it to GitHub to object.
	WritesPerMinute int
	// Observe, if set, is told of every request. It is called concurrently.
	Observe func(Call)
}

// App is the GitHub App. It is safe for concurrent use.
type App struct {
	id     queue.AppID
	host   *host
	client *client
	// anonymous calls with no token, to see what anyone sees.
	anonymous *client
	bot       atomic.Pointer[queue.Login]
	email     atomic.Pointer[string] // the bot's

	// alone holds the *tokens that open a single repository.
	alone sync.Map

	mu            sync.Mutex
	installations map[InstallationID]*client
	// shown holds whether GitHub last showed each installation's public repositories without a token.
	shown map[InstallationID]bool
}

// NewApp checks the options. It makes no call.
func NewApp(opts Options) (*App, error) {
	h, err := newHost(opts.URL)
	if err != nil {
		return nil, err
	}
	h.readOnly, h.observe, h.writesPerMinute = opts.ReadOnly, opts.Observe, opts.WritesPerMinute
	t := h.newTransport()
	signed, err := ghinstallation.NewAppsTransport(t, int64(opts.AppID), opts.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("the private key must be the .pem file from the App's settings page: %w", err)
	}
	answers, anonymous := newCache(), h.user("").client
	anonymous.cache = answers
	return &App{
		id:            opts.AppID,
		host:          h,
		client:        newClient(t, signed, answers),
		anonymous:     anonymous,
		installations: map[InstallationID]*client{},
		shown:         map[InstallationID]bool{},
	}, nil
}

// ID is the App's id.
func (a *App) ID() queue.AppID { return a.id }

// installation returns the one client that holds an installation's token and rate limits.
func (a *App) installation(id InstallationID) *client {
	a.mu.Lock()
	defer a.mu.Unlock()
	c, ok := a.installations[id]
	if !ok {
		t := a.host.newTransport()
		t.installation = id
		t.tokens = newTokens(a.client, id)
		if a.host.writesPerMinute > 0 {
			t.pace = &pace{perMinute: a.host.writesPerMinute}
		}
		c = newClient(t, t, a.client.cache)
		a.installations[id] = c
	}
	return c
}

// Access is the level of a permission.
type Access string

// The levels that the App asks for.
const (
	AccessRead  Access = "read"
	AccessWrite Access = "write"
)

// Permissions gives the access for each of GitHub's permissions, such as "contents".
type Permissions map[string]Access

// Allow reports whether the permission is held at that level or above.
func (p Permissions) Allow(name string, need Access) bool {
	return p[name] != "" && (need == AccessRead || p[name] != AccessRead)
}

// Identity is how the App is registered.
type Identity struct {
	ID          queue.AppID
	Slug        string
	Bot         queue.Login // the account that its comments and labels come from
	Owner       queue.Login // empty if an enterprise owns it
	Enterprise  string      // that enterprise's slug
	URL         string      // its public page
	Permissions Permissions
	Events      []string
}

// Identity reads the App's registration, which also proves its credentials.
func (a *App) Identity(ctx context.Context) (Identity, error) {
	app, err := get[struct {
		ID    queue.AppID `json:"id"`
		Slug  string      `json:"slug"`
		Owner struct {
			Login queue.Login `json:"login"`
			Slug  string      `json:"slug"`
		} `json:"owner"`
		URL         string      `json:"html_url"`
		Permissions Permissions `json:"permissions"`
		Events      []string    `json:"events"`
	}](ctx, a.client, "app")
	if err != nil {
		return Identity{}, err
	}
	bot := queue.Login(app.Slug + botSuffix)
	a.bot.Store(&bot)
	return Identity{
		ID: app.ID, Slug: app.Slug, Bot: bot, Owner: app.Owner.Login, Enterprise: app.Owner.Slug, URL: app.URL,
		Permissions: app.Permissions, Events: app.Events,
	}, nil
}

const botSuffix = "[bot]"

// Bot is the login of the App's own account. It calls GitHub only if Identity never has.
func (a *App) Bot(ctx context.Context) (queue.Login, error) {
	if bot := a.bot.Load(); bot != nil {
		return *bot, nil
	}
	identity, err := a.Identity(ctx)
	return identity.Bot, err
}

// Installation is the App on one account.
type Installation struct {
	ID           InstallationID
	Account      queue.Login
	Organization bool // whether Account is one
	Suspended    bool
	Permissions  Permissions // those that the account has accepted
	URL          string      // its settings page
}

type installationJSON struct {
	ID          InstallationID `json:"id"`
	Account     account        `json:"account"`
	SuspendedAt time.Time      `json:"suspended_at"`
	Permissions Permissions    `json:"permissions"`
	URL         string         `json:"html_url"`
}

func (i installationJSON) installation() Installation {
	return Installation{
		ID: i.ID, Account: i.Account.Login, Organization: i.Account.Type == "Organization",
		Suspended: !i.SuspendedAt.IsZero(), Permissions: i.Permissions, URL: i.URL,
	}
}

// Installations lists the App's installations, suspended ones included.
func (a *App) Installations(ctx context.Context) ([]Installation, error) {
	all, err := list[installationJSON](ctx, a.client, "app/installations")
	return convert(all, installationJSON.installation), err
}

// Repositories lists what an installation covers. Those that need a token to be seen are private.
// If it cannot tell which those are, it returns them all as private, along with the error.
func (a *App) Repositories(ctx context.Context, id InstallationID) ([]Repository, error) {
	all, err := a.Profiles(ctx, id)
	if err != nil {
		return nil, err
	}
	repositories := convert(all, func(p Profile) Repository { return p.Repository })
	err = a.markPrivate(ctx, id, repositories)
	return repositories, err
}

// FindInstallation returns the installation that covers a repository, or [ErrNotFound].
func (a *App) FindInstallation(ctx context.Context, owner queue.Login, name string) (Installation, error) {
	found, err := get[installationJSON](ctx, a.client, repoPath(owner, name)+"/installation")
	return found.installation(), err
}

// FindRepository looks a repository up by its present name. It returns [ErrNotFound] if the App
// is not installed there.
func (a *App) FindRepository(ctx context.Context, owner queue.Login, name string) (Repository, error) {
	installation, err := a.FindInstallation(ctx, owner, name)
	if err != nil {
		return Repository{}, err
	}
	found, err := get[repositoryJSON](ctx, a.installation(installation.ID), repoPath(owner, name))
	return found.repository(installation.ID), err
}
