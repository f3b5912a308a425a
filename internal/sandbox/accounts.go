package sandbox

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

type accountKind string

const (
	kindUser         accountKind = "User"
	kindOrganization accountKind = "Organization"
	kindBot          accountKind = "Bot"
)

type account struct {
	id      int64
	login   string
	kind    accountKind
	created stamp
	members map[*account]Role // of an organization: the role that each has in all its repositories
	app     *app              // of a bot
}

// email gives an account's noreply address. A bot's has its id and the server's own name.
func (s *Sandbox) email(a *account) string {
	if a.kind != kindBot {
		return a.login + "@users.noreply.github.com"
	}
	web, _ := url.Parse(s.url) // we made it ourselves
	return fmt.Sprintf("%d+%s@users.noreply.%s", a.id, a.login, web.Hostname())
}

// Role is what a user may do in a repository. Each includes those before it.
type Role int

// The roles.
const (
	RoleNone Role = iota
	RoleRead
	RoleTriage
	RoleWrite
	RoleMaintain
	RoleAdmin
)

func (r Role) String() string {
	return [...]string{"none", "read", "triage", "write", "maintain", "admin"}[r]
}

// Permissions are an App's, from a name such as "contents" to "read" or "write".
type Permissions map[string]string

func (p Permissions) allow(name string, write bool) bool {
	return p[name] == "write" || p[name] == "read" && !write
}

// DefaultPermissions returns the permissions that the App starts with.
func DefaultPermissions() Permissions {
	return Permissions{
		"actions": "write", "administration": "read", "checks": "write", "contents": "write", "issues": "write",
		"members": "read", "metadata": "read", "pull_requests": "write", "statuses": "write", "workflows": "write",
	}
}

// DefaultEvents returns the events that the App starts subscribed to.
func DefaultEvents() []string {
	return []string{
		"branch_protection_configuration", "branch_protection_rule", "check_run", "check_suite", "installation_target",
		"issue_comment", "issues", "member", "pull_request", "pull_request_review", "pull_request_review_comment",
		"pull_request_review_thread", "push", "repository", "repository_ruleset", "status", "workflow_run",
	}
}

type app struct {
	id                             int64
	name, slug                     string
	owner, bot                     *account
	created                        stamp
	secret, clientID, clientSecret string
	webhook, setupURL              string
	callbackURLs                   []string // none allows any loopback URL
	permissions                    Permissions
	events                         []string
	public                         bool
	enterprise                     string // the slug of the one that owns it, if any
	attempts                       []*attempt
}

type installation struct {
	id          int64
	app         *app
	account     *account
	created     stamp
	suspended   stamp
	permissions Permissions
	events      []string
	selected    []*repository // nil selects all
}

func (i *installation) covers(repo *repository) bool {
	return repo.owner == i.account && (i.selected == nil || slices.Contains(i.selected, repo))
}

func (i *installation) selection() string {
	if i.selected == nil {
		return "all"
	}
	return "selected"
}

func (s *Sandbox) addAccount(login string, kind accountKind) *account {
	a := &account{id: 183_000_001 + int64(len(s.accounts)), login: login, kind: kind, created: s.now(), members: map[*account]Role{}}
	s.accounts[strings.ToLower(login)] = a
	return a
}

func (s *Sandbox) account(login string) *account { return s.accounts[strings.ToLower(login)] }

func (s *Sandbox) allAccounts() []*account {
	return slices.SortedFunc(maps.Values(s.accounts), func(a, b *account) int { return cmp.Compare(a.id, b.id) })
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

func slugOf(name string) string {
	return strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(name), "-"), "-")
}

func (s *Sandbox) addApp(id int64, name string, owner *account) *app {
	a := &app{
		id: id, name: name, slug: slugOf(name), owner: owner, created: s.now(),
		secret: rand.Text(), clientID: "Iv23li" + rand.Text()[:14], clientSecret: rand.Text(),
		permissions: Permissions{"metadata": "read"},
	}
	a.bot = s.addAccount(a.slug+"[bot]", kindBot)
	a.bot.app = a
	s.apps = append(s.apps, a)
	return a
}

func (s *Sandbox) addInstallation(a *app, on *account) *installation {
	i := &installation{id: s.nextID(), app: a, account: on, created: s.now(), permissions: maps.Clone(a.permissions), events: a.events}
	s.installations = append(s.installations, i)
	return i
}

