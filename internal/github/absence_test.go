package github

import (
	"net/http"
	"testing"

	"github.com/submit-queue/submit-queue/queue"
)

func TestAMissingBodyIsAFailedRead(t *testing.T) {
	for name, reply := range map[string]http.HandlerFunc{
		"empty": answer(200, ""), "blank": answer(200, "\n"), "null": answer(200, "null"),
		"accepted": answer(202, "[]"), "no content": answer(204, ""),
	} {
		t.Run(name, func(t *testing.T) {
			s, ctx := newStub(t), t.Context()
			s.get("", "{}")
			s.get("/rules/branches/main", "[]")
			for _, path := range []string{"/issues", "/pulls/1/reviews", "/branches/main", "/collaborators/ann/permission"} {
				s.handle("GET "+widgets+path, reply)
			}
			_, blockers := s.repo.OpenIssues(ctx, "merge-blocker")
			_, reviews := s.repo.Reviews(ctx, 1)
			_, protection := s.repo.Protection(ctx, "main")
			_, role := s.repo.Role(ctx, "ann")
			equal(t, convert([]error{blockers, reviews, protection, role}, class), []string{"transient", "transient", "transient", "transient"})
		})
	}
}

func TestRulesAreAbsentOnlyOnAServerWithoutRulesets(t *testing.T) {
	for meta, want := range map[string]string{
		`{"installed_version":"3.9.4"}`: "ok", `{"installed_version":"3.11.0"}`: "transient", `{}`: "transient",
	} {
		s := newStub(t)
		s.handle("GET "+widgets+"/rules/branches/main", answer(404, message("Not Found")))
		s.handle("GET /meta", answer(200, meta))
		_, err := s.repo.Rules(t.Context(), "main")
		equal(t, class(err), want)
	}
}

func TestARoleIsAbsentOnlyForNobody(t *testing.T) {
	for name, tc := range map[string]struct {
		says string
		user http.HandlerFunc
		want string
	}{
		"not a user":        {"ann is not a user", nil, "ok"},
		"a deleted account": {"Not Found", answer(404, ""), "ok"},
		"a person":          {"Not Found", answer(200, `{"login":"ann"}`), "transient"},
		"no telling":        {"Not Found", answer(502, ""), "transient"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStub(t)
			s.handle("GET "+widgets+"/collaborators/ann/permission", answer(404, message(tc.says)))
			s.handle("GET /users/ann", tc.user)
			role, err := s.repo.Role(t.Context(), "ann")
			equal(t, role, queue.RoleNone)
			equal(t, class(err), tc.want)
		})
	}
}

func TestABranchWhoseProtectionCannotBeReadIsNotShortLived(t *testing.T) {
	s, forbidden := newStub(t), answer(403, message("Resource not accessible by integration"))
	s.get("/rules/branches/develop", "[]")
	s.get("/branches/develop", `{"protected":true}`)
	s.handle("GET "+widgets+"/branches/develop/protection", forbidden)
	equal(t, must(s.repo.LongLived(t.Context(), "develop")), true)

	s.handle("GET "+widgets+"/rules/branches/develop", forbidden)
	_, err := s.repo.LongLived(t.Context(), "develop")
	equal(t, class(err), "refused")
}
