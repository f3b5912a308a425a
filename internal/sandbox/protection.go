package sandbox

import (
	"cmp"
	"net/http"
	"slices"
)

// protection is a branch's classic protection, in the form that sets it.
type protection struct {
	Checks *struct {
		Strict   bool
		Contexts []string
		Checks   []classicCheckJSON
	} `json:"required_status_checks"`
	Reviews *struct {
		classicReviewsJSON
		Bypass actors `json:"bypass_pull_request_allowances"`
	} `json:"required_pull_request_reviews"`
	Restrictions   *actors
	EnforceAdmins  bool `json:"enforce_admins"`
	Linear         bool `json:"required_linear_history"`
	AllowForce     bool `json:"allow_force_pushes"`
	AllowDeletions bool `json:"allow_deletions"`
	Resolved       bool `json:"required_conversation_resolution"`
	Locked         bool `json:"lock_branch"`

	id      int64
	created stamp
	signed  bool // has an endpoint of its own
}

type classicCheckJSON struct {
	Context string `json:"context"`
	AppID   *int64 `json:"app_id"`
}

type classicReviewsJSON struct {
	Approvals    int  `json:"required_approving_review_count"`
	DismissStale bool `json:"dismiss_stale_reviews"`
	CodeOwners   bool `json:"require_code_owner_reviews"`
	LastPush     bool `json:"require_last_push_approval"`
}

// actors are logins and App slugs.
type actors struct{ Users, Apps []string }

func (a actors) include(who principal) bool {
	if who.installation != nil {
		return slices.Contains(a.Apps, who.app.slug)
	}
	return who.account != nil && slices.Contains(a.Users, who.account.login)
}

// checks joins the old list of names to the new list of checks.
func (p *protection) checks() []classicCheckJSON {
	if p == nil || p.Checks == nil {
		return []classicCheckJSON{}
	}
	checks := orEmpty(slices.Clone(p.Checks.Checks))
	for _, name := range p.Checks.Contexts {
		if !slices.ContainsFunc(checks, func(c classicCheckJSON) bool { return c.Context == name }) {
			checks = append(checks, classicCheckJSON{Context: name})
		}
	}
	return checks
}

func pinned(name string, appID *int64) requiredCheck {
	return requiredCheck{name, max(0, *cmp.Or(appID, new(int64)))} // -1 also means any
}

func (p *protection) policy(r *repository, who principal) policy {
	out := policy{
		classic: true, linear: p.Linear, signed: p.signed, resolved: p.Resolved, noForce: !p.AllowForce, noDeletion: !p.AllowDeletions,
		noUpdate: p.Locked || p.Restrictions != nil && who.account != nil && !p.Restrictions.include(who) && r.grantedRole(who.account) < RoleMaintain,
		checks:   each(p.checks(), func(c classicCheckJSON) requiredCheck { return pinned(c.Context, c.AppID) }),
		strict:   p.Checks != nil && p.Checks.Strict,
	}
	if rule := p.Reviews; rule != nil && !rule.Bypass.include(who) {
		out.reviews = &reviewRule{Approvals: rule.Approvals, DismissStale: rule.DismissStale, CodeOwners: rule.CodeOwners, LastPush: rule.LastPush}
	}
	return out
}

type classicChecksJSON struct {
	URL              string             `json:"url,omitempty"`
	ContextsURL      string             `json:"contexts_url,omitempty"`
	EnforcementLevel string             `json:"enforcement_level,omitempty"`
	Strict           *bool              `json:"strict,omitempty"`
	Contexts         []string           `json:"contexts"`
	Checks           []classicCheckJSON `json:"checks"`
}

func (p *protection) checksJSON() *classicChecksJSON {
	return &classicChecksJSON{Contexts: each(p.checks(), func(c classicCheckJSON) string { return c.Context }), Checks: p.checks()}
}

// level says whom a rule binds, if it is on.
func (p *protection) level(on bool) string {
	switch {
	case !on:
		return "off"
	case p.EnforceAdmins:
		return "everyone"
	}
	return "non_admins"
}

// protectionSummaryJSON is what a branch shows of its protection without the administration permission.
type protectionSummaryJSON struct {
	Enabled bool               `json:"enabled"`
	Checks  *classicChecksJSON `json:"required_status_checks"`
}

func (r *repository) protectionSummary(branch string) protectionSummaryJSON {
	p := r.protection[branch]
	checks := p.checksJSON()
	checks.EnforcementLevel = p.level(p != nil && p.Checks != nil)
	return protectionSummaryJSON{p != nil, checks}
}

type switchJSON struct {
	URL     string `json:"url,omitempty"`
	Enabled bool   `json:"enabled"`
}

