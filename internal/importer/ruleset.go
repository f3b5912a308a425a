package importer

import (
	"errors"
	"slices"
	"strings"
	"time"
)

// standingRules stay in the ruleset, where GitHub and the queue go on heeding them.
var standingRules = []string{
	"creation", "update", "deletion", "non_fast_forward", "required_linear_history", "required_signatures",
	"required_deployments", "workflows", "code_scanning", "copilot_code_review", "commit_message_pattern",
	"commit_author_email_pattern", "committer_email_pattern", "branch_name_pattern", "file_path_restriction",
	"file_extension_restriction", "max_file_path_length", "max_file_size",
}

func readRuleset(root *value, d *draft) error {
	if !root.has("enforcement", "target", "conditions") {
		return errWrongKind
	}
	root.skipKeys("id", "node_id", "name", "target", "source", "source_type", "enforcement", "bypass_actors",
		"created_at", "updated_at", "current_user_can_bypass", "_links")
	readRulesetBranches(root.get("conditions"), d)

	var checks []string
	reviews, hasQueue := 0, false
	for _, rule := range root.get("rules").items() {
		parameters := rule.get("parameters")
		switch kind := rule.get("type"); {
		case kind.text() == "merge_queue":
			hasQueue = true
			readMergeQueue(parameters, d.top)
		case kind.text() == "required_status_checks":
			for _, check := range parameters.get("required_status_checks").items() {
				checks = append(checks, check.get("context").texts()...)
				check.get("integration_id").skip()
			}
			parameters.skipKeys("strict_required_status_checks_policy", "do_not_enforce_on_create")
		case kind.text() == "pull_request":
			n, _ := parameters.get("required_approving_review_count").number()
			reviews = max(reviews, n)
			parameters.skipKeys("dismiss_stale_reviews_on_push", "require_code_owner_review", "require_last_push_approval",
				"required_review_thread_resolution", "allowed_merge_methods", "automatic_copilot_code_review_enabled", "required_reviewers")
		case slices.Contains(standingRules, kind.text()):
			rule.skip()
		default:
			kind.lose("import does not know this rule")
			parameters.skip()
		}
	}
	if !hasQueue {
		return errors.New("this ruleset has no merge_queue rule; export the one that has")
	}
	d.byReviews(d.top, reviews, nil, root.get("rules"))
	if checks != nil {
		d.top.set("checks.queue", list(checks), root.get("rules"))
	}
	d.note("Take only the merge_queue rule out of the ruleset. The rules count on the others staying in force.")
	d.note("A workflow that runs on merge_group must run on those pushes in its place.")
	return nil
}

func readRulesetBranches(conditions *value, d *draft) {
	conditions.skipKeys("repository_name", "repository_id", "repository_property")
	refs := conditions.get("ref_name")
	refs.get("exclude").lose("the rules leave out a branch only by listing all the others in branches")
	var branches []string
	include := refs.get("include")
	for _, ref := range include.items() {
		switch name := ref.text(); {
		case name == "~ALL":
			branches = append(branches, "**")
		case name != "~DEFAULT_BRANCH":
			branches = append(branches, strings.TrimPrefix(name, "refs/heads/"))
		case len(include.items()) > 1:
			ref.drop("add the default branch to branches by its name")
		}
	}
	if branches != nil {
		d.serve(branches, include)
	}
}

func readMergeQueue(parameters *value, s settings) {
	s.setMethod(parameters.get("merge_method"))
	s.setNumber("slots", parameters.get("max_entries_to_build"))
	s.setTimeout(parameters.get("check_response_timeout_minutes"), time.Minute)
	s.setNumber("max_batch", parameters.get("max_entries_to_merge"))
	if grouping := parameters.get("grouping_strategy"); grouping.choice("allgreen", "headgreen") == "allgreen" {
		s.set("max_batch", "1", grouping)
		if s["slots"].yaml != "1" {
			grouping.lose("a green candidate lands with all beneath it, even if those failed; to rule that out, set slots to 1 as well as max_batch")
		}
	}
	least := parameters.get("min_entries_to_merge")
	if n, _ := least.number(); n > 1 {
		least.drop("what has passed lands without waiting for company")
	}
	parameters.get("min_entries_to_merge_wait_minutes").skip()
}
