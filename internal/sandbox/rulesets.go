package sandbox

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

type ruleset struct {
	rulesetSettings
	id               int64
	created, updated stamp
	policy           policy
}

type rulesetSettings struct {
	Name        string        `json:"name"`
	Target      string        `json:"target"`
	Enforcement string        `json:"enforcement"`
	Bypass      []bypassActor `json:"bypass_actors,omitzero"`
	Conditions  *conditions   `json:"conditions,omitempty"`
	Rules       []rule        `json:"rules,omitzero"`
}

type bypassActor struct {
	ID   *int64 `json:"actor_id"`
	Type string `json:"actor_type"`
	Mode string `json:"bypass_mode"`
}

type conditions struct {
	RefName struct {
		Include []string `json:"include"`
		Exclude []string `json:"exclude"`
	} `json:"ref_name"`
}

// A rule of a type that the sandbox does not enforce is kept and shown as it came.
type rule struct {
	Type       string          `json:"type"`
	Parameters json.RawMessage `json:"parameters,omitempty"`
}

type checksRule struct {
	Strict       bool `json:"strict_required_status_checks_policy"`
	SkipCreation bool `json:"do_not_enforce_on_create"`
	Checks       []struct {
		Context string `json:"context"`
		AppID   *int64 `json:"integration_id,omitempty"`
	} `json:"required_status_checks"`
}

// fill reads a rule's parameters over their defaults, and writes them back complete.
func fill[T any](r *rule, parameters *T) error {
	if r.Parameters != nil && json.Unmarshal(r.Parameters, parameters) != nil {
		return unprocessable("Invalid request.\n\nInvalid parameters for the rule %q.", r.Type)
	}
	r.Parameters = encode(parameters)
	return nil
}

// compile checks the settings, completes them and derives the policy.
func (s *rulesetSettings) compile() (p policy, err error) {
	s.Target, s.Conditions, s.Bypass, s.Rules = cmp.Or(s.Target, "branch"), cmp.Or(s.Conditions, &conditions{}), orEmpty(s.Bypass), orEmpty(s.Rules)
	names := &s.Conditions.RefName
	names.Include, names.Exclude = orEmpty(names.Include), orEmpty(names.Exclude)
	if s.Name == "" {
		return p, invalid("Ruleset", "name", "missing_field")
	}
	if !slices.Contains([]string{"active", "evaluate", "disabled"}, s.Enforcement) {
		return p, invalid("Ruleset", "enforcement", "invalid")
	}
	for i := range s.Bypass {
		actor := &s.Bypass[i]
		if actor.Mode = cmp.Or(actor.Mode, "always"); !slices.Contains([]string{"always", "pull_request", "exempt"}, actor.Mode) {
			return p, invalid("Ruleset", "bypass_mode", "invalid")
		}
	}
	flags := map[string]*bool{
		"creation": &p.noCreation, "update": &p.noUpdate, "deletion": &p.noDeletion, "non_fast_forward": &p.noForce,
		"required_linear_history": &p.linear, "required_signatures": &p.signed, "merge_queue": &p.mergeQueue,
	}
	for i := 0; i < len(s.Rules) && err == nil; i++ {
		switch r := &s.Rules[i]; r.Type {
		case "pull_request":
			p.reviews = &reviewRule{Methods: []string{"merge", "squash", "rebase"}}
			err = fill(r, p.reviews)
			p.resolved = p.reviews.Resolved
		case "required_status_checks":
			var checks checksRule
			err = fill(r, &checks)
			p.strict, p.checksSkipCreation = checks.Strict, checks.SkipCreation
			for _, check := range checks.Checks {
				p.checks = append(p.checks, pinned(check.Context, check.AppID))
			}
		default:
			if flag := flags[r.Type]; flag != nil {
				*flag = true
			}
		}
	}
	return p, err
}

// activeRulesets returns those that govern a branch, whether or not it exists.
func (r *repository) activeRulesets(branch string) []*ruleset {
	matches := func(pattern string) bool {
		return pattern == "~ALL" || pattern == "~DEFAULT_BRANCH" && branch == r.defaultBranch || doublestar.MatchUnvalidated(pattern, heads+branch)
	}
	return filter(r.rulesets, func(s *ruleset) bool {
		names := s.Conditions.RefName
		return s.Enforcement == "active" && s.Target == "branch" && slices.ContainsFunc(names.Include, matches) && !slices.ContainsFunc(names.Exclude, matches)
	})
}

// bypassMode returns the widest mode in which who may bypass the ruleset, or "".
func (s *ruleset) bypassMode(r *repository, who principal) (mode string) {
	roles := map[int64]Role{2: RoleMaintain, 4: RoleWrite, 5: RoleAdmin}
	for _, actor := range s.Bypass {
		id, applies := *cmp.Or(actor.ID, new(int64)), false
		switch actor.Type {
		case "Integration":
			applies = who.installation != nil && who.app.id == id
		case "OrganizationAdmin":
			applies = r.owner.members[who.account] == RoleAdmin
		case "RepositoryRole":
			applies = roles[id] != RoleNone && r.grantedRole(who.account) >= roles[id]
		}
		if applies && (mode == "" || mode == "pull_request") {
			mode = actor.Mode
		}
	}
	return mode
}

