package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

type repository struct {
	id                       int64
	owner                    *account
	name, description        string
	defaultBranch            string
	topics                   []string
	private, archived        bool
	created, updated, pushed stamp
	settings                 mergeSettings
	parent                   *repository
	forks                    []*repository
	collaborators            map[*account]Role // these override the organization's roles

	dir      string
	git      *odb.Store // shared with forks, as on GitHub
	refs     map[string]sha
	activity []refActivity

	issues     []*issue // by number, from 1
	openIssues int
	labels     []*label
	milestones []*milestone
	comments   map[int64]*comment
	statuses   map[sha][]*status
	suites     map[sha][]*suite
	checkRuns  map[int64]*checkRun
	runs       []*Run
	protection map[string]*protection // by branch
	rulesets   []*ruleset
}

type mergeSettings struct {
	AllowMergeCommit    bool `json:"allow_merge_commit"`
	AllowSquashMerge    bool `json:"allow_squash_merge"`
	AllowRebaseMerge    bool `json:"allow_rebase_merge"`
	AllowAutoMerge      bool `json:"allow_auto_merge"`
	DeleteBranchOnMerge bool `json:"delete_branch_on_merge"`
	// The default messages are only stored.
	SquashTitle   string `json:"squash_merge_commit_title,omitempty"`
	SquashMessage string `json:"squash_merge_commit_message,omitempty"`
	MergeTitle    string `json:"merge_commit_title,omitempty"`
	MergeMessage  string `json:"merge_commit_message,omitempty"`
}

func (r *repository) fullName() string { return r.owner.login + "/" + r.name }

// grantedRole is the role that a user was given, whether or not the repository is public.
func (r *repository) grantedRole(a *account) Role {
	if a == r.owner {
		return RoleAdmin
	}
	if role, ok := r.collaborators[a]; ok {
		return role
	}
	return r.owner.members[a]
}

func (r *repository) roleOf(a *account) Role {
	if r.private {
		return r.grantedRole(a)
	}
	return max(r.grantedRole(a), RoleRead)
}

// association is deliberately no guide to permission: members are private, so they show as contributors.
func (r *repository) association(a *account) string {
	switch {
	case a == r.owner:
		return "OWNER"
	case r.collaborators[a] > RoleNone:
		return "COLLABORATOR"
	case r.owner.members[a] > RoleNone:
		return "CONTRIBUTOR"
	}
	return "NONE"
}

func (s *Sandbox) repository(fullName string) *repository {
	return s.reposByName[strings.ToLower(fullName)]
}

const gitConfig = `[core]
	bare = true
	repositoryformatversion = 0
	fsync = none
	compression = 1
[gc]
	auto = 0
[pack]
	threads = 1
[uploadpack]
	allowFilter = true
	allowAnySHA1InWant = true
`

var validRepoName = regexp.MustCompile(`^[\w.-]{1,100}$`)

func (s *Sandbox) checkRepoName(owner *account, name string) error {
	if !validRepoName.MatchString(name) || strings.Trim(name, ".") == "" || strings.HasSuffix(name, ".git") {
		return invalid("Repository", "name", "invalid")
	}
	if r := s.repository(owner.login + "/" + name); r != nil && r.owner == owner && strings.EqualFold(r.name, name) {
		return invalidBecause("Repository", "name already exists on this account")
	}
	return nil
}

func (s *Sandbox) addRepository(owner *account, name string, parent *repository) (*repository, error) {
	if err := s.checkRepoName(owner, name); err != nil {
		return nil, err
	}
	now := s.now()
	r := &repository{
		id: 1_093_000_001 + int64(len(s.repos)), owner: owner, name: name, parent: parent, created: now, updated: now, pushed: now,
		settings:      mergeSettings{AllowMergeCommit: true, AllowSquashMerge: true, AllowRebaseMerge: true},
		collaborators: map[*account]Role{}, refs: map[string]sha{}, comments: map[int64]*comment{},
		statuses: map[sha][]*status{}, suites: map[sha][]*suite{}, checkRuns: map[int64]*checkRun{}, protection: map[string]*protection{},
	}
	r.dir = filepath.Join(s.reposAt, fmt.Sprint(r.id, ".git"))
	objects := filepath.Join(r.dir, "objects")
	err := errors.Join(os.MkdirAll(filepath.Join(r.dir, "refs"), 0o755), odb.WriteFile(filepath.Join(r.dir, "config"), []byte(gitConfig)))
	if parent == nil {
		r.git = odb.Open(r.dir)
		err = errors.Join(err, os.Mkdir(objects, 0o755), r.setDefaultBranch("main"))
	} else {
		r.git, r.private = parent.git, parent.private
		err = errors.Join(err, os.Symlink(filepath.Join(parent.dir, "objects"), objects), r.setDefaultBranch(parent.defaultBranch))
		for _, branch := range parent.branches() {
			err = errors.Join(err, r.writeRef(heads+branch, parent.refs[heads+branch]))
		}
		parent.forks = append(parent.forks, r)
	}
	if err != nil {
		return nil, fmt.Errorf("create repository %s: %w", r.fullName(), err)
	}
	s.repos = append(s.repos, r)
	s.reposByName[strings.ToLower(r.fullName())] = r
	return r, nil
}

