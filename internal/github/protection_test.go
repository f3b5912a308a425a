package github

import (
	"net/http"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func TestProtection(t *testing.T) {
	const (
		never      = `,"current_user_can_bypass":"never"`
		pullRule   = `{"type":"pull_request","ruleset_id":1,"parameters":{"required_approving_review_count":1,"allowed_merge_methods":["merge","squash"]}}`
		strictRule = `{"type":"required_status_checks","ruleset_id":1,"parameters":{"strict_required_status_checks_policy":true,"required_status_checks":[{"context":"ci","integration_id":9}]}}`
	)
	ci := []queue.RequiredCheck{{Name: "ci", App: 9}}
	noRebase := []config.Method{config.MethodRebase}
	unreadable := queue.Protection{
		Checks:  []queue.RequiredCheck{{Name: "ci"}},
		Unknown: []string{"branch protection, which the App cannot read: give it the permission administration=read and accept it on the installation"},
	}
	for name, tc := range map[string]struct {
		rules, ruleset string
		classic        http.HandlerFunc // nil when it should not be read
		want           queue.Protection
	}{
		"nothing": {},
		"classic, in full": {
			classic: answer(200, `{"required_status_checks":{"strict":true,"contexts":["a","b"],"checks":[{"context":"a","app_id":-1},{"context":"b","app_id":9}]},
				"required_pull_request_reviews":{"required_approving_review_count":2,"dismiss_stale_reviews":true,"require_code_owner_reviews":true,
					"require_last_push_approval":true,"bypass_pull_request_allowances":{"apps":[{"id":42}]}},
				"restrictions":{"apps":[{"id":1}]},"required_conversation_resolution":{"enabled":true},
				"required_linear_history":{"enabled":true},"required_signatures":{"enabled":true},"lock_branch":{"enabled":true}}`),
			want: queue.Protection{
				Checks: []queue.RequiredCheck{{Name: "a"}, {Name: "b", App: 9}}, UpToDate: true, PullRequest: true, Reviews: 2,
				FreshReviews: true, LastPush: true, CodeOwners: true, Conversations: true, LinearHistory: true, Signatures: true,
				Locked: true, BypassPullRequest: true, BypassReviews: true, Barred: []string{"a restriction on who can push"},
			},
		},
		"up to date with no checks means nothing": {classic: answer(200, `{"required_status_checks":{"strict":true}}`)},
		"classic, forbidden":                      {classic: answer(403, message("Resource not accessible by integration")), want: unreadable},
		"classic, hidden":                         {classic: answer(404, message("Not Found")), want: unreadable},
		"classic, absent":                         {classic: answer(404, message("Branch not protected"))},
		"classic, not on this plan":               {classic: answer(403, message("Upgrade to GitHub Pro or make this repository public to enable this feature."))},
		"a ruleset": {
			rules: pullRule + "," + strictRule + `,{"type":"deletion","ruleset_id":1},{"type":"copilot_code_review","ruleset_id":1}`, ruleset: never,
			want: queue.Protection{PullRequest: true, Reviews: 1, Checks: ci, UpToDate: true, Forbidden: noRebase},
		},
		"a bypass for pull requests allows no push": {
			rules: pullRule + "," + strictRule, ruleset: `,"current_user_can_bypass":"pull_requests_only"`,
			want: queue.Protection{PullRequest: true, Reviews: 1, Checks: ci, UpToDate: true, Forbidden: noRebase, BypassReviews: true, BypassUpToDate: true},
		},
		"a bypass found among the actors": {
			rules: pullRule + `,{"type":"merge_queue","ruleset_id":1}`, ruleset: `,"bypass_actors":[{"actor_id":42,"actor_type":"Integration","bypass_mode":"exempt"}]`,
			want: queue.Protection{PullRequest: true, Reviews: 1, Forbidden: noRebase, BypassPullRequest: true, BypassReviews: true},
		},
		"every source must grant the bypass": {
			rules: pullRule, ruleset: `,"current_user_can_bypass":"always"`, classic: answer(200, `{"required_pull_request_reviews":{}}`),
			want: queue.Protection{PullRequest: true, Reviews: 1, Forbidden: noRebase, BypassReviews: true},
		},
		"what we cannot evaluate is left to GitHub": {
			rules: `{"type":"merge_queue","ruleset_id":1},{"type":"new_in_2030","ruleset_id":1},{"type":"commit_message_pattern","ruleset_id":1}`, ruleset: never,
			want: queue.Protection{Barred: []string{`the rule merge_queue of the ruleset "main"`}},
		},
		"actors that leave the App out": {
			rules: `{"type":"update","ruleset_id":1}`, ruleset: `,"bypass_actors":[]`,
			want: queue.Protection{Barred: []string{`the rule update of the ruleset "main"`}},
		},
		"a bypass that GitHub does not speak of bars nothing": {
			rules: pullRule + "," + strictRule + `,{"type":"update","ruleset_id":1},{"type":"new_in_2030","ruleset_id":1}`,
			want:  queue.Protection{PullRequest: true, Reviews: 1, Checks: ci, UpToDate: true, Forbidden: noRebase, BypassUnknown: true},
		},
		"a ruleset that cannot be read may grant a bypass": {
			rules: `{"type":"new_in_2030","ruleset_id":404}`,
			want:  queue.Protection{Unknown: []string{`the rule new_in_2030 of the ruleset "404"`}},
		},
		"repository policies": {rules: `{"type":"repository_visibility","ruleset_id":2},{"type":"repository_delete","ruleset_id":404}`, classic: answer(404, message("Branch not protected"))},
		"a bypass is no way around what only GitHub can enforce": {
			rules: `{"type":"commit_message_pattern","ruleset_id":1},{"type":"new_in_2030","ruleset_id":1}`, ruleset: `,"current_user_can_bypass":"always"`,
			want: queue.Protection{Unknown: []string{`the rule commit_message_pattern of the ruleset "main"`, `the rule new_in_2030 of the ruleset "main"`}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStub(t)
			s.get("", `{"allow_merge_commit":true,"custom_properties":{"teams":["a","b"]}}`)
			s.get("/rules/branches/main", "["+tc.rules+"]")
			s.get("/rulesets/1", `{"name":"main"`+tc.ruleset+`}`)
			s.handle("GET "+widgets+"/rulesets/404", answer(404, message("Not Found")))
			switch {
			case tc.classic != nil:
				s.get("/branches/main", `{"protected":true,"protection":{"enabled":true,"required_status_checks":{"contexts":["ci"]}}}`)
				s.handle("GET "+widgets+"/branches/main/protection", tc.classic)
			case tc.rules != "":
				s.get("/branches/main", `{"protected":true,"protection":{"enabled":false}}`)
			default:
				s.get("/branches/main", `{"protected":false}`)
			}
			equal(t, must(s.repo.Protection(t.Context(), "main")), tc.want)
		})
	}
}

func TestAnOutageIsNotAnUnprotectedBranch(t *testing.T) {
	for _, failing := range []string{"", "/rules/branches/main", "/rulesets/1", "/branches/main", "/branches/main/protection"} {
		s := newStub(t)
		s.get("", "{}")
		s.get("/rules/branches/main", `[{"type":"deletion","ruleset_id":1}]`)
		s.get("/rulesets/1", "{}")
		s.get("/branches/main", `{"protected":true}`)
		s.handle("GET "+widgets+failing, answer(503, ""))
		_, err := s.repo.Protection(t.Context(), "main")
		equal(t, class(err), "transient")
	}
}
