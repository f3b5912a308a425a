package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// Bypass says when the caller may ignore a ruleset.
type Bypass int

// The levels of bypass. A greater one includes the lesser ones.
const (
	BypassUnknown Bypass = iota // GitHub does not say, so only an attempt can tell
	BypassNever
	BypassPullRequests
	BypassAlways
)

// bypasses has both of GitHub's spellings for a bypass through pull requests.
var bypasses = map[string]Bypass{
	"never": BypassNever, "always": BypassAlways, "exempt": BypassAlways,
	"pull_request": BypassPullRequests, "pull_requests_only": BypassPullRequests,
}

// Rule is one rule of an active ruleset.
type Rule struct {
	Type    string // as GitHub spells it, such as "pull_request"
	Ruleset string // the ruleset's name
	Bypass  Bypass

	parameters json.RawMessage
	unread     bool // GitHub would not show its ruleset
}

// repositoryPolicies govern whole repositories. GitHub lists them among the rules of every
// branch, although its description of the API does not say so.
var repositoryPolicies = []string{"repository_create", "repository_delete", "repository_name", "repository_transfer", "repository_visibility"}

// Rules lists the ruleset rules that apply to a branch, which need not exist.
func (r *Repo) Rules(ctx context.Context, branch queue.Branch) ([]Rule, error) {
	all, err := list[struct {
		Type       string          `json:"type"`
		Ruleset    int64           `json:"ruleset_id"`
		Parameters json.RawMessage `json:"parameters"`
	}](ctx, r.client, r.path("/rules/branches/%s", segments(branch)))
	switch {
	case notOnPlan(err):
		return nil, nil
	case errors.Is(err, ErrNotFound):
		return nil, r.confirmNoRulesets(ctx)
	case err != nil:
		return nil, err
	}
	var rules []Rule
	rulesets := map[int64]Rule{}
	for _, raw := range all {
		if slices.Contains(repositoryPolicies, raw.Type) {
			continue
		}
		rule, ok := rulesets[raw.Ruleset]
		if !ok {
			if rule, err = r.ruleset(ctx, raw.Ruleset); err != nil {
				return nil, err
			}
			rulesets[raw.Ruleset] = rule
		}
		rule.Type, rule.parameters = raw.Type, raw.Parameters
		rules = append(rules, rule)
	}
	return rules, nil
}

// confirmNoRulesets returns nil if the server is too old to have rulesets. On any other, a branch
// without rules has an empty list, so a 404 is a failed read.
func (r *Repo) confirmNoRulesets(ctx context.Context) error {
	meta, err := get[struct {
		Version string `json:"installed_version"` // only Enterprise Server has one
	}](ctx, r.client, "meta")
	if ignoreNotFound(err) != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(meta.Version, "%d.%d", &major, &minor); err == nil && slices.Compare([]int{major, minor}, []int{3, 11}) < 0 {
		return nil
	}
	return errors.New("GitHub answered 404 when asked for the branch's rules")
}

// ruleset gives what a ruleset's rules have in common: its name and our bypass.
func (r *Repo) ruleset(ctx context.Context, id int64) (Rule, error) {
	set, err := get[struct {
		Name   string `json:"name"`
		Bypass string `json:"current_user_can_bypass"`
		Actors []struct {
			ID   queue.AppID `json:"actor_id"`
			Type string      `json:"actor_type"`
			Mode string      `json:"bypass_mode"`
		} `json:"bypass_actors"`
	}](ctx, r.client, r.path("/rulesets/%d", id))
	if hidden(err) {
		return Rule{Ruleset: fmt.Sprint(id), unread: true}, nil
	}
	bypass := bypasses[set.Bypass]
	if set.Actors != nil { // GitHub shows them only to those who may change the ruleset
		bypass = max(bypass, BypassNever)
	}
	for _, actor := range set.Actors {
		if actor.Type == "Integration" && r.isOurs(actor.ID) {
			bypass = max(bypass, bypasses[actor.Mode])
		}
	}
	return Rule{Ruleset: set.Name, Bypass: bypass}, err
}

// String names the rule for people.
func (r Rule) String() string {
	return fmt.Sprintf("the rule %s of the ruleset %q", r.Type, r.Ruleset)
}

// enforced reports whether GitHub can be left to enforce the rule on the App. That is so unless it
// says that the App has a bypass, or would not let us ask.
func (r Rule) enforced() bool { return r.Bypass <= BypassNever && !r.unread }

func (s *protectionSum) addRule(rule Rule) {
	understood := true
	switch rule.Type {
	case "pull_request":
		understood = s.addPullRule(rule)
	case "required_status_checks":
		understood = s.addChecksRule(rule)
	case "required_linear_history":
		s.LinearHistory = true
	case "required_signatures":
		s.Signatures = true
	case "merge_queue", "update":
		switch rule.Bypass { // if it is unknown, a refused landing will name the rule
		case BypassNever:
			addOnce(&s.Barred, rule.String())
		case BypassPullRequests:
			s.requirePull(BypassNever, false)
		}
	case "creation", "deletion", "non_fast_forward", "branch_name_pattern", "tag_name_pattern", "copilot_code_review",
		"file_path_restriction", "file_extension_restriction", "max_file_path_length", "max_file_size":
		// These do not gate a merge. The rules on files were applied when the head was pushed.
	default: // such as code scanning, deployments and patterns for commits
		understood = rule.enforced()
	}
	if !understood {
		s.unknown(rule.String())
	}
}

func (s *protectionSum) addPullRule(rule Rule) (understood bool) {
	type team struct {
		Approvals int `json:"minimum_approvals"`
	}
	var p struct {
		Count         int             `json:"required_approving_review_count"`
		Fresh         bool            `json:"dismiss_stale_reviews_on_push"`
		LastPush      bool            `json:"require_last_push_approval"`
		CodeOwners    bool            `json:"require_code_owner_review"`
		Conversations bool            `json:"required_review_thread_resolution"`
		Methods       []config.Method `json:"allowed_merge_methods"`
		Teams         []team          `json:"required_reviewers"`
	}
	if len(rule.parameters) > 0 && json.Unmarshal(rule.parameters, &p) != nil {
		return false
	}
	s.requirePull(rule.Bypass, !rule.enforced())
	s.requireReviews(p.Count, p.Fresh, p.LastPush, p.CodeOwners)
	s.Conversations = s.Conversations || p.Conversations
	for _, method := range methods {
		if len(p.Methods) > 0 && !slices.Contains(p.Methods, method) {
			s.forbid(method)
		}
	}
	// We cannot count a team's approvals, so they are safe only while GitHub does it for us.
	return rule.enforced() || !slices.ContainsFunc(p.Teams, func(t team) bool { return t.Approvals > 0 })
}

func (s *protectionSum) addChecksRule(rule Rule) (understood bool) {
	type check struct {
		Name string      `json:"context"`
		App  queue.AppID `json:"integration_id"`
	}
	var p struct {
		Strict bool    `json:"strict_required_status_checks_policy"`
		Checks []check `json:"required_status_checks"`
	}
	if json.Unmarshal(rule.parameters, &p) != nil {
		return false
	}
	checks := convert(p.Checks, func(c check) queue.RequiredCheck { return queue.RequiredCheck(c) })
	s.requireChecks(checks, p.Strict, rule.Bypass > BypassNever)
	return true
}