func (r *repository) setDefaultBranch(branch string) error {
	r.defaultBranch = branch
	return odb.WriteFile(filepath.Join(r.dir, "HEAD"), []byte("ref: "+heads+branch+"\n"))
}

// ownerFor returns the account in which the caller wants a new repository: an organization, or their own.
func (c *call) ownerFor(login string) (*account, error) {
	if c.who.account == nil {
		return nil, errUnauthenticated
	}
	if c.who.installation != nil {
		return nil, errIntegration
	}
	owner, err := found(c.account(cmp.Or(login, c.who.account.login)))
	if err == nil && owner != c.who.account && owner.members[c.who.account] < RoleWrite {
		err = refuse(http.StatusForbidden, "You need admin access to the organization before adding a repository to it.")
	}
	return owner, err
}

func (c *call) createRepo() (any, error) {
	in := struct {
		Name, Description, Visibility string
		Private                       bool
		AutoInit                      bool `json:"auto_init"`
		mergeSettings
	}{mergeSettings: mergeSettings{AllowMergeCommit: true, AllowSquashMerge: true, AllowRebaseMerge: true}}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	owner, err := c.ownerFor(c.vars["login"])
	if err != nil {
		return nil, err
	}
	r, err := c.addRepository(owner, in.Name, nil)
	if err != nil {
		return nil, err
	}
	r.description, r.private, r.settings = in.Description, in.Private || in.Visibility == "private", in.mergeSettings
	c.announceArrival(r)
	c.emit(r, "repository", c.who.account, &event{Action: "created"})
	if in.AutoInit {
		_, err = c.commitChange(r, c.who, Change{Message: "Initial commit", Files: map[string]string{"README.md": "# " + r.name + "\n"}, Signed: true})
	}
	return c.fullRepoJSON(r), err
}

func (c *call) announceArrival(r *repository) {
	for _, i := range c.installations {
		if i.covers(r) {
			c.emitSelection(i, c.who.account, []*repository{r}, nil)
		}
	}
}