type actorsJSON struct {
	URL      string      `json:"url,omitempty"`
	UsersURL string      `json:"users_url,omitempty"`
	TeamsURL string      `json:"teams_url,omitempty"`
	AppsURL  string      `json:"apps_url,omitempty"`
	Users    []*userJSON `json:"users"`
	Teams    []null      `json:"teams"`
	Apps     []*appJSON  `json:"apps"`
}

func (v view) actorsJSON(a actors) *actorsJSON {
	apps := filter(v.apps, func(app *app) bool { return slices.Contains(a.Apps, app.slug) })
	return &actorsJSON{Users: each(without(each(a.Users, v.account), nil), v.user), Teams: []null{}, Apps: each(apps, v.appJSON)}
}

type protectionJSON struct {
	URL            string                 `json:"url"`
	Checks         *classicChecksJSON     `json:"required_status_checks,omitempty"`
	Reviews        *protectionReviewsJSON `json:"required_pull_request_reviews,omitempty"`
	Restrictions   *actorsJSON            `json:"restrictions,omitempty"`
	EnforceAdmins  switchJSON             `json:"enforce_admins"`
	Signatures     switchJSON             `json:"required_signatures"`
	Linear         switchJSON             `json:"required_linear_history"`
	AllowForce     switchJSON             `json:"allow_force_pushes"`
	AllowDeletions switchJSON             `json:"allow_deletions"`
	Resolved       switchJSON             `json:"required_conversation_resolution"`
	Locked         switchJSON             `json:"lock_branch"`
}

type protectionReviewsJSON struct {
	classicReviewsJSON
	URL    string      `json:"url"`
	Bypass *actorsJSON `json:"bypass_pull_request_allowances,omitempty"`
}

func (c *call) protectionJSON(p *protection) protectionJSON {
	u := c.api(c.repo) + "/branches/" + escapePath(c.vars["branch"]) + "/protection"
	out := protectionJSON{
		URL: u, EnforceAdmins: switchJSON{u + "/enforce_admins", p.EnforceAdmins}, Signatures: switchJSON{u + "/required_signatures", p.signed},
		Linear: switchJSON{Enabled: p.Linear}, AllowForce: switchJSON{Enabled: p.AllowForce}, AllowDeletions: switchJSON{Enabled: p.AllowDeletions},
		Resolved: switchJSON{Enabled: p.Resolved}, Locked: switchJSON{Enabled: p.Locked},
	}
	if p.Checks != nil {
		out.Checks = p.checksJSON()
		out.Checks.URL, out.Checks.ContextsURL, out.Checks.Strict = u+"/required_status_checks", u+"/required_status_checks/contexts", &p.Checks.Strict
	}
	if p.Reviews != nil {
		out.Reviews = &protectionReviewsJSON{classicReviewsJSON: p.Reviews.classicReviewsJSON, URL: u + "/required_pull_request_reviews"}
		if bypass := p.Reviews.Bypass; len(bypass.Users)+len(bypass.Apps) > 0 {
			out.Reviews.Bypass = c.actorsJSON(bypass)
		}
	}
	if p.Restrictions != nil {
		r, u := c.actorsJSON(*p.Restrictions), u+"/restrictions"
		r.URL, r.UsersURL, r.TeamsURL, r.AppsURL = u, u+"/users", u+"/teams", u+"/apps"
		out.Restrictions = r
	}
	return out
}

// paid wraps a handler that GitHub's free plan offers only in public repositories.
func paid(h handler) handler {
	return func(c *call) (any, error) {
		if c.quirks.FreePlan && c.repo.private {
			return nil, refuse(http.StatusForbidden, "Upgrade to GitHub Pro or make this repository public to enable this feature.")
		}
		return h(c)
	}
}

func onProtection(handle func(*call, *protection) any) handler {
	return paid(func(c *call) (any, error) {
		p := c.repo.protection[c.vars["branch"]]
		switch {
		case c.repo.tip(c.vars["branch"]) == nil:
			return nil, errNoBranch
		case p == nil:
			return nil, refuse(http.StatusNotFound, "Branch not protected")
		}
		return handle(c, p), nil
	})
}

func (c *call) getProtection(p *protection) any { return c.protectionJSON(p) }

func (c *call) setProtection() (any, error) {
	branch, p, action := c.vars["branch"], &protection{id: c.nextID(), created: c.now()}, "created"
	if err := c.decode(p); err != nil {
		return nil, err
	}
	if c.repo.tip(branch) == nil {
		return nil, errNoBranch
	}
	if c.repo.owner.kind != kindOrganization && (p.Restrictions != nil || p.Reviews != nil && len(p.Reviews.Bypass.Apps)+len(p.Reviews.Bypass.Users) > 0) {
		return nil, invalidBecause("ProtectedBranch", "Only organization repositories can have users and team restrictions")
	}
	if former := c.repo.protection[branch]; former != nil {
		p.id, p.created, p.signed, action = former.id, former.created, former.signed, "edited"
	}
	c.repo.protection[branch] = p
	c.emitProtection(p, action)
	return c.protectionJSON(p), nil
}

