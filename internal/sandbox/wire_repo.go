package sandbox

import "strings"

type repoJSON struct {
	nodeJSON
	Name             string           `json:"name"`
	FullName         string           `json:"full_name"`
	DefaultBranch    string           `json:"default_branch"`
	Visibility       string           `json:"visibility"`
	Owner            *userJSON        `json:"owner"`
	Description      text             `json:"description"`
	Private          bool             `json:"private"`
	Fork             bool             `json:"fork"`
	Archived         bool             `json:"archived"`
	Disabled         bool             `json:"disabled"`
	IsTemplate       bool             `json:"is_template"`
	HasIssues        bool             `json:"has_issues"`
	HasProjects      bool             `json:"has_projects"`
	HasWiki          bool             `json:"has_wiki"`
	HasPages         bool             `json:"has_pages"`
	HasDownloads     bool             `json:"has_downloads"`
	HasDiscussions   bool             `json:"has_discussions"`
	AllowForking     bool             `json:"allow_forking"`
	Forks            int              `json:"forks"`
	ForksCount       int              `json:"forks_count"`
	OpenIssues       int              `json:"open_issues"`
	OpenIssuesCount  int              `json:"open_issues_count"`
	Size             int              `json:"size"`
	StargazersCount  int              `json:"stargazers_count"`
	Watchers         int              `json:"watchers"`
	WatchersCount    int              `json:"watchers_count"`
	Homepage         null             `json:"homepage"`
	Language         null             `json:"language"`
	License          null             `json:"license"`
	MirrorURL        null             `json:"mirror_url"`
	Topics           []string         `json:"topics"`
	CreatedAt        stamp            `json:"created_at"`
	UpdatedAt        stamp            `json:"updated_at"`
	PushedAt         stamp            `json:"pushed_at"`
	CustomProperties customProperties `json:"custom_properties"`
	URL              string           `json:"url"`
	HTMLURL          string           `json:"html_url"`
	CloneURL         string           `json:"clone_url"`
	GitURL           string           `json:"git_url"`
	SSHURL           string           `json:"ssh_url"`
	SVNURL           string           `json:"svn_url"`
	repoLinks
}

// customProperties has a multi-select value, which breaks clients that expect only strings.
type customProperties struct {
	Team      string   `json:"team"`
	Platforms []string `json:"platforms"`
}

type repoLinks struct {
	Archive       string `json:"archive_url"`
	Assignees     string `json:"assignees_url"`
	Blobs         string `json:"blobs_url"`
	Branches      string `json:"branches_url"`
	Collaborators string `json:"collaborators_url"`
	Comments      string `json:"comments_url"`
	Commits       string `json:"commits_url"`
	Compare       string `json:"compare_url"`
	Contents      string `json:"contents_url"`
	Contributors  string `json:"contributors_url"`
	Deployments   string `json:"deployments_url"`
	Downloads     string `json:"downloads_url"`
	Events        string `json:"events_url"`
	Forks         string `json:"forks_url"`
	GitCommits    string `json:"git_commits_url"`
	GitRefs       string `json:"git_refs_url"`
	GitTags       string `json:"git_tags_url"`
	Hooks         string `json:"hooks_url"`
	IssueComment  string `json:"issue_comment_url"`
	IssueEvents   string `json:"issue_events_url"`
	Issues        string `json:"issues_url"`
	Keys          string `json:"keys_url"`
	Labels        string `json:"labels_url"`
	Languages     string `json:"languages_url"`
	Merges        string `json:"merges_url"`
	Milestones    string `json:"milestones_url"`
	Notifications string `json:"notifications_url"`
	Pulls         string `json:"pulls_url"`
	Releases      string `json:"releases_url"`
	Stargazers    string `json:"stargazers_url"`
	Statuses      string `json:"statuses_url"`
	Subscribers   string `json:"subscribers_url"`
	Subscription  string `json:"subscription_url"`
	Tags          string `json:"tags_url"`
	Teams         string `json:"teams_url"`
	Trees         string `json:"trees_url"`
}

