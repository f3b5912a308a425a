package sandbox

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// Quirks are things that GitHub does only sometimes, or that nobody has confirmed either way.
type Quirks struct {
	// NeverNoticeMerges leaves a pull request open when a push brings its head into its base.
	NeverNoticeMerges bool
	// MergeOnlyOnDefaultBranch does the same on every base but the default branch.
	MergeOnlyOnDefaultBranch bool
	// StalePullRefs stops updating refs/pull/N/head, so it is missing for new pull requests.
	StalePullRefs bool
	// LaggingHeads keeps pull requests at their old head when their branch moves.
	LaggingHeads bool
	// CompletedChecksStayCompleted ignores an update that would reopen a check run.
	CompletedChecksStayCompleted bool
	// MovedWritesGet301 answers a write under a repository's former name with 301 instead of 307.
	MovedWritesGet301 bool
	// FreePlan refuses to show or set protection and rules in private repositories.
	FreePlan bool
	// PushedMergesSatisfyReviews lets a push of merges of approved pull requests pass a rule that requires pull requests.
	PushedMergesSatisfyReviews bool
	// PrivateMode refuses every API call that has no token, as an Enterprise Server in that mode does.
	PrivateMode bool
	// RepositoryPolicies lists an organization's [RepositoryPolicies] among the rules of every branch.
	RepositoryPolicies bool
	// SilentBypass does not tell an App whether it may bypass a ruleset.
	SilentBypass bool
	// WorkflowCheckTimesOut fails every push to a branch, as when GitHub cannot tell in time whether it changes a workflow.
	WorkflowCheckTimesOut bool
	// Secret, if not empty, is a text that push protection keeps out of every branch.
	Secret string
	// MaxRefsPerPush, if not zero, refuses pushes of more refs.
	MaxRefsPerPush int
	// MaxPerPage, if not zero, shortens pages, so that a few items need several.
	MaxPerPage int
}

func (q Quirks) noticesMerge(p *pull) bool {
	return !q.NeverNoticeMerges && (!q.MergeOnlyOnDefaultBranch || p.baseBranch == p.repo.defaultBranch)
}

// SetQuirks replaces the quirks. Heads and refs that were held back catch up when their quirk ends.
func (s *Sandbox) SetQuirks(q Quirks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.quirks
	s.quirks = q
	for _, repo := range s.repos {
		for _, p := range repo.openPulls() {
			var err error
			if !q.LaggingHeads && p.head != p.headRepo.tip(p.headBranch) {
				err = s.synchronize(p, p.lastPusher)
			} else if before.StalePullRefs && !q.StalePullRefs {
				err = p.writeRef()
			}
			if err != nil {
				panic(err) // the sandbox's folder has gone
			}
		}
	}
}

// Advance moves the clock behind GitHub's timestamps and Date header. JWTs,
// tokens and rate limits stay on the real one. Check runs go stale after 14 days unfinished.
func (s *Sandbox) Advance(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offset += d
	s.markStale()
}

// Now returns the time that the sandbox would stamp on something now.
func (s *Sandbox) Now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.now().Time
}

func must[T any](p *T, kind string, name any) *T {
	if p == nil {
		panic(fmt.Sprintf("sandbox: no %s %v", kind, name))
	}
	return p
}

func (s *Sandbox) mustRepo(name string) *repository {
	return must(s.repository(name), "repository", name)
}

func (s *Sandbox) mustAccount(login string) *account { return must(s.account(login), "account", login) }

func (s *Sandbox) mustInstallation(login string) *installation {
	return must(s.installationOn(s.app, s.mustAccount(login)), "installation on", login)
}

// AddUser adds a user, whose token is the login, with a role in all of acme's
// repositories. For one that exists, it changes the role.
func (s *Sandbox) AddUser(login string, role Role) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.account(login) == nil {
		s.addAccount(login, kindUser)
	}
	s.account("acme").members[s.account(login)] = role
}

// AddOrganization adds an organization with acme's members and no installation.
func (s *Sandbox) AddOrganization(login string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.account(login) == nil {
		s.addAccount(login, kindOrganization).members = maps.Clone(s.account("acme").members)
	}
}

