package sandbox_test

import (
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func (w *world) ruleset(pattern string, rules ...obj) string {
	w.t.Helper()
	return "~/rulesets/" + w.do("admin", "POST ~/rulesets", obj{
		"name": "rules", "enforcement": "active", "rules": rules, "conditions": obj{"ref_name": obj{"include": []string{pattern}}},
	}).at("id")
}

func TestClassicProtection(t *testing.T) {
	w := newWorld(t)
	const protection = "~/branches/main/protection"
	w.refused(w.bot, "GET "+protection, nil, 404, "Branch not protected")
	w.refused("writer", "PUT "+protection, obj{}, 403, "admin")
	checks := obj{"strict": true, "checks": []obj{{"context": "CI", "app_id": sandbox.ActionsAppID}}}
	w.do("admin", "PUT "+protection, obj{"required_status_checks": checks})
	w.want(w.do(w.bot, "GET ~/branches/main"), "protected", "true", "protection.required_status_checks.contexts", "CI")
	first, a := w.open("a")
	second, b := w.open("b")
	c := w.clone(w.bot)

	w.do("writer", "POST ~/statuses/"+a, obj{"context": "ci", "state": "success"}) // not by the pinned App
	c.refused("push origin origin/a:main", "GH006", `Required status check "CI" is expected.`)
	run := w.StartRun(widgets, a, "ci")
	w.refused(w.bot, "PUT "+first+"/merge", nil, 405, "is in progress")
	run.Set("ci", sandbox.Skipped)
	c.git("push", "-q", "origin", "origin/a:main")
	c.refused("push --force origin main", "Cannot force-push")

	w.StartRun(widgets, b).Set("ci", sandbox.Success)
	w.do(w.bot, "GET "+second)
	w.want(w.do(w.bot, "GET "+second), "mergeable_state", "behind")
	w.refused(w.bot, "PUT "+second+"/merge", nil, 405, "is expected")

	w.do("admin", "PUT "+protection, obj{
		"required_linear_history": true, "restrictions": obj{"apps": []string{"submit-queue"}},
		"required_pull_request_reviews": obj{"required_approving_review_count": 1, "bypass_pull_request_allowances": obj{"apps": []string{"submit-queue"}}},
	})
	w.do("admin", "POST "+protection+"/required_signatures")
	w.want(w.do(w.bot, "GET "+protection), "required_signatures.enabled", "true", "required_pull_request_reviews.bypass_pull_request_allowances.apps.0.slug", "submit-queue")
	w.refused("writer", "PUT "+second+"/merge", obj{"merge_method": "squash"}, 405, "not authorized")
	w.refused(w.bot, "PUT "+second+"/merge", nil, 405, "must not contain merge commits")
	w.refused(w.bot, "PUT "+second+"/merge", obj{"merge_method": "rebase"}, 405, "verified signatures")
	w.do(w.bot, "PUT "+second+"/merge", obj{"merge_method": "squash"})
	w.commit("main", "admins", "are not bound")
	w.do("admin", "DELETE "+protection)
	w.want(w.events("branch_protection_rule"), "*.action", "created edited edited deleted")
}

const gateQuery = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
	repository(owner: $owner, name: $name) { pullRequest(number: $number) {
		reviewDecision reviewThreads(first: 1, after: $after) { nodes { id isResolved } pageInfo { hasNextPage endCursor } } } } }`

func TestRulesetRequiresReviews(t *testing.T) {
	w := newWorld(t)
	w.commit("main", ".github/CODEOWNERS", "* @reviewer\n/topic @admin # the last match wins\n")
	w.ruleset("~DEFAULT_BRANCH", obj{"type": "pull_request", "parameters": obj{
		"required_approving_review_count": 1, "dismiss_stale_reviews_on_push": true, "require_code_owner_review": true,
		"require_last_push_approval": true, "required_review_thread_resolution": true, "allowed_merge_methods": []string{"merge"},
	}})
	pr, _ := w.open("topic")
	gate := func(after any) doc {
		data := w.graphQL(w.bot, gateQuery, obj{"owner": "acme", "name": "widgets", "number": 1, "after": after}).value.(obj)["data"]
		return doc{data.(obj)["repository"].(obj)["pullRequest"]}
	}
	blocked := func(why string) {
		t.Helper()
		w.refused(w.bot, "PUT "+pr+"/merge", nil, 405, why)
	}
	approve := func(who string) { w.do(who, "POST "+pr+"/reviews", obj{"event": "APPROVE"}) }

	approve("outsider")
	blocked("Repository rule violations found\n\nAt least 1 approving review is required")
	approve("reviewer")
	blocked("Waiting on code owner review from admin")
	w.want(gate(nil), "reviewDecision", "REVIEW_REQUIRED")
	w.commit("topic", "topic", "pushed by admin")
	w.want(w.do(w.bot, "GET "+pr+"/reviews"), "*.state", "DISMISSED DISMISSED")
	approve("admin")
	blocked("someone other than admin")

	veto := w.do("reviewer", "POST "+pr+"/reviews", obj{"event": "REQUEST_CHANGES", "comments": []obj{{"path": "topic", "body": "Why?", "line": 1}}})
	w.want(gate(nil), "reviewDecision", "CHANGES_REQUESTED")
	w.do("admin", "PUT "+pr+"/reviews/"+veto.at("id")+"/dismissals", obj{"message": "Settled"})
	approve("reviewer")
	remark := w.do("reviewer", "POST "+pr+"/comments", obj{"path": "topic", "body": "And this?", "line": 1})
	w.do("writer", "POST "+pr+"/comments/"+remark.at("id")+"/replies", obj{"body": "Because."})
	w.want(w.do(w.bot, "GET "+pr+"/comments"), "#", "3")
	firstPage := gate(nil)
	w.want(firstPage, "reviewDecision", "APPROVED", "reviewThreads.pageInfo.hasNextPage", "true")
	for _, page := range []doc{firstPage, gate(firstPage.at("reviewThreads.pageInfo.endCursor"))} {
		blocked("conversation must be resolved")
		reply := w.graphQL("writer", `mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }`, obj{"id": page.at("reviewThreads.nodes.0.id")})
		w.want(reply, "data.resolveReviewThread.thread.isResolved", "true")
	}
	w.refused(w.bot, "PUT "+pr+"/merge", obj{"merge_method": "squash"}, 405, "merge method")
	w.want(w.do(w.bot, "GET ~/issues/1/timeline"), "#", "12")

	landing := sandbox.Change{Merge: "topic"}
	if _, err := w.Commit(widgets, landing); err == nil {
		t.Error("a push passed for a pull request")
	}
	w.SetQuirks(sandbox.Quirks{PushedMergesSatisfyReviews: true})
	w.change(landing)
	w.want(w.graphQL(w.bot, gateQuery, obj{"owner": "acme", "name": "widgets", "number": 9}), "errors.0.type", "NOT_FOUND")
}

func TestRulesetBypassAndPatterns(t *testing.T) {
	w := newWorld(t)
	first, _ := w.open("a")
	queue := w.ruleset("refs/heads/main", obj{"type": "merge_queue"}, obj{"type": "copilot_code_review"},
		obj{"type": "required_status_checks", "parameters": obj{"required_status_checks": []obj{{"context": "ci"}}}})
	candidates := w.ruleset("refs/heads/submit-queue/**", obj{"type": "creation"})
	w.want(w.do(w.bot, "GET ~/rules/branches/main"), "*.type", "merge_queue copilot_code_review required_status_checks")
	w.want(w.do(w.bot, "GET ~/rules/branches/submit-queue/main/1"), "*.type", "creation")
	w.refused(w.bot, "GET ~/branches/main/protection", nil, 404, "Branch not protected")

	c := w.clone(w.bot)
	c.refused("push origin HEAD:refs/heads/submit-queue/main/1", "GH013", "creations being restricted")
	w.do("admin", "PUT "+candidates, obj{"rules": []obj{{"type": "deletion"}, {"type": "update"}}})
	c.git("push", "-q", "origin", "HEAD:refs/heads/submit-queue/main/1")
	c.refused("push origin origin/a:submit-queue/main/1", "Cannot update")
	w.refused(w.bot, "DELETE ~/git/refs/heads/submit-queue/main/1", nil, 422, "Cannot delete")
	w.do("admin", "DELETE "+candidates)

	bypass := func(mode, shown string) {
		t.Helper()
		w.do("admin", "PUT "+queue, obj{"bypass_actors": []obj{{"actor_type": "Integration", "actor_id": w.AppID(), "bypass_mode": mode}}})
		w.want(w.do(w.bot, "GET "+queue), "current_user_can_bypass", shown, "bypass_actors", "null")
	}
	w.refused(w.bot, "PUT "+first+"/merge", nil, 405, "through the merge queue")
	bypass("pull_request", "pull_requests_only")
	c.refused("push origin origin/a:main", "through the merge queue")
	w.do(w.bot, "PUT "+first+"/merge")
	bypass("always", "always")
	w.do(w.bot, "PATCH ~/git/refs/heads/main", obj{"sha": w.commit("b", "b", "1")})
	w.want(w.do(w.bot, "GET ~/rulesets"), "#", "1")

	w.SetQuirks(sandbox.Quirks{FreePlan: true})
	w.do("admin", "PATCH ~", obj{"private": true})
	w.refused(w.bot, "GET ~/rules/branches/main", nil, 403, "Upgrade to GitHub Pro")
}