type rulesetJSON struct {
	nodeJSON
	rulesetSettings
	SourceType string `json:"source_type"`
	Source     string `json:"source"`
	CanBypass  string `json:"current_user_can_bypass,omitempty"`
	CreatedAt  stamp  `json:"created_at"`
	UpdatedAt  stamp  `json:"updated_at"`
}

func (c *call) rulesetJSON(s *ruleset) rulesetJSON {
	mode := s.bypassMode(c.repo, c.who)
	out := rulesetJSON{
		node("RRS", s.id), s.rulesetSettings, "Repository", c.repo.fullName(),
		cmp.Or(map[string]string{"": "never", "pull_request": "pull_requests_only"}[mode], mode), s.created, s.updated,
	}
	if !c.can("administration", RoleAdmin) {
		out.Bypass = nil // shown only to those who may change it
	}
	if c.quirks.SilentBypass && c.who.isApp() {
		out.CanBypass = ""
	}
	return out
}

func (c *call) listRulesets() (any, error) {
	return each(page(c, c.repo.rulesets), func(s *ruleset) rulesetJSON {
		out := c.rulesetJSON(s)
		out.Bypass, out.Conditions, out.Rules, out.CanBypass = nil, nil, nil, ""
		return out
	}), nil
}

// RepositoryPolicies returns the types of rule that govern whole repositories. GitHub lists them
// among a branch's rules, although its description of the API has none of them.
func RepositoryPolicies() []string {
	return []string{"repository_create", "repository_delete", "repository_name", "repository_transfer", "repository_visibility"}
}

// policiesRuleset is the id of the organization's ruleset that holds them.
const policiesRuleset = 5_000_001

func (c *call) listBranchRules() (any, error) {
	type branchRuleJSON struct {
		rule
		SourceType string `json:"ruleset_source_type"`
		Source     string `json:"ruleset_source"`
		RulesetID  int64  `json:"ruleset_id"`
	}
	rules := []branchRuleJSON{}
	if c.quirks.RepositoryPolicies {
		for _, kind := range RepositoryPolicies() {
			rules = append(rules, branchRuleJSON{rule{Type: kind}, "Organization", c.repo.owner.login, policiesRuleset})
		}
	}
	for _, s := range c.repo.activeRulesets(c.vars["branch"]) {
		for _, r := range s.Rules {
			rules = append(rules, branchRuleJSON{r, "Repository", c.repo.fullName(), s.id})
		}
	}
	return page(c, rules), nil
}

func onRuleset(handle func(*call, *ruleset) (any, error)) handler {
	return paid(func(c *call) (any, error) {
		s, err := found(find(c.repo.rulesets, func(s *ruleset) bool { return s.id == c.number("id") }))
		if err != nil {
			return nil, err
		}
		return handle(c, s)
	})
}

func (c *call) getRuleset(s *ruleset) (any, error) { return c.rulesetJSON(s), nil }

func (c *call) createRuleset() (any, error) {
	s := &ruleset{id: c.nextID(), created: c.now()}
	if err := c.configureRuleset(s); err != nil {
		return nil, err
	}
	c.repo.rulesets = append(c.repo.rulesets, s)
	c.emitRuleset(s, "created")
	return c.rulesetJSON(s), nil
}

func (c *call) updateRuleset(s *ruleset) (any, error) {
	if err := c.configureRuleset(s); err != nil {
		return nil, err
	}
	c.emitRuleset(s, "edited")
	return c.rulesetJSON(s), nil
}

// configureRuleset replaces the settings that the request has.
func (c *call) configureRuleset(s *ruleset) error {
	var in rulesetSettings
	if err := c.decode(&in); err != nil {
		return err
	}
	in.Name, in.Target, in.Enforcement, in.Conditions = cmp.Or(in.Name, s.Name), cmp.Or(in.Target, s.Target), cmp.Or(in.Enforcement, s.Enforcement), cmp.Or(in.Conditions, s.Conditions)
	if in.Bypass == nil {
		in.Bypass = s.Bypass
	}
	if in.Rules == nil {
		in.Rules = s.Rules
	}
	policy, err := in.compile()
	if err != nil {
		return err
	}
	s.rulesetSettings, s.policy, s.updated = in, policy, c.now()
	return nil
}

func (c *call) deleteRuleset(s *ruleset) (any, error) {
	c.repo.rulesets = without(c.repo.rulesets, s)
	c.emitRuleset(s, "deleted")
	return nil, nil
}

func (c *call) emitRuleset(s *ruleset, action string) {
	out := c.rulesetJSON(s)
	out.CanBypass = ""
	c.emit(c.repo, "repository_ruleset", c.who.account, &struct {
		event
		Ruleset rulesetJSON `json:"repository_ruleset"`
	}{event{Action: action}, out})
}