func newRepoLinks(u string) repoLinks {
	return repoLinks{
		Archive:       u + "/{archive_format}{/ref}",
		Assignees:     u + "/assignees{/user}",
		Blobs:         u + "/git/blobs{/sha}",
		Branches:      u + "/branches{/branch}",
		Collaborators: u + "/collaborators{/collaborator}",
		Comments:      u + "/comments{/number}",
		Commits:       u + "/commits{/sha}",
		Compare:       u + "/compare/{base}...{head}",
		Contents:      u + "/contents/{+path}",
		Contributors:  u + "/contributors",
		Deployments:   u + "/deployments",
		Downloads:     u + "/downloads",
		Events:        u + "/events",
		Forks:         u + "/forks",
		GitCommits:    u + "/git/commits{/sha}",
		GitRefs:       u + "/git/refs{/sha}",
		GitTags:       u + "/git/tags{/sha}",
		Hooks:         u + "/hooks",
		IssueComment:  u + "/issues/comments{/number}",
		IssueEvents:   u + "/issues/events{/number}",
		Issues:        u + "/issues{/number}",
		Keys:          u + "/keys{/key_id}",
		Labels:        u + "/labels{/name}",
		Languages:     u + "/languages",
		Merges:        u + "/merges",
		Milestones:    u + "/milestones{/number}",
		Notifications: u + "/notifications{?since,all,participating}",
		Pulls:         u + "/pulls{/number}",
		Releases:      u + "/releases{/id}",
		Stargazers:    u + "/stargazers",
		Statuses:      u + "/statuses/{sha}",
		Subscribers:   u + "/subscribers",
		Subscription:  u + "/subscription",
		Tags:          u + "/tags",
		Teams:         u + "/teams",
		Trees:         u + "/git/trees{/sha}",
	}
}

func (v view) repoJSON(r *repository) *repoJSON {
	visibility, host := "public", strings.TrimPrefix(v.base, "http://")
	if r.private {
		visibility = "private"
	}
	return &repoJSON{
		nodeJSON: node("R", r.id), Name: r.name, FullName: r.fullName(), DefaultBranch: r.defaultBranch, Visibility: visibility,
		Owner: v.user(r.owner), Description: text(r.description), Private: r.private, Fork: r.parent != nil, Archived: r.archived,
		HasIssues: true, AllowForking: true, Forks: len(r.forks), ForksCount: len(r.forks), OpenIssues: r.openIssues, OpenIssuesCount: r.openIssues,
		Topics: append([]string{}, r.topics...), CreatedAt: r.created, UpdatedAt: r.updated, PushedAt: r.pushed,
		CustomProperties: customProperties{"platform", []string{"linux", "macos"}},
		URL:              v.api(r), HTMLURL: v.web(r), CloneURL: v.web(r) + ".git", SVNURL: v.web(r),
		GitURL: "git://" + host + "/" + r.fullName() + ".git", SSHURL: "ssh://git@" + host + "/" + r.fullName() + ".git",
		repoLinks: newRepoLinks(v.api(r)),
	}
}

// fullRepoJSON is a repository that was asked for by itself. Lists and deliveries lack its merge settings.
type fullRepoJSON struct {
	*repoJSON
	mergeSettings
	Permissions      *rightsJSON `json:"permissions,omitempty"`
	Parent           *repoJSON   `json:"parent,omitempty"`
	NetworkCount     int         `json:"network_count"`
	SubscribersCount int         `json:"subscribers_count"`
}

func (c *call) fullRepoJSON(r *repository) fullRepoJSON {
	out := fullRepoJSON{repoJSON: c.repoJSON(r), mergeSettings: r.settings, NetworkCount: len(r.forks)}
	if c.who.installation != nil {
		out.Permissions = rights(RoleNone) // whatever the App may do
	} else if c.who.account != nil {
		out.Permissions = rights(r.roleOf(c.who.account))
	}
	if r.parent != nil {
		out.Parent = c.repoJSON(r.parent)
	}
	return out
}

type rightsJSON struct {
	Pull     bool `json:"pull"`
	Triage   bool `json:"triage"`
	Push     bool `json:"push"`
	Maintain bool `json:"maintain"`
	Admin    bool `json:"admin"`
}

func rights(r Role) *rightsJSON {
	return &rightsJSON{r >= RoleRead, r >= RoleTriage, r >= RoleWrite, r >= RoleMaintain, r >= RoleAdmin}
}
