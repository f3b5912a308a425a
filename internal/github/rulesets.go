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
	BypassNever Bypass = iota
	BypassPullRequests
	BypassAlways
)

// bypasses has both of GitHub's spellings for a bypass through pull requests.
var bypasses = map[string]Bypass{
	"always": BypassAlways, "exempt": BypassAlways,
	"pull_request": BypassPullRequests, "pull_requests_only": BypassPullRequests,
}

// Rule is one rule of an active ruleset.
type Rule struct {
	Type    string // as GitHub spells it, such as "pull_request"
	Ruleset string // the ruleset's name
	Bypass  Bypass

	parameters json.RawMessage
}

// Rules lists the ruleset rules that apply to a branch, which need not exist.
func (r *Repo) Rules(ctx context.Context, branch queue.Branch) ([]Rule, error) {
	all, err := list[struct {
		Type       string          `json:"type"`
		Ruleset    int64           `json:"ruleset_id"`
		Parameters json.RawMessage `json:"parameters"`
	}](ctx, r.client, r.path("/rules/branches/%s", segments(branch)))
	if errors.Is(err, ErrNotFound) || notOnPlan(err) { // a server or a plan without rulesets
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var rules []Rule
	rulesets := map[int64]Rule{}
	for _, raw := range all {
		rule, ok := rulesets[raw.Ruleset]
		if !ok {
			if rule.Ruleset, rule.Bypass, err = r.ruleset(ctx, raw.Ruleset); err != nil {
				return nil, err
			}
			rulesets[raw.Ruleset] = rule
		}
		rule.Type, rule.parameters = raw.Type, raw.Parameters
		rules = append(rules, rule)
	}
	return rules, nil
}

// ruleset reads a ruleset's name and our bypass. One that we may not read grants none.
func (r *Repo) ruleset(ctx context.Context, id int64) (string, Bypass, error) {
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
		return fmt.Sprint(id), BypassNever, nil
	}
	bypass := bypasses[set.Bypass]
	for _, actor := range set.Actors {
		if actor.Type == "Integration" && r.isOurs(actor.ID) {
			bypass = max(bypass, bypasses[actor.Mode])
		}
	}
	return set.Name, bypass, err
}

// String names the rule for people.
func (r Rule) String() string {
	return fmt.Sprintf("the rule %s of the ruleset %q", r.Type, r.Ruleset)
}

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
		switch rule.Bypass {
		case BypassNever:
			addOnce(&s.Barred, rule.String())
		case BypassPullRequests:
			s.requirePull(false, false)
		}
	case "commit_message_pattern", "commit_author_email_pattern", "committer_email_pattern":
		// GitHub enforces these on whatever we land, unless we bypass them.
		understood = rule.Bypass == BypassNever
	case "creation", "deletion", "non_fast_forward", "branch_name_pattern", "tag_name_pattern", "copilot_code_review",
		"file_path_restriction", "file_extension_restriction", "max_file_path_length", "max_file_size":
		// These do not gate a merge. The rules on files were applied when the head was pushed.
	default:
		understood = false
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
	s.requirePull(rule.Bypass == BypassAlways, rule.Bypass != BypassNever)
	s.requireReviews(p.Count, p.Fresh, p.LastPush, p.CodeOwners)
	s.Conversations = s.Conversations || p.Conversations
	for _, method := range methods {
		if len(p.Methods) > 0 && !slices.Contains(p.Methods, method) {
			s.forbid(method)
		}
	}
	// We cannot count a team's approvals, so they are safe only while GitHub does it for us.
	return rule.Bypass == BypassNever || !slices.ContainsFunc(p.Teams, func(t team) bool { return t.Approvals > 0 })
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
	s.requireChecks(checks, p.Strict, rule.Bypass != BypassNever)
	return true
}