func (s *Sandbox) installationOn(a *app, on *account) *installation {
	return find(s.installations, func(i *installation) bool { return i.app == a && i.account == on })
}

func (c *call) getViewer() (any, error) {
	switch {
	case c.who.account == nil:
		return nil, errUnauthenticated
	case c.who.installation != nil:
		return nil, errIntegration
	}
	return c.profile(c.who.account), nil
}

func (c *call) getUser() (any, error) {
	a := c.account(c.vars["login"])
	if a == nil {
		return nil, errNotFound
	}
	return c.profile(a), nil
}

// checkMember keeps an organization's members private, from an App without that permission too.
func (c *call) checkMember() (any, error) {
	org := c.account(c.vars["login"])
	if org == nil || org.kind != kindOrganization {
		return nil, errNotFound
	}
	may := org.members[c.who.account] > RoleNone
	if i := c.who.installation; i != nil {
		may = i.account == org && i.permissions.allow("members", false)
	}
	if !may || org.members[c.account(c.vars["member"])] == RoleNone {
		return nil, errNotFound
	}
	return nil, nil
}

func (c *call) getApp() (any, error) {
	out := c.appJSON(c.who.app)
	out.InstallationsCount = new(len(c.ownInstallations()))
	if a := c.who.app; a.enterprise != "" {
		page := c.base + "/enterprises/" + a.enterprise
		return struct {
			*appJSON
			Owner enterpriseJSON `json:"owner"`
		}{out, enterpriseJSON{node("E", 1), a.enterprise, a.enterprise, page, page + ".png", a.created, a.created}}, nil
	}
	return out, nil
}

// enterpriseJSON has no login, unlike every other owner.
type enterpriseJSON struct {
	nodeJSON
	Slug      string `json:"slug"`
	Name      string `json:"name"`
	HTMLURL   string `json:"html_url"`
	AvatarURL string `json:"avatar_url"`
	CreatedAt stamp  `json:"created_at"`
	UpdatedAt stamp  `json:"updated_at"`
}

// openTo reports whether someone can see the App and sign in through it.
func (a *app) openTo(who *account) bool {
	return a.public || a.owner == who || a.owner.members[who] > RoleNone
}

// listedEvents leaves out of a subscription the events that concern no one installation, as GitHub does.
func listedEvents(events []string) []string {
	return orEmpty(filter(events, func(name string) bool {
		return !slices.Contains([]string{"installation_target", "meta", "security_advisory"}, name)
	}))
}

// getAppBySlug hides a private App from all but itself and its owner's people.
func (c *call) getAppBySlug() (any, error) {
	a, err := found(find(c.apps, func(a *app) bool {
		return (a == c.who.app || a.openTo(c.who.account)) && a.slug == c.vars["slug"]
	}))
	if err != nil {
		return nil, err
	}
	return c.appJSON(a), nil
}

func (c *call) ownInstallations() []*installation {
	return filter(c.installations, func(i *installation) bool { return i.app == c.who.app })
}

func (c *call) listInstallations() (any, error) {
	return each(page(c, c.ownInstallations()), c.installationJSON), nil
}

// ownInstallation finds the App's installation by id, by account or by repository.
func (c *call) ownInstallation() (*installation, error) {
	return found(find(c.ownInstallations(), func(i *installation) bool {
		return i.id == c.number("id") || i.account == c.account(c.vars["login"]) || c.repo != nil && i.covers(c.repo)
	}))
}

func (c *call) getInstallation() (any, error) {
	i, err := c.ownInstallation()
	if err != nil {
		return nil, err
	}
	return c.installationJSON(i), nil
}

type repositoriesJSON struct {
	TotalCount   int         `json:"total_count"`
	Repositories []*repoJSON `json:"repositories"`
	Selection    string      `json:"repository_selection"`
}

func (c *call) listInstallationRepos() (any, error) {
	if c.who.installation == nil {
		return nil, refuse(http.StatusForbidden, "You must authenticate with an installation access token in order to list repositories for an installation.")
	}
	repos := filter(c.repos, c.who.covers)
	return repositoriesJSON{len(repos), each(page(c, repos), c.repoJSON), c.who.installation.selection()}, nil
}