func (c *call) createFork() (any, error) {
	var in struct{ Organization, Name string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	owner, err := c.ownerFor(in.Organization)
	if err != nil {
		return nil, err
	}
	fork := find(c.repo.forks, func(r *repository) bool { return r.owner == owner })
	if fork == nil {
		if fork, err = c.addRepository(owner, cmp.Or(in.Name, c.repo.name), c.repo); err != nil {
			return nil, err
		}
		c.announceArrival(fork)
	}
	return c.fullRepoJSON(fork), nil
}

func (c *call) getRepo() (any, error) { return c.fullRepoJSON(c.repo), nil }

func (c *call) listRepos() (any, error) {
	owner, err := found(c.account(c.vars["login"]))
	if err != nil {
		return nil, err
	}
	return each(page(c, filter(c.repos, func(r *repository) bool { return r.owner == owner && c.who.sees(r) })), c.repoJSON), nil
}

func (c *call) updateRepo() (any, error) {
	r := c.repo
	in := struct {
		Name, Description, Visibility string
		Private, Archived             bool
		DefaultBranch                 string `json:"default_branch"`
		mergeSettings
	}{r.name, r.description, "", r.private, r.archived, r.defaultBranch, r.settings}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if in.Visibility != "" {
		in.Private = in.Visibility != "public"
	}
	if !in.AllowMergeCommit && !in.AllowSquashMerge && !in.AllowRebaseMerge {
		return nil, invalidBecause("Repository", "Sorry, you need to allow at least one merge strategy.")
	}
	if in.DefaultBranch != r.defaultBranch && r.tip(in.DefaultBranch) == nil {
		return nil, invalid("Repository", "default_branch", "invalid")
	}
	if err := c.checkRepoName(r.owner, in.Name); err != nil && !strings.EqualFold(in.Name, r.name) {
		return nil, err
	}
	announce := func(action string, changes *changesJSON) {
		c.emit(r, "repository", c.who.account, &event{Action: action, Changes: changes})
	}
	r.description, r.settings, r.updated = in.Description, in.mergeSettings, c.now()
	if former := r.name; in.Name != former {
		r.name = in.Name
		c.reposByName[strings.ToLower(r.fullName())] = r
		announce("renamed", &changesJSON{Repository: &renameJSON{was[string]{former}}})
	}
	if former := r.defaultBranch; in.DefaultBranch != former {
		if err := r.setDefaultBranch(in.DefaultBranch); err != nil {
			return nil, err
		}
		announce("edited", &changesJSON{DefaultBranch: &was[string]{former}})
	}
	if in.Private != r.private {
		r.private = in.Private
		announce(map[bool]string{true: "privatized", false: "publicized"}[r.private], nil)
	}
	if in.Archived != r.archived {
		r.archived = in.Archived
		announce(map[bool]string{true: "archived", false: "unarchived"}[r.archived], nil)
	}
	return c.fullRepoJSON(r), nil
}

func (c *call) transferRepo() (any, error) {
	in := struct {
		NewOwner string `json:"new_owner"`
		NewName  string `json:"new_name"`
	}{NewName: c.repo.name}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	r, from, to := c.repo, c.repo.owner, c.account(in.NewOwner)
	if to == nil || to.kind == kindBot {
		return nil, invalid("Repository", "new_owner", "invalid")
	}
	if err := c.checkRepoName(to, in.NewName); err != nil {
		return nil, err
	}
	for _, i := range c.installations {
		if i.covers(r) {
			c.emitSelection(i, c.who.account, nil, []*repository{r})
		}
	}
	// Everyone keeps their access, so that a story can go on under the new name.
	for member := range from.members {
		r.collaborators[member] = r.grantedRole(member)
	}
	r.owner, r.name, r.updated = to, in.NewName, c.now()
	c.reposByName[strings.ToLower(r.fullName())] = r
	former := ownerJSON{Organization: c.organizationJSON(from)}
	if former.Organization == nil {
		former.User = c.user(from)
	}
	c.announceArrival(r)
	c.emit(r, "repository", c.who.account, &event{Action: "transferred", Changes: &changesJSON{Owner: &was[ownerJSON]{former}}})
	return c.repoJSON(r), nil
}

type collaboratorJSON struct {
	*userJSON
	Permissions *rightsJSON `json:"permissions"`
	RoleName    string      `json:"role_name"`
}

func (c *call) collaboratorJSON(a *account) collaboratorJSON {
	role := c.repo.roleOf(a)
	return collaboratorJSON{c.user(a), rights(role), role.String()}
}

func (c *call) listCollaborators() (any, error) {
	return each(page(c, filter(c.allAccounts(), func(a *account) bool { return a.kind == kindUser && c.repo.grantedRole(a) > RoleNone })), c.collaboratorJSON), nil
}

func (c *call) checkCollaborator() (any, error) {
	if c.repo.grantedRole(c.account(c.vars["login"])) == RoleNone {
		return nil, errNotFound
	}
	return nil, nil
}

func (c *call) getPermission() (any, error) {
	a := c.account(c.vars["login"])
	if a == nil || a.kind == kindOrganization {
		return nil, refuse(http.StatusNotFound, "%s is not a user", c.vars["login"])
	}
	role := c.repo.roleOf(a)
	if a.kind == kindBot {
		role = RoleNone
	}
	coarse := cmp.Or(map[Role]Role{RoleTriage: RoleRead, RoleMaintain: RoleWrite}[role], role)
	return struct {
		Permission string           `json:"permission"`
		RoleName   string           `json:"role_name"`
		User       collaboratorJSON `json:"user"`
	}{coarse.String(), role.String(), collaboratorJSON{c.user(a), rights(role), role.String()}}, nil
}

// setCollaborator gives or removes a role at once, with no invitation.
func (c *call) setCollaborator() (any, error) {
	in := struct{ Permission string }{"push"}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	a, err := found(c.account(c.vars["login"]))
	if err != nil {
		return nil, err
	}
	role, ok := map[string]Role{
		"pull": RoleRead, "read": RoleRead, "triage": RoleTriage, "push": RoleWrite, "write": RoleWrite, "maintain": RoleMaintain, "admin": RoleAdmin,
	}[in.Permission]
	if !ok {
		return nil, invalid("Repository", "permission", "invalid")
	}
	if c.r.Method == http.MethodDelete {
		role = RoleNone
	}
	c.repo.collaborators[a] = role
	return nil, nil
}
