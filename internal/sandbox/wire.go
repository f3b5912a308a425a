package sandbox

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

type sha = odb.SHA

// A view renders the world in GitHub's JSON, with links that start at base.
type view struct {
	*Sandbox
	base string
}

func (s *Sandbox) view() view { return view{s, s.url} }

func (v view) api(r *repository) string { return v.base + apiPrefix + "/repos/" + r.fullName() }
func (v view) web(r *repository) string { return v.base + "/" + r.fullName() }

// escapePath escapes a file, branch or label name for a URL, keeping its slashes.
func escapePath(name string) string { return (&url.URL{Path: name}).EscapedPath() }

// stamp is a time that is null in JSON when zero.
type stamp struct{ time.Time }

func (s stamp) MarshalJSON() ([]byte, error) {
	if s.IsZero() {
		return []byte("null"), nil
	}
	return s.UTC().AppendFormat(nil, `"`+time.RFC3339+`"`), nil
}

// text is a string that is null in JSON when empty.
type text string

func (t text) MarshalJSON() ([]byte, error) {
	if t == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(t))
}

// null is a field that the sandbox never fills.
type null = *struct{}

type nodeJSON struct {
	ID     int64  `json:"id"`
	NodeID string `json:"node_id"`
}

func node(kind string, id int64) nodeJSON { return nodeJSON{id, nodeID(kind, id)} }

func nodeID(kind string, id int64) string {
	return kind + "_" + base64.RawURLEncoding.EncodeToString(strconv.AppendInt(nil, id, 10))
}

type hrefJSON struct {
	Href string `json:"href"`
}

type userJSON struct {
	Login string `json:"login"`
	nodeJSON
	Type              accountKind `json:"type"`
	SiteAdmin         bool        `json:"site_admin"`
	GravatarID        string      `json:"gravatar_id"`
	AvatarURL         string      `json:"avatar_url"`
	URL               string      `json:"url"`
	HTMLURL           string      `json:"html_url"`
	FollowersURL      string      `json:"followers_url"`
	FollowingURL      string      `json:"following_url"`
	GistsURL          string      `json:"gists_url"`
	StarredURL        string      `json:"starred_url"`
	SubscriptionsURL  string      `json:"subscriptions_url"`
	OrganizationsURL  string      `json:"organizations_url"`
	ReposURL          string      `json:"repos_url"`
	EventsURL         string      `json:"events_url"`
	ReceivedEventsURL string      `json:"received_events_url"`
}

func (v view) user(a *account) *userJSON {
	if a == nil {
		return nil
	}
	login := url.PathEscape(a.login)
	u := v.base + apiPrefix + "/users/" + login
	return &userJSON{
		a.login, node("U", a.id), a.kind, false, "", v.base + "/avatars/" + login, u, v.base + "/" + login,
		u + "/followers", u + "/following{/other_user}", u + "/gists{/gist_id}", u + "/starred{/owner}{/repo}",
		u + "/subscriptions", u + "/orgs", u + "/repos", u + "/events{/privacy}", u + "/received_events",
	}
}

type profileJSON struct {
	*userJSON
	Name        string `json:"name"`
	Company     null   `json:"company"`
	Blog        string `json:"blog"`
	Location    null   `json:"location"`
	Email       null   `json:"email"`
	Hireable    null   `json:"hireable"`
	Bio         null   `json:"bio"`
	PublicRepos int    `json:"public_repos"`
	PublicGists int    `json:"public_gists"`
	Followers   int    `json:"followers"`
	Following   int    `json:"following"`
	CreatedAt   stamp  `json:"created_at"`
	UpdatedAt   stamp  `json:"updated_at"`
}

func (v view) profile(a *account) profileJSON {
	public := filter(v.repos, func(r *repository) bool { return r.owner == a && !r.private })
	return profileJSON{userJSON: v.user(a), Name: a.login, PublicRepos: len(public), CreatedAt: a.created, UpdatedAt: a.created}
}