// AddApp installs a public App on acme, such as a CI service or a rival bot. It
// returns its id and a token with the default permissions that does not expire.
func (s *Sandbox) AddApp(name string) (id int64, token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	acme := s.account("acme")
	a := s.addApp(s.app.id+int64(len(s.apps)), name, acme)
	a.permissions, a.public = DefaultPermissions(), true
	token, _ = s.mintToken(principal{account: a.bot, app: a, installation: s.addInstallation(a, acme)}, 365*24*time.Hour)
	return a.id, token
}

// Install installs the App on all of an account, and returns the installation's id.
// Where it is installed already, it only returns the id.
func (s *Sandbox) Install(account string) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.install(s.app, s.mustAccount(account)).id
}

func (s *Sandbox) install(a *app, on *account) *installation {
	i := s.installationOn(a, on)
	if i == nil {
		i = s.addInstallation(a, on)
		s.emitInstallation(i, "created")
	}
	return i
}

// InstallationID returns the id of the App's installation on an account.
func (s *Sandbox) InstallationID(account string) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mustInstallation(account).id
}

// Token mints a token of the App's installation on an account.
func (s *Sandbox) Token(account string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	token, _ := s.mintToken(principal{account: s.app.bot, app: s.app, installation: s.mustInstallation(account)}, time.Hour)
	return token
}

// ExpireTokens ends every token of the App and of its users now, ahead of its time.
func (s *Sandbox) ExpireTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tokens {
		if t.app == s.app {
			t.expires = time.Time{}
		}
	}
}

// Uninstall removes the App from an account.
func (s *Sandbox) Uninstall(account string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.mustInstallation(account)
	s.installations = without(s.installations, i)
	s.emitInstallation(i, "deleted")
}

// Suspend suspends the App's installation on an account.
func (s *Sandbox) Suspend(account string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.mustInstallation(account)
	i.suspended = s.now()
	s.emitInstallation(i, "suspend")
}

// Unsuspend undoes Suspend.
func (s *Sandbox) Unsuspend(account string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.mustInstallation(account)
	i.suspended = stamp{}
	s.emitInstallation(i, "unsuspend")
}

// SelectRepositories limits the App's installation on an account to the given repositories.
func (s *Sandbox) SelectRepositories(account string, repos ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.mustInstallation(account)
	before := filter(s.repos, i.covers)
	i.selected = each(repos, s.mustRepo)
	if added := filter(i.selected, func(r *repository) bool { return !slices.Contains(before, r) }); len(added) > 0 {
		s.emitSelection(i, s.account("admin"), added, nil)
	}
	if removed := filter(before, func(r *repository) bool { return !i.covers(r) }); len(removed) > 0 {
		s.emitSelection(i, s.account("admin"), nil, removed)
	}
}

// SetPermissions replaces the App's permissions. Every installation accepts at
// once, and tokens already minted follow.
func (s *Sandbox) SetPermissions(p Permissions) {
	s.reconfigure(func(a *app) { a.permissions = maps.Clone(p) })
}

// SetEvents replaces the events that the App subscribes to.
func (s *Sandbox) SetEvents(events ...string) {
	s.reconfigure(func(a *app) { a.events = slices.Clone(events) })
}

// SetPublic says whether people outside the App's owner may install it and sign in through it.
func (s *Sandbox) SetPublic(public bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.app.public = public
}

// GiveAppToEnterprise makes GET /app name an enterprise as the App's owner.
func (s *Sandbox) GiveAppToEnterprise(slug string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.app.enterprise = slug
}

// RequestPermissions changes what the App asks for, while its installations keep what they granted.
func (s *Sandbox) RequestPermissions(p Permissions) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.app.permissions = maps.Clone(p)
}

func (s *Sandbox) reconfigure(change func(*app)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s.app)
	for _, i := range s.installations {
		if i.app == s.app {
			i.permissions, i.events = s.app.permissions, s.app.events
			s.emitInstallation(i, "new_permissions_accepted")
		}
	}
}

// Stack makes pull requests, bottom first, the members of one of GitHub's native stacks.
func (s *Sandbox) Stack(repo string, numbers ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, id := s.mustRepo(repo), s.nextID()
	pulls := each(numbers, func(n int) *pull { return must(must(r.issue(int64(n)), "pull request", n).pull, "pull request", n) })
	for i, p := range pulls {
		p.stack = &stackJSON{ID: id, Number: numbers[0], Size: len(pulls), Position: i + 1}
		p.stack.Base.Ref, p.stack.Base.SHA = pulls[0].baseBranch, pulls[0].base.SHA
		p.updated = s.now()
	}
}