func (c *call) deleteProtection(p *protection) any {
	delete(c.repo.protection, c.vars["branch"])
	c.emitProtection(p, "deleted")
	return nil
}

func (c *call) serveSignatures(p *protection) any {
	if c.r.Method != http.MethodGet {
		p.signed = c.r.Method == http.MethodPost
		c.emitProtection(p, "edited")
	}
	if c.r.Method == http.MethodDelete {
		return nil
	}
	return c.protectionJSON(p).Signatures
}

func (c *call) emitProtection(p *protection, action string) {
	type ruleJSON struct {
		ID             int64    `json:"id"`
		RepositoryID   int64    `json:"repository_id"`
		Name           string   `json:"name"`
		CreatedAt      stamp    `json:"created_at"`
		UpdatedAt      stamp    `json:"updated_at"`
		Admins         bool     `json:"admin_enforced"`
		Approvals      int      `json:"required_approving_review_count"`
		DismissStale   bool     `json:"dismiss_stale_reviews_on_push"`
		CodeOwners     bool     `json:"require_code_owner_review"`
		Checks         []string `json:"required_status_checks"`
		Strict         bool     `json:"strict_required_status_checks_policy"`
		Restricted     bool     `json:"authorized_actors_only"`
		Actors         []string `json:"authorized_actor_names"`
		ChecksLevel    string   `json:"required_status_checks_enforcement_level"`
		ReviewsLevel   string   `json:"pull_request_reviews_enforcement_level"`
		SignatureLevel string   `json:"signature_requirement_enforcement_level"`
		LinearLevel    string   `json:"linear_history_requirement_enforcement_level"`
		LockLevel      string   `json:"lock_branch_enforcement_level"`
		ForceLevel     string   `json:"allow_force_pushes_enforcement_level"`
		DeletionsLevel string   `json:"allow_deletions_enforcement_level"`
		ResolvedLevel  string   `json:"required_conversation_resolution_level"`
		QueueLevel     string   `json:"merge_queue_enforcement_level"`
		DeployLevel    string   `json:"required_deployments_enforcement_level"`
		Dismissers     bool     `json:"authorized_dismissal_actors_only"`
		Contributors   bool     `json:"ignore_approvals_from_contributors"`
	}
	policy, allowed := p.policy(c.repo, principal{}), cmp.Or(p.Restrictions, &actors{})
	reviews := cmp.Or(policy.reviews, &reviewRule{})
	c.emit(c.repo, "branch_protection_rule", c.who.account, &struct {
		event
		Rule ruleJSON `json:"rule"`
	}{event{Action: action}, ruleJSON{
		p.id, c.repo.id, c.vars["branch"], p.created, c.now(), p.EnforceAdmins, reviews.Approvals, reviews.DismissStale, reviews.CodeOwners,
		p.checksJSON().Contexts, policy.strict, p.Restrictions != nil, orEmpty(slices.Concat(allowed.Users, allowed.Apps)),
		p.level(p.Checks != nil), p.level(p.Reviews != nil), p.level(p.signed), p.level(p.Linear), p.level(p.Locked),
		p.level(p.AllowForce), p.level(p.AllowDeletions), p.level(p.Resolved), p.level(false), p.level(false), false, false,
	}})
}

func protectionRoutes(r routes) {
	read, write := need{permissions: "administration", role: RoleAdmin}, writing("administration", RoleAdmin)
	const classic = "/branches/{branch...}/protection"
	r.add("GET "+classic, http.StatusOK, read, onProtection((*call).getProtection))
	r.add("PUT "+classic, http.StatusOK, write, paid((*call).setProtection))
	r.add("DELETE "+classic, http.StatusNoContent, write, onProtection((*call).deleteProtection))
	r.add("GET "+classic+"/required_signatures", http.StatusOK, read, onProtection((*call).serveSignatures))
	r.add("POST "+classic+"/required_signatures", http.StatusOK, write, onProtection((*call).serveSignatures))
	r.add("DELETE "+classic+"/required_signatures", http.StatusNoContent, write, onProtection((*call).serveSignatures))

	read = reading("metadata")
	r.add("GET /rules/branches/{branch...}", http.StatusOK, read, paid((*call).listBranchRules))
	r.add("GET /rulesets", http.StatusOK, read, paid((*call).listRulesets))
	r.add("POST /rulesets", http.StatusCreated, write, paid((*call).createRuleset))
	r.add("GET /rulesets/{id}", http.StatusOK, read, onRuleset((*call).getRuleset))
	r.add("PUT /rulesets/{id}", http.StatusOK, write, onRuleset((*call).updateRuleset))
	r.add("DELETE /rulesets/{id}", http.StatusNoContent, write, onRuleset((*call).deleteRuleset))
}