type organizationJSON struct {
	Login string `json:"login"`
	nodeJSON
	URL              string `json:"url"`
	ReposURL         string `json:"repos_url"`
	EventsURL        string `json:"events_url"`
	HooksURL         string `json:"hooks_url"`
	IssuesURL        string `json:"issues_url"`
	MembersURL       string `json:"members_url"`
	PublicMembersURL string `json:"public_members_url"`
	AvatarURL        string `json:"avatar_url"`
	Description      null   `json:"description"`
}

func (v view) organizationJSON(a *account) *organizationJSON {
	if a.kind != kindOrganization {
		return nil
	}
	u := v.base + apiPrefix + "/orgs/" + a.login
	return &organizationJSON{
		a.login, node("O", a.id), u, u + "/repos", u + "/events", u + "/hooks", u + "/issues",
		u + "/members{/member}", u + "/public_members{/member}", v.base + "/avatars/" + a.login, nil,
	}
}

type appJSON struct {
	nodeJSON
	Slug               string      `json:"slug"`
	Name               string      `json:"name"`
	ClientID           string      `json:"client_id"`
	Owner              *userJSON   `json:"owner"`
	Description        string      `json:"description"`
	ExternalURL        string      `json:"external_url"`
	HTMLURL            string      `json:"html_url"`
	CreatedAt          stamp       `json:"created_at"`
	UpdatedAt          stamp       `json:"updated_at"`
	Permissions        Permissions `json:"permissions"`
	Events             []string    `json:"events,omitzero"`
	InstallationsCount *int        `json:"installations_count,omitempty"`
}

func (v view) appJSON(a *app) *appJSON {
	if a == nil {
		return nil
	}
	home := v.base + "/apps/" + a.slug
	return &appJSON{node("A", a.id), a.slug, a.name, a.clientID, v.user(a.owner), "", home, home, a.created, a.created, a.permissions, listedEvents(a.events), nil}
}

// targetJSON is an installation's account. Its description demands the fields of both a user and an enterprise.
type targetJSON struct {
	*userJSON
	Name      string `json:"name"`
	Slug      string `json:"slug"`
	CreatedAt stamp  `json:"created_at"`
	UpdatedAt stamp  `json:"updated_at"`
}

type installationJSON struct {
	ID              int64       `json:"id"`
	AppID           int64       `json:"app_id"`
	AppSlug         string      `json:"app_slug"`
	Account         targetJSON  `json:"account"`
	TargetID        int64       `json:"target_id"`
	TargetType      accountKind `json:"target_type"`
	Selection       string      `json:"repository_selection"`
	AccessTokensURL string      `json:"access_tokens_url"`
	RepositoriesURL string      `json:"repositories_url"`
	HTMLURL         string      `json:"html_url"`
	Permissions     Permissions `json:"permissions"`
	Events          []string    `json:"events"`
	CreatedAt       stamp       `json:"created_at"`
	UpdatedAt       stamp       `json:"updated_at"`
	SuspendedAt     stamp       `json:"suspended_at"`
	SuspendedBy     *userJSON   `json:"suspended_by"`
	SingleFileName  null        `json:"single_file_name"`
}

func (v view) installationJSON(i *installation) *installationJSON {
	out := &installationJSON{
		ID: i.id, AppID: i.app.id, AppSlug: i.app.slug, Account: targetJSON{v.user(i.account), i.account.login, i.account.login, i.account.created, i.account.created}, TargetID: i.account.id, TargetType: i.account.kind,
		Selection: i.selection(), Permissions: i.permissions, Events: listedEvents(i.events),
		AccessTokensURL: fmt.Sprintf("%s%s/app/installations/%d/access_tokens", v.base, apiPrefix, i.id),
		RepositoriesURL: v.base + apiPrefix + "/installation/repositories",
		HTMLURL:         fmt.Sprintf("%s/settings/installations/%d", v.base, i.id),
		CreatedAt:       i.created, UpdatedAt: i.created, SuspendedAt: i.suspended,
	}
	if !i.suspended.IsZero() {
		out.SuspendedBy = v.user(v.account("admin"))
	}
	return out
}
